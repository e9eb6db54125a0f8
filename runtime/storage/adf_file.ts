import {
  type Batch,
  type BatchPool,
  type Catalogue,
  checkedLength,
  FrameError,
  InputError,
  layout,
} from "../adf/mod.ts";
import { InputStream } from "./input_stream.ts";

/** One ADF file, read as batches of checked frames. */
export class AdfFile implements Disposable {
  /** The start of a frame that the last batch had no room for. */
  #leftover: Uint8Array = new Uint8Array();
  #needed = 0;
  #fault?: unknown;
  #position = 0;

  private constructor(readonly stream: InputStream, readonly catalogue: Catalogue, readonly source: number) {}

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
    while (!this.#fault) {
      const batch = pool.take(this.#needed);
      let more = false;
      try {
        more = await this.#fill(batch);
      } catch (error) {
        this.#fault = error instanceof FrameError ? this.#located(error) : error;
      }
      this.#position += batch.length;
      if (batch.count > 0) return batch;
      if (!more && !this.#fault) return undefined;
    }
    throw this.#fault;
  }

  [Symbol.dispose](): void {
    this.stream[Symbol.dispose]();
  }

  /** Returns whether the file goes on. */
  async #fill(batch: Batch): Promise<boolean> {
    let filled = this.#leftover.length;
    batch.bytes.set(this.#leftover);
    while (filled < batch.bytes.length) {
      const count = await this.stream.read(batch.bytes.subarray(filled));
      if (count === 0) {
        if (filled > batch.length) throw this.#cutOff(filled - batch.length, batch.length);
        break;
      }
      this.#takeFrames(batch, filled += count);
    }
    this.#leftover = batch.bytes.slice(batch.length, filled);
    return filled === batch.bytes.length;
  }

  #takeFrames(batch: Batch, filled: number): void {
    const { data } = batch;
    this.#needed = 0;
    while (batch.length + layout.KEY_BYTES <= filled) {
      const length = checkedLength(data, batch.length);
      if (batch.length + length > filled) return void (this.#needed = length);
      this.catalogue.check(data, batch.length);
      batch.commit(this.source, this.#position + batch.length);
    }
  }

  #cutOff(present: number, offset: number): FrameError {
    const part = this.#needed > 0 ? `a frame of ${this.#needed}` : "a frame's key";
    return new FrameError(`the file is cut off: it ends ${present} bytes into ${part}`, offset);
  }

  #located({ message, offset }: FrameError): InputError {
    const place = `byte ${this.#position + offset}${this.stream.compressed ? " once decompressed" : ""}`;
    return new InputError(`${this.stream.path}, ${place}: ${message}`);
  }
}
