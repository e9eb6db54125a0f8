// What the catalogue holds of one run. It is stored as JSON, so a change here is a change of format.
import type { Account } from "../../adf/mod.ts";
import type { Fingerprint } from "../fingerprints.ts";

export type RunState = "running" | "complete" | "failed" | "interrupted" | "killed";

export interface RunSummary {
  number: number;
  state: RunState;
  /** ISO 8601, in UTC. */
  started: string;
  ended: string | null;
  topology: string;
  out: string;
  /** That the producers gave. */
  frames: number | null;
}

/** A node of the plan, with all its options filled in and in the program's units. */
export interface RecordedNode {
  name: string;
  group: string;
  use: string;
  options: Record<string, unknown>;
  /** Indices of earlier nodes. */
  inputs: number[];
  /** File and line. */
  where: string;
  lossy: boolean;
  /** A producer that was bound to the clock. */
  live: boolean;
}

export interface ActorVersion {
  /** The package's name. A built-in actor has none, and the version and hash of the program. */
  plugin?: string;
  version: string;
  hash: string;
}

/** The calibrations that the actors of one name took from a conditions database. */
export interface PinnedConditions {
  actor: string;
  database: string;
  tag: string;
  run?: number;
  revision: number;
  /** Of all that the database held at that revision. */
  digest: string;
}

/** What is known before the start. */
export interface RunSetup {
  agaflow: string;
  deno: string;
  host: string;
  command: string[];
  /** The topology as it was written. */
  source: string;
  nodes: RecordedNode[];
  /** By what `use` names. */
  versions: Record<string, ActorVersion>;
  conditions: PinnedConditions[];
  /** Where the catalogue was, so that paths can follow if its folder is moved. */
  catalogue: string;
  replays?: { number: number; catalogue: string };
}

export interface RunOutcome {
  /** It was told to stop, which leaves it complete if its producers had no end of their own. */
  interrupted: boolean;
  workers: number;
  seconds: number;
  failures: string[];
  warnings: string[];
  /** By node. */
  accounts: Account[];
  /** By name in the topology. */
  totals: Record<string, Account>;
}

export interface RunEntry extends RunSummary {
  setup: RunSetup;
  /** Null while it runs, and if it was killed. */
  outcome: RunOutcome | null;
  files: Fingerprint[];
}
