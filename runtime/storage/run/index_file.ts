// A stream's index: one entry for its head, for each transition and for each block of data, only ever appended.
// An entry can be recognised from any position, so a timestamp is found by bisection even while the file grows.
import { crc32 } from "node:zlib";
import { idAt, isTimed, layout, lengthAt, MAX_FRAME_BYTES, viewOf } from "../../adf/mod.ts";
import type { FileWindow } from "./file_window.ts";
import { BLOCK_FRAMES } from "./marks.ts";

const MAGIC = 0x58494741; // "AGIX"
const CHECKSUM = 4, LENGTH = 8, KIND = 12, CHUNK = 16, COUNT = 20, OFFSET = 24, SIZE = 32, DATA_CHECKSUM = 36;
const EARLIEST = 40, LATEST = 48, REACHED = 56, LATENESS = 64, FRAMES = 72, BODY = 80;

const MARK = 0, NARROW_BLOCK = 1, WIDE_BLOCK = 2;
const NEVER = (1n << 64n) - 1n;

/** Timestamps from one to another, both included. */
export type Span = [from: bigint, to: bigint];

/** Where the bytes that an entry describes are. */
export interface Place {
  chunk: number;
  offset: number;
  size: number;
}

/** It covers the entry's position too, so an entry is valid in one place only. */
const checksumOf = (entry: Uint8Array, position: number): number => crc32(entry.subarray(LENGTH), position >>> 0);
const joined = (high: number, low: number): bigint => BigInt(high) << 32n | BigInt(low);

const lows = new Uint32Array(BLOCK_FRAMES),
  highs = new Uint32Array(BLOCK_FRAMES),
  sizes = new Uint32Array(BLOCK_FRAMES);

/** Makes a stream's entries, in order. The same chunks always give the same bytes. */
export class Indexer {
  frames = 0;
  #position = 0;
  /** The latest timestamp so far, and the most by which a block has started earlier than that. */
  #reached = 0n;
  #lateness = 0n;

  mark(mark: Uint8Array, chunk: number, offset: number): Uint8Array {
    const entry = new Uint8Array(BODY + mark.length);
    entry.set(mark, BODY);
    return this.#finish(entry, MARK, { chunk, offset, size: mark.length }, [NEVER, 0n]);
  }

  block(frames: Uint8Array, checksum: number, chunk: number, offset: number): Uint8Array {
    const data = viewOf(frames);
    let count = 0, earliest = -1, latest = -1, oddHighs = 0, sizeBits = 0;
    for (let at = 0; at < frames.length; at += sizes[count++]) {
      const low = lows[count] = data.getUint32(at + layout.KEY_TIMESTAMP, true);
      const high = highs[count] = data.getUint32(at + layout.KEY_TIMESTAMP + 4, true);
      oddHighs |= high ^ highs[0];
      sizeBits |= sizes[count] = lengthAt(data, at);
      if (!isTimed(idAt(data, at))) continue;
      if (latest < 0) earliest = latest = count;
      else if (high === highs[latest] ? low >= lows[latest] : high > highs[latest]) latest = count;
      else if (high === highs[earliest] ? low < lows[earliest] : high < highs[earliest]) earliest = count;
    }
    const narrow = latest >= 0 && oddHighs === 0 && sizeBits <= 0xffff;
    const entry = new Uint8Array(BODY + (narrow ? 6 : 12) * count), { buffer } = entry;
    new Uint32Array(buffer, BODY, count).set(lows.subarray(0, count));
    new (narrow ? Uint16Array : Uint32Array)(buffer, BODY + 4 * count, count).set(sizes.subarray(0, count));
    if (!narrow) new Uint32Array(buffer, BODY + 8 * count, count).set(highs.subarray(0, count));
    viewOf(entry).setUint32(COUNT, count, true);
    viewOf(entry).setUint32(DATA_CHECKSUM, checksum, true);
    this.frames += count;
    const span: Span = latest < 0
      ? [NEVER, 0n]
      : [joined(highs[earliest], lows[earliest]), joined(highs[latest], lows[latest])];
    return this.#finish(entry, narrow ? NARROW_BLOCK : WIDE_BLOCK, { chunk, offset, size: frames.length }, span);
  }

  #finish(entry: Uint8Array, kind: number, { chunk, offset, size }: Place, [earliest, latest]: Span): Uint8Array {
    if (this.#reached - earliest > this.#lateness) this.#lateness = this.#reached - earliest;
    if (latest > this.#reached) this.#reached = latest;
    const data = viewOf(entry);
    data.setUint32(0, MAGIC, true);
    data.setUint32(LENGTH, entry.length, true);
    data.setUint32(KIND, kind, true);
    data.setUint32(CHUNK, chunk, true);
    data.setBigUint64(OFFSET, BigInt(offset), true);
    data.setUint32(SIZE, size, true);
    data.setBigUint64(EARLIEST, earliest, true);
    data.setBigUint64(LATEST, latest, true);
    data.setBigUint64(REACHED, this.#reached, true);
    data.setBigUint64(LATENESS, this.#lateness, true);
    data.setBigUint64(FRAMES, BigInt(this.frames), true);
    data.setUint32(CHECKSUM, checksumOf(entry, this.#position), true);
    this.#position += entry.length;
    return entry;
  }
}

/** A view on an entry, valid until the index is read again. */
export class Entry {
  #data: DataView;

  constructor(private readonly bytes: Uint8Array, readonly position: number) {
    this.#data = viewOf(bytes);
  }

  /** Where the next entry starts. */
  get end(): number {
    return this.position + this.bytes.length;
  }
  get place(): Place {
    return { chunk: this.#u32(CHUNK), offset: Number(this.#u64(OFFSET)), size: this.#u32(SIZE) };
  }
  /** A copy of its head or transition; a block has none. */
  get mark(): Uint8Array | undefined {
    return this.#u32(KIND) === MARK ? this.bytes.slice(BODY) : undefined;
  }
  get checksum(): number {
    return this.#u32(DATA_CHECKSUM);
  }
  /** Of the stream up to here, like `lateness` and `frames`. */
  get reached(): bigint {
    return this.#u64(REACHED);
  }
  get lateness(): bigint {
    return this.#u64(LATENESS);
  }
  get frames(): number {
    return Number(this.#u64(FRAMES));
  }

  holdsFrameIn([from, to]: Span): boolean {
    const earliest = this.#u64(EARLIEST), latest = this.#u64(LATEST), count = this.#u32(COUNT);
    if (earliest > latest || latest < from || earliest > to) return false;
    if (earliest >= from || latest <= to) return true;
    const [fromHigh, fromLow, toHigh, toLow] = [from, to].flatMap((end) => [end >> 32n, end & 0xffffffffn]).map(Number);
    const wide = this.#u32(KIND) === WIDE_BLOCK;
    for (let frame = 0; frame < count; frame++) {
      const low = this.#u32(BODY + 4 * frame), high = this.#u32(wide ? BODY + 8 * count + 4 * frame : EARLIEST + 4);
      if ((high === fromHigh ? low >= fromLow : high > fromHigh) && (high === toHigh ? low <= toLow : high < toHigh)) {
        return true;
      }
    }
    return false;
  }

  #u32(at: number): number {
    return this.#data.getUint32(at, true);
  }
  #u64(at: number): bigint {
    return this.#data.getBigUint64(at, true);
  }
}

/** Undefined unless a whole and sound entry starts at `position`. */
export function readEntry(index: FileWindow, position: number): Entry | undefined {
  const start = viewOf(index.read(position, BODY));
  if (start.byteLength < BODY || start.getUint32(0, true) !== MAGIC) return undefined;
  const length = start.getUint32(LENGTH, true), checksum = start.getUint32(CHECKSUM, true);
  if (length < BODY || length > BODY + MAX_FRAME_BYTES) return undefined;
  const bytes = index.read(position, length);
  return bytes.length === length && checksumOf(bytes, position) === checksum ? new Entry(bytes, position) : undefined;
}

// Below this, reading every entry is faster than halving again.
const SCAN_BYTES = 1 << 13;

/** The position of an entry shortly before the first that has reached `timestamp`. */
export function bisect(index: FileWindow, timestamp: bigint): number {
  let low = 0;
  for (let high = index.size; high - low > SCAN_BYTES;) {
    const middle = Math.floor((low + high) / 2), entry = firstEntry(index, middle, high);
    if (entry && entry.reached < timestamp) low = entry.position;
    else high = middle;
  }
  return low;
}

/** The last sound entry, which sums up the stream. */
export function lastEntry(index: FileWindow): Entry | undefined {
  const { size } = index;
  let last: number | undefined;
  for (let tail = SCAN_BYTES / 8; last === undefined; tail *= 4) {
    for (let entry = firstEntry(index, Math.max(0, size - tail), size); entry;) {
      last = entry.position;
      entry = firstEntry(index, entry.end, size);
    }
    if (last === undefined && tail >= size) return undefined;
  }
  return readEntry(index, last);
}

function firstEntry(index: FileWindow, start: number, end: number): Entry | undefined {
  let entry: Entry | undefined;
  index.search(MAGIC, start, end, (position) => (entry = readEntry(index, position)) !== undefined);
  return entry;
}
