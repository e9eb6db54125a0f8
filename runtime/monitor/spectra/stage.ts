// One pass over the batches of an actor, or of all of an `each`, fills its spectra and counts for the alarms.
import {
  type Batch,
  type Catalogue,
  channelStart,
  type Frame,
  type FrameType,
  isComposite,
  layout,
  type Quantity,
  timestampAt,
} from "../../adf/mod.ts";
import type { Manifest } from "../../sdk/manifest.ts";
import { PEAK_FRAMES, PeakWatch } from "../alarms/peak.ts";
import type { Seconds } from "../alarms/seconds.ts";
import { Coincidences } from "./coincidences.ts";
import { type Elastic, elastic, fillElastic } from "./elastic.ts";
import type { Holdings } from "./holdings.ts";
import * as standard from "./standard.ts";
import type { Place, Slab } from "./table.ts";

const { CCRYSTAL_ID, CRYSTAL_ID, CRYSTALS, EVENT_PSA_ID, FRAME_CRYSTAL, GAMMAS_ID, PSA_ID, TRUTH_ID } = layout;
const { COMPOSITE_FORM, KEY_BYTES, KEY_ID, KEY_LENGTH } = layout;
const { CALIBRATED, EVENTS, fillFold, fillGammas, fillHits, fillTraces, GAMMAS, HITS, RAW } = standard;

const QUANTITY_BINS = 2048;
/** Copying every frame's traces would cost more than all the spectra. */
const TRACES_MS = 200;

/** A frame type whose quantities have no known range, such as a plugin's. */
interface Described {
  view: Frame;
  quantities?: [Quantity, Elastic][];
  type: FrameType;
}

/** With a place for the frames whose crystal does not exist. */
const byCrystal = <Item>(): (Item | undefined)[] => Array.from({ length: CRYSTALS + 1 });

export class Stage {
  readonly holdings: Holdings;
  readonly peaks: Map<Slab, PeakWatch> = new Map();
  readonly coincidences?: Coincidences;
  #raw: boolean;
  #calibrated: boolean;
  #hits: boolean;
  #gammas: boolean;
  #described = new Map<number, Described>();
  #tracesDue = new Float64Array(CRYSTALS + 1);

  /** An actor is shown by what it makes; one that makes nothing, by all that it passes. Producers get `seconds`. */
  constructor(name: string, { role, gives }: Manifest, catalogue: Catalogue, private readonly seconds?: Seconds) {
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
    const ids = [CRYSTAL_ID, CCRYSTAL_ID, PSA_ID, GAMMAS_ID];
    [this.#raw, this.#calibrated, this.#hits, this.#gammas] = ids.map(shows);
    if (role === "builder" || shows(EVENT_PSA_ID)) this.coincidences = new Coincidences(catalogue, elastics);
    for (const type of catalogue.types) {
      const { id, quantities, View } = type, isOther = ![...ids, TRUTH_ID].includes(id) && !isComposite(id);
      if (isOther && shows(id) && Object.keys(quantities).length > 0) {
        this.#described.set(id, { type, view: new View() });
      }
    }
  }

  fill({ data, length }: Batch): void {
    const { seconds, coincidences } = this, { slabs } = this.holdings, now = performance.now();
    const entersPlainEvents = this.#hits || coincidences !== undefined || this.#described.size > 0;
    for (let start = 0, end = 0; start < length; start = end) {
      end = start + data.getInt32(start + KEY_LENGTH, true);
      let fold = 0, frames: Uint32Array | undefined;
      for (let at = start, next = 0; at < end; at = next) {
        const id = data.getUint32(at + KEY_ID, true);
        next = at + data.getInt32(at + KEY_LENGTH, true);
        if (id === PSA_ID || id === CCRYSTAL_ID || id === CRYSTAL_ID) {
          const crystal = Math.min(CRYSTALS, data.getUint16(at + FRAME_CRYSTAL, true));
          if (seconds) (frames ??= seconds.at(timestampAt(data, start)))[crystal]++;
          if (id !== PSA_ID) this.#fillTraces(id === CRYSTAL_ID, crystal, data, at, now);
          else if (fold++, this.#hits) {
            const slab = slabs.hits[crystal] ??= HITS.table.newSlab();
            fillHits(slab, data, at, next);
            if (++slab.frames === PEAK_FRAMES) this.#watchPeak(slab, HITS.core, crystal);
          }
        } else if (id >>> 24 === COMPOSITE_FORM) {
          if (id !== EVENT_PSA_ID || at === start || entersPlainEvents) next = at + KEY_BYTES;
        } else if (id !== GAMMAS_ID) this.#fillDescribed(id, data, at);
        else if (this.#gammas) fillGammas(slabs.gammas[0] ??= GAMMAS.newSlab(), data, at, next);
      }
      if (coincidences && data.getUint32(start + KEY_ID, true) >>> 24 === COMPOSITE_FORM) {
        fillFold(slabs.events[0] ??= EVENTS.newSlab(), fold);
        coincidences.see(data, start, end);
      }
    }
  }

  #fillTraces(isRaw: boolean, crystal: number, data: DataView, at: number, now: number): void {
    if (!(isRaw ? this.#raw : this.#calibrated)) return;
    const spectra = isRaw ? RAW : CALIBRATED, { raw, calibrated } = this.holdings.slabs;
    const slab = (isRaw ? raw : calibrated)[crystal] ??= spectra.table.newSlab();
    fillTraces(spectra, slab, data, at);
    if (++slab.frames === PEAK_FRAMES) this.#watchPeak(slab, spectra.core, crystal);
    if (now < this.#tracesDue[crystal]) return;
    this.#tracesDue[crystal] = now + TRACES_MS;
    this.holdings.traces[crystal] = { timestamp: timestampAt(data, at), samples: samplesOf(data, at) };
  }

  #watchPeak(slab: Slab, place: Place, crystal: number): void {
    slab.frames = 0;
    if (crystal === CRYSTALS) return;
    if (!this.peaks.has(slab)) {
      this.peaks.set(
        slab,
        new PeakWatch(crystal, place.x, slab.counts.subarray(place.start, place.start + place.bins)),
      );
    }
    this.peaks.get(slab)!.look();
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

function samplesOf(data: DataView, at: number): Int16Array {
  const count = standard.sampleCountAt(data, at), channels = layout.SEGMENTS + layout.CORES;
  const samples = new Int16Array(channels * count), bytes = count * samples.BYTES_PER_ELEMENT;
  for (let channel = 0; channel < channels; channel++) {
    const first = at + channelStart(channel + 1, count) - bytes;
    for (let index = 0; index < count; index++) {
      samples[channel * count + index] = data.getInt16(first + 2 * index, true);
    }
  }
  return samples;
}
