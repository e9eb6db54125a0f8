// What listening costs, with all its spectra and alarms.
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const LONG_BYTES = 500e6;
const ROUNDS = 7;

/** By CPU time, start-up taken off: a long run minus a short one, each the best of its rounds. */
async function costOf(bench: Workbench, make: Actors, actors: Actors): Promise<number> {
  await bench.run(chain({ ...make, save: save("short.adf") }));
  bench.repeatTo("short.adf", LONG_BYTES, "long.adf");
  const seconds = [];
  for (const file of ["short.adf", "long.adf"]) {
    const best = [Infinity, Infinity];
    bench.writeTopology("bench.json", chain({ read: read(file), ...actors, save: save("out.adf") }));
    for (let round = 0; round < ROUNDS; round++) {
      for (const [way, flags] of [[], ["--listen", "0"]].entries()) {
        const { cpuSeconds } = await bench.agaflow(["run", "bench.json", "--workers", "1", "--force", ...flags]);
        best[way] = Math.min(best[way], cpuSeconds);
      }
    }
    seconds.push(best);
  }
  const [short, long] = seconds;
  return 100 * (1 - (long[0] - short[0]) / (long[1] - short[1]));
}

export async function* monitoring(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const row = (what: string, value: number): Row => (
    { figure: `throughput lost to --listen: ${what}, file to file`, value, unit: "%", atMost: 5 }
  );
  const events = { simulate: { use: "simulator", emit: "hits", decays: 200_000 }, build: { use: "event-builder" } };
  yield row("tracking, 180 crystals", await costOf(bench, events, { track: { use: "tracking" } }));
  const traces = {
    simulate: { use: "simulator", crystals: "00A", decays: 500_000 },
    preprocess: { use: "preprocess", calibration: "simulated" },
  };
  yield row("psa", await costOf(bench, traces, { psa: { use: "psa", basis: "nominal" } }));
}
