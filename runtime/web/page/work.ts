// The page's workers, and telling the user of waits and errors.
import { type Remote, wrap } from "comlink";
import type { Lab } from "../worker/main.ts";
import { say } from "./dom.ts";

export const FIRST_TIME =
  "The first time, agaflow computes a crystal shape's fields and basis, which can take a minute.";

export const lab: Remote<Lab> = wrap(new Worker("worker.js", { type: "module" }));

let running = 0;

export async function attempt(waiting: string, work: () => Promise<void>): Promise<void> {
  running++;
  say("error");
  say("busy", waiting);
  await work().catch((error) => say("error", error.message));
  if (--running === 0) say("busy");
}

/** Calls that come while `work` runs, as in a drag, give one more run, with the last argument. */
export function latestOnly<Argument = void>(
  waiting: string,
  work: (argument: Argument) => Promise<void>,
): (argument: Argument) => Promise<void> {
  let next: [Argument] | undefined, isRunning = false;
  return async (argument) => {
    next = [argument];
    if (isRunning) return;
    for (isRunning = true; next;) {
      const [current] = next;
      next = undefined;
      await attempt(waiting, () => work(current));
    }
    isRunning = false;
  };
}
