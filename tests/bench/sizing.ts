// The cores that the steps around PSA take, for the sizing in docs/cluster.md.
import { freeUdpPort } from "../support/ports.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const COUNT = { use: "histogram", spectra: { core: { x: { quantity: "core.energy", to: "4 MeV", bins: 100 } } } };
const HIT_FRAMES = 500_000;
const READOUT_HZ = 50_000;

async function* hits(bench: Workbench, multiplicity: number): AsyncIterable<Row> {
  const rate = `${Math.round(300 / multiplicity)} kHz`;
  const source = { use: "simulator", emit: "hits", source: "1 MeV", multiplicity, rate };
  for (const [file, frames] of [["short.adf", 1000], ["long.adf", HIT_FRAMES]] as const) {
    await bench.run(chain({ source: { ...source, decays: Math.round(frames / multiplicity) }, save: save(file) }));
  }
  const from = (file: string): Actors =>
    chain({ read: read(file), build: { use: "event-builder" }, track: { use: "tracking" }, count: COUNT });
  const value = await bench.rate("build", from("short.adf"), from("long.adf"));
  yield { figure: `building and tracking, multiplicity ${multiplicity}, one core`, value, unit: "frames/s" };
}

async function readout(bench: Workbench): Promise<Row> {
  const source = { use: "simulator", crystals: "0-44", decays: 15_000 };
  const { report: { totals } } = await bench.run(chain({ source, save: save("raw.adf") }));
  using board = new Workbench();
  const runs = [];
  for (const seconds of [1, 5]) {
    const port = await freeUdpPort(), copies = Math.ceil(seconds * READOUT_HZ / totals.save.in);
    for (let copy = 0; copy < copies; copy++) {
      Deno.linkSync(bench.path("raw.adf"), board.path(`${seconds}-${copy}.adf`));
    }
    const [{ cpuSeconds, report }] = await Promise.all([
      bench.run(chain({ take: { use: "udp-readout", listen: port, endless: false }, count: COUNT })),
      board.run(
        chain({ read: read(`${seconds}-*.adf`), send: { use: "udp-sender", to: port, rate: `${READOUT_HZ} Hz` } }),
      ),
    ]);
    runs.push({ cpuSeconds, frames: report.totals.count.in });
  }
  const value = READOUT_HZ * (runs[1].cpuSeconds - runs[0].cpuSeconds) / (runs[1].frames - runs[0].frames);
  return { figure: "receiving one board at 50 kHz", value, unit: "cores" };
}

export async function* sizing(): AsyncIterable<Row> {
  using bench = new Workbench();
  yield await readout(bench);
  yield* hits(bench, 1);
  yield* hits(bench, 30);
}
