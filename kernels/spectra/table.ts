// Spectra that are filled together lie end to end in one array, so that a frame needs one look-up.
import type { Axis } from "../../runtime/sdk/spectrum.ts";

/**
 * One crystal's counts for a table. It is plain data, like all that a stage holds. A count is the sum of two parts, and
 * the one that changes with every entry is a byte: thus the whole array's spectra stay in the processor's cache.
 */
export interface Slab {
  low: Uint8Array;
  /** In pages, which are made when first needed: few bins ever count past a byte. */
  high: (Float64Array | undefined)[];
  frames: number;
}

const PAGE_BITS = 8, PAGE_BINS = 1 << PAGE_BITS;

export const noPages = (bins: number): Slab["high"] => Array.from({ length: Math.ceil(bins / PAGE_BINS) });

export function countIn({ low, high }: Slab, bin: number): number {
  const page = high[bin >> PAGE_BITS];
  return page ? low[bin] + page[bin & PAGE_BINS - 1] : low[bin];
}

export function addHigh({ high }: Slab, bin: number, count: number): void {
  (high[bin >> PAGE_BITS] ??= new Float64Array(PAGE_BINS))[bin & PAGE_BINS - 1] += count;
}

export const axis = (quantity: string, unit: string, from: number, to: number, bins = to - from): Axis => (
  { quantity, unit, from, to, bins }
);

/**
 * Where one spectrum lies in a slab: its bins, and then the entries outside them. Each holds all its parts side by side,
 * so the noise of 36 segments falls into a few lines of the cache.
 */
export class Place {
  readonly name: string;
  readonly start: number;
  readonly bins: number;

  constructor(at: number, readonly title: string, readonly x: Axis, readonly y?: Axis, readonly parts = 1) {
    this.start = at;
    this.name = y ? `${x.quantity}-${y.quantity}` : x.quantity;
    this.bins = x.bins * (y?.bins ?? 1);
  }

  get end(): number {
    return this.start + (this.bins + 1) * this.parts;
  }

  /** Adds one part's bins to every `step`th of `sums` from `first`, and returns its entries outside. */
  addTo(sums: Float64Array, slab: Slab, part: number, first: number, step: number): number {
    const start = this.start + part, { bins, parts } = this;
    for (let bin = 0; bin < bins; bin++) sums[first + bin * step] += countIn(slab, start + bin * parts);
    return countIn(slab, start + bins * parts);
  }

  clear({ low, high }: Slab): void {
    const { start, end } = this;
    // Writing zeros over zeros would make the system commit memory that has never been used.
    for (let at = start; at < end; at++) if (low[at] !== 0) low[at] = 0;
    high.forEach((page, index) => {
      const first = index * PAGE_BINS;
      page?.fill(0, Math.max(0, start - first), Math.max(0, end - first));
    });
  }
}

export class Table {
  readonly places: Place[] = [];
  length = 0;

  constructor(readonly byCrystal: boolean) {}

  add(title: string, x: Axis, y?: Axis, parts?: number): Place {
    const place = new Place(this.length, title, x, y, parts);
    this.length = place.end;
    this.places.push(place);
    return place;
  }
}
