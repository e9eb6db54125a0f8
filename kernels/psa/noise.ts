// The noise of the segments' traces: what it is, and what is left of it in a bin.
import { CHANNEL_DEAD, SEGMENTS } from "../../runtime/adf/layout.ts";
import type { TracesView } from "../../runtime/adf/traces.ts";

/** First-order autoregressive noise. */
export interface Noise {
  /** The standard deviation of a sample, in keV. */
  sigma: number;
  /** Between neighbouring samples. */
  correlation: number;
}

export const USUAL_NOISE: Noise = { sigma: 3, correlation: 0.5 };

/** The samples are whole keV, so none is more exact than this. */
const ROUNDING_KEV = Math.sqrt(1 / 12);
/** The baseline ends this many samples before the core's time, which may be late. */
const GUARD_SAMPLES = 2;
const MOST_BASELINE_SAMPLES = 32;
const LEAST_FRAMES = 4;

const WHITENING_STEP = 0.25, MOST_WHITENING = 0.75;

/** The correlation that the traces are whitened for. Its steps are coarse, so that prepared bases are used again. */
export const whiteningFor = ({ correlation }: Noise): number =>
  Math.min(Math.max(Math.round(correlation / WHITENING_STEP) * WHITENING_STEP, 0), MOST_WHITENING);

/** A bin is the mean of two samples, each less `whitening` x the one before, and scaled to keep a step's height. */
export const binTaps = (whitening: number): number[] =>
  [-whitening, 1 - whitening, 1].map((tap) => tap / (2 - 2 * whitening));

/** In keV^2. */
export function binVariance(noise: Noise): number {
  const taps = binTaps(whiteningFor(noise));
  const terms = taps.flatMap((a, i) => taps.map((b, j) => a * b * noise.correlation ** Math.abs(i - j)));
  return Math.max(noise.sigma ** 2 * terms.reduce((sum, term) => sum + term), 2 * ROUNDING_KEV ** 2);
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

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

/** From the baselines before the signals. Medians over the frames ignore pile-up. Undefined if there are too few. */
export function measureNoise(frames: TracesView[], dead: readonly number[]): Noise | undefined {
  const each = frames.flatMap((frame) => noiseOf(frame, dead) ?? []);
  if (each.length < LEAST_FRAMES) return undefined;
  return { sigma: median(each.map(({ sigma }) => sigma)), correlation: median(each.map((noise) => noise.correlation)) };
}
