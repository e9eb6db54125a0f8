// Turns traces into the bins that are fitted: aligned on the signal's start, with white noise.
import { SEGMENTS } from "../../../runtime/adf/layout";
import {
  BINS, COMPONENTS, LEAD_SAMPLES, SEGMENT_CHANNELS, SEGMENT_MEAN, SEGMENT_PROJECTION, SLOTS, TILE_BYTES, TILE_INPUTS,
} from "../layout";
import { deadSegments, hitCount, sampleCount, traceOf } from "./event";
import { HIT_COEFFICIENTS, HIT_KEV, HIT_MODEL, stateOf } from "./hits";
import { floats, shorts, storeShorts, sumOfLanes, UNIT } from "./vectors";

const TAP_BITS = 11, CHANNEL_BYTES = 2 * BINS;

/** i16 [segment][bin], keV. */
const BINNED = memory.data(SEGMENTS * CHANNEL_BYTES, 16);
/** i16 [slot][bin]. */
const GATHERED = memory.data(SLOTS * CHANNEL_BYTES, 16);
/** f32 [bin]. */
const PREDICTED = memory.data(4 * BINS, 16);

let correlation: f32 = 0;

export function setCorrelation(lagOne: f32): void {
  correlation = lagOne;
}

@inline function fourBins(samples: usize, earlyTaps: v128, lateTaps: v128): v128 {
  const early = i32x4.dot_i16x8_s(v128.load(samples), earlyTaps), late = i32x4.dot_i16x8_s(v128.load(samples, 4), lateTaps);
  return i32x4.shr_s(i32x4.add(i32x4.add(early, late), i32x4.splat(1 << TAP_BITS - 1)), TAP_BITS);
}

@inline function storeEightBins(to: usize, samples: usize, earlyTaps: v128, lateTaps: v128): void {
  v128.store(to, i16x8.narrow_i32x4_s(fourBins(samples, earlyTaps, lateTaps), fourBins(samples + 16, earlyTaps, lateTaps)));
}

/**
 * Bins the traces of `segments` for a signal that starts at sample `start`. A bin is the mean of two whitened samples,
 * (x[t] - correlation x[t - 1]) / (1 - correlation); with interpolation, that is one filter of four taps.
 */
export function binTraces(segments: u64, start: f32): void {
  const whole = floor(start), late = start - whole, first = <i32>whole - LEAD_SAMPLES - 1;
  const gain = <f32>(1 << TAP_BITS) / (2 - 2 * correlation);
  const before = -correlation * gain, middle = gain + before, early: f32 = 1 - late;
  const exact = f32x4(early * before, early * middle + late * before, early * gain + late * middle, late * gain);
  const taps = shorts(f32x4.nearest(exact), exact);
  const earlyTaps = v128.shuffle<i32>(taps, taps, 0, 0, 0, 0), lateTaps = v128.shuffle<i32>(taps, taps, 1, 1, 1, 1);
  const firstInside = max(0, 1 - first >> 1), endInside = min(BINS, (sampleCount - first >> 1) - 1);

  for (; segments; segments &= segments - 1) {
    const segment = <i32>ctz(segments), samples = traceOf(segment) + 2 * first, bins = BINNED + CHANNEL_BYTES * segment;
    storeEightBins(bins, samples, earlyTaps, lateTaps);
    storeEightBins(bins + 16, samples + 32, earlyTaps, lateTaps);
    storeEightBins(bins + 32, samples + 64, earlyTaps, lateTaps);
    // Where the trace has not begun there is no signal yet; where it has ended, the charge has been collected.
    for (let bin = 0; bin < firstInside; bin++) store<i16>(bins + 2 * bin, 0);
    for (let bin = endInside; bin < BINS; bin++) store<i16>(bins + 2 * bin, load<i16>(bins + 2 * endInside - 2));
  }
}

/** The bins of a segment's slots, side by side. */
export function gatherBins(model: usize): usize {
  for (let slot = 0, to = GATHERED; slot < SLOTS; slot++, to += CHANNEL_BYTES) {
    const from = BINNED + CHANNEL_BYTES * load<u8>(model + slot, SEGMENT_CHANNELS);
    v128.store(to, v128.load(from, 0), 0);
    v128.store(to, v128.load(from, 16), 16);
    v128.store(to, v128.load(from, 32), 32);
  }
  return GATHERED;
}

/** Adds a hit's fitted signal in one slot. The projection is orthonormal, so its transpose leads back to the bins. */
function addPrediction(state: usize, slot: i32): void {
  const model: usize = load<u32>(state, HIT_MODEL), energy = load<f32>(state, HIT_KEV);
  for (let bin = 0; bin < BINS; bin += 2) {
    const input = BINS * slot + bin;
    const row = model + SEGMENT_PROJECTION + 2 * COMPONENTS * (input & -TILE_INPUTS) + 8 * (input % TILE_INPUTS);
    let even = i32x4.splat(0), odd = even;
    for (let group = 0; group < COMPONENTS / 4; group++) {
      const elements = v128.load(row + TILE_BYTES * group);
      const coefficients = v128.load16x4_u(state + 8 * group, HIT_COEFFICIENTS);
      even = i32x4.add(even, i32x4.dot_i16x8_s(elements, coefficients));
      odd = i32x4.add(odd, i32x4.dot_i16x8_s(elements, i32x4.shl(coefficients, 16)));
    }
    addToBin(bin, energy * (load<f32>(model + 4 * input, SEGMENT_MEAN) + sumOfLanes(floats(even)) / (UNIT * UNIT)));
    addToBin(bin + 1, energy * (load<f32>(model + 4 * input, SEGMENT_MEAN + 4) + sumOfLanes(floats(odd)) / (UNIT * UNIT)));
  }
}

@inline function addToBin(bin: i32, value: f32): void {
  store<f32>(PREDICTED + 4 * bin, load<f32>(PREDICTED + 4 * bin) + value);
}

/** Gives the dead among `segments` the present fit's bins, so that they pull it nowhere. */
export function predictDeadBins(segments: u64): void {
  for (let dead = segments & deadSegments; dead; dead &= dead - 1) {
    const segment = <i32>ctz(dead);
    for (let byte = 0; byte < 4 * BINS; byte += 16) v128.store(PREDICTED + byte, i32x4.splat(0));
    for (let hit = 0; hit < hitCount; hit++) {
      const state = stateOf(hit), model: usize = load<u32>(state, HIT_MODEL);
      for (let slot = 0; slot < SLOTS; slot++) {
        if (load<u8>(model + slot, SEGMENT_CHANNELS) == segment) addPrediction(state, slot);
      }
    }
    storeShorts(BINNED + CHANNEL_BYTES * segment, PREDICTED, 1);
  }
}
