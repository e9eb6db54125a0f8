import { setTimeout as sleep } from "node:timers/promises";
import type { Batch, BatchPool, Catalogue } from "../../adf/mod.ts";
import { expandStored } from "../compression.ts";
import { cutOff, located, takeFrames } from "./frame_scan.ts";
import { InputStream } from "./input_stream.ts";

/** How long frames from a slow pipe wait for their batch to fill. A recorder could lose them meanwhile. */
const PIPE_BATCH_MS = 100;

/** One ADF file, read as batches of checked frames. Compressed traces are expanded. */
export class AdfFile implements Disposable {
  /** What was read past the last batch's frames. */
  #leftover: Uint8Array = new Uint8Array();
  /** A read of a pipe that the last batch did not wait for. It adds to the leftover. */
  #unfinishedRead?: Promise<unknown>;
  #isPipe: boolean;
  #ready: Batch[] = [];
  #needed = 0;
  #fault?: unknown;
  #position = 0;

  private constructor(readonly stream: InputStream, readonly catalogue: Catalogue, readonly source: number) {
    this.#isPipe = !Deno.statSync(stream.path).isFile;
  }

  /** `source` is the number that the frames' origin will carry. */
  static async open(path: string, catalogue: Catalogue, source = 0): Promise<AdfFile> {
    return new AdfFile(await InputStream.open(path), catalogue, source);
  }

  /** Bytes read from the disk so far, for a progress bar. */
  get storedPosition(): number {
    return this.stream.storedPosition;
  }

  /** Undefined at the end. Damage is reported, with file and offset, after the last good frame has been given. */
  async next(pool: BatchPool): Promise<Batch | undefined> {
    while (this.#ready.length === 0) {
      const position = this.#position, stored = await this.#nextStored(pool);
      if (!stored) return undefined;
      const { batches, fault } = await expandStored(stored, pool, this.catalogue);
      if (fault) this.#fault = located(fault, this.stream.path, position, this.stream.compressed);
      this.#ready = batches;
    }
    return this.#ready.shift();
  }

  [Symbol.dispose](): void {
    this.stream[Symbol.dispose]();
  }

  async #nextStored(pool: BatchPool): Promise<Batch | undefined> {
    if (!this.#fault) await this.#unfinishedRead;
    this.#unfinishedRead = undefined;
    while (!this.#fault) {
      const batch = pool.take(Math.max(this.#needed, this.#leftover.length));
      let more = false;
      try {
        more = await this.#fill(batch);
      } catch (error) {
        this.#fault = located(error, this.stream.path, this.#position, this.stream.compressed);
      }
      this.#position += batch.length;
      // The read still owns the buffer.
      if (batch.count > 0) return this.#unfinishedRead ? pool.copyOf(batch) : batch;
      if (!more && !this.#fault) return undefined;
    }
    throw this.#fault;
  }

  /** Returns whether the file goes on. */
  async #fill(batch: Batch): Promise<boolean> {
    let filled = this.#leftover.length, overdue: Promise<void> | undefined;
    batch.bytes.set(this.#leftover);
    this.#takeFrames(batch, filled);
    while (filled < batch.bytes.length) {
      const read = this.stream.read(batch.bytes.subarray(filled));
      if (this.#isPipe && batch.count > 0) overdue ??= sleep(PIPE_BATCH_MS, undefined, { ref: false });
      const count = await (overdue ? Promise.race([read, overdue]) : read);
      if (count === undefined) {
        this.#unfinishedRead = read.then(
          (count) => this.#leftover = batch.bytes.slice(batch.length, filled + count),
          (error) => this.#fault ??= error,
        );
        return true;
      }
      if (count === 0) {
        if (filled > batch.length) throw cutOff(batch, filled, this.#needed);
        break;
      }
      this.#takeFrames(batch, filled += count);
    }
    this.#leftover = batch.bytes.slice(batch.length, filled);
    return filled === batch.bytes.length;
  }

  #takeFrames(batch: Batch, filled: number): void {
    this.#needed = takeFrames(batch, filled, this.source, this.#position, this.catalogue);
  }
}
