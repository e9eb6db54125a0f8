// Follows the array against each ancillary detector in a stream of events.
import { axis } from "../../../kernels/spectra/table.ts";
import { type Catalogue, idAt, isComposite, layout, lengthAt, timestampAt } from "../../adf/mod.ts";
import { type Elastic, elastic, fillElastic } from "./elastic.ts";

/** The second byte of a message id. */
const ARRAY = 0x01, ANCILLARY = 0x02, FIRST_OF_PLUGINS = 0x7b, LAST_OF_PLUGINS = 0x7f;
const REACH_NS = 5000;
const TIME_COLUMNS = 256, LEAST_COLUMN_SECONDS = 1 / 16;
const MOST_ANCILLARIES = 16;

/** Since the last count: the events that held both, and the chances there were for one. */
export interface Tally {
  ancillary: string;
  both: number;
  chances: number;
}

interface Ancillary {
  name: string;
  latest: number;
  inThisEvent: boolean;
  both: number;
  spectrum: Elastic;
}

export class Coincidences {
  #ancillaries = new Map<number, Ancillary>();
  #arrayEvents = 0;
  #latestOfArray = -Infinity;
  #origin?: number;

  constructor(private readonly catalogue: Catalogue, private readonly spectra: Map<string, Elastic>) {}

  /** Until an ancillary has come, only the first event of frames that cannot hold one is looked at. */
  see(data: DataView, start: number, end: number, mayHoldAncillary: boolean): void {
    const skips = !mayHoldAncillary && this.#ancillaries.size === 0;
    for (let at = start; at < end && !(skips && this.#origin !== undefined); at += lengthAt(data, at)) {
      if (isComposite(idAt(data, at))) this.#seeEvent(data, at, at + lengthAt(data, at));
    }
  }

  /** A time is paired with the latest of the other side too, so that a peak shows after it has left the window. */
  #seeEvent(data: DataView, start: number, end: number): void {
    const isPlain = idAt(data, start) === layout.EVENT_PSA_ID;
    let array = isPlain ? timestampAt(data, start) : Infinity;
    for (let at = isPlain ? end : start + layout.KEY_BYTES; at < end; at += lengthAt(data, at)) {
      const id = idAt(data, at), system = (id >>> 16) & 0xff;
      if (system === ANCILLARY || (system >= FIRST_OF_PLUGINS && system <= LAST_OF_PLUGINS)) this.#note(data, at, id);
      else if (system === ARRAY || isComposite(id)) array = Math.min(array, timestampAt(data, at));
    }
    const hasArray = array < Infinity;
    if (hasArray) this.#arrayEvents++, this.#latestOfArray = array;
    this.#origin ??= timestampAt(data, start);
    if (this.#ancillaries.size > 0) this.#pair(hasArray);
  }

  /** Frames that a builder has `rejected` were chances too: it may keep nothing but coincidences. */
  count(rejected: number): Tally[] {
    const chances = this.#arrayEvents + rejected;
    this.#arrayEvents = 0;
    return [...this.#ancillaries.values()].flatMap((ancillary) => {
      const { name, both } = ancillary;
      ancillary.both = 0;
      return chances > 0 ? { ancillary: name, both, chances } : [];
    });
  }

  #note(data: DataView, at: number, id: number): void {
    const ancillary = this.#ancillaries.get(id) ?? this.#add(id);
    if (ancillary && !ancillary.inThisEvent) ancillary.inThisEvent = true, ancillary.latest = timestampAt(data, at);
  }

  #add(id: number): Ancillary | undefined {
    if (this.#ancillaries.size === MOST_ANCILLARIES) return;
    const name = this.catalogue.nameOf(id), y = axis(`array - ${name}`, "ns", -REACH_NS, REACH_NS, 500);
    const names = { title: `Array minus ${name} time`, quantity: "run time", unit: "s", y };
    const spectrum = elastic(names, TIME_COLUMNS, LEAST_COLUMN_SECONDS);
    this.spectra.set(`time-${name}`, spectrum);
    return this.#ancillaries.set(id, { name, latest: -Infinity, inThisEvent: false, both: 0, spectrum }).get(id);
  }

  #pair(hasArray: boolean): void {
    for (const ancillary of this.#ancillaries.values()) {
      const { latest, inThisEvent, spectrum } = ancillary, lag = (this.#latestOfArray - latest) * layout.TICK_NS;
      ancillary.inThisEvent = false;
      if (hasArray && inThisEvent) ancillary.both++;
      if ((hasArray || inThisEvent) && Math.abs(lag) <= REACH_NS) {
        fillElastic(spectrum, Math.max(0, latest - this.#origin!) * layout.TICK_NS / 1e9, lag);
      }
    }
  }
}
