// Spectra that are filled together lie end to end in one array, so that a frame needs one look-up.
import type { Axis } from "../../sdk/spectrum.ts";

/** One crystal's counts for a table. It is plain data, like all that a stage holds. */
export interface Slab {
  counts: Uint32Array;
  /** A bin is listed each time that it passes 2^32. */
  wraps: number[];
  frames: number;
}

export function count(slab: Slab, bin: number): void {
  const { counts } = slab;
  if ((counts[bin] = (counts[bin] + 1) | 0) === 0) slab.wraps.push(bin);
}

export const axis = (quantity: string, unit: string, from: number, to: number, bins = to - from): Axis => (
  { quantity, unit, from, to, bins }
);

/** Where one spectrum lies in a slab: for each of its parts, its bins and then the entries outside them. */
export class Place {
  readonly name: string;
  readonly start: number;
  readonly bins: number;
  /** Closures, since the compiler then folds the axes into the code. */
  readonly binOf: (value: number) => number;
  readonly binOfPair: (first: number, second: number) => number;

  constructor(at: number, readonly title: string, readonly x: Axis, readonly y?: Axis, readonly parts = 1) {
    const start = this.start = at;
    this.name = y ? `${x.quantity}-${y.quantity}` : x.quantity;
    const { from, bins: columns } = x, { from: yFrom = 0, to: yTo = 1, bins: rows = 1 } = y ?? {};
    const bins = this.bins = columns * rows, perX = columns / (x.to - from), perY = rows / (yTo - yFrom);
    this.binOf = (value) => {
      const i = (value - from) * perX;
      return start + (i >= 0 && i < columns ? i | 0 : bins) | 0;
    };
    this.binOfPair = (first, second) => {
      const i = (first - from) * perX, j = (second - yFrom) * perY;
      return start + (i >= 0 && i < columns && j >= 0 && j < rows ? Math.imul(i | 0, rows) + (j | 0) : bins) | 0;
    };
  }

  startOf(part: number): number {
    return this.start + part * (this.bins + 1);
  }

  /** Adds one part's bins to every `step`th of `sums` from `first`, and returns its entries outside. */
  addTo(sums: Float64Array, { counts, wraps }: Slab, part: number, first: number, step: number): number {
    const start = this.startOf(part), { bins } = this;
    let outside = counts[start + bins];
    for (let bin = 0; bin < bins; bin++) sums[first + bin * step] += counts[start + bin];
    for (const at of wraps) {
      if (at === start + bins) outside += 2 ** 32;
      else if (at >= start && at < start + bins) sums[first + (at - start) * step] += 2 ** 32;
    }
    return outside;
  }

  clear(slab: Slab): void {
    const { start } = this, end = this.startOf(this.parts);
    // Writing zeros over zeros would make the system commit pages that have never been used.
    for (let at = start; at < end; at++) if (slab.counts[at] !== 0) slab.counts[at] = 0;
    slab.wraps = slab.wraps.filter((at) => at < start || at >= end);
  }
}

export class Table {
  readonly places: Place[] = [];
  #length = 0;

  constructor(readonly byCrystal: boolean) {}

  add(title: string, x: Axis, y?: Axis, parts?: number): Place {
    const place = new Place(this.#length, title, x, y, parts);
    this.#length = place.startOf(place.parts);
    this.places.push(place);
    return place;
  }

  newSlab(): Slab {
    return { counts: new Uint32Array(this.#length), wraps: [], frames: 0 };
  }
}
