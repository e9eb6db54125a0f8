// The noise of the segments' traces: what it is, and what is left of it in a bin.
import { CHANNEL_DEAD, SEGMENTS } from "../../runtime/adf/layout.ts";
import type { TracesView } from "../../runtime/adf/traces.ts";
import { median } from "../common/statistics.ts";
import { WHITENING } from "./layout.ts";

/** First-order autoregressive noise. */
export interface Noise {
  /** The standard deviation of a sample, in keV. */
  sigma: number;
  /** Between neighbouring samples. */
  correlation: number;
}

export const USUAL_NOISE: Noise = { sigma: 3, correlation: 0.5 };

/** What rounding to whole keV leaves, in keV^2. */
const LEAST_BIN_VARIANCE = 0.2;
/** The baseline ends this many samples before the core's time, which may be late. */
const GUARD_SAMPLES = 2;
const MOST_BASELINE_SAMPLES = 32;
const LEAST_FRAMES = 3;

/** A bin is the mean of two whitened samples, scaled to keep the height of a step. */
export const BIN_TAPS: readonly number[] = [-WHITENING, 1 - WHITENING, 1].map((tap) => tap / (2 - 2 * WHITENING));

/** Signals differ over about this many bins, so it is the noise on this scale that counts. */
const SIGNAL_BINS = 3;

/** The variance, in keV^2, of white noise in the bins that would do the same harm. */
export function binVariance({ sigma, correlation }: Noise): number {
  const taps = Array.from({ length: SIGNAL_BINS }, (_, bin) => BIN_TAPS.map((tap, index) => [tap, 2 * bin + index]))
    .flat();
  const terms = taps.flatMap(([a, early]) => taps.map(([b, late]) => a * b * correlation ** Math.abs(late - early)));
  return Math.max(sigma ** 2 * terms.reduce((sum, term) => sum + term) / SIGNAL_BINS, LEAST_BIN_VARIANCE);
}

function noiseOf(frame: TracesView, dead: readonly number[]): Noise | undefined {
  const end = Math.min(Math.floor(frame.core(0).time) - GUARD_SAMPLES, frame.sampleCount);
  let squares = 0, products = 0, count = 0;
  for (let index = 0; index < SEGMENTS; index++) {
    const segment = frame.segment(index);
    if (segment.status & CHANNEL_DEAD || dead.includes(index)) continue;
    for (let sample = Math.max(1, end - MOST_BASELINE_SAMPLES); sample < end; sample++, count++) {
      const earlier = segment.sample(sample - 1), later = segment.sample(sample);
      squares += (earlier * earlier + later * later) / 2;
      products += earlier * later;
    }
  }
  return count > 0 ? { sigma: Math.sqrt(squares / count), correlation: products / (squares || 1) } : undefined;
}

/** From the baselines before the signals. Medians over the frames ignore pile-up. Undefined if there are too few. */
export function measureNoise(frames: TracesView[], dead: readonly number[]): Noise | undefined {
  const each = frames.flatMap((frame) => noiseOf(frame, dead) ?? []);
  if (each.length < LEAST_FRAMES) return undefined;
  return { sigma: median(each.map(({ sigma }) => sigma)), correlation: median(each.map((noise) => noise.correlation)) };
}
