import { RunningChecksum } from "../fingerprints.ts";

/** A file or pipe, read once from its start, with a look ahead. */
export class ByteSource {
  /** Bytes handed out so far. */
  position = 0;
  /** Zero for a pipe. */
  readonly size: number;
  #file: Deno.FsFile;
  #isPipe: boolean;
  #ahead: Uint8Array = new Uint8Array();
  #ended = false;
  #checksum = new RunningChecksum("input");

  /** A named pipe opens only when it has a writer, and the thread must not wait for that. */
  static async open(path: string): Promise<ByteSource> {
    return new ByteSource(path, Deno.statSync(path).isFile ? Deno.openSync(path) : await Deno.open(path));
  }

  private constructor(private readonly path: string, file: Deno.FsFile) {
    this.#file = file;
    const { isFile, size } = this.#file.statSync();
    this.#isPipe = !isFile;
    this.size = isFile ? size : 0;
  }

  /** Returns how many bytes it put in `into`: 0 only at the end. */
  async read(into: Uint8Array): Promise<number> {
    let count = Math.min(into.length, this.#ahead.length);
    into.set(this.#ahead.subarray(0, count));
    this.#ahead = this.#ahead.subarray(count);
    if (count === 0) count = await this.#readFile(into);
    this.position += count;
    return count;
  }

  /** The next `length` bytes, or fewer at the end, without using them up. */
  async peek(length: number): Promise<Uint8Array> {
    if (this.#ahead.length >= length) return this.#ahead.subarray(0, length);
    const bytes = new Uint8Array(length);
    bytes.set(this.#ahead);
    let filled = this.#ahead.length;
    for (let count = 1; count > 0 && filled < length; filled += count) {
      count = await this.#readFile(bytes.subarray(filled));
    }
    return this.#ahead = bytes.subarray(0, filled);
  }

  /** The next `length` bytes as a little-endian number, without using them up. */
  async peekNumber(length: number): Promise<number> {
    return (await this.peek(length)).reduceRight((value, byte) => value * 256 + byte, 0);
  }

  /** The next `length` bytes, or fewer at the end. */
  async take(length: number): Promise<Uint8Array> {
    const bytes = await this.peek(length);
    this.#ahead = this.#ahead.subarray(bytes.length);
    this.position += bytes.length;
    return bytes;
  }

  close(): void {
    this.#file.close();
    this.#checksum.close(this.path, this.#ended);
  }

  async #readFile(into: Uint8Array): Promise<number> {
    // A blocking read is twice as fast, but a pipe may keep the thread waiting for ever.
    const count = (this.#isPipe ? await this.#file.read(into) : this.#file.readSync(into)) ?? 0;
    this.#checksum.add(into.subarray(0, count));
    this.#ended = count === 0;
    return count;
  }
}
