// Tracked events as columns: what is stored, and what gates are put on.
import { InputError } from "../../runtime/adf/error.ts";
import { suggest } from "../../runtime/sdk/setting.ts";

export const GAMMA_TIME = "gamma.time";
/** Far more than an array gives. An event's triples grow as the cube of it. */
export const MOST_FOLD = 1000;

export interface StoredQuantity {
  name: string;
  unit: string;
  /** Whether it has one value for each gamma ray. */
  ofGammas: boolean;
}

/** A quantity of which an event has any number of values. */
export interface Loose {
  values: Float64Array;
  /** For each value: its event in the block, and where in the event its frame starts. */
  events: Uint32Array;
  frames: Uint32Array;
  /** Equal for quantities of one frame type; `parts` too if their values go together one by one. */
  type: number;
  parts: number;
}

export interface Block {
  /** Event e has the gamma rays from starts[e] up to starts[e + 1]. */
  starts: Uint32Array;
  gammas: Map<string, Float32Array>;
  loose: Map<string, Loose>;
}

export function findQuantity(name: string, stored: StoredQuantity[]): StoredQuantity {
  const found = stored.find((quantity) => quantity.name.toLowerCase() === name.toLowerCase());
  if (found) return found;
  const hint = suggest(name, stored.map((quantity) => quantity.name));
  throw new InputError(`"${name}" is not stored. ${hint} The actor's "keep" stores more.`);
}

/** Finds the values of each event in turn. Events must be asked for in rising order. */
export class Cursor {
  first = 0;
  end = 0;

  constructor(readonly column: Loose) {}

  moveTo(event: number): void {
    const { events } = this.column;
    let at = this.first;
    while (at < events.length && events[at] < event) at++;
    this.first = at;
    while (at < events.length && events[at] === event) at++;
    this.end = at;
  }
}
