// A batch is one buffer of whole frames, with an index that says where each starts and where it came from.
import { FrameError } from "./error.ts";
import { type Frame, idAt, lengthAt, timestampAt } from "./frame.ts";
import { isTimed } from "./ids.ts";

export const MAX_BATCH_BYTES = 1_000_000;

const OFFSET = 0, SOURCE = 1, POSITION = 2, ENTRY = 3;
const FIRST_ENTRIES = 256;
/** In place of a source: the position is a time. */
const ANCHORED = -1;

/** A batch as it crosses threads: both buffers are transferred. */
export interface PackedBatch {
  buffer: ArrayBuffer;
  index: ArrayBuffer;
  length: number;
  count: number;
}

/** Where a frame, or the first frame that it was made from, entered the run. */
export interface Origin {
  /** Stands for a file; 0 if the frame has none. */
  source: number;
  /** The byte or line in it. */
  position: number;
}

export class Batch {
  /** The whole buffer; the frames take the first `length` bytes. */
  readonly bytes: Uint8Array<ArrayBuffer>;
  readonly data: DataView<ArrayBuffer>;
  length = 0;
  /** Frames that are not inside another. */
  count = 0;
  #index: Float64Array<ArrayBuffer>;

  constructor(buffer: ArrayBuffer, index: ArrayBuffer = new Float64Array(ENTRY * FIRST_ENTRIES).buffer) {
    this.bytes = new Uint8Array(buffer);
    this.data = new DataView(buffer);
    this.#index = new Float64Array(index);
  }

  static unpack({ buffer, index, length, count }: PackedBatch): Batch {
    const batch = new Batch(buffer, index);
    batch.length = length;
    batch.count = count;
    return batch;
  }

  /** An empty batch with room for just this much. */
  static sized(bytes: number, frames: number): Batch {
    return new Batch(
      new ArrayBuffer(bytes),
      new ArrayBuffer(ENTRY * Float64Array.BYTES_PER_ELEMENT * Math.max(1, frames)),
    );
  }

  /** All their frames in one new batch, of just the right size. */
  static join(batches: Batch[]): Batch {
    const joined = new Batch(new ArrayBuffer(batches.reduce((sum, { length }) => sum + length, 0)));
    for (const batch of batches) joined.extend(batch, 0, batch.count);
    return joined;
  }

  pack(): PackedBatch {
    return { buffer: this.bytes.buffer, index: this.#index.buffer, length: this.length, count: this.count };
  }

  get frames(): Uint8Array<ArrayBuffer> {
    return this.bytes.subarray(0, this.length);
  }

  /** Takes in the frame that has been written just after the last one. */
  commit(source: number, position: number): void {
    const entry = ENTRY * this.count++;
    if (entry >= this.#index.length) {
      const larger = new Float64Array(2 * entry);
      larger.set(this.#index);
      this.#index = larger;
    }
    this.#index[entry + OFFSET] = this.length;
    this.#index[entry + SOURCE] = source;
    this.#index[entry + POSITION] = position;
    this.length += lengthAt(this.data, this.length);
  }

  /** Appends the frames from `first` up to `end` of another batch. They must fit. */
  extend(other: Batch, first: number, end: number): void {
    this.bytes.set(other.bytes.subarray(other.start(first), other.start(end)), this.length);
    for (let frame = first; frame < end; frame++) this.commit(other.source(frame), other.position(frame));
  }

  /** Like `offset`, but the frame after the last starts at the end. */
  start(frame: number): number {
    return frame < this.count ? this.offset(frame) : this.length;
  }

  /** Forgets all but the first `count` frames. */
  truncate(count: number): void {
    if (count < this.count) this.length = this.offset(count), this.count = count;
  }

  offset(frame: number): number {
    return this.#index[ENTRY * frame + OFFSET] | 0;
  }
  source(frame: number): number {
    return this.#index[ENTRY * frame + SOURCE];
  }
  position(frame: number): number {
    return this.#index[ENTRY * frame + POSITION];
  }
  timestamp(frame: number): number {
    return timestampAt(this.data, this.offset(frame));
  }
  isTimed(frame: number): boolean {
    return isTimed(idAt(this.data, this.offset(frame)));
  }

  /** Replaces the origin of a frame without a time by the time at which the join of shards is to place it, if any. */
  anchor(frame: number, time: number | undefined): void {
    this.#index[ENTRY * frame + SOURCE] = time === undefined ? 0 : ANCHORED;
    this.#index[ENTRY * frame + POSITION] = time ?? 0;
  }
  anchorOf(frame: number): number | undefined {
    return !this.isTimed(frame) && this.source(frame) === ANCHORED ? this.position(frame) : undefined;
  }

  /** The greatest timestamp of its timed frames. */
  latest(): number {
    let latest = -Infinity;
    // From the end, so that in a batch in time order only one id is looked at.
    for (let frame = this.count - 1; frame >= 0; frame--) {
      const timestamp = this.timestamp(frame);
      if (timestamp > latest && this.isTimed(frame)) latest = timestamp;
    }
    return latest;
  }

  view<View extends Frame>(frame: number, view: View): View {
    return view.moveTo(this.data, this.offset(frame));
  }

  /** The number of the frame that holds the byte at `offset`. */
  frameAt(offset: number): number {
    let frame = 0;
    while (frame + 1 < this.count && this.offset(frame + 1) <= offset) frame++;
    return frame;
  }

  /** A copy of the frames from `first` up to `end`, in a buffer of just the right size. */
  slice(first: number, end: number): Batch {
    const part = Batch.sized(this.start(end) - this.start(first), end - first);
    part.extend(this, first, end);
    return part;
  }

  /** A copy in `buffer`, or in a new one of just the right size. */
  copy(buffer: ArrayBuffer = new ArrayBuffer(this.length)): Batch {
    new Uint8Array(buffer).set(this.frames);
    const index = this.#index.slice(0, ENTRY * Math.max(1, this.count)).buffer;
    return Batch.unpack({ buffer, index, length: this.length, count: this.count });
  }
}

/** A frame's timestamp, for putting it in order. Past 2^53 ticks, which is 2.8 years, numbers are not exact. */
export function checkOrderable(batch: Batch, frame: number): number {
  const timestamp = batch.timestamp(frame);
  if (timestamp <= Number.MAX_SAFE_INTEGER) return timestamp;
  throw new FrameError(
    "the timestamp is past the limit of 2^53 ticks for putting frames in order",
    batch.offset(frame),
  );
}

const MOST_SPARE_BYTES = 16 << 20;

/** Hands out empty batches of one size, and reuses those given back. */
export class BatchPool {
  #spare: Batch[] = [];

  constructor(readonly batchBytes: number = MAX_BATCH_BYTES) {}

  /** A frame that is larger than a batch travels alone, in a buffer of its own. */
  take(atLeast = 0): Batch {
    if (atLeast > this.batchBytes) return new Batch(new ArrayBuffer(atLeast));
    return this.#spare.pop() ?? new Batch(new ArrayBuffer(this.batchBytes));
  }

  /** A batch that is not needed here, if there is one. */
  takeSpare(): Batch | undefined {
    return this.#spare.pop();
  }

  copyOf(batch: Batch): Batch {
    return batch.copy(this.take(batch.length).bytes.buffer);
  }

  giveBack(batch: Batch): void {
    batch.truncate(0);
    const wanted = batch.bytes.length === this.batchBytes && this.#spare.length * this.batchBytes < MOST_SPARE_BYTES;
    if (wanted) this.#spare.push(batch);
  }
}
