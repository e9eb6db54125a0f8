// One trace from ADC counts to keV: baseline, gain, time alignment and decay correction in a single pass.
import { rounded } from "../../basis/assembly/rounding";
import { BASELINE_SAMPLES, DECAYS, FAR_WEIGHTS, LAGS, NEAR_WEIGHTS, SUBTRACTS_BASELINE } from "../layout";
import { fourSamples, meanOf } from "./channels";

@inline function aligned(at: usize, near: v128, far: v128, baseline: v128): v128 {
  return f32x4.sub(f32x4.add(f32x4.mul(fourSamples(at), near), f32x4.mul(fourSamples(at + 2), far)), baseline);
}

/** Spoils the 16 bytes before `raw`, and up to 14 after the calibrated trace. */
@inline export function calibrateTrace(constants: usize, channel: i32, raw: usize, calibrated: usize, samples: i32): void {
  const own = constants + 4 * channel, bytes = <usize>(2 * samples);
  const near = v128.load32_splat(own, NEAR_WEIGHTS), far = v128.load32_splat(own, FAR_WEIGHTS);
  const counts = load<i32>(constants, SUBTRACTS_BASELINE) ? meanOf(raw, load<i32>(constants, BASELINE_SAMPLES)) : 0;
  const baseline = f32x4.mul(f32x4.splat(counts), f32x4.add(near, far)), decay = v128.load32_splat(own, DECAYS);

  // A shifted trace runs off one of its ends, so for the moment each end is continued.
  const following = v128.load(raw + bytes), source = raw + 2 * load<i32>(own, LAGS);
  v128.store(raw - 16, v128.load16_splat(raw));
  v128.store(raw + bytes, v128.load16_splat(raw + bytes - 2));

  // What has decayed is the trace's integral over the time constant. Each lane integrates every fourth sample.
  let decayed = f32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) {
    const first = aligned(source + at, near, far, baseline), second = aligned(source + at + 8, near, far, baseline);
    const halfway = f32x4.add(decayed, f32x4.mul(first, decay));
    v128.store(calibrated + at, rounded(f32x4.add(first, decayed), f32x4.add(second, halfway)));
    decayed = f32x4.add(halfway, f32x4.mul(second, decay));
  }
  v128.store(raw + bytes, following);
}
