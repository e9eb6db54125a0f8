// What one list of entries has accumulated: in one thread, or in all of them together.
import type { Columns } from "../../sdk/columns.ts";
import type { Accumulator, EntrySpec } from "./accumulator.ts";
import { Average } from "./detectors.ts";
import { Histogram, Scalar } from "./scalars.ts";
import { Scan } from "./scan.ts";

export interface TallyState {
  /** Before any filter. */
  events: number;
  /** The ids of the frame types that have come, and the variables that run control has set. */
  seen: Set<number | string>;
  /** `time` is when an entry was last filled, in seconds since 1970. */
  entries: { time: number; state: unknown }[];
  /** Why these are not all the events. */
  fault?: string;
}

function accumulatorOf(spec: EntrySpec): Accumulator {
  if (spec.type === "Scalar") return new Scalar(spec);
  if (spec.type === "TH1F") return new Histogram(spec);
  return spec.type === "Scan" ? new Scan(spec) : new Average(spec);
}

let everyEvent = new Uint8Array();

export class Tally {
  events = 0;
  seen: TallyState["seen"] = new Set();
  fault?: string;
  #entries: { spec: EntrySpec; accumulator: Accumulator; time: number }[];

  constructor(specs: EntrySpec[]) {
    this.#entries = specs.map((spec) => ({ spec, accumulator: accumulatorOf(spec), time: 0 }));
  }

  /** `present` is what the batch has of `seen`. */
  fill(columns: Columns, node: number, present: Iterable<number | string>): void {
    const { count } = columns.batch, now = Date.now() / 1000;
    if (everyEvent.length < count) everyEvent = new Uint8Array(2 * count).fill(1);
    this.events += count;
    for (const each of present) this.seen.add(each);
    for (const entry of this.#entries) {
      const { spec: { filter }, accumulator } = entry;
      if (accumulator.fill(columns, filter ? columns.passing(filter) : everyEvent, node)) entry.time = now;
    }
  }

  state(): TallyState {
    const entries = this.#entries.map(({ time, accumulator }) => ({ time, state: accumulator.state() }));
    return { events: this.events, seen: new Set(this.seen), entries, fault: this.fault };
  }

  add({ events, seen, entries, fault }: TallyState): void {
    this.events += events, this.seen = this.seen.union(seen), this.fault ??= fault;
    entries.forEach(({ time, state }, index) => {
      const own = this.#entries[index];
      own.accumulator.add(state), own.time = Math.max(own.time, time);
    });
  }

  age(): void {
    for (const { accumulator } of this.#entries) accumulator.age?.();
  }

  results(): object[] {
    return this.#entries.map(({ spec: { type }, time, accumulator }) => ({ type, time, ...accumulator.result() }));
  }
}
