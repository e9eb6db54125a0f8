// What listening costs, with all its spectra and alarms.
import { rmSync } from "node:fs";
import { median } from "../../kernels/common/statistics.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const LONG_BYTES = 500e6;
const ROUNDS = 11;

/** The CPU time of a plain run, and what listening adds to it. Runs are paired, since the machine's speed wanders. */
async function timePairs(bench: Workbench, files: string[], actors: Actors): Promise<{ plain: number; added: number }> {
  bench.writeTopology("bench.json", chain({ read: read(files), ...actors, save: save("out.adf") }));
  const time = async (...flags: string[]): Promise<number> =>
    (await bench.agaflow(["run", "bench.json", "--workers", "1", "--force", ...flags])).cpuSeconds;
  const plain = [await time()], added = [];
  for (let round = 0; round < ROUNDS; round++) {
    const listening = await time("--listen", "0");
    plain.push(await time());
    added.push(listening - (plain[round] + plain[round + 1]) / 2);
  }
  return { plain: median(plain), added: median(added) };
}

/** Start-up is taken off: a long run minus a short one. */
async function costOf(bench: Workbench, make: Actors, actors: Actors, copies: number): Promise<number> {
  await bench.run(chain({ ...make, save: save("short.adf") }));
  rmSync(bench.path("long.adf"), { force: true });
  bench.repeatTo("short.adf", LONG_BYTES, "long.adf");
  const short = await timePairs(bench, ["short.adf"], actors);
  const long = await timePairs(bench, bench.links("long.adf", copies), actors), added = long.added - short.added;
  return 100 * added / (long.plain - short.plain + added);
}

export async function* monitoring(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const row = (what: string, value: number): Row => (
    { figure: `throughput lost to --listen: ${what}, file to file`, value, unit: "%", atMost: 5 }
  );
  const events = { simulate: { use: "simulator", emit: "hits", decays: 200_000 }, build: { use: "event-builder" } };
  yield row("tracking, 180 crystals", await costOf(bench, events, { track: { use: "tracking" } }, 1));
  const traces = {
    simulate: { use: "simulator", crystals: "00A", decays: 500_000 },
    preprocess: { use: "preprocess", calibration: "simulated" },
  };
  // Ten times the bytes make a run as long as the other, which it takes to tell 5 % from noise.
  yield row("psa", await costOf(bench, traces, { psa: { use: "psa", basis: "nominal" } }, 10));
}
