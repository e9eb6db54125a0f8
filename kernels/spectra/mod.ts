// Counts the entries of the standard spectra, for all stages of a thread.
import { channelStart, layout as adf, lengthAt } from "../../runtime/adf/mod.ts";
import * as layout from "./layout.ts";
import { addHigh, noPages, type Slab, type Table } from "./table.ts";

export const spectraKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

const { CHANNEL_ENERGY, CHANNELS_START, CORE_TIME, CRYSTALS, KEY_BYTES, SEGMENTS } = adf;

/** Frames are copied in pieces that stay in the cache. */
const PIECE_BYTES = 1 << 16;
const LIST_BYTES = 1 << 21;
/** No frame has fewer bytes for each of its bins. */
const LEAST_BYTES_A_BIN = 8;

interface Exports {
  memory: WebAssembly.Memory;
  reserve(bytes: number): number;
  listed(): number;
  startList(at: number): void;
  listTraces(slab: number, axes: number, values: number): number;
  listEvents(stage: number, input: number, length: number, met: number, others: number): number;
  count(list: number): void;
}

export interface LiveSlab extends Slab {
  address: number;
  bins: number;
  /** The address of its table's axes. */
  axes: number;
}

/** A table with its slabs: one, or one for each crystal and one for those that do not exist. */
export interface Filled {
  table: Table;
  slabs: LiveSlab[];
}

export interface StageSettings {
  hits?: Filled;
  events?: Filled;
  gammas?: Filled;
  /** Whether to look into an event:data:psa that lies inside another event. */
  entersPlainEvents: boolean;
  /** In ticks: a pass stays within one such period. */
  period?: number;
}

/** What a pass has met. It is valid until the counter is next used. */
export interface Pass {
  bytes: number;
  composites: number;
  gammas: number;
  /** The data:psa frames of each crystal. */
  crystals: Uint32Array;
  /** Where the frames of other types are, from the start of the pass. */
  others: Uint32Array;
}

export class Counter {
  #kernel: Exports;
  #bytes!: Uint8Array;
  #words!: Uint32Array;
  /** In the order of their addresses. */
  #slabs: LiveSlab[] = [];
  #axes = new Map<Table, number>();
  #met: number;
  #values: number;
  #capacity = 0;
  #input = 0;
  #others = 0;
  #list = 0;

  constructor(module: WebAssembly.Module) {
    this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
    this.#met = this.#reserve(layout.MET_CRYSTALS + 4 * (CRYSTALS + 1));
    this.#values = this.#reserve(4 * layout.TRACE_VALUES);
    this.#makeRoom(PIECE_BYTES);
  }

  newSlabs(table: Table, copies = 1): LiveSlab[] {
    if (!this.#axes.has(table)) this.#axes.set(table, this.#writeAxes(table));
    const { length } = table, axes = this.#axes.get(table)!, start = this.#reserve(copies * length);
    const slabs = Array.from({ length: copies }, (_, copy) => {
      const address = start + copy * length, low = this.#bytes.subarray(address, address + length);
      return { address, bins: length, axes, low, high: noPages(length), frames: 0 };
    });
    this.#slabs.push(...slabs);
    return slabs;
  }

  /** Returns the number that stands for the stage in `listEvents`. */
  addStage({ hits, events, gammas, entersPlainEvents, period = 0 }: StageSettings): number {
    const stage = this.#reserve(layout.STAGE_BYTES);
    const set = (at: number, value: number): number => this.#words[(stage + at) / 4] = value;
    const setTable = (at: number, filled?: Filled): unknown =>
      filled && (set(at, filled.slabs[0].address), set(at + layout.TABLE_AXES, filled.slabs[0].axes));
    setTable(layout.STAGE_HITS, hits), setTable(layout.STAGE_EVENTS, events), setTable(layout.STAGE_GAMMAS, gammas);
    set(layout.STAGE_HITS_STRIDE, hits?.table.length ?? 0);
    set(layout.STAGE_ENTERS_PLAIN_EVENTS, +entersPlainEvents), set(layout.STAGE_PERIOD, period);
    return stage;
  }

  /** Takes at least the frame at `start`, which must not be one of traces. */
  listEvents(stage: number, data: DataView, start: number, end: number): Pass {
    const first = lengthAt(data, start), length = Math.max(first, Math.min(PIECE_BYTES, end - start));
    if (length > this.#capacity) this.#makeRoom(2 * length);
    this.#bytes.set(new Uint8Array(data.buffer, data.byteOffset + start, length), this.#input);
    const bytes = this.#kernel.listEvents(stage, this.#input, length, this.#met, this.#others);
    this.#countIfFull(this.#kernel.listed());
    const words = this.#words, met = this.#met / 4, crystals = met + layout.MET_CRYSTALS / 4, others = this.#others / 4;
    return {
      bytes,
      composites: words[met + layout.MET_COMPOSITES / 4],
      gammas: words[met + layout.MET_GAMMAS / 4],
      crystals: words.subarray(crystals, crystals + CRYSTALS + 1),
      others: words.subarray(others, others + words[met + layout.MET_OTHERS / 4]),
    };
  }

  /** Only the channels' heads are copied: they are a small part of the frame. */
  listTraces(slab: LiveSlab, data: DataView, frame: number, samples: number): void {
    const words = this.#words, values = this.#values >> 2, step = channelStart(1, samples) - CHANNELS_START;
    let at = frame + CHANNELS_START;
    for (let channel = 0; channel < SEGMENTS; channel++, at += step) {
      words[values + channel] = data.getInt32(at + CHANNEL_ENERGY, true);
    }
    words[values + SEGMENTS] = data.getInt32(at + CHANNEL_ENERGY, true);
    words[values + SEGMENTS + 1] = data.getInt32(at + CORE_TIME, true);
    this.#countIfFull(this.#kernel.listTraces(slab.address, slab.axes, this.#values));
  }

  /** Brings the slabs up to date. */
  settle(): void {
    this.#kernel.count(this.#list);
    for (let word = this.#list >>> 2, end = this.#kernel.listed() >>> 2; word < end; word++) {
      const address = this.#words[word], slab = this.#slabAt(address);
      addHigh(slab, address - slab.address, 256);
    }
    this.#kernel.startList(this.#list);
  }

  #countIfFull(listEnd: number): void {
    if (listEnd - this.#list > LIST_BYTES) this.settle();
  }

  #slabAt(address: number): LiveSlab {
    let low = 0;
    for (let high = this.#slabs.length; high - low > 1;) {
      const middle = (low + high) >> 1;
      if (this.#slabs[middle].address <= address) low = middle;
      else high = middle;
    }
    return this.#slabs[low];
  }

  #makeRoom(bytes: number): void {
    if (this.#capacity > 0) this.settle();
    this.#capacity = bytes;
    this.#input = this.#reserve(bytes);
    this.#others = this.#reserve(4 * Math.ceil(bytes / KEY_BYTES));
    this.#kernel.startList(this.#list = this.#reserve(LIST_BYTES + 4 * Math.ceil(bytes / LEAST_BYTES_A_BIN)));
  }

  /** An axis must start at a whole number of bins. */
  #writeAxes({ places }: Table): number {
    const axes = places.flatMap((place) => [place.x, ...place.y ? [place.y] : []].map((axis) => ({ axis, place })));
    const start = this.#reserve(layout.AXES_BYTES), data = new DataView(this.#bytes.buffer, start);
    axes.forEach(({ axis: { from, to, bins }, place }, index) => {
      const at = 4 * index, binsAUnit = bins / (to - from);
      data.setFloat32(at + layout.AXES_BINS_A_UNIT, binsAUnit, true);
      data.setInt32(at + layout.AXES_FIRST, from * binsAUnit, true);
      data.setUint32(at + layout.AXES_BINS, bins, true);
      data.setUint32(at + layout.AXES_START, place.start, true);
      data.setUint32(at + layout.AXES_OUTSIDE, place.bins, true);
    });
    return start;
  }

  #reserve(bytes: number): number {
    const start = this.#kernel.reserve(bytes), { buffer } = this.#kernel.memory;
    if (buffer === this.#bytes?.buffer) return start;
    // The memory has grown, which has emptied every view of it.
    this.#bytes = new Uint8Array(buffer), this.#words = new Uint32Array(buffer);
    for (const slab of this.#slabs) slab.low = new Uint8Array(buffer, slab.address, slab.bins);
    return start;
  }
}
