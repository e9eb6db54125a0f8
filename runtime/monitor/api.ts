// What the HTTP interface sends. It holds types alone, so a browser's code can import it.
import type { Account } from "../adf/account.ts";
import type { SpectrumData } from "../sdk/spectrum.ts";

/** Rates, `busy` and `fill` are means over the last few seconds. */
export interface ActorStatus {
  /** `psa`, or `psa/00A` for one of an `each`. */
  name: string;
  /** The name in the topology, which all of an `each` share. */
  group: string;
  use: string;
  /** A split is put in by the planner, to give each crystal's actor its own frames. */
  role: "producer" | "filter" | "builder" | "consumer" | "split";
  /** The names of the actors that feed it. */
  inputs: string[];
  /** One for each replica. */
  threads: number[];
  account: Account;
  failed: boolean;
  masked: boolean;
  /** Frames a second. */
  rates: { in: number; out: number; rejected: number };
  /** Spent on frames since the run began, by all replicas together. */
  busySeconds: number;
  /** From 0 to 1: the share of the time that a replica spends on frames. */
  busy: number;
}

/** The queue between two actors. Where they are fused into one stage there is none. */
export interface ChannelStatus {
  from: string;
  to: string;
  /** In batches. */
  capacity: number;
  /** From 0 to 1. */
  fill: number;
  /** It drops batches rather than hold up its sender. */
  lossy: boolean;
  /** Frames. */
  dropped: number;
}

/** As its frames enter the run. */
export interface CrystalStatus {
  /** From 0 to 179. */
  id: number;
  name: string;
  frames: number;
  /** Frames a second of the data's own time, so it is the same in a replay. */
  rate: number;
}

export type AlarmKind =
  | "silent_crystal"
  | "rate_change"
  | "peak_drift"
  | "lost_coincidences"
  | "full_queue"
  | "low_disk"
  | "failed_actor";

export interface Alarm {
  kind: AlarmKind;
  /** A crystal, an actor, an ancillary's frame type, a folder, or `array`. */
  subject: string;
  /** It begins with the subject. */
  text: string;
  /** In ms since 1970, like a log line's `time`. */
  since: number;
}

export interface LogLine {
  /** Counts up from 1, across runs. */
  number: number;
  time: number;
  level: "info" | "warning" | "alarm";
  text: string;
}

/** `GET /api/status[?log=N]`, and the answer to `POST /api/control`. Between runs the lists but the log are empty. */
export interface Status {
  /** The run's number; absent between runs. */
  run?: number;
  /** The topology's file. */
  topology?: string;
  live?: boolean;
  state: "idle" | "configured" | "starting" | "paused" | "running";
  step?: Record<string, string | number>;
  seconds: number;
  /** How much of a replay's input has been read, from 0 to 1. */
  fraction?: number;
  /** Between runs, how the last one ended. */
  last?: { run?: number; complete: boolean; failures: string[] };
  warnings: string[];
  /** Each comes after its inputs. */
  actors: ActorStatus[];
  channels: ChannelStatus[];
  crystals: CrystalStatus[];
  /** Those that stand now. */
  alarms: Alarm[];
  /** The latest lines, oldest first; with `log=N`, those after number N. */
  log: LogLine[];
}

export interface SpectrumInfo {
  /** Mostly its quantity, as `core.energy`. */
  name: string;
  title: string;
  /** A trace holds sample values in place of counts. */
  kind: "1d" | "2d" | "trace";
  /** Each of the stage's crystals has its own. */
  byCrystal: boolean;
  /** So has each of their segments, 0 to 35. */
  bySegment: boolean;
}

export interface StageSpectra {
  /** An actor's name in the topology. */
  name: string;
  crystals: string[];
  spectra: SpectrumInfo[];
}

/** `GET /api/spectra`, in the topology's order. A spectrum is listed from its first entry until the next run. */
export interface SpectraTree {
  stages: StageSpectra[];
  /** A thread did not answer in time, so something may be missing. */
  partial: boolean;
}

/** The parameters of `GET /api/spectrum`. What is not chosen is summed. */
export interface SpectrumChoice {
  stage: string;
  name: string;
  crystal?: string;
  segment?: number;
  /** Lays a 1d spectrum out in two dimensions, with the crystal's id or the segment as y. */
  across?: "crystal" | "segment";
}

/** `GET /api/spectrum`. In two dimensions, bin (i, j) is at i x y.bins + j. */
export interface SpectrumReply
  extends SpectrumData, Pick<SpectrumInfo, "title" | "kind">, Pick<SpectraTree, "partial"> {}

/** The body of `POST /api/spectra/clear`. It clears all that matches, so `{}` clears everything. */
export type Clearing = Partial<Pick<SpectrumChoice, "stage" | "name" | "crystal">>;
