// Frames that wait, in the order in which they came, for the digitiser's frames of the same time.
import { type Frame, type FrameType, layout, lengthAt, type Output, timestampAt } from "agaflow";

/** Where the frames of a decay go. */
export type Sink = Pick<Output, "add" | "create">;

const FIRST_BYTES = 1 << 16;

export class Backlog implements Sink {
  #bytes = new Uint8Array(FIRST_BYTES);
  #data = new DataView(this.#bytes.buffer);
  #start = 0;
  #end = 0;
  #views = new Map<FrameType, Frame>();

  add(data: DataView, offset: number): void {
    const length = lengthAt(data, offset), at = this.#reserve(length);
    this.#bytes.set(new Uint8Array(data.buffer, data.byteOffset + offset, length), at);
  }

  create<View extends Frame>(type: FrameType<View>, size = 0): View {
    const length = type.length(size), at = this.#reserve(length);
    this.#bytes.fill(0, at, at + length);
    if (!this.#views.has(type)) this.#views.set(type, new type.View());
    const frame = (this.#views.get(type) as View).moveTo(this.#data, at);
    frame.setU32(layout.KEY_LENGTH, length);
    frame.setU32(layout.KEY_ID, type.id);
    type.initialise?.(frame, size);
    return frame;
  }

  /** Gives out the frames that are due by a timestamp. */
  release(timestamp: number, out: Output): void {
    while (this.#start < this.#end && timestampAt(this.#data, this.#start) <= timestamp) {
      out.add(this.#data, this.#start);
      this.#start += lengthAt(this.#data, this.#start);
    }
  }

  #reserve(length: number): number {
    if (this.#end + length > this.#bytes.length) {
      const waiting = this.#bytes.subarray(this.#start, this.#end), needed = 2 * (waiting.length + length);
      if (needed > this.#bytes.length) this.#data = new DataView((this.#bytes = new Uint8Array(needed)).buffer);
      this.#bytes.set(waiting);
      this.#start = 0;
      this.#end = waiting.length;
    }
    return (this.#end += length) - length;
  }
}
