// Watches the strongest line in one crystal's core spectrum, whatever the source. A line that moves or widens leaves
// the few bins that held it, so their share of the spectrum falls.
import { runningSums } from "../../../kernels/common/statistics.ts";
import { countIn, type Place, type Slab } from "../../../kernels/spectra/table.ts";
import { BLOCK_COUNTS, Steadiness } from "./steadiness.ts";

/** A look is taken after this many frames. */
export const PEAK_FRAMES = 1000;

/** Lower down, a threshold looks like a peak and a drift does not show. */
const FIRST_BIN = 250;
const WIDTHS = [3, 5, 9, 17];
const LEAST_NET_COUNTS = 100;
/** How far from its place a line is looked for, as a share of its energy. */
const REACH = 0.1;
/** Summing a line's surroundings is costly, so it waits for a block's counts in the line, or for this many looks. */
const MOST_LOOKS_APART = 6;

interface Window {
  first: number;
  width: number;
}

/** With room for the neighbours that a line is compared with. */
const reachOf = ({ first, width }: Window): number => Math.ceil(REACH * first) + width;

/** The window that stands out most from both its neighbours, if any is twice as high. Higher lines show more drift. */
function findLine(counts: ArrayLike<number>, from: number, to: number, widths: number[]): Window | undefined {
  const sums = runningSums(counts);
  // Most of a spectrum is usually too empty to hold a line.
  to = Math.min(to, sums.findIndex((sum) => sums[counts.length] - sum < LEAST_NET_COUNTS));
  let best: Window | undefined, bestScore = 0;
  for (const width of widths) {
    for (let first = Math.max(from, width); first < Math.min(to, counts.length - 2 * width); first++) {
      const end = first + width, inside = sums[end] - sums[first];
      if (inside < LEAST_NET_COUNTS) continue;
      const beside = Math.max(sums[first] - sums[first - width], sums[end + width] - sums[end]), net = inside - beside;
      const score = net * Math.sqrt(first / (inside * width));
      if (net >= Math.max(beside, LEAST_NET_COUNTS) && score > bestScore) bestScore = score, best = { first, width };
    }
  }
  return best;
}

export class PeakWatch {
  /** In words, while the line is not where it was. */
  drift?: string;
  #line?: Window;
  #steadiness = new Steadiness({ tolerance: 1.5, blocks: 10 });
  /** Since the line was last counted. */
  #looks = 0;
  #inside = 0;
  #around = 0;
  /** The spectrum as it was at the end of the last block, as far as the line may move. */
  #before: Float64Array = new Float64Array();

  constructor(readonly crystal: number, private readonly place: Place, private readonly slab: Slab) {}

  look(): void {
    if (!this.#line) return this.#search();
    const inside = this.#inside, around = this.#around;
    if (++this.#looks < MOST_LOOKS_APART && this.#inLine() - inside < BLOCK_COUNTS) return;
    this.#count();
    if (!this.#steadiness.add(this.#inside - inside, this.#around - around)) return;
    this.drift = (this.#steadiness.change ?? 1) < 1 ? this.#describe() : undefined;
    this.startAgain();
  }

  /** Goes on from the spectrum as it is now, which may have been cleared. */
  startAgain(): void {
    if (!this.#line) return;
    this.#count();
    this.#before = this.#surroundings();
  }

  /** A spectrum without lines is searched less and less often. The counts that chose a line are not used again. */
  #search(): void {
    if (!Number.isInteger(Math.log2(++this.#looks))) return;
    this.#line = findLine(this.#counts(0, Infinity), FIRST_BIN, Infinity, WIDTHS);
    this.startAgain();
  }

  #count(): void {
    const { first } = this.#line!;
    this.#looks = 0;
    this.#inside = this.#inLine();
    this.#around = this.#sum(first >> 1, Math.min(this.place.bins, first + (first >> 1)));
  }

  #inLine(): number {
    const { first, width } = this.#line!;
    return this.#sum(first, first + width);
  }

  #counts(from: number, to: number): Float64Array {
    const { slab, place: { start, bins } } = this, counts = new Float64Array(Math.min(to, bins) - from);
    for (let bin = 0; bin < counts.length; bin++) counts[bin] = countIn(slab, start + from + bin);
    return counts;
  }

  #surroundings(): Float64Array {
    const { first, width } = this.#line!, reach = reachOf(this.#line!);
    return this.#counts(first - reach, first + reach + width);
  }

  #sum(from: number, to: number): number {
    const { slab, place: { start } } = this;
    let sum = 0;
    for (let bin = from; bin < to; bin++) sum += countIn(slab, start + bin);
    return sum;
  }

  #describe(): string {
    const line = this.#line!, { from, to, bins, unit } = this.place.x;
    const recent = new Float64Array(this.place.bins), reach = reachOf(line);
    recent.set(this.#surroundings().map((now, bin) => now - this.#before[bin]), line.first - reach);
    const place = ({ first, width }: Window): string =>
      `${Math.round(from + (first + width / 2) * (to - from) / bins)} ${unit}`;
    const now = findLine(recent, line.first - reach + line.width, line.first + reach - line.width, [line.width]);
    const fate = now && now.first !== line.first ? `has moved to about ${place(now)}` : "has moved, widened or faded";
    return `the line at ${place(line)} ${fate}`;
  }
}
