// A Rice code of 16-bit numbers, laid out for SIMD. Each block of 16 has a width k. A number's low k bits go into bit
// planes, and the quotient that is left into a unary stream. The code is: all widths, all planes, the stream.
import { reserve } from "../../common/assembly/memory";
import { MOST_SAMPLES } from "../layout";

export const BLOCK = 16;
export const BLOCK_BYTES = 2 * BLOCK;
export const MOST_BLOCKS = 38 * MOST_SAMPLES / BLOCK;
/** The width leaves the sum of a block's quotients this many bits: the best choice, and its stream fits one word. */
const QUOTIENT_SUM_BITS = 5;
const MOST_STREAM_BYTES_A_BLOCK = 6;

/** The encoder's stream; or, for the decoder, the place of each 1 in the stream, modulo 256. */
const scratch = reserve(8 * MOST_STREAM_BYTES_A_BLOCK * MOST_BLOCKS + 64) + 16;
const ends = memory.data(BLOCK, 16);
/** By byte, the places of its ones. */
const ONES = memory.data(8 * 256, 8);
for (let byte = 0; byte < 256; byte++) {
  for (let rest = byte, at = ONES + 8 * byte; rest; rest &= rest - 1) store<u8>(at++, ctz(rest));
}

@inline function sumOf(front: v128, back: v128): u32 {
  let sum = i32x4.add(i32x4.extadd_pairwise_i16x8_u(front), i32x4.extadd_pairwise_i16x8_u(back));
  sum = i32x4.add(sum, v128.shuffle<u32>(sum, sum, 2, 3, 0, 1));
  return i32x4.extract_lane(i32x4.add(sum, v128.shuffle<u32>(sum, sum, 1, 0, 3, 2)), 0);
}

// Planes go four at a time, whatever the width: noise makes it waver, which no branch could foresee.
@inline function storeFourPlanes(at: usize, front: v128, back: v128): void {
  const nibble = i16x8.splat(15), nibbles = i8x16.narrow_i16x8_u(v128.and(front, nibble), v128.and(back, nibble));
  store<u16>(at, i8x16.bitmask(i16x8.shl(nibbles, 7)));
  store<u16>(at, i8x16.bitmask(i16x8.shl(nibbles, 6)), 2);
  store<u16>(at, i8x16.bitmask(i16x8.shl(nibbles, 5)), 4);
  store<u16>(at, i8x16.bitmask(i16x8.shl(nibbles, 4)), 6);
}

/** Doubles `nibbles`, and adds to each its bit of the plane whose two bytes `spread` repeats eight times each. */
@inline function withPlane(nibbles: v128, spread: v128): v128 {
  const bits = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 1, 2, 4, 8, 16, 32, 64, -128);
  return i8x16.sub(i8x16.add(nibbles, nibbles), i8x16.eq(v128.and(spread, bits), bits));
}

@inline function loadFourPlanes(at: usize): v128 {
  const planes = v128.load64_zero(at);
  let nibbles = i8x16.splat(0);
  nibbles = withPlane(nibbles, i8x16.swizzle(planes, i8x16(6, 6, 6, 6, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7)));
  nibbles = withPlane(nibbles, i8x16.swizzle(planes, i8x16(4, 4, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5)));
  nibbles = withPlane(nibbles, i8x16.swizzle(planes, i8x16(2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 3, 3)));
  return withPlane(nibbles, i8x16.swizzle(planes, i8x16(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1)));
}

@inline function bitAt(end: usize): u64 { return <u64>1 << load<u8>(end); }
@inline function fourBitsAt(end: usize): u64 { return bitAt(end) | bitAt(end + 1) | (bitAt(end + 2) | bitAt(end + 3)); }

/** Each quotient as that many zeros and a one, from the lowest bit up. */
@inline function unary(quotients: v128): u64 {
  let sums = i8x16.add(quotients, i8x16(0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1));
  sums = i8x16.add(sums, i64x2.shl(sums, 8));
  sums = i8x16.add(sums, i64x2.shl(sums, 16));
  sums = i8x16.add(sums, i64x2.shl(sums, 32));
  const carried = i8x16.swizzle(sums, i8x16(-1, -1, -1, -1, -1, -1, -1, -1, 7, 7, 7, 7, 7, 7, 7, 7));
  v128.store(ends, i8x16.add(sums, carried));
  return fourBitsAt(ends) | fourBitsAt(ends + 4) | (fourBitsAt(ends + 8) | fourBitsAt(ends + 12));
}

@inline function widthOf(code: usize, block: i32): i32 { return load<u8>(code + (block >> 1)) >> 4 * (block & 1) & 15; }

/** Returns where the code ends. It may write 8 bytes further. */
export function encode(numbers: usize, blocks: i32, code: usize): usize {
  let planes = code + (blocks + 1 >> 1), stream = scratch, widths = 0, pending: u64 = 0, pendingBits: u64 = 0;
  for (let block = 0; block < blocks; block++, numbers += BLOCK_BYTES) {
    const front = v128.load(numbers), back = v128.load(numbers, 16);
    const width = <i32>(32 - clz(sumOf(front, back) >> QUOTIENT_SUM_BITS));
    widths = select(widths | width << 4, width, block & 1);
    store<u8>(code + (block >> 1), widths);
    storeFourPlanes(planes, front, back);
    for (let bit = 4; bit < width; bit += 4) {
      storeFourPlanes(planes + 2 * bit, i16x8.shr_u(front, bit), i16x8.shr_u(back, bit));
    }
    planes += 2 * width;
    const word = unary(i8x16.narrow_i16x8_u(i16x8.shr_u(front, width), i16x8.shr_u(back, width)));
    store<u64>(stream, pending |= word << pendingBits);
    pendingBits += 64 - clz(word);
    stream += <usize>(pendingBits >> 3);
    pending >>= pendingBits & ~7;
    pendingBits &= 7;
  }
  const streamBytes = stream - scratch + <usize>(pendingBits > 0);
  memory.copy(planes, scratch, streamBytes);
  return planes + streamBytes;
}

/** Lists the ones of the stream in `scratch`, and returns how many there are. */
function findOnes(stream: usize, end: usize): i32 {
  let found = scratch, place = i8x16.splat(0);
  store<i8>(scratch - 1, -1);
  for (; stream < end; stream++, place = i8x16.add(place, i8x16.splat(8))) {
    const byte = <u32>load<u8>(stream);
    v128.store64_lane(found, i8x16.add(v128.load64_zero(ONES + 8 * byte), place), 0);
    found += popcnt(byte);
  }
  return <i32>(found - scratch);
}

/** False unless the bytes up to `end` are the code of that many blocks. Its sizes are checked before they are used. */
export function decode(code: usize, end: usize, blocks: i32, numbers: usize): bool {
  let planes = code + (blocks + 1 >> 1), stream = planes;
  if (planes > end) return false;
  for (let at = code; at < planes; at++) stream += 2 * ((<u32>load<u8>(at) & 15) + (<u32>load<u8>(at) >> 4));
  if (stream > end || end - stream > <usize>(MOST_STREAM_BYTES_A_BLOCK * blocks)) return false;
  if (findOnes(stream, end) != BLOCK * blocks) return false;
  for (let block = 0, ones = scratch; block < blocks; block++, ones += BLOCK, numbers += BLOCK_BYTES) {
    const width = widthOf(code, block), mask = v128.not(i16x8.shl(i16x8.splat(-1), width));
    let nibbles = loadFourPlanes(planes);
    let front = i16x8.extend_low_i8x16_u(nibbles), back = i16x8.extend_high_i8x16_u(nibbles);
    for (let bit = 4; bit < width; bit += 4) {
      nibbles = loadFourPlanes(planes + 2 * bit);
      front = v128.or(front, i16x8.shl(i16x8.extend_low_i8x16_u(nibbles), bit));
      back = v128.or(back, i16x8.shl(i16x8.extend_high_i8x16_u(nibbles), bit));
    }
    planes += 2 * width;
    // a - b - 1 = a + ~b
    const quotients = i8x16.add(v128.load(ones), v128.not(v128.load(ones - 1)));
    v128.store(numbers, v128.or(v128.and(front, mask), i16x8.shl(i16x8.extend_low_i8x16_u(quotients), width)));
    v128.store(numbers, v128.or(v128.and(back, mask), i16x8.shl(i16x8.extend_high_i8x16_u(quotients), width)), 16);
  }
  return true;
}
