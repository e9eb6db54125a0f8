// The first values of a stream, in bounded memory, and what is estimated from them.
import { outlierWeight, robustSigma } from "../common/statistics.ts";

export class Sample {
  length = 0;
  #values = new Float64Array(64);

  constructor(readonly most: number) {}

  get isFull(): boolean {
    return this.length >= this.most;
  }

  get values(): Float64Array {
    return this.#values.subarray(0, this.length);
  }

  /** The caller minds `isFull`, so that what belongs together is kept whole. */
  push(value: number): void {
    if (this.length === this.#values.length) {
      const grown = new Float64Array(2 * this.length);
      grown.set(this.#values);
      this.#values = grown;
    }
    this.#values[this.length++] = value;
  }
}

export class Pairs {
  readonly x: Sample;
  readonly y: Sample;

  constructor(most: number) {
    this.x = new Sample(most), this.y = new Sample(most);
  }

  add(x: number, y: number): void {
    if (!this.x.isFull) this.x.push(x), this.y.push(y);
  }
}

export interface Slope {
  slope: number;
  /** One standard deviation. */
  error: number;
  /** The points that were not outliers. */
  count: number;
}

const ROUNDS = 5;

/** Fits y = slope x from a first guess. Points further than `reach` from the line are ignored outright. */
export function robustSlope(x: Float64Array, y: Float64Array, slope: number, reach = Infinity): Slope {
  for (let round = 1;; round++) {
    const residuals = y.map((value, index) => value - slope * x[index]);
    const sigma = robustSigma(residuals.filter((residual) => Math.abs(residual) < reach)) || Number.MIN_VALUE;
    let products = 0, squares = 0, count = 0;
    residuals.forEach((residual, index) => {
      const weight = outlierWeight(residual / sigma);
      products += weight * x[index] * residual, squares += weight * x[index] ** 2, count += Number(weight > 0);
    });
    slope += products / squares;
    if (round === ROUNDS) return { slope, error: sigma / Math.sqrt(squares), count };
  }
}
