// What the run and its threads say to each other.
import type { Account, Origin } from "../adf/mod.ts";
import type { Outcome } from "../sdk/actor.ts";
import type { Spectrum } from "../sdk/spectrum.ts";
import type { RunInfo, Transition } from "../sdk/transition.ts";
import type { Fingerprint } from "../storage/fingerprints.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Outlook } from "./gap.ts";
import type { Limits, Placement } from "./placement.ts";
import type { Probed } from "./probe.ts";
import type { SandboxedNodes } from "./sandboxes.ts";

export interface Setup {
  run: RunInfo;
  /** Transitions may come between its first and its last. */
  controlled: boolean;
  nodes: PlanNode[];
  placement: Placement;
  limits: Limits;
  thread: number;
  /** By the thread at the other end, or `ELSEWHERE`. */
  ports: Map<number, MessagePort>;
  sandboxes: SandboxedNodes[];
  /** By node: the memory of the `Turns` that its copies take. */
  turns: Map<number, SharedArrayBuffer>;
  /** The modules of a watcher's probes, if the run has one. */
  probes?: string[];
}

/** Each is the method of `Source` that has its name. */
export type SourceCommand =
  | { kind: "stop"; progress: number }
  | { kind: "hold" }
  | { kind: "scout"; limit: number; wantsTimes: boolean }
  | { kind: "mark"; transitions: Transition[]; boundary: number; limit: number }
  | { kind: "timeOut"; floor: number };

export type Command =
  | SourceCommand
  | { kind: "start"; setup: Setup }
  | { kind: "run" }
  | { kind: "query"; probe: string; query: unknown; changes?: boolean }
  | { kind: "mask" | "restart"; nodes: number[] }
  /** For the nodes that were `lost`, the run is incomplete whatever the outcome. */
  | { kind: "close"; outcome: Outcome; lost: Set<number> };

interface Answers {
  /** How many ticks apart the frames of one event may be, for each node that joins frames. */
  start: [node: number, ticks: number][];
  hold: number[];
  scout: Outlook[];
  /** What went wrong. */
  restart: string[];
  query: Probed[];
}

/** Always a list, so that those of several threads can be joined. */
export type Answer<Given extends Command> = Given["kind"] extends keyof Answers ? Answers[Given["kind"]] : unknown[];

export interface Failure {
  /** The node, or undefined if a whole thread was lost. */
  node?: number;
  /** What was lost, if not a worker of this machine. */
  subject?: string;
  message: string;
  origin?: Origin;
  timestamp?: number;
  /** How far the sources had read. */
  progress: number;
  /** For faults that are not the user's. */
  stack?: string;
}

export interface SlotStatus {
  node: number;
  account: Account;
  /** How many transitions it has acknowledged. */
  seen: number;
  failed: boolean;
  masked: boolean;
  /** Spent on frames; measured only for a watcher. */
  busySeconds: number;
  /** When this was so, in seconds since its thread began to run. */
  clock: number;
}

export interface Status {
  /** A node that has replicas appears once for each. */
  slots: SlotStatus[];
  /** By channel, and only for a watcher: its recent mean fill from 0 to 1, and the frames that it has dropped. */
  channels: { channel: number; fill: number; dropped: number }[];
  /** The nodes that are inside a hook. */
  calling: number[];
  /** What splits have sent. */
  routed: [split: number, node: number, frames: number][];
  /** Frames that came to a merge after their time. */
  late: [node: number, frames: number][];
  /** `fraction` runs from 0 to 1, or is NaN. A source is `cutShort` if it was stopped before its end. */
  sources: { node: number; fraction: number; latest: number; watermark: number; cutShort: boolean }[];
}

export type Notice =
  | { kind: "status"; status: Status }
  | { kind: "failure"; failure: Failure }
  /** A producer has given its last frame. */
  | { kind: "ended"; latest: number }
  /** The stream of a producer that has copies was cut short here. */
  | { kind: "cut"; progress: number }
  /** An actor that has had `seen` transitions asks for a chunk. */
  | { kind: "chunk"; seen: number }
  | { kind: "warning"; node: number; message: string }
  | { kind: "spectrum"; node: number; name: string; spectrum: Pick<Spectrum, "x" | "y" | "counts" | "outside"> }
  | { kind: "file"; file: Fingerprint }
  | { kind: "activity"; activity: string; fraction?: number }
  | { kind: "source"; source: number; path: string; unit: string };

/** Between the main thread and a worker. An answer has the number of its command. */
export interface ToWorker {
  number: number;
  command: Command;
}
export type FromWorker = Notice | { kind: "answer"; number: number; answer: unknown[] } | {
  kind: "crash";
  message: string;
};
