// One trace from ADC counts to keV: baseline, gain, time alignment and decay correction in a single pass.
import { add, plus, scale } from "../../common/assembly/lanes";
import { rounded } from "../../common/assembly/rounding";
import { BASELINE_SAMPLES, DECAYS, FAR_WEIGHTS, LAGS, NEAR_WEIGHTS, SUBTRACTS_BASELINE } from "../layout";
import { fourSamples, meanOf } from "./channels";

// Weights in 16 bits, of which these follow the point.
const FRACTION_BITS = 12;
const ONE: f32 = 4096;
const GREATEST_WHOLE_GAIN: f32 = 7.9;

@inline function aligned(at: usize, near: f32, far: f32, baseline: f32): v128 {
  return plus(add(scale(fourSamples(at), near), scale(fourSamples(at + 2), far)), -baseline);
}

/** What has decayed is the trace's integral over the time constant. Each lane integrates every fourth sample. */
function convertWithDecay(from: usize, to: usize, bytes: usize, near: f32, far: f32, counts: f32, decay: f32): void {
  const baseline = counts * (near + far), loss = f32x4.splat(decay);
  let decayed = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) {
    const first = aligned(from + at, near, far, baseline), second = aligned(from + at + 8, near, far, baseline);
    const halfway = f32x4.add(decayed, f32x4.mul(first, loss));
    v128.store(to + at, rounded(f32x4.add(first, decayed), f32x4.add(second, halfway)));
    decayed = f32x4.add(halfway, f32x4.mul(second, loss));
  }
}

@inline function weighed(pairs: v128, weights: v128, offset: v128): v128 {
  return i32x4.shr_s(i32x4.add(i32x4.dot_i16x8_s(pairs, weights), offset), FRACTION_BITS);
}

/** A segment without net charge loses a few tenths of a keV at most, so it goes twice as fast in whole numbers. */
@inline function convertTransient(from: usize, to: usize, bytes: usize, near: f32, far: f32, counts: f32): void {
  const nearSteps = <i32>(ONE * near + 0.5), farSteps = <i32>(ONE * far + 0.5);
  const weights = i32x4.splat(nearSteps | (farSteps << 16));
  const offset = i32x4.splat(<i32>(ONE / 2 - counts * <f32>(nearSteps + farSteps)));
  for (let at: usize = 0; at < bytes; at += 16) {
    const these = v128.load(from + at), next = v128.load(from + at, 2);
    const first = weighed(v128.shuffle<i16>(these, next, 0, 8, 1, 9, 2, 10, 3, 11), weights, offset);
    const second = weighed(v128.shuffle<i16>(these, next, 4, 12, 5, 13, 6, 14, 7, 15), weights, offset);
    v128.store(to + at, i16x8.narrow_i32x4_s(first, second));
  }
}

/** Spoils the 16 bytes before `raw`, and up to 14 after the calibrated trace at `to`. */
@inline export function calibrateTrace(
  constants: usize, channel: i32, charged: bool, raw: usize, to: usize, samples: i32,
): void {
  const own = constants + 4 * channel, bytes = <usize>(2 * samples), from = raw + 2 * load<i32>(own, LAGS);
  const near = load<f32>(own, NEAR_WEIGHTS), far = load<f32>(own, FAR_WEIGHTS);
  const counts = load<i32>(constants, SUBTRACTS_BASELINE) ? meanOf(raw, load<i32>(constants, BASELINE_SAMPLES)) : 0;

  // A shifted trace runs off one of its ends, so for the moment each end is continued.
  const following = v128.load(raw + bytes);
  v128.store(raw - 16, v128.load16_splat(raw));
  v128.store(raw + bytes, v128.load16_splat(raw + bytes - 2));
  if (!charged && near + far < GREATEST_WHOLE_GAIN) convertTransient(from, to, bytes, near, far, counts);
  else convertWithDecay(from, to, bytes, near, far, counts, load<f32>(own, DECAYS));
  v128.store(raw + bytes, following);
}
