// Reads NumPy's .npz format, a zip file of .npy files, a piece at a time.
// fflate's own readers of zip files do not check the checksums.
import crc32 from "crc-32";
import { Inflate } from "fflate";
import { InputError } from "../../runtime/adf/error.ts";
import {
  bytesOfType,
  inRowOrder,
  MOST_HEADER_BYTES,
  type NpyHeader,
  type NpyValues,
  npyValues,
  readNpyHeader,
  type SeekableFile,
} from "./npy.ts";

export const ZIP_STORED = 0, ZIP_DEFLATED = 8;

// A zip file's three records: the one before each entry, each entry's in the directory, and the one after that.
const LOCAL = { nameLength: 26, extraLength: 28, bytes: 30 };
const LISTED = { method: 10, crc: 16, packed: 20, size: 24, nameLength: 28, extraLength: 30, commentLength: 32 };
const LISTED_OFFSET = 42, LISTED_BYTES = 46;
const END = { mark: 0x06054b50, directoryBytes: 12, directoryOffset: 16, bytes: 22, mostCommentBytes: 0xffff };

/** From here on NumPy writes ZIP64 records, which are not read. */
const MOST_BYTES = 2 ** 31;
const PIECE_BYTES = 1 << 14;

interface Entry {
  name: string;
  method: number;
  crc: number;
  size: number;
  /** Where its packed bytes lie. */
  start: number;
  end: number;
}

const damaged = (file: SeekableFile, fault: string): InputError =>
  new InputError(`${file.name} is cut off or damaged (${fault})`);

function recordAt(file: SeekableFile, offset: number, length: number): DataView {
  if (offset + length > file.size) throw damaged(file, "its directory points beyond its end");
  const bytes = file.read(offset, length);
  return new DataView(bytes.buffer, bytes.byteOffset, length);
}

const textAt = (file: SeekableFile, offset: number, length: number): string =>
  new TextDecoder().decode(recordAt(file, offset, length));

function findDirectory(file: SeekableFile): { start: number; end: number } {
  const tailStart = Math.max(0, file.size - END.bytes - END.mostCommentBytes);
  const tail = recordAt(file, tailStart, file.size - tailStart);
  let at = tail.byteLength - END.bytes;
  while (at >= 0 && tail.getUint32(at, true) !== END.mark) at--;
  if (at < 0) throw damaged(file, "it has no directory");
  const start = tail.getUint32(at + END.directoryOffset, true);
  const end = start + tail.getUint32(at + END.directoryBytes, true);
  if (end !== tailStart + at) throw damaged(file, "its directory is out of place, or in the ZIP64 format");
  return { start, end };
}

function* entriesOf(file: SeekableFile): Generator<Entry> {
  const directory = findDirectory(file);
  let at = directory.start;
  while (at < directory.end) {
    const listed = recordAt(file, at, LISTED_BYTES), nameLength = listed.getUint16(LISTED.nameLength, true);
    const offset = listed.getUint32(LISTED_OFFSET, true), local = recordAt(file, offset, LOCAL.bytes);
    const name = textAt(file, at + LISTED_BYTES, nameLength);
    // No checksum covers the names, and an optional array under a damaged one would go unnoticed.
    if (name !== textAt(file, offset + LOCAL.bytes, local.getUint16(LOCAL.nameLength, true))) {
      throw damaged(file, "its directory does not match its entries");
    }
    const start = offset + LOCAL.bytes + nameLength + local.getUint16(LOCAL.extraLength, true);
    yield {
      name,
      method: listed.getUint16(LISTED.method, true),
      crc: listed.getInt32(LISTED.crc, true),
      size: listed.getUint32(LISTED.size, true),
      start,
      end: start + listed.getUint32(LISTED.packed, true),
    };
    at += LISTED_BYTES + nameLength + listed.getUint16(LISTED.extraLength, true) +
      listed.getUint16(LISTED.commentLength, true);
  }
  if (at !== directory.end) throw damaged(file, "its directory has the wrong length");
}

/** An entry's content, in pieces. The checksum is checked before the last is given. */
function* unpack(file: SeekableFile, { name, method, crc, size, start, end }: Entry): Generator<Uint8Array, never> {
  if (size > MOST_BYTES) throw new InputError(`${file.name}: ${name} is larger than 2 GiB`);
  if (method !== ZIP_STORED && method !== ZIP_DEFLATED) throw damaged(file, `${name} is neither stored nor deflated`);
  const pieces: Uint8Array[] = [], inflate = new Inflate((piece) => void pieces.push(piece));
  let missing = size, sum = 0;
  for (let at = start; at < end && end <= file.size; at += PIECE_BYTES) {
    const packed = file.read(at, Math.min(PIECE_BYTES, end - at));
    try {
      if (method === ZIP_STORED) pieces.push(packed);
      else inflate.push(packed, at + PIECE_BYTES >= end);
    } catch (error) {
      throw damaged(file, `${name}: ${(error as Error).message}`);
    }
    for (const piece of pieces.splice(0)) {
      sum = crc32.buf(piece, sum), missing -= piece.length;
      if (missing <= 0 && sum !== crc) throw damaged(file, `${name} does not match its checksum`);
      yield piece;
    }
  }
  throw damaged(file, `${name} is shorter than its directory says`);
}

/** One array of an archive, to be read from its first number to its last. */
export class NpzArray {
  readonly header: NpyHeader;
  #pieces: Iterator<Uint8Array, never>;
  #rest: Uint8Array = new Uint8Array();

  constructor(pieces: Iterator<Uint8Array, never>, size: number, name: string) {
    this.#pieces = pieces;
    const head = this.#take(Math.min(size, MOST_HEADER_BYTES));
    const header = this.header = readNpyHeader(head, size, name);
    this.#rest = new Uint8Array([...head.subarray(header.start), ...this.#rest]);
    if (!header.fortranOrder) return;
    const rows = inRowOrder(npyValues(this.#take(size - header.start), header.type), header.shape);
    this.#rest = new Uint8Array(rows.buffer);
  }

  /** The next numbers, in a buffer of their own. The last index runs fastest. */
  next(count: number): NpyValues {
    return npyValues(this.#take(count * bytesOfType(this.header.type)), this.header.type);
  }

  #take(length: number): Uint8Array {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length;) {
      if (this.#rest.length === 0) this.#rest = this.#pieces.next().value;
      const used = this.#rest.subarray(0, length - filled);
      bytes.set(used, filled);
      filled += used.length;
      this.#rest = this.#rest.subarray(used.length);
    }
    return bytes;
  }
}

/** Returns what opens each array by its key, or gives undefined if there is none. */
export function openNpz(file: SeekableFile): (key: string) => NpzArray | undefined {
  const entries = new Map(entriesOf(file).map((entry) => [entry.name, entry]));
  return (key) => {
    const entry = entries.get(`${key}.npy`);
    return entry && new NpzArray(unpack(file, entry), entry.size, `${file.name}: "${key}"`);
  };
}
