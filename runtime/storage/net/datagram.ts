// The datagrams between a board and its readout. Only this module knows their layout; docs/readout.md describes it.
import { crc32 } from "node:zlib";

const CHECKSUM = 0; // u32: the CRC-32 of all that follows it
const MAGIC = 4; // "AGU" and the version, "1"
const STREAM = 8; // u32
const KIND = 12; // u16
const COUNT = 14; // u16
const SEQUENCE = 16; // u64, like the next two, and below 2^48
const FRAME = 24;
const OLDEST = 32;
export const HEADER_BYTES = 40;

const OUR_MAGIC = 0x31554741;
const WORD = 2 ** 32, MOST_HIGH_WORD = 0xffff, REQUEST_BYTES = 4;

/** What an Ethernet jumbo frame of 9000 bytes leaves after the headers of IPv4 and UDP. */
export const MOST_DATAGRAM_BYTES = 8972;
export const MOST_PAYLOAD_BYTES = MOST_DATAGRAM_BYTES - HEADER_BYTES;
/** So that a request fits an ordinary Ethernet frame. */
export const MOST_REQUESTS = 320;

/** A board sends the first three, and a readout the others. */
export const Kind = { data: 1, status: 2, end: 3, request: 4, farewell: 5 } as const;

export interface Header {
  kind: number;
  /** A board draws a new one each time that it starts. */
  stream: number;
  /** Of data, its number; of a status or end, that of the next data. From a readout: it needs nothing earlier. */
  sequence: number;
  /** Frames in the data, or datagrams that a request asks for. */
  count?: number;
  /** How many frames the board had sent before datagram `sequence`. */
  frame?: number;
  /** The first datagram that the board can still send again. */
  oldest?: number;
}

/** A reusable buffer for one datagram. */
export class Datagram implements Header {
  /** A byte to spare, so that one that is too long is not taken for whole. */
  readonly bytes: Uint8Array<ArrayBuffer> = new Uint8Array(MOST_DATAGRAM_BYTES + 1);
  readonly data: DataView = new DataView(this.bytes.buffer);
  length = 0;
  /** Where its bytes are in memory, once a socket has needed to know. */
  pointer?: bigint;

  /** Touching memory for the first time takes longer than receiving into it, so it is done before the data comes. */
  static reserve(count: number): Datagram[] {
    return Array.from({ length: count }, () => {
      const datagram = new Datagram();
      datagram.bytes.fill(0xff);
      return datagram;
    });
  }

  get kind(): number {
    return this.data.getUint16(KIND, true);
  }
  get stream(): number {
    return this.data.getUint32(STREAM, true);
  }
  get count(): number {
    return this.data.getUint16(COUNT, true);
  }
  get sequence(): number {
    return this.#wide(SEQUENCE);
  }
  get frame(): number {
    return this.#wide(FRAME);
  }
  get oldest(): number {
    return this.#wide(OLDEST);
  }

  /** Nothing else may be read of one that is not. */
  get isSound(): boolean {
    const { data, length, kind } = this;
    if (length < HEADER_BYTES || length > MOST_DATAGRAM_BYTES || data.getUint32(MAGIC, true) !== OUR_MAGIC) {
      return false;
    }
    const highWords = data.getUint32(SEQUENCE + 4, true) | data.getUint32(FRAME + 4, true);
    const payloadFits = kind === Kind.data ||
      length === HEADER_BYTES + REQUEST_BYTES * this.count && (kind === Kind.request || this.count === 0);
    return kind >= Kind.data && kind <= Kind.farewell && payloadFits && highWords >>> 0 <= MOST_HIGH_WORD &&
      this.oldest <= this.sequence && data.getUint32(CHECKSUM, true) === this.#checksum();
  }

  /** Of a request: the first datagram that the readout has no room for. It takes the place of `frame`. */
  get limit(): number {
    return this.frame;
  }

  /** The number of a datagram that this request asks for. */
  requested(index: number): number {
    return this.sequence + this.data.getUint32(HEADER_BYTES + REQUEST_BYTES * index, true);
  }

  /** Puts the header before a payload that is in place. */
  seal({ kind, stream, sequence, count = 0, frame = 0, oldest = 0 }: Header, payloadBytes = 0): this {
    const { data } = this;
    this.length = HEADER_BYTES + payloadBytes;
    data.setUint32(MAGIC, OUR_MAGIC, true), data.setUint32(STREAM, stream, true);
    data.setUint16(KIND, kind, true), data.setUint16(COUNT, count, true);
    this.#setWide(SEQUENCE, sequence), this.#setWide(FRAME, frame), this.#setWide(OLDEST, oldest);
    data.setUint32(CHECKSUM, this.#checksum(), true);
    return this;
  }

  sealRequest(stream: number, sequence: number, limit: number, wanted: number[]): this {
    wanted.forEach((other, index) => this.data.setUint32(HEADER_BYTES + REQUEST_BYTES * index, other - sequence, true));
    return this.seal(
      { kind: Kind.request, stream, sequence, frame: limit, count: wanted.length },
      REQUEST_BYTES * wanted.length,
    );
  }

  copy(from: Uint8Array, length = from.length): this {
    this.length = Math.min(length, this.bytes.length);
    this.bytes.set(from.subarray(0, this.length));
    return this;
  }

  #checksum(): number {
    return crc32(new Uint8Array(this.bytes.buffer, MAGIC, this.length - MAGIC));
  }

  #wide(at: number): number {
    return this.data.getUint32(at, true) + this.data.getUint32(at + 4, true) * WORD;
  }

  #setWide(at: number, value: number): void {
    this.data.setUint32(at, value >>> 0, true), this.data.setUint32(at + 4, Math.floor(value / WORD), true);
  }
}
