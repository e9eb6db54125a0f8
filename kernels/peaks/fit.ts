// The position, width and area of one peak of a spectrum.
import { median, sum } from "../common/statistics.ts";
import { binWidthOf, edgeAt, type Histogram } from "./histogram.ts";
import {
  type Companion,
  FWHM_OVER_SIGMA,
  fwhmOf,
  GAUSSIAN,
  Model,
  type Parameters,
  type Solution,
  TAILED,
} from "./model.ts";
import { findBumps } from "./search.ts";

export interface Peak {
  /** Where it is highest. */
  centre: number;
  fwhm: number;
  counts: number;
}

export interface Fit extends Peak {
  /** One standard deviation. They are widened by the root of `misfit` where that is over 1. */
  errors: Peak;
  /** Chi-square for each degree of freedom. */
  misfit: number;
  from: number;
  to: number;
  /** The counts that were fitted. A wide peak that was given a guess has its bins joined. */
  points: Float64Array;
  /** In counts for each of `points`. */
  background(x: number): number;
  curve(x: number): number;
}

export type Guess = Pick<Peak, "centre" | "fwhm">;

export interface Shape {
  /** Allows a step in the background and a tail below the peak, if the counts call for them. */
  tailed?: boolean;
  companions?: Companion[];
}

const LEAST_BINS = 8, MOST_BINS = 5000;
const LEAST_SIGNIFICANCE = 3;
const BINS_A_FWHM = 4;
const FIRST_KNEE = 1.5, LEAST_COUNTS_FOR_A_TAIL = 200, CHI_SQUARE_OF_A_TAIL = 12;

function solve(model: Model, { centre, fwhm }: Guess, tailed?: boolean): Solution & { free: number } {
  const { counts } = model, side = Math.ceil(counts.length / 5);
  const [left, right] = [counts.subarray(0, side), counts.subarray(-side)].map(median);
  const near = counts.subarray(Math.max(0, Math.floor(centre - fwhm)), Math.ceil(centre + fwhm));
  const area = Math.max(1, sum(near) - near.length * (left + right) / 2);
  const plain = model.solve([area, centre, fwhm / FWHM_OVER_SIGMA, left, right, 0, Infinity], GAUSSIAN);
  if (tailed && plain.best[0] > LEAST_COUNTS_FOR_A_TAIL && plain.chiSquare > CHI_SQUARE_OF_A_TAIL) {
    const full = model.solve(plain.best.with(6, FIRST_KNEE) as Parameters, TAILED);
    if (full.chiSquare < plain.chiSquare - CHI_SQUARE_OF_A_TAIL) return { ...full, free: TAILED };
  }
  return { ...plain, free: GAUSSIAN };
}

/** Fits the bins whose centres lie in the range. The result is a sentence if there is nothing to fit. */
export function fitPeak(
  histogram: Histogram,
  low: number,
  high: number,
  { guess, tailed, companions = [] }: Shape & { guess?: Guess } = {},
): Fit | string {
  const { x, counts } = histogram, binWidth = binWidthOf(histogram);
  const first = edgeAt(histogram, low), end = edgeAt(histogram, high);
  const joined = Math.max(1, Math.floor((guess?.fwhm ?? 0) / binWidth / BINS_A_FWHM));
  const bins = Math.floor((end - first) / joined), width = joined * binWidth, from = x.from + first * binWidth;
  if (!(bins >= LEAST_BINS && bins <= MOST_BINS)) return `Drag over ${LEAST_BINS} to ${MOST_BINS} bins.`;
  const points = new Float64Array(bins);
  for (let bin = 0; bin < bins * joined; bin++) points[Math.floor(bin / joined)] += counts[first + bin];

  const NO_PEAK = "No peak stands out in this range.";
  const start = guess ? { centre: (guess.centre - from) / width, fwhm: guess.fwhm / width } : strongestOf(points);
  if (!start) return NO_PEAK;
  const model = new Model(points, companions.map(({ distance, share }) => ({ distance: distance / width, share })));
  const { best, chiSquare, error, free } = solve(model, start, tailed), [area, centre, sigma] = best;
  const misfit = chiSquare / (bins - free), errorOf = (index: number) => error(index) * Math.sqrt(Math.max(1, misfit));
  if (!(area > LEAST_SIGNIFICANCE * errorOf(0) && centre > sigma && centre < bins - sigma)) return NO_PEAK;
  return {
    centre: from + centre * width,
    fwhm: fwhmOf(best) * width,
    counts: area,
    errors: { centre: errorOf(1) * width, fwhm: FWHM_OVER_SIGMA * errorOf(2) * width, counts: errorOf(0) },
    misfit,
    from,
    to: from + bins * width,
    points,
    background: (at) => model.at(best.with(0, 0) as Parameters, (at - from) / width),
    curve: (at) => model.at(best, (at - from) / width),
  };
}

/** The range is continued at its median, so that a peak may fill most of it. */
function strongestOf(points: Float64Array): Guess | undefined {
  const padded = new Float64Array(3 * points.length).fill(median(points));
  padded.set(points, points.length);
  const [bump] = findBumps(padded, 0, 1, () => points.length / 2);
  return bump && { centre: bump.centre - points.length, fwhm: bump.width };
}

const RANGE_FWHMS = 3, RANGE_MARGIN_BINS = 4, RANGE_ROUNDS = 5;

/** Fits the peak near a guess, in a range that follows its width. Undefined if there is none to speak of. */
export function fitAround(histogram: Histogram, guess: Guess, shape: Shape = {}): Fit | undefined {
  const distances = [0, ...shape.companions?.map(({ distance }) => distance) ?? []];
  for (let round = 0; round < RANGE_ROUNDS; round++) {
    const { centre, fwhm } = guess, reach = RANGE_FWHMS * fwhm + RANGE_MARGIN_BINS * binWidthOf(histogram);
    const low = centre + Math.min(...distances) - reach, high = centre + Math.max(...distances) + reach;
    const fit = fitPeak(histogram, low, high, { ...shape, guess });
    if (typeof fit === "string") return undefined;
    const moved = Math.abs(fit.centre - centre) + RANGE_FWHMS * Math.abs(fit.fwhm - fwhm);
    if (moved < reach / 3) return fit;
    guess = fit;
  }
}
