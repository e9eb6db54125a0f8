import { isComposite } from "./ids.ts";
import { KEY_BYTES, KEY_EVENT_NUMBER, KEY_ID, KEY_LENGTH, KEY_TIMESTAMP } from "./layout.ts";

export const MAX_FRAME_BYTES = 16 << 20;
export const MAX_NESTING = 16;

const WORD = 2 ** 32;

export const lengthAt = (data: DataView, offset: number): number => data.getUint32(offset + KEY_LENGTH, true);
export const idAt = (data: DataView, offset: number): number => data.getUint32(offset + KEY_ID, true);
export const timestampAt = (data: DataView, offset: number): number =>
  data.getUint32(offset + KEY_TIMESTAMP, true) + data.getUint32(offset + KEY_TIMESTAMP + 4, true) * WORD;

/** Steps depth first: into a composite, over any other frame. Children lie end to end, so no stack is needed. */
export const nextNested = (data: DataView, offset: number): number =>
  offset + (isComposite(idAt(data, offset)) ? KEY_BYTES : lengthAt(data, offset));

/** The offset of the first frame with this id in the frame at `offset`, itself included, or -1. */
export function findNested(data: DataView, offset: number, id: number): number {
  for (let at = offset, end = offset + lengthAt(data, offset); at < end; at = nextNested(data, at)) {
    if (idAt(data, at) === id) return at;
  }
  return -1;
}

const NOTHING = new DataView(new ArrayBuffer(0));

/** A reusable window on one frame. It owns no bytes: read what you need before it moves to the next frame. */
export class Frame {
  data: DataView = NOTHING;
  offset = 0;

  moveTo(data: DataView, offset: number): this {
    this.data = data;
    this.offset = offset;
    return this;
  }

  /** Bytes, the key included. */
  get length(): number {
    return lengthAt(this.data, this.offset);
  }

  get id(): number {
    return idAt(this.data, this.offset);
  }

  get eventNumber(): number {
    return this.u32(KEY_EVENT_NUMBER);
  }
  set eventNumber(value: number) {
    this.setU32(KEY_EVENT_NUMBER, value);
  }

  /** In 10 ns ticks. Exact up to 2^53; AGATA's clock has 48 bits. */
  get timestamp(): number {
    return timestampAt(this.data, this.offset);
  }
  set timestamp(ticks: number) {
    this.setU32(KEY_TIMESTAMP, ticks >>> 0);
    this.setU32(KEY_TIMESTAMP + 4, Math.floor(ticks / WORD));
  }

  /** All 64 bits. */
  get exactTimestamp(): bigint {
    return this.data.getBigUint64(this.offset + KEY_TIMESTAMP, true);
  }

  /** The frame's bytes, not a copy. This allocates a view, so keep it out of hot paths. */
  get bytes(): Uint8Array {
    return new Uint8Array(this.data.buffer, this.data.byteOffset + this.offset, this.length);
  }

  /** Moves `view` to the first frame of a type inside this one, or returns undefined if there is none. */
  find<View extends Frame>(type: { id: number }, view: View): View | undefined {
    const at = findNested(this.data, this.offset, type.id);
    return at < 0 ? undefined : view.moveTo(this.data, at);
  }

  // Fields, at an offset from the start of the key.
  u8(at: number): number {
    return this.data.getUint8(this.offset + at);
  }
  u16(at: number): number {
    return this.data.getUint16(this.offset + at, true);
  }
  i16(at: number): number {
    return this.data.getInt16(this.offset + at, true);
  }
  u32(at: number): number {
    return this.data.getUint32(this.offset + at, true);
  }
  f32(at: number): number {
    return this.data.getFloat32(this.offset + at, true);
  }
  setU16(at: number, value: number): void {
    this.data.setUint16(this.offset + at, value, true);
  }
  setU32(at: number, value: number): void {
    this.data.setUint32(this.offset + at, value, true);
  }
  setF32(at: number, value: number): void {
    this.data.setFloat32(this.offset + at, value, true);
  }
}

/** A reusable window on one of a frame's repeated parts: a hit, a channel, a gamma ray. */
export class Part {
  protected start = 0;
  constructor(protected readonly frame: Frame) {}

  startAt(start: number): this {
    this.start = start;
    return this;
  }
}

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
export const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);
