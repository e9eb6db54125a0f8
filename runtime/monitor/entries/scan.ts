// A Scan entry: sums of one variable for each of the values that another has had most recently.
import { Column, type Columns } from "../../sdk/columns.ts";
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
  older: Link = this;
  newer: Link = this;
}

/** The bins of one stream, whose events come in order. */
class RecentBins {
  #byX = new Map<number, Link>();
  /** Not a bin: the ring starts and ends here. */
  #ends = new Link();

  constructor(private readonly most: number) {}

  /** Makes it the newest. A new one takes the place of the oldest if there is no room. */
  binOf(x: number): Bin {
    const ends = this.#ends, byX = this.#byX;
    if (ends.older.x === x) return ends.older;
    let link = byX.get(x);
    if (!link) {
      link = byX.size < this.most ? new Link() : ends.newer;
      byX.delete(link.x), byX.set(x, link);
      link.x = x, link.count = link.sum = link.squares = 0;
    }
    link.older.newer = link.newer, link.newer.older = link.older;
    link.older = ends.older, link.newer = ends;
    return ends.older = ends.older.newer = link;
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

const xs = new Column(), ys = new Column();

function addPair(x: Column, i: number, y: number): void {
  if (!Number.isFinite(x.values[i]) || !Number.isFinite(y)) return;
  xs.push(x.values[i], x.events[i], 0), ys.push(y, 0, 0);
}

/**
 * Fills `xs` and `ys`. Variables of the same parts are paired part by part, those of one type of frame each with each
 * within a frame, and others each with each within an event.
 */
function pair(columns: Columns, passing: Uint8Array, spec: ScanSpec): void {
  const x = columns.of(spec.x),
    y = columns.of(spec.y),
    xParts = columns.partsOf(spec.x),
    yParts = columns.partsOf(spec.y);
  xs.count = ys.count = 0;
  if (x.count === 0 || y.count === 0) return;
  if (xParts.type === yParts.type && xParts.count === yParts.count) {
    xs.reserve(x.count), ys.reserve(x.count);
    for (let i = 0; i < x.count; i++) if (passing[x.events[i]]) addPair(x, i, y.values[i]);
    return;
  }
  const [xOwners, yOwners] = xParts.type === yParts.type ? [x.offsets, y.offsets] : [x.events, y.events];
  for (let i = 0, first = 0; i < x.count; i++) {
    if (!passing[x.events[i]]) continue;
    while (first < y.count && yOwners[first] < xOwners[i]) first++;
    for (let j = first; j < y.count && yOwners[j] === xOwners[i]; j++) {
      xs.reserve(1), ys.reserve(1);
      addPair(x, i, y.values[j]);
    }
  }
}

/** Where x only rises, as EventId does, 2 x `bins` values at the end push out all that was before them. */
function firstThatMatters(bins: number): number {
  const { values, count } = xs;
  for (let i = count - 1, distinct = 0; i > 0 && values[i - 1] <= values[i]; i--) {
    if (values[i - 1] < values[i] && ++distinct === 2 * bins) return i;
  }
  return 0;
}

export class Scan implements Accumulator<Bin[]> {
  #byNode = new Map<number, RecentBins>();
  #added: Bin[][] = [];

  constructor(private readonly spec: ScanSpec) {}

  fill(columns: Columns, passing: Uint8Array, node: number): boolean {
    pair(columns, passing, this.spec);
    if (!this.#byNode.has(node)) this.#byNode.set(node, new RecentBins(this.spec.bins));
    const bins = this.#byNode.get(node)!, { batch } = columns;
    for (let i = firstThatMatters(this.spec.bins); i < xs.count; i++) {
      const bin = bins.binOf(xs.values[i]), y = ys.values[i];
      bin.count++, bin.sum += y, bin.squares += y * y;
      bin.latest = batch.timestamp(xs.events[i]);
    }
    return xs.count > 0;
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
