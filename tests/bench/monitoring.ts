// What listening costs, with all its spectra and alarms. The machine's speed wanders by more than that, so a plain run
// and a listening one go at the same time, on the same core.
import { median } from "../../kernels/common/statistics.ts";
import { POST_PSA, PREPROCESS, PSA } from "./chain.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const FILE_BYTES = 500e6;
const ROUNDS = 3;

const BUILD = { use: "event-builder" }, TRACK = { use: "tracking" };

const toFirstCore = ({ pid }: Deno.ChildProcess): unknown =>
  new Deno.Command("taskset", { args: ["--all-tasks", "--pid", "1", String(pid)] }).outputSync();

/** The CPU time of a listening run, and how much of it the plain run does not need. */
async function timePair(files: string[], actors: Actors): Promise<{ all: number; added: number }> {
  async function time(...flags: string[]): Promise<number> {
    using bench = new Workbench();
    bench.writeTopology("bench.json", chain({ read: read(files), ...actors, save: save("out.adf") }));
    return (await bench.agaflow(["run", "bench.json", "--workers", "1", ...flags], toFirstCore)).cpuSeconds;
  }
  const pairs = [];
  for (let round = 0; round < ROUNDS; round++) pairs.push(await Promise.all([time(), time("--listen", "0")]));
  return { all: median(pairs.map(([, all]) => all)), added: median(pairs.map(([plain, all]) => all - plain)) };
}

/** A long run minus a short one, which is still long enough for V8 to have compiled all that it will. */
async function* costOf(what: string, actors: Actors, shortFiles: string[], longFiles: string[]): AsyncGenerator<Row> {
  const short = await timePair(shortFiles, actors), long = await timePair(longFiles, actors);
  const share = (long.added - short.added) / (long.all - short.all);
  yield { figure: `throughput lost to --listen: ${what}`, value: 100 * share, unit: "%", atMost: 5 };
  yield { figure: "  and CPU time added to the start", value: short.added - share * short.all, unit: "s" };
}

/** One actor from file to file, on so many copies of what `make` gives. */
async function* costAlone(what: string, make: Actors, actors: Actors, copies: number[]): AsyncGenerator<Row> {
  using bench = new Workbench();
  await bench.run(chain({ ...make, save: save("made.adf") }));
  bench.repeatTo("made.adf", FILE_BYTES, "input.adf");
  const [short, long] = copies.map((count) => bench.links("input.adf", count).map((name) => bench.path(name)));
  yield* costOf(what, actors, short, long);
}

async function* costOfChain(): AsyncGenerator<Row> {
  using bench = new Workbench();
  for (const [file, decays] of [["short.adf", 400_000], ["long.adf", 2_000_000]] as const) {
    await bench.run(chain({ simulate: { use: "simulator", crystals: "00A..14C", decays }, save: save(file) }), 2);
  }
  const actors = { preprocess: PREPROCESS, psa: PSA, correct: POST_PSA, build: BUILD, track: TRACK };
  yield* costOf("raw traces to gamma rays, 45 crystals", actors, [bench.path("short.adf")], [bench.path("long.adf")]);
}

export async function* monitoring(): AsyncGenerator<Row> {
  yield* costOfChain();
  const traces = { simulate: { use: "simulator", crystals: "00A", decays: 500_000 }, preprocess: PREPROCESS };
  yield* costAlone("psa alone, one crystal", traces, { psa: PSA }, [5, 25]);
  const events = { simulate: { use: "simulator", emit: "hits", decays: 200_000 }, build: BUILD };
  yield* costAlone("tracking alone, 180 crystals", events, { track: TRACK }, [1, 3]);
}
