// All that a program which listens knows of its runs.
import type { Run, RunResult } from "../engine/run.ts";
import { Alarms } from "./alarms/alarms.ts";
import type { LogLine, Status } from "./api.ts";
import { entries } from "./entries/feature.ts";
import type { Feature, FeatureMaker, Surroundings } from "./feature.ts";
import { Gauges } from "./gauges.ts";
import { metricsOf } from "./metrics.ts";
import type { Routes } from "./server.ts";
import { spectra } from "./spectra/feature.ts";

const FEATURES: FeatureMaker[] = [
  spectra,
  entries,
];

const MOST_LOG_LINES = 200;
const MOST_LOG_CHARACTERS = 1000;

export class Monitor implements Surroundings, Disposable {
  run?: Run;
  #gauges?: Gauges;
  #alarms?: Alarms;
  #last?: Status["last"];
  #log: LogLine[] = [];
  #features: Feature[] = FEATURES.map((make) => make(this));

  get routes(): Routes {
    const own: Routes = {
      "GET /api/status": (_, query) => this.status(Number(query.get("log"))),
      "GET /metrics": () => metricsOf(this.status(), this.#alarms),
    };
    return Object.assign(own, ...this.#features.map(({ routes }) => routes));
  }

  /** Call it before the run is executed. */
  watch(run: Run): void {
    const features = this.#features;
    const alarms = this.#alarms = new Alarms(run, (level, text) => {
      this.log(level, text);
      if (level === "alarm") run.observer.log?.(`alarm: ${text}`);
    });
    this.#gauges = new Gauges(run);
    for (const feature of features) feature.planned?.(run);
    run.watcher = {
      probes: features.flatMap(({ probe }) => probe ?? []),
      opening: () => (this.run = run, alarms.start(), this.#tellFeatures("opening", run)),
      closing: () =>
        Promise.all([alarms.finish(), this.#tellFeatures("closing", run)]).then(() => this.run = undefined),
      note: (level, text) => this.log(level, text),
    };
  }

  /** There is no result if the run could not be made. */
  ended(result?: RunResult): void {
    const run = this.#gauges?.run.settings.number;
    this.#gauges?.stop();
    this.#alarms?.stop();
    this.run = this.#gauges = this.#alarms = undefined;
    if (!result?.started) return;
    this.#last = { run, complete: result.complete, failures: result.failures.map(({ text }) => text) };
    this.log("info", `Run ${run} ended ${result.complete ? "complete" : "incomplete"}.`);
  }

  status(logAfter = 0): Status {
    const log = this.#log.filter(({ number }) => number > logAfter);
    const common = { crystals: this.#alarms?.rates.crystals ?? [], alarms: this.#alarms?.standing ?? [], log };
    if (this.#gauges) return { ...this.#gauges.read(), ...common };
    return { state: "idle", seconds: 0, last: this.#last, warnings: [], actors: [], channels: [], ...common };
  }

  log(level: LogLine["level"], text: string): void {
    const number = (this.#log.at(-1)?.number ?? 0) + 1;
    this.#log.push({ number, time: Date.now(), level, text: text.slice(0, MOST_LOG_CHARACTERS) });
    if (this.#log.length > MOST_LOG_LINES) this.#log.shift();
  }

  [Symbol.dispose](): void {
    this.ended();
    for (const feature of this.#features) feature[Symbol.dispose]?.();
  }

  /** A feature that fails must not take the run with it. */
  async #tellFeatures(moment: "opening" | "closing", run: Run): Promise<void> {
    for (const outcome of await Promise.allSettled(this.#features.map(async (each) => await each[moment]?.(run)))) {
      if (outcome.status === "rejected") this.log("warning", `monitor: ${outcome.reason.message}`);
    }
  }
}
