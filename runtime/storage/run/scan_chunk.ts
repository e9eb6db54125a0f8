// Walks a chunk without its index, and finds its way again after damage.
import { crc32 } from "node:zlib";
import { Catalogue, checkedLength, FrameError, idAt, layout, runBlock, runTransition } from "../../adf/mod.ts";
import { type FileWindow, viewOf } from "./file_window.ts";
import { BLOCK_BYTES, BLOCK_FRAMES, blockOf, readMark } from "./marks.ts";

/** `bytes` are valid until the next part is asked for. */
export type ChunkPart =
  | { kind: "transition"; offset: number; bytes: Uint8Array }
  /** `offset` is that of its frames. Only those are left of a `cut` block, whose mark still promises more. */
  | { kind: "block"; offset: number; bytes: Uint8Array; checksum: number; cut: boolean }
  /** `cut`: the file ends inside a frame. `tail`: nothing sound follows. */
  | { kind: "damage"; offset: number; end: number; cut: boolean; tail: boolean };

const catalogue = new Catalogue();

/** The whole, sound frames at the start of a block that was not written to its end. */
function wholeFrames(bytes: Uint8Array): Uint8Array {
  const data = viewOf(bytes);
  let end = 0;
  try {
    for (let count = 0; count < BLOCK_FRAMES && end + layout.KEY_BYTES <= bytes.length; count++) {
      const length = checkedLength(data, end);
      if (end + length > bytes.length) break;
      catalogue.check(data, end);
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

export function* scanChunk(file: FileWindow): Generator<ChunkPart> {
  const { size } = file;
  file.readAhead = 4 * BLOCK_BYTES;
  for (let offset = 0, end; offset < size; offset = end) {
    const mark = readMark(file, offset);
    if (typeof mark === "string") {
      end = nextMark(file, offset, size);
      yield { kind: "damage", offset, end, cut: mark === "short" && end === size, tail: end === size };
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
