// What the run and its threads say to each other.
import type { Account, Origin } from "../adf/mod.ts";
import type { Outcome } from "../sdk/actor.ts";
import type { Spectrum } from "../sdk/spectrum.ts";
import type { Fingerprint } from "../storage/fingerprints.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Limits, Placement } from "./placement.ts";
import type { SandboxedNodes } from "./sandboxes.ts";

export interface Setup {
  nodes: PlanNode[];
  placement: Placement;
  limits: Limits;
  thread: number;
  /** By the thread at the other end. */
  ports: Map<number, MessagePort>;
  sandboxes: SandboxedNodes[];
}

export type Command =
  | { kind: "start"; setup: Setup }
  | { kind: "run" }
  /** Producers stop once they have read as far as `progress`. */
  | { kind: "stop"; progress: number }
  /** For the optional nodes that were `lost`, the run is incomplete whatever the outcome. */
  | { kind: "close"; outcome: Outcome; lost: Set<number> };

export interface Failure {
  /** The node, or undefined if a whole thread was lost. */
  node?: number;
  message: string;
  origin?: Origin;
  timestamp?: number;
  /** How far the sources had read. */
  progress: number;
  /** For faults that are not the user's. */
  stack?: string;
}

export interface Status {
  /** A node that has replicas appears once for each. */
  accounts: [node: number, Account][];
  /** What splits have sent. */
  routed: [split: number, node: number, frames: number][];
  /** How far each producer is, from 0 to 1, or NaN. */
  fractions: number[];
  /** Whether a producer was stopped before its end. */
  cutShort: boolean;
}

export type Notice =
  /** The thread has done what the last command of this kind asked. */
  | { kind: "done"; command: Command["kind"] }
  | { kind: "status"; status: Status }
  | { kind: "failure"; failure: Failure }
  | { kind: "warning"; node: number; message: string }
  | { kind: "spectrum"; node: number; name: string; spectrum: Pick<Spectrum, "x" | "y" | "counts" | "outside"> }
  | { kind: "file"; file: Fingerprint }
  | { kind: "activity"; activity: string; fraction?: number }
  | { kind: "source"; source: number; path: string; unit: string };
