// Marks are a recorder's own frames in a chunk: its head, the transitions, and one ahead of each block of data.
// Data is only ever found inside a block, so it may hold anything, even the marks of an earlier recording.
import { crc32 } from "node:zlib";
import {
  CHECKSUM_BYTES,
  contentOfMark,
  Frame,
  InputError,
  isMark,
  layout,
  MAX_FRAME_BYTES,
  runBlock,
  runHead,
  runTransition,
  viewOf,
} from "../../adf/mod.ts";
import type { RunInfo, Transition } from "../../sdk/transition.ts";
import type { FileWindow } from "./file_window.ts";

export const FORMAT_VERSION = 1;

/** A larger frame has a block to itself. */
export const BLOCK_BYTES = 1 << 18;
export const BLOCK_FRAMES = 4096;

const BLOCK_SIZE = 20, BLOCK_CHECKSUM = 24;
export const BLOCK_MARK_BYTES = 32;

/** What every chunk and index starts with. */
export interface Head {
  format: number;
  run: number;
  /** Its place in `streams`. */
  stream: number;
  /** The names of all the run's recorders. */
  streams: string[];
  /** When the stream was opened. It tells this run's chunks from those of another with the same number. */
  started: string;
  /** An index has none. */
  chunk?: number;
}

export interface StoredTransition extends Omit<Transition, "timestamp"> {
  stream: string;
  /** Of configure. */
  actors?: RunInfo["actors"];
  /** Of an enable that ends a chunk: the name of the next. */
  next?: string;
  /** A copy at the start of a later chunk, so that the chunk can be understood alone. */
  repeated?: boolean;
}

/** Its event number is its offset in the chunk, which lets a scan find its way again after damage. */
function mark(id: number, offset: number, timestamp: number, payload: Uint8Array): Uint8Array {
  const bytes = new Uint8Array(layout.KEY_BYTES + payload.length + CHECKSUM_BYTES);
  if (bytes.length > MAX_FRAME_BYTES) throw new InputError("the run's configuration is too large to be recorded");
  const frame = new Frame().moveTo(viewOf(bytes), 0);
  frame.setU32(layout.KEY_LENGTH, bytes.length);
  frame.setU32(layout.KEY_ID, id);
  frame.eventNumber = offset;
  // The greatest timestamps round up to 2^64, and a stream with none ends at minus infinity.
  frame.timestamp = Math.max(0, Math.min(timestamp, 2 ** 64 - 2 ** 11));
  bytes.set(payload, layout.KEY_BYTES);
  frame.setU32(bytes.length - CHECKSUM_BYTES, crc32(bytes.subarray(0, -CHECKSUM_BYTES)));
  return bytes;
}

const json = (content: object): Uint8Array => new TextEncoder().encode(JSON.stringify(content));

export const headMark = (head: Head): Uint8Array => mark(runHead.id, 0, 0, json(head));

export const transitionMark = (offset: number, timestamp: number, content: StoredTransition): Uint8Array =>
  mark(runTransition.id, offset, timestamp, json(content));

export const blockMark = (offset: number, size: number, checksum: number): Uint8Array =>
  mark(runBlock.id, offset, 0, new Uint8Array(Uint32Array.of(size, checksum).buffer));

export function blockOf(mark: Uint8Array): { size: number; checksum: number } {
  const data = viewOf(mark);
  return { size: data.getUint32(BLOCK_SIZE, true), checksum: data.getUint32(BLOCK_CHECKSUM, true) };
}

export function headOf(mark: Uint8Array, path: string): Head {
  const head = contentOfMark<Head>(mark);
  if (head.format === FORMAT_VERSION) return head;
  throw new InputError(`${path} has format ${head.format}, and this agaflow reads format ${FORMAT_VERSION}: update it`);
}

/** The mark at `offset`; "short" if the file ends inside what could be one. */
export function readMark(file: FileWindow, offset: number): Uint8Array | "short" | "bad" {
  const key = file.read(offset, layout.KEY_BYTES);
  if (key.length < layout.KEY_BYTES) return "short";
  const { length, id, eventNumber } = new Frame().moveTo(viewOf(key), 0);
  if (!isMark(id) || eventNumber !== offset >>> 0) return "bad";
  if (length < BLOCK_MARK_BYTES || length > (id === runBlock.id ? BLOCK_MARK_BYTES : MAX_FRAME_BYTES)) return "bad";
  const bytes = file.read(offset, length);
  if (bytes.length < length) return "short";
  const checksum = viewOf(bytes).getUint32(length - CHECKSUM_BYTES, true);
  return checksum === crc32(bytes.subarray(0, -CHECKSUM_BYTES)) ? bytes.slice() : "bad";
}

export const damageIn = (path: string, start: number, end: number): string =>
  `${path} is damaged: bytes ${start} to ${end} do not match their checksum`;
