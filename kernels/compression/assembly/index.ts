// One frame of traces at a time, between `plain` and `compressed`. The wrapper sees to the id and the checksum.
// What is coded is each sample's step from the one before, modulo 2^16 and folded: 0, -1, 1, -2 become 0, 1, 2, 3.
import {
  CHANNEL_ENERGY, CHANNEL_INDEX, CHANNEL_STATUS, CHANNELS_START, CORE_HEAD_BYTES, CORE_SAMPLE_COUNT, CORE_TIME, CORES,
  KEY_LENGTH, SEGMENT_HEAD_BYTES, SEGMENT_SAMPLE_COUNT, SEGMENTS,
} from "../../../runtime/adf/layout";
import { reserve } from "../../common/assembly/memory";
import {
  CODING, CORE_TIMES, CRC_BYTES, CURRENT_CODING, ENERGIES, FIRST_SAMPLES, HAS_STATUSES, HEAD_BYTES, ROOM_BYTES,
  SAMPLE_COUNT, STATUSES, STATUSES_BYTES,
} from "../layout";
import { BLOCK, BLOCK_BYTES, decode, encode, MOST_BLOCKS } from "./rice";

const CHANNELS = SEGMENTS + CORES;

// Loops run up to a vector past the end of a trace, where the next channel then writes.
export const plain = reserve(ROOM_BYTES), compressed = reserve(ROOM_BYTES);
const steps = reserve(BLOCK_BYTES * (MOST_BLOCKS + 1));

@inline function blocksOf(samples: i32): i32 { return (CHANNELS * (samples - 1) + BLOCK - 1) / BLOCK; }
@inline function indexOf(channel: i32): i32 { return channel < SEGMENTS ? channel : channel - SEGMENTS; }
@inline function headBytes(channel: i32): i32 { return channel < SEGMENTS ? SEGMENT_HEAD_BYTES : CORE_HEAD_BYTES; }
@inline function countOffset(channel: i32): i32 { return channel < SEGMENTS ? SEGMENT_SAMPLE_COUNT : CORE_SAMPLE_COUNT; }
@inline function codeStart(): usize { return compressed + HEAD_BYTES + STATUSES_BYTES * <i32>load<u8>(compressed, HAS_STATUSES); }

@inline function foldSteps(trace: usize, bytes: i32, to: usize): void {
  for (let at = 0; at < bytes; at += 16) {
    const step = i16x8.sub(v128.load(trace + at, 2), v128.load(trace + at));
    v128.store(to + at, v128.xor(i16x8.shl(step, 1), i16x8.shr_s(step, 15)));
  }
}

/** The trace's first sample is in place. */
@inline function sumSteps(from: usize, bytes: i32, trace: usize): void {
  let level = v128.load16_splat(trace);
  for (let at = 0; at < bytes; at += 16) {
    const folded = v128.load(from + at);
    let sums = v128.xor(i16x8.shr_u(folded, 1), i16x8.shr_s(i16x8.shl(folded, 15), 15));
    sums = i16x8.add(sums, i64x2.shl(sums, 16));
    sums = i16x8.add(sums, i64x2.shl(sums, 32));
    sums = i16x8.add(sums, i8x16.swizzle(sums, i8x16(-1, -1, -1, -1, -1, -1, -1, -1, 6, 7, 6, 7, 6, 7, 6, 7)));
    v128.store(trace + at, i16x8.add(sums, level), 2);
    level = i16x8.add(level, v128.shuffle<u16>(sums, sums, 7, 7, 7, 7, 7, 7, 7, 7));
  }
}

/** Returns the length, with room for the checksum; or 0 if a channel's index or sample count is not as usual. */
export function compress(samples: i32): i32 {
  const stepBytes = 2 * (samples - 1);
  let statuses = 0;
  for (let channel = 0, head = plain + CHANNELS_START; channel < CHANNELS; channel++) {
    const trace = head + headBytes(channel), status = <i32>load<u16>(head, CHANNEL_STATUS);
    if (<i32>load<u16>(head, CHANNEL_INDEX) != indexOf(channel) || load<i32>(head + countOffset(channel)) != samples) return 0;
    statuses |= status;
    store<u16>(compressed + 2 * channel, status, STATUSES);
    store<u32>(compressed + 4 * channel, load<u32>(head, CHANNEL_ENERGY), ENERGIES);
    store<u16>(compressed + 2 * channel, load<u16>(trace), FIRST_SAMPLES);
    if (channel >= SEGMENTS) store<u32>(compressed + 4 * indexOf(channel), load<u32>(head, CORE_TIME), CORE_TIMES);
    foldSteps(trace, stepBytes, steps + stepBytes * channel);
    head = trace + 2 * samples;
  }
  memory.fill(steps + stepBytes * CHANNELS, 0, BLOCK_BYTES);
  memory.copy(compressed, plain, CHANNELS_START);
  store<u8>(compressed, CURRENT_CODING, CODING);
  store<u8>(compressed, statuses != 0, HAS_STATUSES);
  store<u16>(compressed, samples, SAMPLE_COUNT);
  const length = <i32>(encode(steps, blocksOf(samples), codeStart()) - compressed) + CRC_BYTES;
  store<u32>(compressed, length, KEY_LENGTH);
  return length;
}

/** The frame's length and sample count must be within their limits. False if its code is not sound. */
export function expand(): bool {
  const samples = <i32>load<u16>(compressed, SAMPLE_COUNT), stepBytes = 2 * (samples - 1);
  const hasStatuses = load<u8>(compressed, HAS_STATUSES), end = compressed + load<u32>(compressed, KEY_LENGTH) - CRC_BYTES;
  if (hasStatuses > 1 || !decode(codeStart(), end, blocksOf(samples), steps)) return false;
  let head = plain + CHANNELS_START;
  for (let channel = 0; channel < CHANNELS; channel++) {
    const trace = head + headBytes(channel);
    store<u16>(head, hasStatuses ? load<u16>(compressed + 2 * channel, STATUSES) : 0, CHANNEL_STATUS);
    store<u16>(head, indexOf(channel), CHANNEL_INDEX);
    store<u32>(head, load<u32>(compressed + 4 * channel, ENERGIES), CHANNEL_ENERGY);
    if (channel >= SEGMENTS) store<u32>(head, load<u32>(compressed + 4 * indexOf(channel), CORE_TIMES), CORE_TIME);
    store<i32>(head + countOffset(channel), samples);
    store<u16>(trace, load<u16>(compressed + 2 * channel, FIRST_SAMPLES));
    sumSteps(steps + stepBytes * channel, stepBytes, trace);
    head = trace + 2 * samples;
  }
  memory.copy(plain, compressed, CHANNELS_START);
  store<u32>(plain, <u32>(head - plain), KEY_LENGTH);
  return true;
}
