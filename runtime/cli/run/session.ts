// A program that listens: one run after another, as `agaflow ctl` orders.
import * as v from "valibot";
import { InputError } from "../../adf/error.ts";
import type { Run, RunResult } from "../../engine/run.ts";
import { Monitor } from "../../monitor/monitor.ts";
import { readRequest, type Routes, serve } from "../../monitor/server.ts";
import { formatAddress, parseAddress } from "../../storage/net/address.ts";
import { ORDERS } from "../orders.ts";
import { onSignals } from "../signals.ts";

type Launch = (onRun: (run: Run) => void) => Promise<RunResult>;

const Request = v.object({
  order: v.picklist(Object.keys(ORDERS)),
  name: v.optional(v.string(), ""),
  values: v.optional(v.record(v.string(), v.union([v.string(), v.number()]))),
});

const OPENS_A_RUN = ["configure", "begin-run", "start"];

export class Session {
  #monitor = new Monitor();
  #current?: { ready: Promise<Run>; ended: Promise<RunResult> };
  /** Whether the program goes on when this run ends. */
  #stays = false;
  #over = Promise.withResolvers<void>();

  /** `launchLater` makes each run but the first. `pages` are served beside the monitor's routes. */
  constructor(private readonly launchLater: Launch, private readonly pages: Routes) {}

  /** With `stay`, the program outlasts a replay as it does a live run. */
  async serve(address: string, launchFirst: Launch, stay = false): Promise<void> {
    this.#stays = stay;
    const monitor = this.#monitor;
    await using server = serve(parseAddress(address), {
      ...monitor.routes,
      ...this.pages,
      "POST /api/control": (body) => this.#obey(body).then(() => monitor.status()),
    });
    // It goes first, and ends the responses that the server would wait for.
    using _monitor = monitor;
    console.error(`Listening on http://${formatAddress(server.address)}`);
    // A run that is going takes the signal too, and ends.
    using _ = onSignals(() => this.#quit());
    const { started, failures } = await this.#launch(launchFirst).ended;
    if (stay && !started && failures.length > 0) return;
    if (stay && this.#stays) console.error("The run's spectra are still served. Ctrl-C ends the program.");
    await this.#over.promise;
  }

  #launch(launch: Launch): { ready: Promise<Run>; ended: Promise<RunResult> } {
    const made = Promise.withResolvers<Run>();
    const ended = launch((run) => (this.#monitor.watch(run), made.resolve(run))).then((result) => {
      this.#monitor.ended(result);
      return result;
    }).finally(() => {
      this.#monitor.ended();
      this.#current = undefined;
      if (!this.#stays) this.#over.resolve();
    });
    const refused = ended.then(({ failures }) =>
      Promise.reject(new InputError(failures[0]?.text ?? "the run is over"))
    );
    const ready = Promise.race([made.promise.then(async (run) => await run.ready ? run : await refused), refused]);
    ready.catch(() => {});
    return this.#current = { ready, ended };
  }

  #quit(): void {
    this.#stays = false;
    if (!this.#current) this.#over.resolve();
  }

  async #obey(body: unknown): Promise<void> {
    const { order, name, values } = readRequest(Request, body), { sends } = ORDERS[order];
    if (order === "quit") this.#quit();
    if (order === "configure" && this.#current) throw new InputError("there is a run already: end it first");
    if (!this.#current && OPENS_A_RUN.includes(order)) this.#launch(this.launchLater);
    if (!this.#current && order === "quit") return;
    if (!this.#current) throw new InputError("there is no run: begin one with start");

    const { ready, ended } = this.#current, run = await ready;
    if (sends) return await run.transition(sends, values);
    if (order === "mask" || order === "restart") return await run.intervene(order, name);
    if (order === "end-run") this.#stays ||= run.live;
    run.interrupt();
    await ended;
  }
}
