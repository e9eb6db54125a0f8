// Walks a chunk without its index, and finds its way again after damage.
import { crc32 } from "node:zlib";
import { findCompressed, isIntact } from "../../../kernels/compression/mod.ts";
import {
  Catalogue,
  checkedLength,
  CHECKSUM_BYTES,
  FrameError,
  idAt,
  layout,
  lengthAt,
  MAX_FRAME_BYTES,
  runBlock,
  runTransition,
  viewOf,
} from "../../adf/mod.ts";
import type { FileWindow } from "./file_window.ts";
import { BLOCK_BYTES, BLOCK_FRAMES, BLOCK_MARK_BYTES, blockMark, blockOf, readMark } from "./marks.ts";

/** `bytes` are valid until the next part is asked for. */
export type ChunkPart =
  | { kind: "transition"; offset: number; bytes: Uint8Array }
  /** `offset` is that of its frames. Only those are left of a `cut` block, whose mark still promises more. */
  | { kind: "block"; offset: number; bytes: Uint8Array; checksum: number; cut: boolean }
  /** `cut`: the file ends inside a frame. `tail`: nothing sound follows. */
  | { kind: "damage"; offset: number; end: number; cut: boolean; tail: boolean };

const catalogue = new Catalogue();

function compressedAreIntact(data: DataView, start: number, end: number): boolean {
  for (let at = start; (at = findCompressed(data, at, end)) >= 0; at += lengthAt(data, at)) {
    if (!isIntact(data, at, crc32)) return false;
  }
  return true;
}

/** The whole, sound frames at the start of a block that was not written to its end. */
function wholeFrames(bytes: Uint8Array): Uint8Array {
  const data = viewOf(bytes);
  let end = 0;
  try {
    for (let count = 0; count < BLOCK_FRAMES && end + layout.KEY_BYTES <= bytes.length; count++) {
      const length = checkedLength(data, end);
      if (end + length > bytes.length) break;
      catalogue.check(data, end);
      if (!compressedAreIntact(data, end, end + length)) break;
      end += length;
    }
  } catch (error) {
    if (!(error instanceof FrameError)) throw error;
  }
  return bytes.subarray(0, end);
}

function nextMark(file: FileWindow, after: number, size: number): number {
  const startsMark = (position: number): boolean => typeof readMark(file, position - layout.KEY_ID) !== "string";
  const found = [runBlock, runTransition].reduce(
    (end, { id }) => file.search(id, after + 1 + layout.KEY_ID, end, startsMark) ?? end,
    size + layout.KEY_ID,
  );
  return found - layout.KEY_ID;
}

/** The block behind a damaged mark, if either of the mark's two checksums vouches for it. */
function blockBehind(file: FileWindow, offset: number, end: number): ChunkPart | undefined {
  const size = end - offset - BLOCK_MARK_BYTES;
  if (size < layout.KEY_BYTES || size > MAX_FRAME_BYTES) return undefined;
  const both = file.read(offset, end - offset), bytes = both.subarray(BLOCK_MARK_BYTES), checksum = crc32(bytes);
  const ownChecksum = (mark: Uint8Array): number => viewOf(mark).getUint32(BLOCK_MARK_BYTES - CHECKSUM_BYTES, true);
  if (blockOf(both).checksum === checksum || ownChecksum(both) === ownChecksum(blockMark(offset, size, checksum))) {
    return { kind: "block", offset: offset + BLOCK_MARK_BYTES, bytes, checksum, cut: false };
  }
}

export function* scanChunk(file: FileWindow): Generator<ChunkPart> {
  const { size } = file;
  file.readAhead = 4 * BLOCK_BYTES;
  for (let offset = 0, end; offset < size; offset = end) {
    const mark = readMark(file, offset);
    if (typeof mark === "string") {
      end = nextMark(file, offset, size);
      const block = blockBehind(file, offset, end), tail = !block && end === size;
      yield { kind: "damage", offset, end: block?.offset ?? end, cut: tail && mark === "short", tail };
      if (block) yield block;
      continue;
    }
    const id = idAt(viewOf(mark), 0), start = end = offset + mark.length;
    if (id === runTransition.id) yield { kind: "transition", offset, bytes: mark };
    if (id !== runBlock.id) continue;
    const block = blockOf(mark), present = file.read(start, block.size), cut = present.length < block.size;
    const bytes = cut ? wholeFrames(present) : present, checksum = crc32(bytes);
    const sound = cut ? bytes.length > 0 : checksum === block.checksum;
    end = start + present.length;
    if (sound) yield { kind: "block", offset: start, bytes, checksum, cut };
    if (cut || !sound) {
      yield { kind: "damage", offset: sound ? start + bytes.length : offset, end, cut, tail: end === size };
    }
  }
}
