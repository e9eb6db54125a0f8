// Runs an actor and times its hooks, without its start and without the harness's copies and checks.
import type { Actor, Hooks } from "../sdk/actor.ts";
import { runActor, type Trial, type TrialResult } from "../sdk/testing.ts";

/** The first rounds load bases and calibrations and are not yet optimised, so the best one counts. */
const LEAST_ROUNDS = 2, LEAST_MS = 250;

export interface Measurement extends TrialResult {
  /** A second: matched frames, or a simulator's decays. */
  rate: number;
}

class Stopwatch {
  ms = 0;
  frames = 0;

  time<Result>(work: () => Result): Result {
    const start = performance.now(), result = work(), stop = (): void => void (this.ms += performance.now() - start);
    if (result instanceof Promise) return result.finally(stop) as Result;
    stop();
    return result;
  }

  /** A clock is too slow to read for each frame, so a `frame` hook becomes a `batch` hook. */
  attach(hooks: Hooks, { trigger }: Actor): Hooks {
    const { produce, advance, batch, frame } = hooks;
    if (produce) hooks.produce = (out) => this.time(() => produce.call(hooks, out));
    if (advance) hooks.advance = (watermark, out) => this.time(() => advance.call(hooks, watermark, out));
    if (!batch && !frame) return hooks;
    hooks.batch = (input, out) => {
      this.frames += trigger?.needs ? input.matches.length : input.batch.count;
      return this.time(() =>
        batch ? batch.call(hooks, input, out) : input.each((view, _, event) => frame!.call(hooks, view, out, event))
      );
    };
    return hooks;
  }
}

/** The result comes from a run of its own, with the actor as it is. */
export async function measure(actor: Actor, trial: Trial): Promise<Measurement> {
  const result = await runActor(actor, trial), watch = new Stopwatch(), end = performance.now() + LEAST_MS;
  let hooks: Hooks | undefined, rate = 0;
  const start: Actor["start"] = async (context) =>
    actor.stateless && hooks ? hooks : hooks = watch.attach(await actor.start(context), actor);
  for (let rounds = 0; rounds < LEAST_ROUNDS || performance.now() < end; rounds++) {
    watch.ms = watch.frames = 0;
    await runActor({ ...actor, start }, trial);
    const count = actor.role === "producer" ? Number(trial.options?.decays) : watch.frames;
    if (watch.ms > 0) rate = Math.max(rate, 1000 * count / watch.ms);
  }
  return { ...result, rate };
}
