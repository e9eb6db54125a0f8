// What the sandbox costs.
import { cpSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { digest } from "../../runtime/storage/cache.ts";
import { nominalBasis } from "../../runtime/storage/nominal_basis.ts";
import { ROOT } from "../support/programs.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const LONG_BYTES = 1e9;

/** It looks at every frame, so each is copied to the output. */
const PASS_THROUGH = `import { defineActor } from "agaflow";
export default defineActor({ summary: "Passes frames on.", start: () => ({ frame() {} }) });`;

/** In place of actors/psa/bases.ts, which uses the cache: a plugin prepares its basis at each start. */
const BASES = `import { kernel } from "agaflow";
import { Analyser } from "../../kernels/psa/mod.ts";
import { prepareSubspace } from "../../kernels/psa/prepare/subspace.ts";
import { segmentsOf } from "./segments.ts";
const analyser = new Analyser(kernel("psa"));
let address;
export const NOMINAL = "nominal", sharedAnalyser = () => analyser, isOneFile = () => true;
export const basisFile = (path) => path, basisFiles = (path) => [path], loadGrid = undefined;
export function loadSubspace(name) {
  if (address !== undefined) return address;
  const prepared = prepareSubspace(segmentsOf(name), kernel("psa"));
  const room = analyser.reserve(prepared.length);
  room.set(prepared);
  return address = room.byteOffset;
}`;

/** Packs the PSA actor's own sources as psa-1.0.0.tgz. */
async function packPsa(bench: Workbench): Promise<void> {
  const inPlugin = (path: string): string => bench.path(join("psa", path));
  for (const folder of ["actors/psa", "kernels", "runtime/adf", "runtime/storage/seekable_file.ts"]) {
    cpSync(join(ROOT, folder), inPlugin(folder), { recursive: true });
  }
  for (const library of ["crc-32", "fflate"]) {
    const [folder] = new RegExp(`.*/${library}/\\d[^/]*`).exec(fileURLToPath(import.meta.resolve(library)))!;
    cpSync(folder, inPlugin(`node_modules/${library}`), { recursive: true });
  }
  const kernels = { psa: "kernels/psa/assembly/index.ts" };
  Deno.writeTextFileSync(
    inPlugin("package.json"),
    JSON.stringify({ name: "psa", version: "1.0.0", agaflow: { kernels } }),
  );
  Deno.writeTextFileSync(inPlugin("mod.ts"), 'export { default } from "./actors/psa/mod.ts";');
  Deno.writeTextFileSync(inPlugin("actors/psa/bases.ts"), BASES);
  await bench.agaflow(["plugin", "pack", "psa"]);
}

/**
 * GB/s with one worker, start-up taken off: a long run minus a short one, each the best of three. It goes by the
 * run's own clock, since the command's CPU time would miss the sandbox's process.
 */
async function speedOf(bench: Workbench, actors: Actors): Promise<number> {
  const results = [];
  for (const file of ["short.adf", "traces.adf"]) {
    let seconds = Infinity;
    for (let round = 0; round < 3; round++) {
      seconds = Math.min(seconds, (await bench.run(chain({ read: read(file), ...actors }))).report.seconds);
    }
    results.push({ seconds, gigabytes: bench.sizeOf(file) / 1e9 });
  }
  const [short, long] = results;
  return (long.gigabytes - short.gigabytes) / (long.seconds - short.seconds);
}

export async function* sandbox(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const simulate = { use: "simulator", crystals: "00A", decays: 500_000 };
  await bench.run(
    chain({ simulate, preprocess: { use: "preprocess", calibration: "simulated" }, save: save("short.adf") }),
  );
  bench.repeatTo("short.adf", LONG_BYTES, "traces.adf");

  Deno.mkdirSync(bench.path("pass"));
  Deno.writeTextFileSync(bench.path("pass/mod.ts"), PASS_THROUGH);
  const count = { use: "histogram", spectra: { ids: { x: { quantity: "crystal.id", to: 1 } } } };
  yield {
    figure: "traces from a file through a sandboxed pass-through, one worker",
    value: await speedOf(bench, { pass: { use: "./pass" }, count }),
    unit: "GB/s",
    atLeast: 1,
  };

  await packPsa(bench);
  const basis = await nominalBasis("A"), speeds = [], digests = new Set<string>();
  for (const use of ["psa", "./psa-1.0.0.tgz"]) {
    speeds.push(await speedOf(bench, { psa: { use, basis }, save: save("hits.adf") }));
    digests.add(digest(Deno.readFileSync(bench.path("hits.adf"))));
  }
  if (digests.size > 1) throw new Error("PSA as a plugin gave other bytes than built in.");
  yield {
    figure: "psa as a plugin over psa built in, one worker, with the same bytes",
    value: 100 * speeds[1] / speeds[0],
    unit: "%",
    atLeast: 70,
  };
}
