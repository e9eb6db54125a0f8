// Turns a run's counters into rates.
import { total } from "../adf/account.ts";
import type { Run } from "../engine/run.ts";
import type { RunStatus } from "../engine/status.ts";
import type { ActorStatus, Status } from "./api.ts";

const SAMPLE_MS = 1000;
const SAMPLES = 3;

export class Gauges {
  #history: RunStatus[] = [];
  #timer = setInterval(() => {
    if (this.#history.push(this.run.status()) > SAMPLES) this.#history.shift();
  }, SAMPLE_MS);

  constructor(readonly run: Run) {}

  read(): Omit<Status, "crystals" | "alarms" | "log"> {
    const { plan: { nodes, file }, settings, live } = this.run, now = this.run.status(), [before] = this.#history;
    const actors = now.actors.map(({ clock, ...actor }, node): ActorStatus => {
      const { group, use, inputs, actor: entry } = nodes[node], earlier = before?.actors[node];
      const seconds = clock - (earlier?.clock ?? 0);
      const rateOf = (count: (actor: Omit<RunStatus["actors"][number], "clock">) => number): number =>
        seconds > 0 ? (count(actor) - (earlier ? count(earlier) : 0)) / seconds : 0;
      return {
        ...{ ...actor, group, use, role: entry?.manifest.role ?? "split" },
        inputs: inputs.map((input) => nodes[input].name),
        rates: {
          in: rateOf(({ account }) => account.in),
          out: rateOf(({ account }) => account.out),
          rejected: rateOf(({ account }) => total(account.rejected)),
        },
        busy: Math.min(1, rateOf(({ busySeconds }) => busySeconds) / Math.max(1, actor.threads.length)),
      };
    });
    return { ...now, run: settings.number, topology: file, live, actors };
  }

  stop(): void {
    clearInterval(this.#timer);
  }
}
