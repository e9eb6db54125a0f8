// A Gaussian on a straight background, fitted to Poisson counts by Fisher scoring.
import { Matrix, pseudoInverse } from "ml-matrix";
import { FWHM_OVER_SIGMA, measurePeak, type Peak } from "../../../actors/report/peak.ts";
import type { Axis } from "../../sdk/spectrum.ts";

export interface Fit extends Peak {
  /** One standard deviation. They are widened by the root of `misfit` where that is over 1. */
  errors: Peak;
  /** Chi-square for each degree of freedom. */
  misfit: number;
  from: number;
  to: number;
  /** In counts a bin. */
  background(x: number): number;
  curve(x: number): number;
}

/** In bins, from the start of the range. `left` and `right` are the background at its ends. */
type Parameters = [area: number, centre: number, sigma: number, left: number, right: number];

const LEAST_BINS = 8, MOST_BINS = 5000;
const ROUNDS = 60, HALVINGS = 12, SETTLED_CHI_SQUARE = 1e-6;
/** The Gaussian is averaged over each bin, since a germanium peak may be only two bins wide. */
const PLACES_IN_BIN = Array.from({ length: 8 }, (_, part) => (part - 3.5) / 8);
const LEAST_SIGMA_BINS = 0.2, LEAST_SIGNIFICANCE = 3;

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);

/** The counts that a bin centred on `at` should hold, and their slope by each parameter. */
function model([area, centre, sigma, left, right]: Parameters, at: number, bins: number): [number, number[]] {
  const slopes = [0, 0, 0, 1 - at / bins, at / bins];
  for (const place of PLACES_IN_BIN) {
    const z = (at + place - centre) / sigma;
    const share = Math.exp(-z * z / 2) / (sigma * Math.sqrt(2 * Math.PI) * PLACES_IN_BIN.length);
    slopes[0] += share, slopes[1] += area * share * z / sigma, slopes[2] += area * share * (z * z - 1) / sigma;
  }
  return [area * slopes[0] + left * slopes[3] + right * slopes[4], slopes];
}

/** The most significant bump above the median, sharpened by its moments. */
function firstGuess(counts: number[]): Parameters {
  const bins = counts.length, level = counts.toSorted((a, b) => a - b)[bins >> 1];
  let best = { significance: -Infinity, counts: 0, centre: 0, sigma: 0 };
  for (let width = 1; width <= bins / 2; width *= 2) {
    for (let start = 0; start + width <= bins; start += Math.ceil(width / 4)) {
      const net = sum(counts.slice(start, start + width)) - level * width, significance = net / Math.sqrt(width);
      if (significance > best.significance) {
        best = { significance, counts: net, centre: start + width / 2, sigma: width / FWHM_OVER_SIGMA };
      }
    }
  }
  const peak = measurePeak({ x: { from: 0, to: bins, bins }, counts }, best.centre, best.sigma);
  return peak && Math.abs(peak.centre - best.centre) < best.sigma
    ? [peak.counts, peak.centre, peak.fwhm / FWHM_OVER_SIGMA, level, level]
    : [best.counts, best.centre, best.sigma, level, level];
}

function solve(counts: number[]): { best: Parameters; errors: number[]; misfit: number } {
  const bins = counts.length, modelAt = (tried: Parameters) => counts.map((_, bin) => model(tried, bin + 0.5, bins));
  let best = firstGuess(counts);
  for (let round = 1;; round++) {
    // Weights come from the model: taken from the counts, they would pull the area down by one a bin.
    const now = modelAt(best), noise = now.map(([expected]) => Math.sqrt(Math.max(1, expected)));
    const pullsOf = (bins: typeof now): number[] =>
      bins.map(([expected], bin) => (counts[bin] - expected) / noise[bin]);
    const chiSquareOf = (bins: typeof now): number => sum(pullsOf(bins).map((pull) => pull * pull));
    const slopes = new Matrix(now.map(([, slopes]) => slopes)).divColumnVector(noise);
    const inverse = pseudoInverse(slopes), step = inverse.mmul(Matrix.columnVector(pullsOf(now))).to1DArray();
    const chiSquare = chiSquareOf(now),
      moved = (halvings: number): Parameters =>
        best.map((value, index) => value + step[index] / 2 ** halvings) as Parameters;
    const helps = (tried: Parameters): boolean =>
      tried[2] >= LEAST_SIGMA_BINS && chiSquareOf(modelAt(tried)) < chiSquare - SETTLED_CHI_SQUARE;
    const better = Array.from({ length: HALVINGS }, (_, halvings) => moved(halvings)).find(helps);
    if (better && round < ROUNDS) best = better;
    else {
      const misfit = chiSquare / (bins - best.length);
      return {
        best,
        misfit,
        errors: inverse.to2DArray().map((row) => Math.hypot(...row) * Math.sqrt(Math.max(1, misfit))),
      };
    }
  }
}

/** Fits the bins whose centres lie in the range. The result is a sentence if there is nothing to fit. */
export function fitPeak(x: Axis, counts: ArrayLike<number>, low: number, high: number): Fit | string {
  const width = (x.to - x.from) / x.bins;
  const [first, end] = [low, high].map((edge) => Math.max(0, Math.min(x.bins, Math.round((edge - x.from) / width))));
  const bins = end - first, from = x.from + first * width;
  if (!(bins >= LEAST_BINS && bins <= MOST_BINS)) return `Drag over ${LEAST_BINS} to ${MOST_BINS} bins.`;
  const { best, errors, misfit } = solve(Array.from({ length: bins }, (_, bin) => counts[first + bin]));
  const [area, centre, sigma, left, right] = best;
  if (!(area > LEAST_SIGNIFICANCE * errors[0] && area > 0 && centre > sigma && centre < bins - sigma)) {
    return "No peak stands out in this range.";
  }
  return {
    ...{ centre: from + centre * width, fwhm: FWHM_OVER_SIGMA * sigma * width, counts: area },
    errors: { centre: errors[1] * width, fwhm: FWHM_OVER_SIGMA * errors[2] * width, counts: errors[0] },
    ...{ misfit, from, to: from + bins * width },
    background: (at) => left + (right - left) * (at - from) / (bins * width),
    curve: (at) => model(best, (at - from) / width, bins)[0],
  };
}
