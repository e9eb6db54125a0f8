// Coincidences: new gates on 10 million stored events, beside a plain read of what they need, and the actor's rate.
import { StoreReader, StoreWriter } from "../../runtime/storage/coincidences/store.ts";
import { bestOfThree, chain, read, type Row, save, Workbench } from "./workbench.ts";

const STORED_EVENTS = 10e6;
/** A rotational band. */
const LINES = Array.from({ length: 30 }, (_, step) => 200 + 55 * step);

/** Writes tracked.adf. */
export async function trackCascades(bench: Workbench, lines: number[], decays: number): Promise<void> {
  await bench.run(chain({
    beam: { use: "simulator", emit: "hits", source: lines.map((line) => `${line} keV`), crystals: "0-179", decays },
    build: { use: "event-builder", window: "100 ns" },
    track: { use: "tracking" },
    save: save("tracked.adf"),
  }));
}

/** Repeats the events of events.coin, and returns their mean fold. */
async function repeatStore(bench: Workbench, name: string, wanted: number): Promise<number> {
  using first = new StoreReader(bench.path("events.coin"));
  const writer = new StoreWriter(bench.path(name), first.head), names = first.head.quantities.map(({ name }) => name);
  const blocks = first.blocks(names).map((block) => structuredClone(block)).toArray();
  let events = 0, gammas = 0;
  for (let index = 0; events < wanted; index++) {
    const block = blocks[index % blocks.length];
    writer.add(block), events += block.starts.length - 1, gammas += block.starts.at(-1)!;
  }
  await writer.close(true);
  return gammas / events;
}

function secondsToRead(path: string, bytes: number): number {
  using file = Deno.openSync(path);
  const buffer = new Uint8Array(1 << 19), start = performance.now();
  while (bytes > 0) bytes -= file.readSync(buffer)!;
  return (performance.now() - start) / 1000;
}

const gateOn = (...steps: number[]): string[] => [
  "--gate",
  steps.map((step) => LINES[step]).map((line) => `${line - 3}..${line + 3} minus ${line + 10}..${line + 22} keV`).join(
    " or ",
  ),
];

export async function* coincidences(): AsyncGenerator<Row> {
  using bench = new Workbench();
  await trackCascades(bench, LINES, 20_000);
  bench.repeat("tracked.adf", 10, "long.adf");
  const spectra = { band: { gates: [gateOn(5)[1], gateOn(12)[1]] }, pairs: { kind: "matrix", bins: 1024 } };
  const [short, long] = ["tracked.adf", "long.adf"].map((file) =>
    chain({ read: read(file), sort: { use: "coincidences", spectra } })
  );
  yield {
    figure: "the actor, storing with a double gate and a matrix",
    value: await bench.rate("sort", short, long),
    unit: "events/s",
  };
  const fold = await repeatStore(bench, "many.coin", STORED_EVENTS);
  yield { figure: "gamma rays in a stored event", value: fold, unit: "" };

  const narrow = ["-g", "1000..1006 keV", "-g", "1200..1206 keV"],
    band = [...gateOn(5), ...gateOn(12)],
    list = gateOn(3, 5, 8, 12, 15);
  const cases: [string, string[], number?][] = [
    ["a double gate on weak lines", narrow, 1],
    ["a double gate with side bands, on lines of every cascade", band, 1],
    ["the same on one thread", [...band, "--workers", "1"], 1],
    ["that double gate with time gates and a cut", [
      ...band,
      "--time",
      "0..20 minus 40..100 ns",
      "--window",
      "100 ns",
      "--cut",
      "gamma.score in 0.5..2",
    ], 1],
    ["any two of five such lines", [...list, ...list]],
  ];
  for (const [name, args, atMost] of cases) {
    const { seconds } = await bestOfThree(() => bench.agaflow(["coincidences", "many.coin", ...args]));
    yield { figure: `10 million events: ${name}`, value: seconds, unit: "s", atMost };
  }
  const energyBytes = Float32Array.BYTES_PER_ELEMENT * fold * STORED_EVENTS;
  yield {
    figure: "a plain read of as many bytes as their energies",
    value: secondsToRead(bench.path("many.coin"), energyBytes),
    unit: "s",
  };

  await repeatStore(bench, "some.coin", STORED_EVENTS / 250);
  for (
    const [store, name, args] of [["many", "10 million events: a matrix", [
      "--matrix",
      "--bins",
      "2048",
      "-o",
      "m.json",
    ]], ["some", "40,000 events: all triples", ["--triples", "-o", "t.parquet"]]] as const
  ) {
    const { seconds, peakMegabytes } = await bench.agaflow(["coincidences", `${store}.coin`, ...args]);
    yield { figure: name, value: seconds, unit: "s" };
    yield { figure: `${name}, peak memory`, value: peakMegabytes, unit: "MB" };
  }
}
