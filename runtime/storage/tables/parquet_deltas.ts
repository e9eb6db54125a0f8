// Parquet's DELTA_BINARY_PACKED encoding, for integers of up to 16 bits, which its plain one would widen to 32.
import { ByteWriter } from "hyparquet-writer";
import type { GrowingBytes } from "./chunk.ts";

const BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS;
/** A block's least delta, its widths, and 17 bits a value; and the slack that a write of 32 bits needs. */
const MOST_BLOCK_BYTES = 3 + MINIBLOCKS + 17 * BLOCK / 8 + 4;

const zigzag = (value: number): number => value << 1 ^ value >> 31;

/** One block's values, after the last of the block before. They are widened so that the loops see one kind of array. */
const wide = new Int32Array(BLOCK + 1), deltas = new Int32Array(BLOCK);

function putBlock(data: DataView, at: number, count: number): number {
  let least = wide[1] - wide[0];
  for (let i = 0; i < count; i++) {
    const excess = (deltas[i] = wide[i + 1] - wide[i]) - least;
    least += excess & excess >> 31;
  }
  for (let i = count; i < BLOCK; i++) deltas[i] = least;
  let rest = zigzag(least);
  for (; rest > 127; rest >>= 7) data.setUint8(at++, rest | 128);
  data.setUint8(at++, rest);
  let widthAt = at;
  at += MINIBLOCKS;
  for (let start = 0; start < BLOCK; start += MINIBLOCK) {
    let all = 0;
    for (let i = start; i < start + MINIBLOCK; i++) all |= deltas[i] -= least;
    const width = 32 - Math.clz32(all);
    data.setUint8(widthAt++, width);
    for (let i = start, bits = 0, held = 0; i < start + MINIBLOCK; i++) {
      data.setInt32(at, bits |= deltas[i] << held, true);
      held += width, at += held >> 3, bits >>= held & ~7, held &= 7;
    }
  }
  return at;
}

export function appendDeltas(page: GrowingBytes, values: Int8Array | Uint8Array | Int16Array | Uint16Array): void {
  const head = new ByteWriter();
  for (const number of [BLOCK, MINIBLOCKS, values.length, zigzag(values[0] ?? 0)]) head.appendVarInt(number);
  page.append(head.getBytes());
  page.reserve(MOST_BLOCK_BYTES * Math.ceil(values.length / BLOCK));
  const data = new DataView(page.bytes.buffer);
  for (let start = 0; start < values.length - 1; start += BLOCK) {
    const block = values.subarray(start, start + BLOCK + 1);
    wide.set(block);
    page.length = putBlock(data, page.length, block.length - 1);
  }
}
