// Coloured noise. Drawing 3800 normal numbers would take longer than all the rest of a frame, so a trace's noise is
// the difference of two stretches, picked at random, of one long record: a thousand million different traces.
import { gaussian, randomBits, seedRandom } from "../../common/assembly/random";
import { RAW_SAMPLES } from "../layout";

const NOISE_PURPOSE: u32 = 0x6e6f6973;
const STARTS = 1 << 15, SAMPLES = STARTS + RAW_SAMPLES;
const record = heap.alloc(4 * SAMPLES);

/** `correlation` is that of each sample with the next, and `counts` the width of a trace's noise. */
export function setNoise(seed: u32, counts: f32, correlation: f32): void {
  seedRandom(seed, NOISE_PURPOSE, 0);
  const fresh = sqrt<f32>(1 - correlation * correlation);
  let value = gaussian();
  for (let sample = 0; sample < SAMPLES; sample++) {
    store<f32>(record + 4 * sample, value * counts * <f32>Math.SQRT1_2);
    value = correlation * value + fresh * gaussian();
  }
}

/** The address of a trace's worth of the record. */
@inline export function stretchOfNoise(): usize { return record + 4 * <usize>(randomBits() & (STARTS - 1)); }
