// The states of a run, and the transitions between them.
import { InputError } from "../adf/mod.ts";
import type { TransitionKind } from "../sdk/transition.ts";

/** A ladder: each state but the first is reached from the one before. */
const STATES = ["idle", "configured", "starting", "paused", "running"] as const;
export type State = typeof STATES[number];

const MOVES: Record<TransitionKind, [from: State, to: State]> = {
  configure: ["idle", "configured"],
  beginRun: ["configured", "starting"],
  beginStep: ["starting", "paused"],
  enable: ["paused", "running"],
  slowUpdate: ["running", "running"],
  disable: ["running", "paused"],
  endStep: ["paused", "starting"],
  endRun: ["starting", "idle"],
};

const UP: TransitionKind[] = ["configure", "beginRun", "beginStep", "enable"];
const DOWN: TransitionKind[] = ["disable", "endStep"];

/** Throws unless each transition is allowed in its turn. */
export function stateAfter(state: State, kinds: TransitionKind[]): State {
  return kinds.reduce((now, kind) => {
    const [from, to] = MOVES[kind];
    if (from !== now) throw new InputError(`${kind} needs the state ${from}, but the run is ${now}`);
    return to;
  }, state);
}

/** The transitions that lead up to `running`. */
export const stepsToRunning = (state: State): TransitionKind[] => UP.slice(STATES.indexOf(state));

/** The transitions that end the step, if one is open. */
export const stepsToStarting = (state: State): TransitionKind[] =>
  DOWN.filter((kind) => STATES.indexOf(MOVES[kind][0]) <= STATES.indexOf(state));
