// A peak on a straight background, fitted to Poisson counts by Fisher scoring. All is in bins from the range's start.
import { LeastSquares } from "../common/least_squares.ts";

export const FWHM_OVER_SIGMA = Math.sqrt(8 * Math.LN2);

/**
 * `area` is that of the Gaussian, and `left` and `right` are the background at the range's ends. Scattering adds `step`
 * to the background below the peak. From `knee` sigmas below its centre, trapping makes the peak fall exponentially.
 */
export type Parameters = [
  area: number,
  centre: number,
  sigma: number,
  left: number,
  right: number,
  step: number,
  knee: number,
];

/** How many of the parameters are free. */
export const GAUSSIAN = 5, TAILED = 7;

/** A line too close to be fitted alone: how far above the peak it is, and its area as a share of the peak's. */
export interface Companion {
  distance: number;
  share: number;
}

export interface Solution {
  best: Parameters;
  chiSquare: number;
  /** One standard deviation of a parameter. */
  error(index: number): number;
}

const ROUNDS = 40, HALVINGS = 8, SETTLED_CHI_SQUARE = 1e-3;
const LEAST_SIGMA_BINS = 0.2;
const LEAST_KNEE = 0.4, GREATEST_KNEE = 4;
/** Makes a logistic curve follow the Gaussian's integral. */
const STEP_STEEPNESS = 1.7;
/** Where a bin is sampled: evenly, or at Gauss's two points, which are enough under a wide peak. */
const MANY_PLACES = Array.from({ length: 8 }, (_, place) => (place - 3.5) / 8);
const TWO_PLACES = [-1, 1].map((side) => side / Math.sqrt(12));
const ROOT_TWO_PI = Math.sqrt(2 * Math.PI);

export const fwhmOf = ([, , sigma, , , , knee]: Parameters): number =>
  sigma * (FWHM_OVER_SIGMA / 2 + (knee < FWHM_OVER_SIGMA / 2 ? knee / 2 + Math.LN2 / knee : FWHM_OVER_SIGMA / 2));

export class Model {
  /** Of the last `at`, by each parameter. */
  #slopes = new Float64Array(TAILED);
  #lines: Companion[];

  constructor(readonly counts: Float64Array, companions: Companion[]) {
    this.#lines = [{ distance: 0, share: 1 }, ...companions];
  }

  /** The counts that a bin centred on `x` should hold. */
  at(parameters: Parameters, x: number): number {
    const area = parameters[0],
      centre = parameters[1],
      sigma = parameters[2],
      step = parameters[5],
      knee = parameters[6];
    // The peak is averaged over each bin, since a germanium peak may be only two bins wide.
    const places = sigma < 1 ? MANY_PLACES : TWO_PLACES, slopes = this.#slopes;
    let byArea = 0, byCentre = 0, bySigma = 0, byKnee = 0;
    for (const { distance, share } of this.#lines) {
      const middle = (x - centre - distance) / sigma, scale = share / (sigma * ROOT_TWO_PI * places.length);
      if (Math.abs(middle) > 8 && (middle > 0 || knee === Infinity)) continue;
      for (let place = 0; place < places.length; place++) {
        const z = middle + places[place] / sigma, fall = Math.max(z, -knee);
        const height = scale * Math.exp(fall * (fall / 2 - z));
        byArea += height, byCentre += height * fall, bySigma += height * (fall * z - 1), byKnee += height * (z - fall);
      }
    }
    const below = knee === Infinity ? 0 : 1 / (1 + Math.exp(STEP_STEEPNESS * (x - centre) / sigma));
    slopes[0] = byArea;
    slopes[1] = (area * byCentre + step * STEP_STEEPNESS * below * (1 - below)) / sigma;
    slopes[2] = area * bySigma / sigma;
    slopes[4] = x / this.counts.length, slopes[3] = 1 - slopes[4];
    slopes[5] = below, slopes[6] = area * byKnee;
    return area * byArea + parameters[3] * slopes[3] + parameters[4] * slopes[4] + step * below;
  }

  solve(start: Parameters, free: number): Solution {
    const { counts } = this, weights = new Float64Array(counts.length);
    for (let best = start, round = 1;; round++) {
      const equations = new LeastSquares(free);
      let chiSquare = 0;
      for (let bin = 0; bin < counts.length; bin++) {
        // Weights come from the model: taken from the counts, they would pull the area down by one a bin.
        const expected = this.at(best, bin + 0.5), excess = counts[bin] - expected;
        weights[bin] = 1 / Math.max(1, expected);
        chiSquare += weights[bin] * excess * excess;
        equations.add(this.#slopes, excess, weights[bin]);
      }
      const step = equations.solve();
      const better = round < ROUNDS && this.#descend(best, step, weights, chiSquare);
      if (!better) return { best, chiSquare, error: (index) => equations.error(index) };
      best = better;
    }
  }

  #descend(from: Parameters, step: number[], weights: Float64Array, chiSquare: number): Parameters | undefined {
    for (let halvings = 0; halvings < HALVINGS; halvings++) {
      const tried = from.map((value, index) => value + (step[index] ?? 0) / 2 ** halvings) as Parameters;
      tried[2] = Math.max(LEAST_SIGMA_BINS, from[2] / 2, tried[2]);
      if (tried[6] < Infinity) tried[6] = Math.min(GREATEST_KNEE, Math.max(LEAST_KNEE, tried[6]));
      let gain = chiSquare;
      for (let bin = 0; bin < weights.length; bin++) {
        gain -= weights[bin] * (this.counts[bin] - this.at(tried, bin + 0.5)) ** 2;
      }
      if (gain > SETTLED_CHI_SQUARE) return tried;
      if (gain > -SETTLED_CHI_SQUARE) return undefined;
    }
  }
}
