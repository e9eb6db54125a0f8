// Each crystal is four detectors to pyami: its raw and calibrated traces, its hit map, and that map slice by slice.
import { SLICES } from "../../../kernels/geometry/dimensions.ts";
import { ccrystal, crystal, crystalName, InputError, layout, psa, PsaView, TracesView } from "../../adf/mod.ts";
import type { Columns } from "../../sdk/columns.ts";
import type { Accumulator, DetectorSpec } from "./accumulator.ts";

const CHANNELS = layout.SEGMENTS + layout.CORES;
/** A map is square, with the crystal's axis in its middle. */
const PIXEL_MM = 2, HALF_WIDTH_MM = 42, PIXELS = 2 * HALF_WIDTH_MM / PIXEL_MM;

export const DETECTOR_KINDS = [
  { name: "raw traces", type: "Waveform", frames: crystal.id },
  { name: "traces", type: "Waveform", frames: ccrystal.id },
  { name: "hits", type: "Image", frames: psa.id },
  { name: "hits by slice", type: "ImageArray", frames: psa.id },
] as const;
type Kind = typeof DETECTOR_KINDS[number];

/** The first kind has the ids 1000 to 1179. */
const IDS_A_KIND = 1000;

export function readDetector(id: number, channel: number, block: number): DetectorSpec {
  const kind = DETECTOR_KINDS[Math.floor(id / IDS_A_KIND) - 1], crystal = id % IDS_A_KIND;
  if (!kind || crystal >= layout.CRYSTALS) throw new InputError(`no detector has the id ${id}: see discovery()`);
  const { type, frames } = kind, channels = type === "Waveform" ? CHANNELS : 1;
  if (channel < channels) return { type, frames, crystal, channel, block };
  throw new InputError(`detector ${id} has no channel ${channel}: the last is ${channels - 1}`);
}

/** As `discovery` lists it. */
export function describeDetector(kind: Kind, crystal: number, samples: number): object {
  const det_id = IDS_A_KIND * (DETECTOR_KINDS.indexOf(kind) + 1) + crystal;
  const common = { name: `${crystalName(crystal)} ${kind.name}`, type: kind.type, det_id };
  if (kind.type === "Waveform") return { ...common, nbins: samples, xlow: 0, xup: samples * layout.SAMPLE_NS };
  const [low, up] = [-HALF_WIDTH_MM, HALF_WIDTH_MM];
  return { ...common, nbinsx: PIXELS, nbinsy: PIXELS, ppxbin: 1, ppybin: 1, xlow: low, xup: up, ylow: low, yup: up };
}

const USUAL_SAMPLES = 100;

/** How many sums it has. A waveform's are as many as its samples, which only the data can tell. */
export const sizeOf = ({ type }: DetectorSpec): number =>
  type === "Waveform" ? USUAL_SAMPLES : PIXELS * PIXELS * (type === "Image" ? 1 : SLICES);

interface Sums {
  events: number;
  sums: Float64Array;
  /** The timestamp of the last event. */
  latest: number;
  /** Traces of several lengths have come. */
  mixed: boolean;
}

const noSums = (): Sums => ({ events: 0, sums: new Float64Array(), latest: -Infinity, mixed: false });

/** Returns false, and notes it, if `total` already holds traces of another length. */
function fit(total: Sums, size: number): boolean {
  if (total.events === 0) total.sums = new Float64Array(size);
  return total.sums.length === size || !(total.mixed = true);
}

const traces = new TracesView(), hits = new PsaView();

function addTrace(total: Sums, channel: number): void {
  const samples = traces.sampleCount;
  if (!fit(total, samples)) return;
  const trace = traces.channel(channel);
  for (let sample = 0; sample < samples; sample++) total.sums[sample] += trace.sample(sample);
}

const pixelOf = (mm: number): number => Math.floor((mm + HALF_WIDTH_MM) / PIXEL_MM);

function addHits(total: Sums, tiles: number): void {
  fit(total, tiles * PIXELS * PIXELS);
  for (let index = 0; index < hits.hitCount; index++) {
    const hit = hits.hit(index), column = pixelOf(hit.x), row = pixelOf(hit.y), tile = hit.segment % tiles;
    const isInside = Math.min(column, row, tile) >= 0 && Math.max(column, row) < PIXELS;
    if (isInside) total.sums[(tile * PIXELS + row) * PIXELS + column]++;
  }
}

/** The mean over a crystal's events of a trace, or of the hits in each pixel. */
export class Average implements Accumulator<Sums> {
  #shown = noSums();
  /** The block that is being filled; without blocks, what is shown. */
  #open: Sums;

  constructor(private readonly spec: DetectorSpec) {
    this.#open = spec.block ? noSums() : this.#shown;
  }

  fill(columns: Columns, passing: Uint8Array): boolean {
    const { type, frames, crystal, channel, block } = this.spec, view = type === "Waveform" ? traces : hits;
    const { count, events, offsets } = columns.framesOf(frames), { data } = columns.batch, own: number[] = [];
    for (let i = 0; i < count; i++) {
      if (passing[events[i]] && view.moveTo(data, offsets[i]).crystal === crystal) own.push(offsets[i]);
    }
    // Blocks that a later one of this batch would replace are not summed.
    const whole = block && Math.floor((this.#open.events + own.length) / block);
    const first = whole > 1 ? (whole - 1) * block - this.#open.events : 0;
    if (whole > 1) this.#open = noSums();
    for (let i = first; i < own.length; i++) {
      const open = this.#open;
      open.latest = view.moveTo(data, own[i]).timestamp;
      if (type === "Waveform") addTrace(open, channel);
      else addHits(open, type === "Image" ? 1 : SLICES);
      if (++open.events === block) this.#shown = open, this.#open = noSums();
    }
    return block ? whole > 0 : own.length > 0;
  }

  state(): Sums {
    return structuredClone(this.#shown);
  }

  add(other: Sums): void {
    const total = this.#shown;
    if (other.events === 0) return;
    if (this.spec.block) return void (other.latest > total.latest && (this.#shown = other));
    if (fit(total, other.sums.length)) other.sums.forEach((sum, bin) => total.sums[bin] += sum);
    total.events += other.events, total.mixed ||= other.mixed;
  }

  age(): void {
    if (this.#shown.events > 0) this.#shown.latest = -1;
  }

  result(): object {
    const { events: entries, sums, mixed } = this.#shown, { type } = this.spec;
    if (mixed) throw new InputError("the traces have changed their length, so they have no mean: clear the entry");
    const means = (from: number, length: number): number[] =>
      Array.from({ length }, (_, bin) => entries && sums[from + bin] / entries);
    if (type === "Waveform") {
      return { entries, xlow: 0, xhigh: sums.length * layout.SAMPLE_NS, data: means(0, sums.length) };
    }
    const tile = (index: number): number[][] =>
      Array.from({ length: PIXELS }, (_, row) => means((index * PIXELS + row) * PIXELS, PIXELS));
    const common = { entries, offset: 0, ppxbin: 1, ppybin: 1 }, slices = [...Array(SLICES).keys()];
    if (type === "Image") return { ...common, data: tile(0) };
    return { ...common, data: slices.map(tile), origins: slices.map((slice) => [slice * PIXELS, 0]) };
  }
}
