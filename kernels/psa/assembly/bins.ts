// Turns traces into the bins that are fitted: aligned on the signal's start, with white noise.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { add, scale, setVector, vectorAt, xOf, yOf } from "../../common/assembly/lanes";
import { rounded } from "../../common/assembly/rounding";
import {
  BINS, COMPONENTS, LEAD_SAMPLES, RUN_BINS, RUNS, SEGMENT_MEAN, SEGMENT_PROJECTION, SEGMENT_RUN_STRENGTHS, SEGMENT_RUNS,
  TILE_BYTES, WHITENING,
} from "../layout";
import { bitOf, deadSegments, hitCount, sampleCount, traceOf } from "./event";
import { HIT_COEFFICIENTS, kevOf, modelOf, stateOf } from "./hits";
import { floats, sumsOf, UNIT } from "./vectors";

const TAP_BITS = 11, CHANNEL_BYTES = 2 * BINS;

/** i16 [segment][bin], keV. */
const BINNED = memory.data(SEGMENTS * CHANNEL_BYTES, 16);
/** i16 [run][bin]. */
const GATHERED = memory.data(2 * RUNS * RUN_BINS, 16);

@inline function fourBins(samples: usize, earlyTaps: v128, lateTaps: v128): v128 {
  const early = i32x4.dot_i16x8_s(v128.load(samples), earlyTaps);
  const late = i32x4.dot_i16x8_s(v128.load(samples, 4), lateTaps);
  return i32x4.shr_s(i32x4.add(i32x4.add(early, late), i32x4.splat(1 << TAP_BITS - 1)), TAP_BITS);
}

@inline function storeRun(to: usize, samples: usize, earlyTaps: v128, lateTaps: v128): void {
  const first = fourBins(samples, earlyTaps, lateTaps), second = fourBins(samples + 16, earlyTaps, lateTaps);
  v128.store(to, i16x8.narrow_i32x4_s(first, second));
}

/**
 * Bins the traces of `segments` for a signal that starts at sample `start`. A bin is the mean of two whitened samples,
 * (x[t] - WHITENING x[t - 1]) / (1 - WHITENING); with interpolation, that is one filter of four taps.
 */
export function binTraces(segments: u64, start: f32): void {
  const whole = floor(start), late = start - whole, first = <i32>whole - LEAD_SAMPLES - 1;
  const gain = <f32>(1 << TAP_BITS) / <f32>(2 - 2 * WHITENING);
  const before = -<f32>WHITENING * gain, middle = gain + before, early: f32 = 1 - late;
  const exact = f32x4(early * before, early * middle + late * before, early * gain + late * middle, late * gain);
  const taps = rounded(exact, exact);
  const earlyTaps = xOf(taps), lateTaps = yOf(taps);
  const firstInside = max(0, 1 - first >> 1), endInside = min(BINS, (sampleCount - first >> 1) - 1);

  for (; segments; segments &= segments - 1) {
    const segment = <i32>ctz(segments), samples = traceOf(segment) + 2 * first, bins = BINNED + CHANNEL_BYTES * segment;
    storeRun(bins, samples, earlyTaps, lateTaps);
    storeRun(bins + 16, samples + 32, earlyTaps, lateTaps);
    storeRun(bins + 32, samples + 64, earlyTaps, lateTaps);
    // Where the trace has not begun there is no signal yet; where it has ended, the charge has been collected.
    for (let bin = 0; bin < firstInside; bin++) store<i16>(bins + 2 * bin, 0);
    for (let bin = endInside; bin < BINS; bin++) store<i16>(bins + 2 * bin, load<i16>(bins + 2 * endInside - 2));
  }
}

@inline function runOf(model: usize, run: i32): i32 { return load<u8>(model + run, SEGMENT_RUNS); }
@inline function isDead(run: i32): bool { return (deadSegments & bitOf(run / (BINS / RUN_BINS))) != 0; }

/** The runs that a segment's hits are fitted to, side by side. */
export function gatherRuns(model: usize): usize {
  for (let run = 0; run < RUNS; run++) setVector(GATHERED, run, vectorAt(BINNED, runOf(model, run)));
  return GATHERED;
}

/** The share of what a segment's components see that lies in dead segments. */
export function blindness(model: usize): f32 {
  let share: f32 = 0;
  for (let run = 0; run < RUNS; run++) {
    if (isDead(runOf(model, run))) share += load<f32>(model + 4 * run, SEGMENT_RUN_STRENGTHS);
  }
  return share;
}

/** The terms of one bin of a hit's fitted signal. The projection is orthonormal, so its transpose leads back. */
@inline function termsOfBin(state: usize, row: usize, isOdd: bool): v128 {
  let sum = i32x4.splat(0);
  for (let group = 0; group < COMPONENTS / 4; group++) {
    const coefficients = i32x4.shl(v128.load16x4_u(state + 8 * group, HIT_COEFFICIENTS), isOdd ? 16 : 0);
    sum = i32x4.add(sum, i32x4.dot_i16x8_s(v128.load(row + TILE_BYTES * group), coefficients));
  }
  return floats(sum);
}

/** Half a run of a hit's fitted signal, in keV. */
function predictFour(state: usize, run: i32, half: i32): v128 {
  const model = modelOf(state);
  const row = model + SEGMENT_PROJECTION + 2 * COMPONENTS * RUN_BINS * run + 32 * half;
  const deviation = sumsOf(
    termsOfBin(state, row, false), termsOfBin(state, row, true),
    termsOfBin(state, row + 16, false), termsOfBin(state, row + 16, true),
  );
  const mean = vectorAt(model + SEGMENT_MEAN, 2 * run + half);
  return scale(add(mean, scale(deviation, 1 / (UNIT * UNIT))), kevOf(state));
}

/** Gives the dead among `segments` the present fit's bins, so that they pull it nowhere. */
export function predictDeadBins(segments: u64): void {
  for (let dead = segments & deadSegments; dead; dead &= dead - 1) {
    memory.fill(BINNED + CHANNEL_BYTES * <i32>ctz(dead), 0, CHANNEL_BYTES);
  }
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), model = modelOf(state);
    for (let run = 0; run < RUNS; run++) {
      const place = runOf(model, run);
      if (!isDead(place)) continue;
      const predicted = rounded(predictFour(state, run, 0), predictFour(state, run, 1));
      setVector(BINNED, place, i16x8.add_sat_s(vectorAt(BINNED, place), predicted));
    }
  }
}
