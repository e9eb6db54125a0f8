// What 100 entries of pyami cost, and how soon `get` answers.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunReport } from "../../runtime/cli/run_report.ts";
import { freeTcpPort } from "../support/ports.ts";
import { ROOT } from "../support/programs.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const ENTRIES = 100;
const EVENTS_A_SECOND = 50_000;
const DECAYS = 200_000, COPIES = 20, ROUNDS = 3;

const ANALYSIS: Actors = { build: { use: "event-builder" }, track: { use: "tracking" } };
const SINK = { use: "histogram", spectra: { fold: { x: { quantity: "gamma.fold", to: 10, bins: 10 } } } };

interface Outcome {
  cpuSeconds: number;
  report: RunReport;
  /** Of each `get`, in order of size. */
  milliseconds: number[];
}

/** A replay goes to its end. A live run is asked for its entries, and then stopped. */
async function watch(bench: Workbench, actors: Actors, entries: number, live = false): Promise<Outcome> {
  const port = String(freeTcpPort());
  bench.writeTopology("watched.json", actors);
  const run = bench.agaflow(["run", "watched.json", "--workers", "1", "--force", "--json", "--wait", "--listen", port]);
  const client = new Deno.Command("python3", {
    args: ["-B", join(ROOT, "tests/bench/pyami_client.py"), port, String(entries)],
    env: { PYTHONPATH: join(ROOT, "python/src") },
    ...{ stdin: "piped", stdout: "piped" },
  }).spawn();
  const input = client.stdin.getWriter(), output = client.stdout.pipeThrough(new TextDecoderStream()).getReader();
  async function nextLine(): Promise<number[]> {
    let line = "";
    while (!line.endsWith("\n")) line += (await output.read()).value ?? "\n";
    return JSON.parse(line);
  }
  let milliseconds = await nextLine();
  await bench.agaflow(["ctl", "--connect", port, "start"]);
  if (live) {
    await sleep(2000);
    await input.write(new TextEncoder().encode("\n"));
    milliseconds = (await nextLine()).sort((a, b) => a - b);
    await bench.agaflow(["ctl", "--connect", port, "quit"]);
  }
  const { cpuSeconds, stdout } = await run;
  await input.close(), await client.status;
  return { cpuSeconds, report: JSON.parse(stdout), milliseconds };
}

export async function* pyami(): AsyncIterable<Row> {
  using bench = new Workbench();
  const source = { use: "simulator", emit: "hits" };
  const made = await bench.run(chain({ source: { ...source, decays: DECAYS }, ...ANALYSIS, save: save("some.adf") }));
  const events = made.report.totals.save.in;
  bench.repeat("some.adf", COPIES, "events.adf");

  // A replay of tracked events does little else, so that the entries' share stands out from the noise.
  const best = [Infinity, Infinity], replay = chain({ read: read("events.adf"), sink: SINK });
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, entries] of [0, ENTRIES].entries()) {
      best[index] = Math.min(best[index], (await watch(bench, replay, entries)).cpuSeconds);
    }
  }
  const seconds = (best[1] - best[0]) / (events * COPIES);
  yield { figure: "100 entries: CPU time an event", value: 1e6 * seconds, unit: "us" };
  const share = 100 * seconds * EVENTS_A_SECOND;
  yield { figure: "100 entries at 50,000 events/s: share of one core", value: share, unit: "%", atMost: 10 };

  const rate = `${Math.round(EVENTS_A_SECOND * DECAYS / events)} Hz`;
  const online = chain({ source: { ...source, rate, endless: true, real_time: true }, ...ANALYSIS, sink: SINK });
  const { milliseconds, report } = await watch(bench, online, ENTRIES, true);
  yield { figure: "A live run with 100 entries", value: report.totals.track.out / report.seconds, unit: "events/s" };
  for (const [name, rank] of [["median", 0.5], ["99th percentile", 0.99]] as const) {
    const value = milliseconds[Math.floor(rank * milliseconds.length)];
    yield { figure: `get from Python in that run: ${name}`, value, unit: "ms", atMost: 50 };
  }
}
