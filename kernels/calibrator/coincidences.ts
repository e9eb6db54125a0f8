// Time offsets, from the peak that coincidences make among the differences between two lists of times. All is in ns.
import { TICK_NS } from "../../runtime/adf/layout.ts";
import { type Fit, fitAround } from "../peaks/fit.ts";
import { binWidthOf, type Histogram } from "../peaks/histogram.ts";
import { findBumps } from "../peaks/search.ts";

export interface Coincidence {
  /** Its centre is how much later the first list is. */
  fit: Fit;
  /** Over the whole range that was searched. */
  spectrum: Histogram;
}

const CRYSTAL_RANGE_NS = 2000, FIRST_CRYSTALS_TRIED = 3, SETTLING_ROUNDS = 2;
const MOST_BINS = 1 << 21, MOST_PAIRS = 2e8;
const LEAST_SIGNIFICANCE = 5, WIDEST_BINS = 400;
/** A second peak with this share of the first one's counts leaves the choice open. */
const RIVAL_SHARE = 0.8;

function firstFrom(sorted: Float64Array, value: number): number {
  let low = 0;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Of `times` less `sorted`. The middle bin is centred on `centre`. */
function differences(times: Float64Array, sorted: Float64Array, centre: number, range: number, width: number) {
  const half = Math.ceil(range / width), reach = (half + 0.5) * width, counts = new Float64Array(2 * half + 1);
  for (let index = 0, pairs = 0; index < times.length && pairs < MOST_PAIRS; index++) {
    const last = times[index] - centre + reach;
    for (
      let other = firstFrom(sorted, last - 2 * reach + 1e-3);
      other < sorted.length && sorted[other] <= last;
      other++
    ) {
      counts[Math.floor((last - sorted[other]) / width)]++, pairs++;
    }
  }
  return { x: { from: centre - reach, to: centre + reach, bins: counts.length }, counts };
}

function findPeak(spectrum: Histogram): { centre: number; fwhm: number } | string {
  const [first, second] = findBumps(spectrum.counts, LEAST_SIGNIFICANCE, 2, () => WIDEST_BINS),
    width = binWidthOf(spectrum);
  if (!first) return `no coincidences stand out within ${Math.floor(spectrum.x.to - width / 2)} ns`;
  const [centre, other] = [first, second].map((bump) => spectrum.x.from + width * bump?.centre);
  if (second?.net > RIVAL_SHARE * first.net && Math.abs(centre - other) > 3 * width * (first.width + second.width)) {
    return `the peaks at ${Math.round(centre)} and ${Math.round(other)} ns are about as high, as with a pulsed beam`;
  }
  return { centre, fwhm: width * first.width };
}

const NO_FIT = "the peak of the coincidences cannot be fitted";

export function merged(lists: Float64Array[]): Float64Array {
  const all = new Float64Array(lists.reduce((total, { length }) => total + length, 0));
  lists.reduce((at, list) => (all.set(list, at), at + list.length), 0);
  return all.sort();
}

/** For timestamps, over a range of any size. The result is a sentence if there is no offset to trust. */
export function findOffset(times: Float64Array, sorted: Float64Array, range: number): Coincidence | string {
  const spectrum = differences(times, sorted, 0, range, TICK_NS * Math.ceil(2 * range / TICK_NS / MOST_BINS));
  const rough = findPeak(spectrum);
  if (typeof rough === "string") return rough;
  const near = differences(times, sorted, TICK_NS * Math.round(rough.centre / TICK_NS), 50 * rough.fwhm, TICK_NS);
  const peak = findPeak(near), fit = fitAround(near, typeof peak === "string" ? rough : peak);
  return fit ? { fit, spectrum } : NO_FIT;
}

export interface CrystalTime extends Coincidence {
  /** What brings its times level with the others'. */
  shift: number;
}

/** Sets each crystal against all that are level already, so that neighbours pass the time on across the array. */
function alignFrom(first: number, lists: Float64Array[]): (CrystalTime | string)[] {
  const shifts = new Map([[first, 0]]),
    shifted = (crystal: number, by = shifts.get(crystal) ?? 0) => lists[crystal].map((ns) => ns + by);
  for (let settled = 0;;) {
    const level = shifts.size, all = merged([...shifts.keys()].map((crystal) => shifted(crystal)));
    const results = lists.map(({ length }, crystal): CrystalTime | string => {
      const isLevel = shifts.has(crystal), spectrum = differences(shifted(crystal), all, 0, CRYSTAL_RANGE_NS, 1);
      // Each of its own times has met itself.
      if (isLevel) spectrum.counts[spectrum.counts.length >> 1] -= length;
      const peak = findPeak(spectrum), fit = typeof peak === "string" ? peak : fitAround(spectrum, peak) ?? NO_FIT;
      if (typeof fit === "string") return fit;
      // Those that are level all move at once, so each goes half the way.
      return { fit, spectrum, shift: (shifts.get(crystal) ?? 0) - fit.centre / (isLevel ? 2 : 1) };
    });
    results.forEach((result, crystal) => typeof result !== "string" && shifts.set(crystal, result.shift));
    if (shifts.size === level && (level === 1 || ++settled === SETTLING_ROUNDS)) return results;
  }
}

/** A result for each list. The shifts are relative to one another. */
export function alignCrystals(lists: Float64Array[]): (CrystalTime | string)[] {
  const busiest = [...lists.keys()].sort((a, b) => lists[b].length - lists[a].length).slice(0, FIRST_CRYSTALS_TRIED);
  const countOf = (results: (CrystalTime | string)[]): number =>
    results.filter((result) => typeof result !== "string").length;
  let best: (CrystalTime | string)[] | undefined;
  // A crystal whose clock is lost would leave all the others without a result.
  for (const first of busiest) {
    const results = alignFrom(first, lists);
    if (!best || countOf(results) > countOf(best)) best = results;
    if (countOf(best) > lists.length / 2) break;
  }
  return best ?? [];
}
