import type { Axis } from "../../runtime/sdk/spectrum.ts";
import { sum } from "../common/statistics.ts";

/** A bin holds its lower edge. */
export interface Histogram {
  x: Pick<Axis, "from" | "to" | "bins">;
  counts: ArrayLike<number>;
}

export const binWidthOf = ({ x }: Histogram): number => (x.to - x.from) / x.bins;

/** The number of the bin that starts nearest to a value. */
export const edgeAt = (histogram: Histogram, value: number): number =>
  Math.max(0, Math.min(histogram.x.bins, Math.round((value - histogram.x.from) / binWidthOf(histogram))));

/** Counts for each unit of the axis. */
export function densityIn(histogram: Histogram, low: number, high: number): number {
  const first = edgeAt(histogram, low), end = Math.max(first + 1, edgeAt(histogram, high));
  return sum(histogram.counts, first, end) / ((end - first) * binWidthOf(histogram));
}

export function histogramOf(values: ArrayLike<number>, from: number, to: number, bins: number): Histogram {
  const counts = new Float64Array(bins), scale = bins / (to - from);
  for (let index = 0; index < values.length; index++) {
    const bin = Math.floor((values[index] - from) * scale);
    if (bin >= 0 && bin < bins) counts[bin]++;
  }
  return { x: { from, to, bins }, counts };
}
