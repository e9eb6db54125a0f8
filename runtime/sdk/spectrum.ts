// Spectra of one or two dimensions, filled from the named quantities of frames.
import {
  anyEvent,
  type Catalogue,
  type Frame,
  type FrameType,
  idAt,
  InputError,
  isComposite,
  nextNested,
} from "../adf/mod.ts";

export interface Axis {
  quantity: string;
  unit: string;
  from: number;
  to: number;
  bins: number;
}

export const MOST_BINS = 2 ** 24;

/** -1 for a value outside the axis. A bin holds its lower edge. */
export const binOf = ({ from, to, bins }: Axis, value: number): number =>
  value >= from && value < to ? Math.min(bins - 1, Math.floor((value - from) * bins / (to - from))) : -1;

export class Spectrum {
  /** In two dimensions, bin (i, j) is at i x y.bins + j. */
  readonly counts: Float64Array;
  /** Entries beyond an axis, or that were not numbers. */
  outside = 0;
  /** The sums of the squares of the weights, if entries had any. */
  variances?: Float64Array;

  constructor(readonly x: Axis, readonly y?: Axis) {
    const bins = x.bins * (y?.bins ?? 1);
    if (bins > MOST_BINS) {
      throw new InputError(`a spectrum of ${x.quantity} has ${bins} bins, over the limit of ${MOST_BINS}`);
    }
    this.counts = new Float64Array(bins);
  }

  fill(x: number, y = 0): void {
    const i = binOf(this.x, x), j = this.y ? binOf(this.y, y) : 0;
    if (i < 0 || j < 0) this.outside++;
    else this.counts[this.y ? i * this.y.bins + j : i]++;
  }

  clear(): void {
    this.counts.fill(0), this.variances?.fill(0);
    this.outside = 0;
  }

  /** Adds the entries of a spectrum with the same axes. */
  add({ counts, variances, outside }: Pick<Spectrum, "counts" | "variances" | "outside">): void {
    this.variances?.forEach((variance, bin, all) => all[bin] = variance + (variances ?? counts)[bin]);
    for (let bin = 0; bin < this.counts.length; bin++) this.counts[bin] += counts[bin];
    this.outside += outside;
  }

  toJSON(): SpectrumData {
    const { x, y, outside, counts, variances } = this;
    return { x, y, outside, counts: Array.from(counts), ...variances && { variances: Array.from(variances) } };
  }
}

export interface SpectrumData extends Pick<Spectrum, "x" | "y" | "outside"> {
  counts: number[];
  variances?: number[];
}

/** The text of a file of spectra. */
export const spectraFile = (spectra: Record<string, Spectrum>): string => `${JSON.stringify({ format: 1, spectra })}\n`;

/** The values that one quantity has in an event, each with the frame that it belongs to. */
class Reading {
  count = 0;
  values: number[] = [];
  offsets: number[] = [];
  /** The type that has given values so far. */
  source?: FrameType;
  #types: FrameType[];
  #views: Frame[];

  constructor(readonly name: string, types: FrameType[], only?: number) {
    const having = types.filter(({ quantities }) => Object.hasOwn(quantities, name));
    this.#types = having.some(({ id }) => id === only) ? having.filter(({ id }) => id === only) : having;
    this.#views = this.#types.map(({ View }) => new View());
  }

  read({ data, offset, length }: Frame): void {
    this.count = 0;
    for (let at = offset; at < offset + length; at = nextNested(data, at)) {
      const id = idAt(data, at), isEvent = at === offset && isComposite(id);
      for (let index = 0; index < this.#types.length; index++) {
        const type = this.#types[index];
        if (type.id === id || (isEvent && type === anyEvent)) {
          this.#readFrame(type, this.#views[index].moveTo(data, at));
        }
      }
    }
  }

  #readFrame(type: FrameType, frame: Frame): void {
    if (type !== (this.source ??= type)) {
      throw new InputError(
        `both ${this.source.name} and ${type.name} frames hold ${this.name}: choose one with "frame"`,
      );
    }
    const quantity = type.quantities[this.name], parts = quantity.count?.(frame) ?? 1;
    for (let part = 0; part < parts; part++, this.count++) {
      this.values[this.count] = quantity.value(frame, part);
      this.offsets[this.count] = frame.offset;
    }
  }
}

/**
 * Fills a spectrum event by event. Two quantities of one frame type are paired within each frame, and those of the same
 * parts, such as hit.x and hit.y, part by part. A quantity against itself gives each ordered pair of its values.
 */
export class Filler {
  #x: Reading;
  #y?: Reading;

  /** `frame` is the id of the type to read, where several have a quantity. */
  constructor(readonly spectrum: Spectrum, catalogue: Catalogue, frame?: number) {
    this.#x = new Reading(spectrum.x.quantity, catalogue.types, frame);
    this.#y = spectrum.y && new Reading(spectrum.y.quantity, catalogue.types, frame);
  }

  fill(event: Frame): void {
    const x = this.#x, y = this.#y, { spectrum } = this;
    x.read(event);
    if (!y) { for (let i = 0; i < x.count; i++) spectrum.fill(x.values[i]); }
    else if (x.count > 0) y.read(event), this.#fillPairs(x, y);
  }

  #fillPairs(x: Reading, y: Reading): void {
    const itself = x.name === y.name, withinFrames = !itself && x.source === y.source;
    const { quantities } = x.source!, byPart = withinFrames && quantities[x.name].count === quantities[y.name].count;
    for (let i = 0, first = 0; i < x.count; i++) {
      if (byPart) {
        this.spectrum.fill(x.values[i], y.values[i]);
        continue;
      }
      while (withinFrames && first < y.count && y.offsets[first] < x.offsets[i]) first++;
      for (let j = first; j < y.count && (!withinFrames || y.offsets[j] === x.offsets[i]); j++) {
        if (!itself || i !== j) this.spectrum.fill(x.values[i], y.values[j]);
      }
    }
  }
}
