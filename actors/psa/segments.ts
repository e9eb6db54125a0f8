// Gives a basis file out a segment at a time, so that its 200 MB of signals are never in memory together.
import { Buffer } from "node:buffer";
import { crc32 } from "node:zlib";
import { Inflate } from "fflate";
import { InputError, layout } from "agaflow";
import { type Basis, BASIS_CHANNELS, checkBasis, readBasis, TRAPPING_TERMS } from "../../kernels/basis/file.ts";
import { bytesOfType, MOST_HEADER_BYTES, type NpyType, npyValues, readNpyHeader } from "../../kernels/basis/npy.ts";

/** Far beyond any crystal. */
const LIMITS_MM = { position: 200, trapping: 1e6 };

const PIECE_BYTES = 1 << 14;
/** The end of a file that is searched for its directory. */
const DIRECTORY_BYTES = 1 << 12;
// Offsets in a zip file's records.
const LISTED_METHOD = 10, LISTED_CRC = 16, LISTED_PACKED = 20, LISTED_SIZE = 24, LISTED_OFFSET = 42, LISTED_NAME = 46;
const LOCAL_NAME_LENGTH = 26, LOCAL_EXTRA_LENGTH = 28, LOCAL_NAME = 30;
const LISTED_MARK = 0x02014b50, STORED = 0;

function readAt(file: Deno.FsFile, at: number, length: number): Buffer {
  const bytes = Buffer.alloc(length);
  file.seekSync(at, Deno.SeekMode.Start);
  return bytes.subarray(0, file.readSync(bytes) ?? 0);
}

/** One array of an archive, read from first row to last. It throws on all that is not plain. */
class ArrayStream {
  readonly shape: number[];
  #at: number;
  #end: number;
  #missing: number;
  #crc = 0;
  #inflate?: Inflate;
  #waiting: Uint8Array[] = [];

  constructor(readonly file: Deno.FsFile, readonly listing: Buffer, readonly type: NpyType) {
    const offset = listing.readUInt32LE(LISTED_OFFSET), local = readAt(file, offset, LOCAL_NAME);
    this.#at = offset + LOCAL_NAME + local.readUInt16LE(LOCAL_NAME_LENGTH) + local.readUInt16LE(LOCAL_EXTRA_LENGTH);
    this.#end = this.#at + listing.readUInt32LE(LISTED_PACKED);
    if (listing.readUInt16LE(LISTED_METHOD) !== STORED) this.#inflate = new Inflate((piece) => this.#receive(piece));
    const size = this.#missing = listing.readUInt32LE(LISTED_SIZE),
      head = this.#take(Math.min(size, MOST_HEADER_BYTES));
    const header = readNpyHeader(head, size, "");
    if (header.type !== type || header.fortranOrder) throw new RangeError("The array must be converted.");
    this.shape = header.shape;
    this.#waiting.unshift(head.subarray(header.start));
  }

  next<Values>(count: number): Values {
    return npyValues(this.#take(count * bytesOfType(this.type)), this.type) as Values;
  }

  #take(length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      while (this.#waiting.length === 0) this.#readOn();
      const piece = this.#waiting.shift()!, used = Math.min(piece.length, length - filled);
      bytes.set(piece.subarray(0, used), filled);
      if (used < piece.length) this.#waiting.unshift(piece.subarray(used));
      filled += used;
    }
    return bytes;
  }

  #readOn(): void {
    const piece = readAt(this.file, this.#at, Math.min(PIECE_BYTES, this.#end - this.#at));
    if (piece.length === 0) throw new RangeError("The array is cut off.");
    this.#at += piece.length;
    if (this.#inflate) this.#inflate.push(piece, this.#at === this.#end);
    else this.#receive(piece);
  }

  #receive(piece: Uint8Array): void {
    if (piece.length === 0) return;
    this.#crc = crc32(piece, this.#crc);
    this.#missing -= piece.length;
    const isDamaged = this.#missing <= 0 && this.#crc !== this.listing.readUInt32LE(LISTED_CRC);
    if (isDamaged) throw new RangeError("The array does not match its checksum.");
    this.#waiting.push(piece);
  }
}

/** For a basis with just the usual types. It throws on any other, and on every fault. */
function* streamSegments(path: string): Generator<Basis> {
  using file = Deno.openSync(path);
  const directory = readAt(file, Math.max(0, file.statSync().size - DIRECTORY_BYTES), DIRECTORY_BYTES);
  const listed = (key: string): number => directory.lastIndexOf(`${key}.npy`) - LISTED_NAME;
  /** NaN in `shape` stands for any size. */
  const open = (key: string, type: NpyType, ...shape: number[]): ArrayStream => {
    if (directory.readUInt32LE(listed(key)) !== LISTED_MARK) throw new RangeError("The array is not listed.");
    const array = new ArrayStream(file, directory.subarray(listed(key)), type);
    if (`${array.shape}` !== `${shape.map((size, axis) => size || array.shape[axis])}`) {
      throw new RangeError("Bad shape.");
    }
    return array;
  };
  const signal = open("signal", "i2", NaN, BASIS_CHANNELS, NaN), [all, , samples] = signal.shape;
  const segments = open("segment", "u1", all).next<Uint8Array>(all), position = open("position", "f4", all, 3);
  const trapping = directory.includes("trapping.npy") ? open("trapping", "f4", all, TRAPPING_TERMS) : undefined;
  const [scale, stepNs, t0Sample] = ["scale", "step_ns", "t0_sample"].map((key) =>
    open(key, "f4").next<Float32Array>(1)[0]
  );
  if (!segments.every((segment, point) => segment < layout.SEGMENTS && !(segment < segments[point - 1]))) {
    throw new RangeError("The points are not sorted.");
  }
  for (let index = 0; index < layout.SEGMENTS; index++) {
    const segment = segments.filter((segment) => segment === index), points = segment.length;
    const part: Basis = {
      ...{ points, samples, segment, scale, stepNs, t0Sample },
      position: position.next(3 * points),
      signal: signal.next(BASIS_CHANNELS * samples * points),
      trapping: trapping?.next(TRAPPING_TERMS * points),
    };
    checkBasis(part, path);
    yield part;
    (part.signal.buffer as ArrayBuffer).transfer(0);
  }
}

/** Each segment's points as a basis of their own. */
function splitBasis(basis: Basis, name: string): Basis[] {
  return Array.from({ length: layout.SEGMENTS }, (_, segment) => {
    const first = basis.segment.indexOf(segment), end = basis.segment.lastIndexOf(segment) + 1;
    if (first < 0) throw new InputError(`${name}: the basis has no point in segment ${segment}`);
    const rows = <Values extends Float32Array | Int16Array | Uint8Array>(values: Values): Values =>
      values.subarray(values.length / basis.points * first, values.length / basis.points * end) as Values;
    const { position, signal, trapping } = basis;
    return {
      ...basis,
      points: end - first,
      segment: rows(basis.segment),
      position: rows(position),
      signal: rows(signal),
      trapping: trapping && rows(trapping),
    };
  });
}

function* readSegments(path: string): Generator<Basis> {
  let given = 0;
  try {
    for (const part of streamSegments(path)) yield part, given++;
  } catch {
    // The reader of whole files converts what is unusual, and names what is wrong.
    yield* splitBasis(readBasis(Deno.readFileSync(path), path), path).slice(given);
  }
}

/** The 36 segments, in order. Each is valid until the next. */
export function* segmentsOf(path: string): Generator<Basis> {
  for (const part of readSegments(path)) {
    for (const [array, limit] of Object.entries(LIMITS_MM)) {
      const wild = part[array as keyof typeof LIMITS_MM]?.find((value) => Math.abs(value) > limit);
      if (wild) throw new InputError(`${path}: "${array}" holds ${wild}, beyond the limit of ${limit} mm`);
    }
    yield part;
  }
}
