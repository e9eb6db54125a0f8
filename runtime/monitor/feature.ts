// A part of the monitor: its routes, and what it does in each run. monitor.ts lists them.
import type { Run } from "../engine/run.ts";
import type { LogLine, Status } from "./api.ts";
import type { Routes } from "./server.ts";

/** What a feature is given. It outlasts the runs. */
export interface Surroundings {
  /** From `opening` to the end of `closing`, when `run.ask` reaches the probes. */
  readonly run?: Run;
  status(): Status;
  log(level: LogLine["level"], text: string): void;
}

export interface Feature extends Partial<Disposable> {
  routes: Routes;
  /** The URL of a module whose default export is a `ProbeMaker`. Every thread of every run loads it. */
  probe?: string;
  /** A run has been planned, and its threads have yet to start. */
  planned?(run: Run): void;
  /** The probes answer, and no frame has moved yet. */
  opening?(run: Run): unknown;
  /** The last frame has moved, and the probes still answer. */
  closing?(run: Run): unknown;
}

export type FeatureMaker = (surroundings: Surroundings) => Feature;
