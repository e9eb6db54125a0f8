// When a signal starts, by a constant-fraction discriminator on the sum of the core and the fired segments.
// The delay is shorter than any rise time, so the crossing depends neither on the height nor on the steepness.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { traceOf } from "./channels";
import { energyOf } from "./energies";

const DELAY = 4; // samples
const FRACTION: f32 = 0.2;
/** Samples from the start of a signal to the crossing, behind a 35 ns preamplifier. */
const CROSSING_LAG: f32 = 5.87;

/** signal[n - DELAY] - FRACTION x signal[n]: below zero early in the rise, and above it from then on. */
@inline function shaped(frame: usize, samples: i32, channels: u64, sample: i32): f32 {
  let delayed = 0, prompt = 0;
  for (; channels; channels &= channels - 1) {
    const at = frame + traceOf(<i32>ctz(channels), samples) + 2 * sample;
    delayed += load<i16>(at - 2 * DELAY);
    prompt += load<i16>(at);
  }
  return <f32>delayed - FRACTION * <f32>prompt;
}

/** In samples, or NaN if the calibrated traces show no pulse. */
export function findStart(frame: usize, samples: i32, fired: u64): f32 {
  const core = frame + traceOf(SEGMENTS, samples), halfHeight = energyOf(SEGMENTS) / 2;
  const channels = fired | (<u64>1 << SEGMENTS);
  // Noise crosses zero all along the baseline, so the search runs back from the last rise through half the height.
  let sample = samples - 1;
  while (sample >= 0 && <f32>load<i16>(core + 2 * sample) > halfHeight) sample--;
  sample += DELAY + 1;
  if (sample >= samples) return NaN;
  for (let after = shaped(frame, samples, channels, sample); sample > DELAY && after > 0;) {
    const before = shaped(frame, samples, channels, --sample);
    if (before <= 0) return <f32>sample + before / (before - after) - CROSSING_LAG;
    after = before;
  }
  return NaN;
}
