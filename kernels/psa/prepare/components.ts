// The subspace of one segment: the few signal shapes whose sums make up the signals of its hits.
import { SAMPLE_NS, SEGMENTS } from "../../../runtime/adf/layout.ts";
import { BASIS_CHANNELS } from "../../basis/file.ts";
import type { Random } from "../../common/random.ts";
import { BINS, COMPONENTS, FRACTION_BITS, LEAD_SAMPLES, SLOTS } from "../layout.ts";
import { binTaps } from "../noise.ts";
import { addScaled, type Algebra, dot, Matrix } from "./algebra.ts";
import { type Points, Resampler } from "./points.ts";

const P = (globalThis as any).TUNE ?? {};
// How far real signals stray from their basis, as standard deviations.
const DELAY_SAMPLES = P.delay ?? 0.4;
const DRIFT_TIME_ERROR = P.stretch ?? 0.04;
const RISE_TIME_ERROR_SAMPLES = P.rise ?? 0.2;
const GAIN_ERROR = P.gain ?? 0.003;

const PREAMPLIFIER_NS = 35;
const BIN_SAMPLES = 2;
const WIDTH = SLOTS * BINS;

/** Of mean 0 and variance 1, with a bell's shape. */
export const bell = (random: Random): number => random.between(-1, 1) + random.between(-1, 1) + random.between(-1, 1);

export interface Subspace {
  /** The segments whose traces are fitted. */
  channels: number[];
  /** [slot x bin][component], orthonormal. */
  projection: Matrix;
  /** [segment x bin], in each row: what one of each coefficient adds to all traces. The last row is the mean signal. */
  expansion: Matrix;
  /** [point][component]. */
  coefficients: Matrix;
  /** Likewise: their change for one standard deviation of each way to stray. The first is the delay. */
  strays: Matrix[];
}

export const DELAY_OF_STRAY = DELAY_SAMPLES;

/** [point][channel x bin], through a filter that starts at sample `first`. */
function filtered(points: Points, channels: number[], first: number, taps: number[]): Matrix {
  const { basis, count, signal } = points, resampler = new Resampler(basis, BINS, first, BIN_SAMPLES, taps);
  const result = new Matrix(count, BINS * channels.length);
  for (let point = 0, at = 0; point < count; point++) {
    for (let slot = 0; slot < channels.length; slot++, at += BINS) {
      resampler.apply(signal, (BASIS_CHANNELS * point + channels[slot]) * basis.samples, result.values, at);
    }
  }
  return result;
}

function mostVaried({ rows, columns, values }: Matrix): number[] {
  const variances = new Float64Array(SEGMENTS);
  for (let at = 0; at < rows * columns; at += BINS) {
    variances[at / BINS % SEGMENTS] += dot(values, at, values, at, BINS);
  }
  return [...variances.keys()].sort((a, b) => variances[b] - variances[a]).slice(0, SLOTS);
}

/** Each is [point][slot x bin]: a delay, slower drift, and preamplifiers that each have their own error. */
function straysOf(signals: Matrix, slopes: Matrix, random: Random): Matrix[] {
  const strays = Array.from({ length: 3 }, () => new Matrix(slopes.rows, WIDTH));
  const [delay, drift, electronics] = strays.map(({ values }) => values);
  const decay = Math.exp(-BIN_SAMPLES * SAMPLE_NS / PREAMPLIFIER_NS);
  for (let start = 0; start < delay.length; start += BINS) {
    const rise = RISE_TIME_ERROR_SAMPLES * bell(random), gain = GAIN_ERROR * bell(random);
    for (let bin = 0, smoothed = 0; bin < BINS; bin++) {
      const at = start + bin, slope = slopes.values[at];
      smoothed = decay * smoothed + (1 - decay) * slope;
      delay[at] = -DELAY_SAMPLES * slope;
      drift[at] = -DRIFT_TIME_ERROR * BIN_SAMPLES * bin * slope;
      electronics[at] = gain * signals.values[at] - rise * smoothed;
    }
  }
  return strays;
}

export function findSubspace(points: Points, whitening: number, algebra: Algebra, random: Random): Subspace {
  const taps = binTaps(whitening), first = -LEAD_SAMPLES - 1;
  const slopeTaps = [0, 1, 2, 3, 4].map((index) => ((taps[index - 2] ?? 0) - (taps[index] ?? 0)) / 2);
  const everywhere = filtered(points, Array.from({ length: SEGMENTS }, (_, segment) => segment), first, taps);
  const mean = everywhere.centre(), channels = mostVaried(everywhere);
  const signals = filtered(points, channels, first, taps);
  const strays = straysOf(signals, filtered(points, channels, first - 1, slopeTaps), random);
  signals.centre();

  // The components must span the strays too, so they come from one real-looking example of each point.
  const examples = new Matrix(points.count, WIDTH, signals.values.slice());
  for (let point = 0; point < points.count; point++) {
    const at = WIDTH * point;
    for (const { values } of strays) addScaled(examples.values, at, values, at, WIDTH, bell(random));
    channels.forEach((channel, slot) => {
      everywhere.values.set(
        examples.values.subarray(at + BINS * slot, at + BINS * (slot + 1)),
        BINS * (SEGMENTS * point + channel),
      );
    });
  }
  const guess = new Matrix(COMPONENTS, WIDTH, new Float32Array(COMPONENTS * WIDTH).map(() => bell(random)));
  const projection = algebra.principalAxes(algebra.crossProduct(examples, examples), guess).transposed();
  projection.values.set(projection.values.map((value) => Math.round(value * 2 ** FRACTION_BITS) / 2 ** FRACTION_BITS));

  // The examples' coefficients are uncorrelated, so the least-squares fit of all traces is a division.
  const explained = algebra.product(examples, projection), squares = algebra.crossProduct(explained, explained);
  const fit = algebra.crossProduct(explained, everywhere), expansion = new Matrix(COMPONENTS + 1, fit.columns);
  for (let row = 0; row < COMPONENTS; row++) {
    addScaled(expansion.row(row), 0, fit.row(row), 0, fit.columns, 1 / (squares.at(row, row) + 1e-9));
  }
  expansion.row(COMPONENTS).set(mean);

  const project = (matrix: Matrix): Matrix => algebra.product(matrix, projection);
  return { channels, projection, expansion, coefficients: project(signals), strays: strays.map(project) };
}
