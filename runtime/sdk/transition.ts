// Run control, as an actor sees it.

/**
 * A run is configure, beginRun, any number of steps, and endRun. A step is beginStep, enable, disable and endStep,
 * with any number of further disable and enable pairs inside. A slowUpdate may come whenever the run is enabled.
 */
export type TransitionKind =
  | "configure"
  | "beginRun"
  | "beginStep"
  | "enable"
  | "slowUpdate"
  | "disable"
  | "endStep"
  | "endRun";

/**
 * Every actor gets every transition, in order with the data: in a stream that is in time order, the frames before it
 * are earlier than its timestamp and the frames after it are not. No frame is dropped at a transition, and frames go on
 * arriving while the run is disabled. A run that fails goes straight to endRun.
 */
export interface Transition {
  kind: TransitionKind;
  /** In ticks, and the same for every actor. Those that open a run have 0; those that close it are past its last frame. */
  timestamp: number;
  /** A step's scan variables, or the readings of a slow update. */
  values?: Record<string, number | string>;
  /** Of endRun: false if a failure or an interruption has cut this stream short. */
  whole?: boolean;
  /** Of enable: the level-3 filter from here on, once a client has set one. Empty if it has been cleared. */
  filter?: string;
}

export interface RunInfo {
  /** From 1; no earlier run in the same catalogue has it. */
  number: number;
  /** Whether some producer is bound to the clock, so that what is not taken now is lost. */
  live: boolean;
  /** The topology with everything filled in, in the order of the data. A plugin is not shown it. */
  actors: { name: string; use: string; options: Record<string, unknown> }[];
}
