// What all kinds of entry have in common.
import type { Columns } from "../../sdk/columns.ts";
import type { Filter } from "../../sdk/filter.ts";
import type { Variable } from "../../sdk/variable.ts";

export interface ScalarSpec {
  type: "Scalar";
  y: Variable;
}

export interface HistogramSpec {
  type: "TH1F";
  y: Variable;
  bins: number;
  low: number;
  high: number;
}

export interface ScanSpec {
  type: "Scan";
  y: Variable;
  x: Variable;
  bins: number;
}

export interface DetectorSpec {
  type: "Waveform" | "Image" | "ImageArray";
  /** The id of the frames that it reads. */
  frames: number;
  crystal: number;
  channel: number;
  /** It shows the latest whole block of this many events; all events if 0. */
  block: number;
}

/** An entry once it has been checked. It is plain data, so it can be sent to a worker. */
export type EntrySpec = (ScalarSpec | HistogramSpec | ScanSpec | DetectorSpec) & { filter?: Filter<Variable> };

/** Each thread fills one of its own. The main thread adds their states to an empty one. */
export interface Accumulator<State = unknown> {
  /** Takes the events of a batch of `node` that have 1 in `passing`. Returns whether it found anything in them. */
  fill(columns: Columns, passing: Uint8Array, node: number): boolean;
  /** A copy, as plain data. */
  state(): State;
  add(state: State): void;
  /** Says that what it holds is from before any run that is added later. */
  age?(): void;
  /** The keys that pyami gives, but for `type` and `time`. */
  result(): object;
}
