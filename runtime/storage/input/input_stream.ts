import { InputError } from "../../adf/error.ts";
import { ByteSource } from "./byte_source.ts";
import { isGzip, isZstd } from "./magic.ts";

/** The content of a plain, gzip or zstd file, in bounded memory. */
export class InputStream implements Disposable {
  /** Bytes of content handed out so far. */
  position = 0;
  #source: ByteSource;
  #chunks?: AsyncGenerator<Uint8Array>;
  #chunk: Uint8Array = new Uint8Array();

  private constructor(readonly path: string, source: ByteSource, chunks?: AsyncGenerator<Uint8Array>) {
    this.#source = source;
    this.#chunks = chunks;
  }

  static async open(path: string): Promise<InputStream> {
    const source = await ByteSource.open(path), magic = await source.peekNumber(4);
    if (!isGzip(magic) && !isZstd(magic)) return new InputStream(path, source);
    const { gunzip, unzstd } = await import("./decompress.ts");
    return new InputStream(path, source, (isGzip(magic) ? gunzip : unzstd)(source));
  }

  get compressed(): boolean {
    return this.#chunks !== undefined;
  }

  /** Bytes read from the disk so far, for a progress bar. */
  get storedPosition(): number {
    return this.#source.position;
  }

  /** Returns how many bytes it put in `into`: 0 only at the end. Damage is reported after all that precedes it. */
  async read(into: Uint8Array): Promise<number> {
    const count = this.#chunks ? await this.#readDecoded(this.#chunks, into) : await this.#source.read(into);
    this.position += count;
    return count;
  }

  [Symbol.dispose](): void {
    this.#chunks?.return(undefined).catch(() => {});
    this.#source.close();
  }

  async #readDecoded(chunks: AsyncGenerator<Uint8Array>, into: Uint8Array): Promise<number> {
    try {
      if (this.#chunk.length === 0) this.#chunk = (await chunks.next()).value ?? this.#chunk;
    } catch (error) {
      const place = `${this.path}, byte ${this.position} once decompressed`;
      throw new InputError(`${place}: the compressed file is cut off or damaged (${(error as Error).message})`);
    }
    const count = Math.min(into.length, this.#chunk.length);
    into.set(this.#chunk.subarray(0, count));
    this.#chunk = this.#chunk.subarray(count);
    return count;
  }
}
