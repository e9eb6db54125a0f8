import { viewOf } from "../../adf/mod.ts";

const SEARCH_BYTES = 1 << 13;

/** Reads anywhere in a file, which may be growing, through one reused buffer. */
export class FileWindow implements Disposable {
  /** How much a read takes at least. */
  readAhead = 0;
  #buffer = new Uint8Array();
  #start = 0;
  #filled = 0;

  private constructor(readonly path: string, readonly file: Deno.FsFile) {}

  /** Opens the first of these that exists. */
  static open(...paths: string[]): FileWindow | undefined {
    for (const path of paths) {
      try {
        return new FileWindow(path, Deno.openSync(path));
      } catch (error) {
        if (!(error instanceof Deno.errors.NotFound)) throw error;
      }
    }
  }

  get size(): number {
    return this.file.statSync().size;
  }

  /** Fewer bytes than `length` only at the end of the file. They are valid until the next read. */
  read(position: number, length: number): Uint8Array {
    if (position < this.#start || position + length > this.#start + this.#filled) this.#fill(position, length);
    const at = position - this.#start;
    return this.#buffer.subarray(at, Math.min(at + length, this.#filled));
  }

  /** Makes the next read go to the file again. */
  forget(): void {
    this.#filled = 0;
  }

  /** The first position from `start` up to `end` that holds this little-endian word and that `accepts` agrees to. */
  search(word: number, start: number, end: number, accepts: (position: number) => boolean): number | undefined {
    for (let position = start; position < end;) {
      const bytes = this.read(position, SEARCH_BYTES), data = viewOf(bytes), last = bytes.length - 4;
      if (last < 0) break;
      let at = -1;
      do at = bytes.indexOf(word & 0xff, at + 1); while (at >= 0 && at <= last && data.getUint32(at, true) !== word);
      if (at < 0 || at > last) at = last;
      else if (position + at < end && accepts(position + at)) return position + at;
      position += at + 1;
    }
  }

  [Symbol.dispose](): void {
    this.file.close();
  }

  #fill(position: number, length: number): void {
    const wanted = Math.max(length, this.readAhead);
    if (wanted > this.#buffer.length) this.#buffer = new Uint8Array(Math.max(wanted, 2 * this.#buffer.length));
    this.file.seekSync(this.#start = position, Deno.SeekMode.Start);
    this.#filled = 0;
    for (let count = 1; count > 0 && this.#filled < length; this.#filled += count) {
      count = this.file.readSync(this.#buffer.subarray(this.#filled, wanted)) ?? 0;
    }
  }
}
