// Which crystals give frames, and how long their traces are, for `discovery`.
import { type Batch, ccrystal, crystal, idAt, nextNested, psa, TracesView } from "../../adf/mod.ts";
import { describeDetector, DETECTOR_KINDS } from "./detectors.ts";
import type { Stream, Streams } from "./streams.ts";

/** A stream has frames of such a type throughout, or not at all. */
export const CRYSTAL_TYPES: number[] = [crystal.id, ccrystal.id, psa.id];

/** By frame type and crystal, the number of samples. */
export type Census = Map<number, Map<number, number>>;

/** It is taken whether or not anyone will ask, so it looks at no more than this many events in each period. */
const EVENTS_LOOKED_AT = 250, PERIOD_MS = 50;
const view = new TracesView();

export class CensusTaker {
  readonly census: Census = new Map();
  #eventsLeft = 0;
  #periodEnd = 0;

  see(batch: Batch): void {
    const { census } = this, { data } = batch, now = performance.now();
    if (now >= this.#periodEnd) this.#periodEnd = now + PERIOD_MS, this.#eventsLeft = EVENTS_LOOKED_AT;
    const events = Math.min(this.#eventsLeft, batch.count);
    this.#eventsLeft -= events;
    for (let at = 0, end = batch.start(events); at < end; at = nextNested(data, at)) {
      const id = idAt(data, at);
      if (!CRYSTAL_TYPES.includes(id)) continue;
      if (!census.has(id)) census.set(id, new Map());
      census.get(id)!.set(view.moveTo(data, at).crystal, id === psa.id ? 0 : view.sampleCount);
    }
  }
}

/** Where the detectors of a frame type are read. */
export const homesOf = (streams: Streams, type: number): Stream[] => streams.last([{ name: "", types: [type] }]);

/** `taken` is by node. Until frames come, the topology is believed. */
export function discover(streams: Streams, taken: [node: number, Census][]): object[] {
  return DETECTOR_KINDS.flatMap((kind) => {
    const homes = homesOf(streams, kind.frames), nodes = new Set(homes.flatMap(({ nodes }) => nodes));
    const censuses = taken.flatMap(([node, census]) => nodes.has(node) && census.size > 0 ? census : []);
    const found = new Map(censuses.flatMap((census) => [...census.get(kind.frames) ?? []]));
    if (censuses.length > 0 && found.size === 0) return [];
    const [usual = 0] = found.values(), named = homes.flatMap((home) => streams.crystalsOf(home));
    return [...new Set(named.length > 0 ? named : found.keys())].sort((a, b) => a - b)
      .map((crystal) => describeDetector(kind, crystal, found.get(crystal) ?? usual));
  });
}
