// The places of a frame's channels. Channels 0-35 are the segments, 36 and 37 the cores.
import { CHANNELS_START, CORE_HEAD_BYTES, SEGMENT_HEAD_BYTES, SEGMENTS } from "../../../runtime/adf/layout";

@inline export function headOf(channel: i32, samples: i32): usize {
  const cores = max(0, channel - SEGMENTS);
  return CHANNELS_START + channel * (SEGMENT_HEAD_BYTES + 2 * samples) + cores * (CORE_HEAD_BYTES - SEGMENT_HEAD_BYTES);
}

@inline export function traceOf(channel: i32, samples: i32): usize {
  return headOf(channel, samples) + (channel < SEGMENTS ? SEGMENT_HEAD_BYTES : CORE_HEAD_BYTES);
}

@inline export function fourSamples(at: usize): v128 {
  return f32x4.convert_i32x4_s(v128.load16x4_s(at));
}

/** `count` is a multiple of 8. */
@inline export function meanOf(trace: usize, count: i32): f32 {
  let sums = i32x4.splat(0);
  for (let at = trace, end = trace + 2 * count; at < end; at += 16) {
    sums = i32x4.add(sums, i32x4.extadd_pairwise_i16x8_s(v128.load(at)));
  }
  sums = i32x4.add(sums, v128.shuffle<i32>(sums, sums, 2, 3, 0, 1));
  return <f32>(i32x4.extract_lane(sums, 0) + i32x4.extract_lane(sums, 1)) / <f32>count;
}
