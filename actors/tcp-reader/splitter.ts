import { checkedLength, layout, viewOf } from "agaflow";

const FIRST_BYTES = 1 << 18;

/** Cuts the bytes of a connection into frames. */
export class Splitter {
  #bytes = new Uint8Array(FIRST_BYTES);
  data: DataView = viewOf(this.#bytes);
  /** Where the next frame starts in `data`. */
  start = 0;
  #end = 0;
  #needed = 0;

  /** Bytes that have come and are not yet part of a whole frame. */
  get waiting(): number {
    return this.#end - this.start;
  }

  /** Returns false at the end of the connection. */
  async read(from: Pick<Deno.Conn, "read">): Promise<boolean> {
    if (this.#needed > this.#bytes.length) {
      const larger = new Uint8Array(this.#needed);
      larger.set(this.#bytes);
      this.data = viewOf(this.#bytes = larger);
    }
    this.#bytes.copyWithin(0, this.start, this.#end);
    this.#end -= this.start, this.start = 0;
    const count = await from.read(this.#bytes.subarray(this.#end));
    this.#end += count ?? 0;
    return count !== null;
  }

  /** The offset of the next whole frame, or -1. Throws a `FrameError` for a key that no frame can have. */
  next(): number {
    if (this.waiting < layout.KEY_BYTES) return -1;
    this.#needed = checkedLength(this.data, this.start);
    return this.#needed > this.waiting ? -1 : (this.start += this.#needed) - this.#needed;
  }
}
