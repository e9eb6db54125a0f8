// A Scan entry: sums of one variable for each of the values that another has had most recently.
import type { Batch } from "../../adf/mod.ts";
import type { Columns } from "../../sdk/columns.ts";
import type { Accumulator, ScanSpec } from "./accumulator.ts";

interface Bin {
  x: number;
  count: number;
  sum: number;
  squares: number;
  /** The timestamp of its last event, by which the bins of several threads are put in order. */
  latest: number;
}

/** A bin in a ring that goes from the oldest to the newest. */
class Link implements Bin {
  x = NaN;
  count = 0;
  sum = 0;
  squares = 0;
  latest = -Infinity;
  /** Its last event in the batch at hand, or -1. */
  event = -1;
  older: Link = this;
  newer: Link = this;
}

const SMALL = 256;

/** The bins of one stream, whose events come in order. */
class RecentBins {
  #byX = new Map<number, Link>();
  /** A quicker way to the bins of small whole numbers, such as folds and crystals. It may be out of date. */
  #bySmallX: Link[] = Array(SMALL).fill(new Link());
  /** Not a bin: the ring starts and ends here. */
  #ends = new Link();

  constructor(private readonly most: number) {}

  /** Takes `count` of the pairs, and returns whether any was a pair of numbers. */
  fill(count: number, batch: Batch): boolean {
    const { xs, ys, events } = pairs, ends = this.#ends;
    for (let i = firstThatMatters(pairs, count, this.most); i < count; i++) {
      const x = xs[i], y = ys[i];
      if (!Number.isFinite(x) || !Number.isFinite(y)) continue;
      const guess = this.#bySmallX[x & (SMALL - 1)], link = guess.x === x ? guess : this.#find(x);
      link.count++, link.sum += y, link.squares += y * y, link.event = events[i];
      link.older.newer = link.newer, link.newer.older = link.older;
      link.older = ends.older, link.newer = ends;
      ends.older = ends.older.newer = link;
    }
    const filled = ends.older.event >= 0;
    for (let link = ends.older; link.event >= 0; link = link.older) {
      link.latest = batch.timestamp(link.event), link.event = -1;
    }
    return filled;
  }

  /** A new bin takes the place of the oldest if there is no room. */
  #find(x: number): Link {
    const byX = this.#byX;
    let link = byX.get(x);
    if (!link) {
      link = byX.size < this.most ? new Link() : this.#ends.newer;
      byX.delete(link.x), byX.set(x, link);
      link.x = x, link.count = link.sum = link.squares = 0;
    }
    return this.#bySmallX[x & (SMALL - 1)] = link;
  }

  /** The oldest comes first. */
  list(): Bin[] {
    const bins: Bin[] = [];
    for (let link = this.#ends.newer; link !== this.#ends; link = link.newer) {
      // A stream that is out of order must not have its bins shuffled.
      const { x, count, sum, squares } = link, latest = Math.max(link.latest, bins.at(-1)?.latest ?? -Infinity);
      bins.push({ x, count, sum, squares, latest });
    }
    return bins;
  }
}

/** Scratch space for all scans of a thread. */
const pairs = { xs: new Float64Array(), ys: new Float64Array(), events: new Int32Array() };

/**
 * Fills `pairs`, and returns how many they are. Variables of the same parts are paired part by part, those of one type
 * of frame each with each within a frame, and others each with each within an event.
 */
function pair(columns: Columns, passing: Uint8Array, spec: ScanSpec): number {
  const x = columns.of(spec.x),
    y = columns.of(spec.y),
    xParts = columns.partsOf(spec.x),
    yParts = columns.partsOf(spec.y);
  const sameType = xParts.type === yParts.type,
    byPart = sameType && xParts.count === yParts.count && x.count === y.count;
  const [xOwners, yOwners] = sameType ? [x.offsets, y.offsets] : [x.events, y.events], { xs, ys, events } = pairs;
  const { values: xValues, events: xEvents, count: xCount } = x, { values: yValues, count: yCount } = y;
  let count = 0;
  for (let i = 0, first = 0; i < xCount; i++) {
    if (!passing[xEvents[i]]) continue;
    if (byPart) first = i;
    else while (first < yCount && yOwners[first] < xOwners[i]) first++;
    for (let j = first, end = byPart ? i + 1 : yCount; j < end && yOwners[j] === xOwners[i]; j++) {
      if (count === xs.length) return makeRoom(2 * count + yCount), pair(columns, passing, spec);
      xs[count] = xValues[i], ys[count] = yValues[j], events[count++] = xEvents[i];
    }
  }
  return count;
}

function makeRoom(size: number): void {
  Object.assign(pairs, { xs: new Float64Array(size), ys: new Float64Array(size), events: new Int32Array(size) });
}

/** Where x only rises, as EventId does, 2 x `bins` values at the end push out all that was before them. */
function firstThatMatters({ xs, ys }: typeof pairs, count: number, bins: number): number {
  for (let i = count - 1, distinct = 0; i > 0 && xs[i - 1] <= xs[i] && Number.isFinite(xs[i] + ys[i]); i--) {
    if (xs[i - 1] < xs[i] && ++distinct === 2 * bins) return i;
  }
  return 0;
}

export class Scan implements Accumulator<Bin[]> {
  #byNode = new Map<number, RecentBins>();
  #added: Bin[][] = [];

  constructor(private readonly spec: ScanSpec) {}

  fill(columns: Columns, passing: Uint8Array, node: number): boolean {
    const count = pair(columns, passing, this.spec);
    if (!this.#byNode.has(node)) this.#byNode.set(node, new RecentBins(this.spec.bins));
    return this.#byNode.get(node)!.fill(count, columns.batch);
  }

  /** Equal values of x are pooled. It may hold more bins than are shown, since another thread may renew an old one. */
  state(): Bin[] {
    const all = [...this.#added, ...[...this.#byNode.values()].map((bins) => bins.list())].flat();
    const pooled = new Map<number, Bin>();
    for (const bin of all.sort((a, b) => a.latest - b.latest)) {
      const { count = 0, sum = 0, squares = 0 } = pooled.get(bin.x) ?? {};
      pooled.delete(bin.x);
      pooled.set(bin.x, { ...bin, count: count + bin.count, sum: sum + bin.sum, squares: squares + bin.squares });
    }
    return [...pooled.values()];
  }

  add(bins: Bin[]): void {
    this.#added.push(bins);
  }

  /** The next run's clock may start again from 0. */
  age(): void {
    this.#added = [this.state().slice(-this.spec.bins).map((bin) => ({ ...bin, latest: -1 }))];
  }

  result(): object {
    const nbins = this.spec.bins, bins = this.state().slice(-nbins);
    const column = (key: keyof Bin): number[] => Array.from({ length: nbins }, (_, bin) => bins[bin]?.[key] ?? 0);
    return {
      nbins,
      current: Math.max(0, bins.length - 1),
      xbins: column("x"),
      yentries: column("count"),
      ysum: column("sum"),
      y2sum: column("squares"),
    };
  }
}
