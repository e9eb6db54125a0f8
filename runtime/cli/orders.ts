// What `agaflow ctl` can ask of a run.
import { type State, stepsToRunning, stepsToStarting } from "../engine/states.ts";
import type { TransitionKind } from "../sdk/transition.ts";

export interface Order {
  summary: string;
  /** For an order that sends transitions: those that it sends from a state. */
  sends?(state: State): TransitionKind[];
  takes?: "values" | "name";
}

const one = (kind: TransitionKind, summary: string, takes?: "values"): Order => ({
  summary,
  sends: () => [kind],
  takes,
});

export const ORDERS: Record<string, Order> = {
  "start": {
    summary: "go up to running from any state, beginning a run if there is none",
    sends: stepsToRunning,
    takes: "values",
  },
  "next-step": {
    summary: "end the open step and run the next, at one moment",
    sends: (state) => [...stepsToStarting(state), "beginStep", "enable"],
    takes: "values",
  },
  "end-run": { summary: "end the run from any state, and close its files" },
  "quit": { summary: "end the run and the program" },
  "configure": { summary: "read the topology again and start its actors", sends: () => [] },
  "begin-run": one("beginRun", "begin the run, and open its files"),
  "begin-step": one("beginStep", "begin a step of a scan", "values"),
  "enable": one("enable", "go from paused to running; a chance for new chunks"),
  "slow-update": one("slowUpdate", "put slow readings into the data", "values"),
  "disable": one("disable", "go from running to paused; frames are still kept"),
  "end-step": one("endStep", "end the step"),
  "mask": { summary: "drop a crystal's or an actor's frames from the analysis", takes: "name" },
  "restart": { summary: "restart a failed crystal or actor, and lift its mask", takes: "name" },
};
