// One pass over the batches of an actor, or of all of an `each`, fills its spectra and counts for the alarms.
import type { Counter, Filled, LiveSlab, Pass } from "../../../kernels/spectra/mod.ts";
import type { Slab, Table } from "../../../kernels/spectra/table.ts";
import {
  type Batch,
  type Catalogue,
  type Frame,
  type FrameType,
  idAt,
  isComposite,
  layout,
  lengthAt,
  type Quantity,
  timestampAt,
} from "../../adf/mod.ts";
import type { Manifest } from "../../sdk/manifest.ts";
import { TICKS_A_SECOND } from "../../sdk/units.ts";
import { PEAK_FRAMES, PeakWatch } from "../alarms/peak.ts";
import type { Seconds } from "../alarms/seconds.ts";
import { Coincidences } from "./coincidences.ts";
import { type Elastic, elastic, fillElastic } from "./elastic.ts";
import type { Holdings } from "./holdings.ts";
import { CALIBRATED, type CrystalSpectra, EVENTS, GAMMAS, HITS, RAW } from "./standard.ts";

const { CCRYSTAL_ID, CRYSTAL_ID, CRYSTALS, EVENT_PSA_ID, FRAME_CRYSTAL, GAMMAS_ID, PSA_ID, TRUTH_ID } = layout;

const QUANTITY_BINS = 2048;
/** Copying every frame's traces would cost more than all the spectra. */
const TRACES_MS = 200;
/** Crystals that are nearly due are looked at too, or each would have the counter settle for itself. */
const NEARLY_DUE = 0.75 * PEAK_FRAMES;

/** A frame type whose quantities have no known range, such as a plugin's. */
interface Described {
  view: Frame;
  quantities?: [Quantity, Elastic][];
  type: FrameType;
}

/** With a place for the frames whose crystal does not exist. */
const byCrystal = <Item>(): (Item | undefined)[] => Array.from({ length: CRYSTALS + 1 });

const holdsTraces = (id: number): boolean => id === CRYSTAL_ID || id === CCRYSTAL_ID;

export interface StageContext {
  counter: Counter;
  catalogue: Catalogue;
  /** For a producer. */
  seconds?: Seconds;
}

export class Stage {
  readonly holdings: Holdings;
  readonly peaks: Map<Slab, PeakWatch> = new Map();
  readonly coincidences?: Coincidences;
  #counter: Counter;
  #seconds?: Seconds;
  #inKernel: number;
  #raw: boolean;
  #calibrated: boolean;
  #hits?: Filled;
  #events?: Filled;
  #gammas?: Filled;
  #described = new Map<number, Described>();
  #tracesDue = new Float64Array(CRYSTALS + 1);

  /** An actor is shown by what it makes; one that makes nothing, by all that it passes. */
  constructor(name: string, { role, gives }: Manifest, { counter, catalogue, seconds }: StageContext) {
    const shows = (id: number): boolean =>
      role === "producer" || gives.length === 0 || gives.some((type) => type.id === id);
    const slabs = { raw: byCrystal<Slab>(), calibrated: byCrystal<Slab>(), hits: byCrystal<Slab>() };
    const elastics = new Map<string, Elastic>();
    this.holdings = {
      stage: name,
      slabs: { ...slabs, events: [], gammas: [] },
      traces: byCrystal(),
      elastics,
      own: [],
    };
    this.#counter = counter, this.#seconds = seconds;
    this.#raw = shows(CRYSTAL_ID), this.#calibrated = shows(CCRYSTAL_ID);
    if (role === "builder" || shows(EVENT_PSA_ID)) this.coincidences = new Coincidences(catalogue, elastics);
    for (const type of catalogue.types) {
      const { id, quantities, View } = type;
      const isOther = ![PSA_ID, GAMMAS_ID, TRUTH_ID].includes(id) && !holdsTraces(id) && !isComposite(id);
      if (isOther && shows(id) && Object.keys(quantities).length > 0) {
        this.#described.set(id, { type, view: new View() });
      }
    }
    const filled = (wanted: unknown, table: Table): Filled | undefined =>
      wanted ? { table, slabs: counter.newSlabs(table, table.byCrystal ? CRYSTALS + 1 : 1) } : undefined;
    this.#inKernel = counter.addStage({
      hits: this.#hits = filled(shows(PSA_ID), HITS.table),
      events: this.#events = filled(this.coincidences, EVENTS),
      gammas: this.#gammas = filled(shows(GAMMAS_ID), GAMMAS),
      entersPlainEvents: Boolean(this.#hits || this.coincidences || this.#described.size > 0),
      period: seconds && TICKS_A_SECOND,
    });
  }

  fill({ data, length }: Batch): void {
    const now = performance.now();
    for (let at = 0; at < length;) {
      if (holdsTraces(idAt(data, at))) this.#fillTraces(data, at, now), at += lengthAt(data, at);
      else at += this.#fillEvents(data, at, length, now);
    }
  }

  /** Returns the bytes that it has taken. */
  #fillEvents(data: DataView, start: number, end: number, now: number): number {
    const pass = this.#counter.listEvents(this.#inKernel, data, start, end), { slabs } = this.holdings;
    if (pass.composites > 0) slabs.events[0] = this.#events!.slabs[0];
    if (pass.gammas > 0) slabs.gammas[0] = this.#gammas?.slabs[0];
    this.#noteHits(pass, timestampAt(data, start));
    // A copy, since a new crystal's spectra may make the kernel's memory grow.
    const others = pass.others.slice();
    for (const offset of others) {
      const at = start + offset, id = idAt(data, at);
      if (holdsTraces(id)) this.#fillTraces(data, at, now);
      else this.#fillDescribed(id, data, at);
    }
    if (pass.composites > 0) this.coincidences!.see(data, start, start + pass.bytes, others.length > 0);
    return pass.bytes;
  }

  #noteHits({ crystals }: Pass, timestamp: number): void {
    const { hits } = this.holdings.slabs, all = this.#hits?.slabs;
    let isDue = false;
    for (let crystal = 0; crystal <= CRYSTALS; crystal++) {
      const frames = crystals[crystal];
      if (frames === 0) continue;
      if (this.#seconds) this.#seconds.at(timestamp)[crystal] += frames;
      if (all && ((hits[crystal] ??= all[crystal]).frames += frames) >= PEAK_FRAMES) isDue = true;
    }
    if (isDue) this.#watchPeaks(HITS, hits);
  }

  #fillTraces(data: DataView, at: number, now: number): void {
    const isRaw = idAt(data, at) === CRYSTAL_ID, crystal = Math.min(CRYSTALS, data.getUint16(at + FRAME_CRYSTAL, true));
    if (this.#seconds) this.#seconds.at(timestampAt(data, at))[crystal]++;
    if (!(isRaw ? this.#raw : this.#calibrated)) return;
    const spectra = isRaw ? RAW : CALIBRATED, slabs = isRaw ? this.holdings.slabs.raw : this.holdings.slabs.calibrated;
    const slab = slabs[crystal] ??= this.#counter.newSlabs(spectra.table)[0];
    this.#counter.listTraces(slab as LiveSlab, data, at, sampleCountAt(data, at));
    if (++slab.frames === PEAK_FRAMES) this.#watchPeaks(spectra, slabs);
    if (now < this.#tracesDue[crystal]) return;
    this.#tracesDue[crystal] = now + TRACES_MS;
    const start = data.byteOffset + at;
    this.holdings.traces[crystal] = new DataView(data.buffer.slice(start, start + lengthAt(data, at)));
  }

  #watchPeaks({ core }: CrystalSpectra, slabs: (Slab | undefined)[]): void {
    this.#counter.settle();
    slabs.forEach((slab, crystal) => {
      if (!slab || slab.frames < NEARLY_DUE) return;
      slab.frames = 0;
      if (crystal === CRYSTALS) return;
      if (!this.peaks.has(slab)) this.peaks.set(slab, new PeakWatch(crystal, core, slab));
      this.peaks.get(slab)!.look();
    });
  }

  #fillDescribed(id: number, data: DataView, at: number): void {
    const described = this.#described.get(id);
    if (!described) return;
    const frame = described.view.moveTo(data, at);
    described.quantities ??= Object.entries(described.type.quantities).map(([name, quantity]) => {
      const spectrum = elastic({ title: name, quantity: name, unit: quantity.unit ?? "" }, QUANTITY_BINS);
      this.holdings.elastics.set(name, spectrum);
      return [quantity, spectrum];
    });
    for (const [quantity, spectrum] of described.quantities) {
      const parts = quantity.count?.(frame) ?? 1;
      for (let part = 0; part < parts; part++) fillElastic(spectrum, quantity.value(frame, part));
    }
  }
}

const sampleCountAt = (data: DataView, at: number): number =>
  data.getUint32(at + layout.CHANNELS_START + layout.SEGMENT_SAMPLE_COUNT, true);
