// Each job on a small input and on ten times as much, from the command's start to its end.
import { rmSync } from "node:fs";
import { type Actors, chain, read, type Row, save, type Timing, Workbench } from "./workbench.ts";

const FACTOR = 10;
const ALL_CRYSTALS = "00A..59C";

/** The words of a command, or the actors that follow a reader. `IN` is the input; outputs go to `out`. */
type Job = [name: string, input: string, work: string | Actors];

const WRITE = save("out.adf");
const ENERGY = { quantity: "gamma.energy", to: "2 MeV", bins: 2000 };
const JOBS: Job[] = [
  ["adf cat, a plain copy", "tracked", "adf cat IN -o out/copy.adf"],
  ["adf summary", "tracked", "adf summary IN"],
  ["adf dump of one crystal", "hits", "adf dump IN --crystal 00A"],
  ["adf cat to Parquet", "tracked", "adf cat IN -o out/t.parquet"],
  ["adf cat to HDF5", "tracked", "adf cat IN -o out/t.h5"],
  ["adf cat --compress", "raw", "adf cat IN --compress -o out/c.adf"],
  ["time-sorter", "hits", { sort: { use: "time-sorter" }, WRITE }],
  ["event-builder", "hits", { build: { use: "event-builder" }, WRITE }],
  ["event-builder and tracking", "hits", { build: { use: "event-builder" }, track: { use: "tracking" }, WRITE }],
  ["l3t", "tracked", { gate: { use: "l3t", mode: "veto", filter: "(1330<gamma.energy<1335)" }, WRITE }],
  ["histogram, a matrix", "tracked", { count: { use: "histogram", spectra: { gg: { x: ENERGY, y: ENERGY } } } }],
  ["report", "tracked", { report: { use: "report" } }],
  ["tree-writer", "tracked", { tree: { use: "tree-writer" } }],
  ["coincidences", "tracked", { sort: { use: "coincidences" } }],
  ["recorder", "hits", "run record --set input=IN --set chunk_size=20MB --out out"],
  ["calibrate energy", "raw", "calibrate energy IN --source 60Co -o out/Conf"],
];

async function makeInputs(bench: Workbench, size: number): Promise<void> {
  const simulate = { use: "simulator", emit: "hits", decays: 150_000 * size, seed: 77 + size };
  const file = (name: string): Actors[string] => save(`${name}-${size}.adf`);
  await bench.run({
    ...chain({ simulate, build: { use: "event-builder" }, track: { use: "tracking" }, tracked: file("tracked") }),
    hits: { ...file("hits"), from: "simulate" },
    boards: { use: "simulator", crystals: "00A", decays: 1_000_000 * size, seed: 77 + size },
    raw: { ...file("raw"), from: "boards" },
  }, 2);
}

async function bestOfTwo(bench: Workbench, work: Job[2], file: string): Promise<Timing> {
  const timings = [];
  if (typeof work !== "string") {
    bench.writeTopology("job.json", chain({ read: read(file), ...work }));
  }
  for (const _ of [1, 2]) {
    rmSync(bench.path("out"), { recursive: true, force: true }), Deno.mkdirSync(bench.path("out"));
    const words = typeof work === "string" ? work.replace("IN", file) : "run job.json --out out";
    timings.push(await bench.agaflow(words.split(" ")));
  }
  return timings.reduce((a, b) => a.seconds < b.seconds ? a : b);
}

function* growth(name: string, small: Timing, large: Timing): Generator<Row> {
  const ratio = large.cpuSeconds / small.cpuSeconds;
  yield { figure: `${name}: CPU time over the small input's`, value: ratio, unit: "x", atMost: 1.2 * FACTOR };
  const figure = `${name}: peak memory (small: ${Math.round(small.peakMegabytes)} MB)`;
  yield { figure, value: large.peakMegabytes, unit: "MB", atMost: Math.max(600, 1.5 * small.peakMegabytes) };
}

export async function* scaling(): AsyncGenerator<Row> {
  using bench = new Workbench();
  for (const size of [1, FACTOR]) await makeInputs(bench, size);
  for (const [name, input, work] of JOBS) {
    const small = await bestOfTwo(bench, work, `${input}-1.adf`), file = `${input}-${FACTOR}.adf`;
    const large = await bestOfTwo(bench, work, file), megabytes = bench.sizeOf(file) / 1e6;
    const figure = `${name}: ${Math.round(megabytes)} MB (small: ${small.seconds.toFixed(2)} s)`;
    yield { figure, value: megabytes / large.seconds, unit: "MB/s" };
    yield* growth(name, small, large);
  }
}

/** From a file of raw traces for each of the 180 crystals to the tree. */
export async function* wholeArray(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const each = ALL_CRYSTALS, calibration = "simulated", timings = [];
  const replay = chain({
    read: { ...read("${each}.adf"), each },
    preprocess: { use: "preprocess", calibration, each },
    psa: { use: "psa", basis: "nominal", each },
    correct: { use: "post-psa", calibration, each },
    build: { use: "event-builder" },
    track: { use: "tracking" },
    tree: { use: "tree-writer" },
  });
  for (const decays of [1000, 1000 * FACTOR]) {
    const simulate = { use: "simulator", source: "1 MeV", multiplicity: 30, decays, seed: 77 };
    await bench.run(chain({ simulate, save: { ...save("${each}.adf"), each } }), 2);
    await bench.run(replay, 2);
    const timing = await bench.run(replay, 2), frames = timing.report.totals.read.out;
    timings.push(timing);
    const figure = `180 crystals, multiplicity 30, traces to tree, two workers: ${frames} frames`;
    yield { figure, value: frames / timing.seconds, unit: "frames/s" };
  }
  yield* growth("the same", timings[0], timings[1]);
}
