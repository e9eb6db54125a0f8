/** Of the values from index `from` up to `to`, as far as there are any. */
export function sum(values: ArrayLike<number>, from = 0, to = values.length): number {
  let total = 0;
  for (let index = Math.max(0, from), end = Math.min(to, values.length); index < end; index++) total += values[index];
  return total;
}

/** Element i is the sum of the values before index i. */
export function runningSums(values: ArrayLike<number>): Float64Array {
  const sums = new Float64Array(values.length + 1);
  for (let index = 0, total = 0; index < values.length; index++) sums[index + 1] = total += values[index];
  return sums;
}

/** Always one of the values: of an even number, the upper of the middle two. NaN if there are none. */
export const median = (values: ArrayLike<number>): number =>
  Float64Array.from(values).sort()[values.length >> 1] ?? NaN;

const SIGMA_OVER_MEDIAN_DISTANCE = 1.4826;

/** The standard deviation of residuals, but for their outliers. */
export const robustSigma = (residuals: ArrayLike<number>): number =>
  SIGMA_OVER_MEDIAN_DISTANCE * median(Float64Array.from(residuals).map(Math.abs));

/** Tukey's weight, which falls to nothing at 4.7 standard deviations. */
export const outlierWeight = (pull: number): number => Math.max(0, 1 - (pull / 4.685) ** 2) ** 2;
