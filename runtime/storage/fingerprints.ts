// Checksums of the files that a run reads and writes, taken as the bytes pass, so that no file is read twice.
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";

/** Data that was read or written, the frames in a recorder's stream, or a basis, geometry or calibration file. */
export type FileRole = "input" | "output" | "stream" | "setting";

export interface Fingerprint {
  role: FileRole;
  path: string;
  bytes: number;
  /** False if the run read no further than this, though the file went on. */
  whole: boolean;
  /** `sha256:` or, for data, `crc32:`, and hexadecimal digits. */
  checksum: string;
}

/** One for each file, however often it was opened. */
export class Fingerprints {
  #known = new Map<string, Fingerprint>();

  add(file: Fingerprint): void {
    const key = `${file.role} ${file.path}`, known = this.#known.get(key);
    // A reader may look at a file's start before it reads it all.
    if (!known || file.bytes + +file.whole > known.bytes + +known.whole) this.#known.set(key, file);
  }

  get all(): Fingerprint[] {
    return [...this.#known.keys()].sort().map((key) => this.#known.get(key)!);
  }
}

type Listener = (fingerprint: Fingerprint) => void;

// It follows the calls, so runs that share a thread do not hear of each other's files.
const listeners = new AsyncLocalStorage<Listener>();

/** Tells `listener` of every file that `work` opens, once it is done with it. */
export const withFingerprints = <Result>(listener: Listener, work: () => Result): Result =>
  listeners.run(listener, work);

export const sha256 = (content: Uint8Array | string): string => createHash("sha256").update(content).digest("hex");

export const noteSetting = (path: string, bytes: number, sha256: string): void =>
  listeners.getStore()?.({ role: "setting", path, bytes, whole: true, checksum: `sha256:${sha256}` });

const CRC_POLYNOMIAL = 0xedb88320;

/** The product of two of CRC-32's polynomials, whose top bit is the constant term. */
function multiply(a: number, b: number): number {
  let product = 0;
  for (; a !== 0; a <<= 1, b = b >>> 1 ^ (b & 1 ? CRC_POLYNOMIAL : 0)) if (a >> 31) product ^= b;
  return product;
}

export class RunningChecksum {
  #listener = listeners.getStore();
  #bytes: number;
  #crc: number;

  /** It can take over from another, which had reached `crc` after `bytes`. */
  constructor(private readonly role: FileRole, bytes = 0, crc = 0) {
    this.#bytes = bytes, this.#crc = crc;
  }

  get crc(): number {
    return this.#crc;
  }

  add(bytes: Uint8Array): void {
    this.#crc = crc32(bytes, this.#crc);
    this.#bytes += bytes.length;
  }

  /** As if the first bytes had been `now` and not `before`. */
  replaceStart(before: Uint8Array, now: Uint8Array): void {
    // A CRC is linear, and each byte that follows a difference multiplies it by x^8.
    let difference = crc32(before) ^ crc32(now), factor = 1 << 23;
    for (
      let rest = this.#bytes - now.length;
      rest > 0;
      rest = Math.floor(rest / 2), factor = multiply(factor, factor)
    ) {
      if (rest % 2 === 1) difference = multiply(difference, factor);
    }
    this.#crc = (this.#crc ^ difference) >>> 0;
  }

  /** Returns a function that takes back all that is added from now on. */
  checkpoint(): () => void {
    const bytes = this.#bytes, crc = this.#crc;
    return () => void (this.#bytes = bytes, this.#crc = crc);
  }

  close(path: string, whole = true): Fingerprint {
    const checksum = `crc32:${this.#crc.toString(16).padStart(8, "0")}`;
    const fingerprint = { role: this.role, path, bytes: this.#bytes, whole, checksum };
    this.#listener?.(fingerprint);
    return fingerprint;
  }
}

const PIECE_BYTES = 1 << 20;

/** A file's first `most` bytes, in pieces that are each valid until the next. */
export function* piecesOf(path: string, most = Infinity): Generator<Uint8Array> {
  using file = Deno.openSync(path);
  const piece = new Uint8Array(PIECE_BYTES);
  for (let count; most > 0 && (count = file.readSync(piece.subarray(0, Math.min(most, PIECE_BYTES)))); most -= count) {
    yield piece.subarray(0, count);
  }
}

export function readChecksum(role: FileRole, path: string, most?: number): Fingerprint {
  const checksum = new RunningChecksum(role);
  for (const piece of piecesOf(path, most)) checksum.add(piece);
  return checksum.close(path);
}

export function readSha256(path: string): string {
  const hash = createHash("sha256");
  for (const piece of piecesOf(path)) hash.update(piece);
  return hash.digest("hex");
}
