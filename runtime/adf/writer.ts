import type { Batch, BatchPool } from "./batch.ts";
import { InputError } from "./error.ts";
import { lengthAt, MAX_FRAME_BYTES, MAX_NESTING } from "./frame.ts";
import { KEY_BYTES, KEY_ID, KEY_LENGTH } from "./layout.ts";

// Up to here a loop is as fast as making the typed array that a bulk copy needs.
const LOOP_COPY_BYTES = 256;

function copyBytes(from: DataView, start: number, length: number, to: Batch, at: number): void {
  if (length > LOOP_COPY_BYTES) return to.bytes.set(new Uint8Array(from.buffer, from.byteOffset + start, length), at);
  const data = to.data, last = length - 8;
  for (let done = 0; done < last; done += 8) data.setBigUint64(at + done, from.getBigUint64(start + done, true), true);
  data.setBigUint64(at + last, from.getBigUint64(start + last, true), true);
}

/** Writes frames, nested or not, into as many batches as they need. */
export class BatchWriter {
  /** The origin that frames written from now on are given. */
  source = 0;
  position = 0;

  #full: Batch[] = [];
  #batch?: Batch;
  /** Bytes of the composite being written, which is not part of the batch until it is closed. */
  #pending = 0;
  #starts = new Uint32Array(MAX_NESTING);
  #depth = 0;

  constructor(readonly pool: BatchPool) {}

  /** The buffer that the last frame went to. */
  get data(): DataView {
    return this.#batch!.data;
  }

  /** How many composites are open. */
  get depth(): number {
    return this.#depth;
  }

  /** Whether a whole batch is waiting. */
  get full(): boolean {
    return this.#full.length > 0;
  }

  copy(from: DataView, offset: number): void {
    const length = lengthAt(from, offset);
    const at = this.#reserve(length);
    copyBytes(from, offset, length, this.#batch!, at);
    this.#written(length);
  }

  /** Copies a frame of another batch with its origin. */
  copyFrom(batch: Batch, frame: number): void {
    this.source = batch.source(frame);
    this.position = batch.position(frame);
    this.copy(batch.data, batch.offset(frame));
  }

  /** Writes a frame of zeros, and returns its offset in `data`. */
  blank(id: number, length: number): number {
    const at = this.#reserve(length);
    this.#batch!.bytes.fill(0, at, at + length);
    this.data.setUint32(at + KEY_LENGTH, length, true);
    this.data.setUint32(at + KEY_ID, id, true);
    this.#written(length);
    return at;
  }

  /** Starts a composite with the event number and timestamp of the key at `offset`. Returns its offset in `data`. */
  open(id: number, from: DataView, offset: number): number {
    if (this.#depth === MAX_NESTING) {
      throw new InputError(`composite frames nest deeper than the limit of ${MAX_NESTING}`);
    }
    const at = this.#reserve(KEY_BYTES);
    copyBytes(from, offset, KEY_BYTES, this.#batch!, at);
    this.data.setUint32(at + KEY_ID, id, true);
    this.#starts[this.#depth++] = this.#pending;
    this.#pending += KEY_BYTES;
    return at;
  }

  /** Whether the innermost open composite holds nothing yet. */
  get hollow(): boolean {
    return this.#pending === this.#starts[this.#depth - 1] + KEY_BYTES;
  }

  close(): void {
    const start = this.#starts[--this.#depth];
    this.data.setUint32(this.#batch!.length + start + KEY_LENGTH, this.#pending - start, true);
    if (this.#depth === 0) this.#commit();
  }

  /** Drops the innermost open composite. */
  discard(): void {
    this.#pending = this.#starts[--this.#depth];
  }

  /** Puts a whole batch after what has been written. */
  append(batch: Batch): void {
    this.#seal();
    if (batch.count > 0) this.#full.push(batch);
    else this.pool.giveBack(batch);
  }

  /** Hands over every whole frame written so far. */
  take(): Batch[] {
    this.#depth = this.#pending = 0;
    this.#seal();
    return this.takeFull();
  }

  /** Hands over the batches that are full, and goes on filling the last. */
  takeFull(): Batch[] {
    return this.#full.splice(0);
  }

  #written(length: number): void {
    if (this.#depth > 0) this.#pending += length;
    else this.#commit();
  }

  #commit(): void {
    this.#batch!.commit(this.source, this.position);
    this.#pending = 0;
  }

  #reserve(length: number): number {
    const batch = this.#batch;
    if (batch && batch.length + this.#pending + length <= batch.bytes.length) return batch.length + this.#pending;
    return this.#moveOn(this.#pending + length);
  }

  #moveOn(needed: number): number {
    if (needed > MAX_FRAME_BYTES) {
      throw new InputError(`a frame would be larger than the limit of ${MAX_FRAME_BYTES} bytes`);
    }
    const grows = this.#depth > 0 && needed > this.pool.batchBytes;
    const next = this.pool.take(grows ? Math.min(2 * needed, MAX_FRAME_BYTES) : needed);
    const old = this.#batch;
    if (old) next.bytes.set(old.bytes.subarray(old.length, old.length + this.#pending));
    this.#seal();
    this.#batch = next;
    return this.#pending;
  }

  #seal(): void {
    const batch = this.#batch;
    this.#batch = undefined;
    if (batch) this.append(batch);
  }
}
