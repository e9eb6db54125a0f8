// Runs an actor and times its hooks, without its start and without the harness's copies and checks.
import type { Actor, Hooks } from "../sdk/actor.ts";
import { runActor, type Trial, type TrialResult } from "../sdk/testing.ts";

/** The first rounds load bases and are not yet optimised, so the best one counts. */
const LEAST_ROUNDS = 3, LEAST_MS = 400;

export interface Measurement extends TrialResult {
  /** A second: matched frames, or a simulator's decays. */
  rate: number;
}

async function round(actor: Actor, trial: Trial): Promise<Measurement> {
  let spentMs = 0, count = Number(trial.options?.decays ?? 0);
  async function timed<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const start = performance.now(), result = await work();
    spentMs += performance.now() - start;
    return result;
  }
  function instrument(hooks: Hooks): Hooks {
    const { produce, batch, frame } = hooks;
    if (produce) hooks.produce = (out) => timed(() => produce.call(hooks, out));
    if (!batch && !frame) return hooks;
    hooks.batch = (input, out) => {
      count += actor.trigger?.needs ? input.matches.length : input.batch.count;
      return timed(() =>
        batch ? batch.call(hooks, input, out) : input.each((view, _, event) => frame!.call(hooks, view, out, event))
      );
    };
    return hooks;
  }
  const result = await runActor({ ...actor, start: async (context) => instrument(await actor.start(context)) }, trial);
  return { ...result, rate: count && 1000 * count / spentMs };
}

/** The result is that of the first round. */
export async function measure(actor: Actor, trial: Trial): Promise<Measurement> {
  const first = await round(actor, trial), end = performance.now() + LEAST_MS;
  for (let rounds = 1; rounds < LEAST_ROUNDS || performance.now() < end; rounds++) {
    first.rate = Math.max(first.rate, (await round(actor, trial)).rate);
  }
  return first;
}
