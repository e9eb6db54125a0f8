// Finds the peaks of a spectrum, of any width: windows that hold more counts than the one on either side.
import { runningSums } from "../common/statistics.ts";

export interface Bump {
  /** In bins. */
  centre: number;
  width: number;
  /** Counts above the higher side. */
  net: number;
  /** In standard deviations. */
  significance: number;
}

/** Of overlapping windows the sharpest is kept, or one would swallow neighbouring peaks: significance / width^this. */
const WIDTH_PENALTY = 0.4;
const WIDTH_STEP = 1.5;

/** The likelihood ratio against equal rates, which holds also for a handful of counts. */
function significanceOf(inside: number, beside: number): number {
  const term = (counts: number): number => counts > 0 ? counts * Math.log(2 * counts / (inside + beside)) : 0;
  return Math.sqrt(2 * (term(inside) + term(beside)));
}

/** The first window from `first` on that may be significant, or -1. `sums[i]` is the sum of the bins before i. */
function nextCandidate(
  sums: Float64Array,
  first: number,
  width: number,
  stride: number,
  leastSignificance: number,
): number {
  // The likelihood ratio is at most this factor above net^2 / (inside + beside).
  const least = leastSignificance ** 2 / (2 * Math.LN2);
  for (; first + 2 * width < sums.length; first += stride) {
    const start = sums[first], end = sums[first + width], inside = end - start;
    // Nearly all windows fail this test, so unlike the sign of `net` it is easy to predict.
    const left = start - sums[first - width], net = inside - left;
    if (net * net <= least * (inside + left)) continue;
    if (net > 0 && inside > sums[first + 2 * width] - end) return first;
  }
  return -1;
}

/** The strongest comes first. No window is wider than `widest` of its first bin. */
export function findBumps(
  counts: ArrayLike<number>,
  leastSignificance: number,
  most: number,
  widest: (bin: number) => number,
): Bump[] {
  const bins = counts.length, sums = runningSums(counts), found: (Bump & { score: number })[] = [];
  for (let width = 1; width <= widest(bins); width = Math.ceil(WIDTH_STEP * width)) {
    const stride = Math.ceil(width / 4);
    let last: typeof found[number] | undefined;
    for (
      let first = width;
      (first = nextCandidate(sums, first, width, stride, leastSignificance)) >= 0;
      first += stride
    ) {
      const end = first + width, inside = sums[end] - sums[first];
      const beside = Math.max(0, sums[first] - sums[first - width], sums[end + width] - sums[end]);
      const significance = significanceOf(inside, beside);
      if (!(significance >= leastSignificance) || width > widest(first)) continue;
      const score = significance / width ** WIDTH_PENALTY;
      const bump = { centre: first + width / 2, width, net: inside - beside, significance, score };
      if (!last || bump.centre - last.centre >= width) found.push(last = bump);
      else if (score > last.score) found[found.length - 1] = last = bump;
    }
  }
  const kept: Bump[] = [], taken = new Uint8Array(bins);
  for (const bump of found.sort((a, b) => b.score - a.score)) {
    const own = taken.subarray(bump.centre - bump.width / 2, bump.centre + bump.width / 2);
    if (!own.includes(1)) own.fill(1), kept.push(bump);
  }
  return kept.sort((a, b) => b.significance - a.significance).slice(0, most);
}
