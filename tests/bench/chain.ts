// The signal chain on simulated traces: rates, scaling, memory and start-up.
import { crystalName, layout } from "agaflow";
import { readBasis, writeBasis } from "../../kernels/basis/file.ts";
import { digest } from "../../runtime/storage/cache.ts";
import { nominalBasis } from "../../runtime/storage/nominal_basis.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

export const PREPROCESS = { use: "preprocess", calibration: "simulated" };
export const PSA = { use: "psa", basis: "nominal" };
export const POST_PSA = { use: "post-psa", calibration: "simulated" };
const ALL_CRYSTALS = "00A..59C";
const LONG_BYTES = 1e9;

/** Makes raw.adf and traces.adf of one crystal, and a long-*.adf of about 1 GB for each. */
async function makeTraces(bench: Workbench): Promise<void> {
  const simulate = { use: "simulator", crystals: "00A", decays: 500_000, detector: { neutron_damage: "10 m" } };
  await bench.run({
    ...chain({ simulate, preprocess: PREPROCESS, traces: save("traces.adf") }),
    raw: { ...save("raw.adf"), from: "simulate" },
  });
  for (const name of ["raw.adf", "traces.adf"]) {
    bench.repeatTo(name, LONG_BYTES, `long-${name}`);
  }
}

function fileRate(bench: Workbench, input: string, long: string[], actors: Actors, workers = 1): Promise<number> {
  const from = (files: string[]): Actors => chain({ read: read(files), ...actors, save: save(`out-${workers}.adf`) });
  return bench.rate("read", from([input]), from(long), workers);
}

export async function* rates(): AsyncGenerator<Row> {
  using bench = new Workbench();
  await makeTraces(bench);
  const discard = { use: "histogram", spectra: { ids: { x: { quantity: "crystal.id", to: layout.CRYSTALS } } } };
  const simulating = (decays: number): Actors => chain({ simulate: { use: "simulator", decays }, discard });
  const unit = "frames/s";
  yield {
    figure: "simulator, raw frames, one core",
    value: await bench.rate("simulate", simulating(100), simulating(50_000)),
    unit,
    atLeast: 30_000,
  };
  const preprocessing = (file: string): Actors => chain({ read: read(file), preprocess: PREPROCESS, discard });
  const preprocess = await bench.rate("read", preprocessing("raw.adf"), preprocessing("long-raw.adf"));
  yield { figure: "preprocess, from a file, one core", value: preprocess, unit, atLeast: 200_000 };
  const whole = await fileRate(bench, "raw.adf", ["long-raw.adf"], {
    preprocess: PREPROCESS,
    psa: PSA,
    correct: POST_PSA,
  });
  yield { figure: "preprocess + psa + post-psa, file to file, one core", value: whole, unit, atLeast: 50_000 };

  const links = bench.links("long-traces.adf", 10);
  const one = await fileRate(bench, "traces.adf", links, { psa: PSA }),
    two = await fileRate(bench, "traces.adf", links, { psa: PSA }, 2);
  const [first, second] = ["out-1.adf", "out-2.adf"].map((name) => digest(Deno.readFileSync(bench.path(name))));
  if (first !== second) throw new Error("Two workers gave other bytes than one.");
  yield { figure: "psa, file to file, one worker", value: one, unit };
  yield { figure: "psa, two workers over one, with the same bytes", value: two / one, unit: "x", atLeast: 1.6 };

  const { peakMegabytes } = await bench.run(chain({ read: read(links), psa: PSA, save: save("out.adf") }), 2);
  yield { figure: "psa on 10 GB, two workers: peak memory", value: peakMegabytes, unit: "MB", atMost: 500 };
}

export async function* array(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const simulate = { use: "simulator", decays: 5000, multiplicity: 3 };
  await bench.run(chain({ simulate, save: { ...save("${each}.adf"), each: ALL_CRYSTALS } }), 2);
  const replay = (basis: string): Actors =>
    chain({
      read: { ...read("${each}.adf"), each: ALL_CRYSTALS },
      preprocess: { ...PREPROCESS, each: ALL_CRYSTALS },
      psa: { ...PSA, basis, each: ALL_CRYSTALS },
      correct: { ...POST_PSA, each: ALL_CRYSTALS },
      build: { use: "event-builder" },
      track: { use: "tracking" },
      save: save("tracked.adf"),
    });
  await bench.run(replay("nominal"), 2);
  const { seconds, report } = await bench.run(replay("nominal"), 2);
  yield {
    figure: `180 crystals, 723 actors: start-up and ${report.totals.read.out} frames`,
    value: seconds,
    unit: "s",
    atMost: 5,
  };

  await writeOwnBases(bench);
  bench.useOwnCache();
  await bench.run(replay("bases"), 2);
  const { peakMegabytes } = await bench.run(replay("bases"), 2);
  yield {
    figure: "180 crystals, each with a prepared basis of its own: peak memory",
    value: peakMegabytes,
    unit: "MB",
    atMost: 3000,
  };
}

/** A prepared basis has one size whatever its points, so thinned bases, all different, give the true memory quickly. */
async function writeOwnBases(bench: Workbench): Promise<void> {
  const THINNING = 61;
  Deno.mkdirSync(bench.path("bases"));
  for (const [shape, name] of [..."ABC"].entries()) {
    const basis = readBasis(Deno.readFileSync(await nominalBasis(name)), name);
    for (let crystal = shape; crystal < layout.CRYSTALS; crystal += 3) {
      const points = Math.floor(basis.points / THINNING), first = Math.floor(crystal / 3);
      const thin = <Values extends Uint8Array | Int16Array | Float32Array>(values: Values): Values => {
        const width = values.length / basis.points, kept = values.slice(0, points * width);
        for (let point = 0, from = first; point < points; point++, from += THINNING) {
          kept.set(values.subarray(from * width, (from + 1) * width), point * width);
        }
        return kept as Values;
      };
      const { position, segment, signal, trapping } = basis;
      const own = {
        ...basis,
        points,
        position: thin(position),
        segment: thin(segment),
        signal: thin(signal),
        trapping: thin(trapping!),
      };
      Deno.writeFileSync(bench.path(`bases/${crystalName(crystal)}.npz`), writeBasis(own));
    }
  }
}
