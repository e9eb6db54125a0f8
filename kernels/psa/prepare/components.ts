// The subspace of one segment: the few signal shapes whose sums make up the signals of its hits.
import { SAMPLE_NS, SEGMENTS } from "../../../runtime/adf/layout.ts";
import { BASIS_CHANNELS } from "../../basis/file.ts";
import { bell, type Random } from "../../common/random.ts";
import { BINS, COMPONENTS, FRACTION_BITS, LEAD_SAMPLES, RUN_BINS, RUNS } from "../layout.ts";
import { BIN_TAPS } from "../noise.ts";
import { addScaled, type Algebra, dot, Matrix, release } from "./algebra.ts";
import { type Points, Resampler } from "./points.ts";

// How far real signals stray from their basis, as standard deviations.
export const DELAY_SAMPLES = 0.55;
const DRIFT_TIME_ERROR = 0.035;
const RISE_TIME_ERROR_SAMPLES = 0.15;
const GAIN_ERROR = 0.002;

const PREAMPLIFIER_NS = 35;
const BIN_SAMPLES = 2;
/** They give a bin's change from one sample to the next. */
const SLOPE_TAPS = [0, 0, ...BIN_TAPS].map((tap, index) => (tap - (BIN_TAPS[index] ?? 0)) / 2);
const WIDTH = RUNS * RUN_BINS, RUNS_PER_SEGMENT = BINS / RUN_BINS;

export interface Subspace {
  /** The runs that are fitted, counted through all segments. */
  runs: number[];
  /** The segments that they belong to. */
  channels: number[];
  /** [run x bin][component], orthonormal. */
  projection: Matrix;
  /** [component][segment x bin]: what one of each coefficient adds to all traces. A last row holds the mean signal. */
  expansion: Matrix;
  /** [point][component]. */
  coefficients: Matrix;
  /** Likewise: their change for one standard deviation of each way to stray. The first is the delay. */
  strays: Matrix[];
}

/** [point][channel x bin]. The middle tap falls on the bin's first sample. */
function filtered({ basis, count, signal }: Points, channels: number[], taps: readonly number[]): Matrix {
  const resampler = new Resampler(basis, BINS, -LEAD_SAMPLES - (taps.length >> 1), BIN_SAMPLES, taps);
  const result = new Matrix(count, BINS * channels.length);
  for (let point = 0, at = 0; point < count; point++) {
    for (let slot = 0; slot < channels.length; slot++, at += BINS) {
      resampler.apply(signal, (BASIS_CHANNELS * point + channels[slot]) * basis.samples, result.values, at);
    }
  }
  return result;
}

/** The columns of these runs. */
export function inRuns({ rows, columns, values }: Matrix, runs: number[]): Matrix {
  const result = new Float32Array(rows * WIDTH);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let run = 0; run < RUNS; run++) {
      const start = row * columns + RUN_BINS * runs[run];
      for (let bin = 0; bin < RUN_BINS; bin++) result[at++] = values[start + bin];
    }
  }
  return new Matrix(rows, WIDTH, result);
}

function mostVariedRuns({ columns, values }: Matrix): number[] {
  const variances = new Float64Array(columns / RUN_BINS);
  for (let at = 0; at < values.length; at += RUN_BINS) {
    variances[at % columns / RUN_BINS] += dot(values, at, values, at, RUN_BINS);
  }
  return [...variances.keys()].sort((a, b) => variances[b] - variances[a]).slice(0, RUNS);
}

/** Each is [point][channel x bin]: a delay, slower drift, and preamplifiers that each have their own error. */
function straysOf(signals: Matrix, slopes: Matrix, random: Random): Matrix[] {
  const strays = Array.from({ length: 3 }, () => new Matrix(slopes.rows, slopes.columns));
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

export function findSubspace(points: Points, algebra: Algebra, random: Random): Subspace {
  const everywhere = filtered(points, Array.from({ length: SEGMENTS }, (_, segment) => segment), BIN_TAPS);
  const mean = everywhere.centre(), runs = mostVariedRuns(everywhere), signals = inRuns(everywhere, runs);
  const segmentOf = (run: number): number => Math.floor(run / RUNS_PER_SEGMENT);
  const channels = [...new Set(runs.map(segmentOf))];
  const inChannels = runs.map((run) => RUNS_PER_SEGMENT * channels.indexOf(segmentOf(run)) + run % RUNS_PER_SEGMENT);
  const shapes = filtered(points, channels, BIN_TAPS), slopes = filtered(points, channels, SLOPE_TAPS);
  const wholeStrays = straysOf(shapes, slopes, random), strays = wholeStrays.map((stray) => inRuns(stray, inChannels));
  release(shapes, slopes, ...wholeStrays);

  // The components must span the strays too, so they come from one real-looking example of each point.
  const examples = new Matrix(points.count, WIDTH, signals.values.slice());
  for (let point = 0; point < points.count; point++) {
    const example = examples.row(point), whole = everywhere.row(point);
    for (const { values } of strays) addScaled(example, 0, values, WIDTH * point, WIDTH, bell(random));
    for (let at = 0; at < WIDTH; at++) whole[RUN_BINS * runs[Math.floor(at / RUN_BINS)] + at % RUN_BINS] = example[at];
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

  const [coefficients, ...changes] = [signals, ...strays].map((matrix) => algebra.product(matrix, projection));
  release(everywhere, examples, signals, ...strays);
  return { runs, channels, projection, expansion, coefficients, strays: changes };
}
