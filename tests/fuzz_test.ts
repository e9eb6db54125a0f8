// Damaged input for the parsers whose own tests do not fuzz them. AGAFLOW_FUZZ_RUNS makes the runs long.
import assert from "node:assert/strict";
import { cpSync, globSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { unzipSync, zipSync } from "fflate";
import { runActor } from "agaflow/testing";
import geant4Reader from "../actors/geant4-reader/mod.ts";
import { readBasis, writeBasis } from "../kernels/basis/file.ts";
import { A180, parsePositionTable, toWorld } from "../kernels/geometry/mod.ts";
import { makeArchive, readPackage } from "../runtime/plugins/package.ts";
import { parseFilter } from "../runtime/sdk/filter.ts";
import { concat, parse } from "./support/frames.ts";
import { damagedBytes, damagedText, fuzz } from "./support/fuzz.ts";
import { ROOT } from "./support/programs.ts";
import { assertSame, faultsOf, jump, readRun, recover } from "./support/recording.ts";
import { library, Scratch } from "./support/run.ts";
import { writeSimulatedConf } from "./support/simulated_conf.ts";

/** One of the files, damaged. */
const oneOf = (files, damaged) =>
  fc.oneof(...Object.entries(files).map(([name, content]) => fc.tuple(fc.constant(name), damaged(content))));

async function simulated(scratch, options, frames) {
  const file = `${crypto.randomUUID()}.adf`;
  await scratch.run({
    boards: { use: "simulator", crystals: "00A", decays: 3000, ...options },
    save: { use: "adf-writer", from: "boards", file },
  });
  return concat(parse(scratch.read(file)).slice(0, frames).map(({ bytes }) => bytes));
}

const chain = (actors) =>
  Object.fromEntries(
    Object.entries(actors).map(([name, actor], i, all) => [name, i > 0 ? { from: all[i - 1][0], ...actor } : actor]),
  );
const READ = { use: "adf-reader", files: "in.adf" };
const COUNT = { use: "histogram", file: "out.json", spectra: { e: { x: { quantity: "core.energy", to: "2 MeV" } } } };

/** The sound files must give a complete run. Of a run's failures, only a fault of the program has a stack. */
async function fuzzRun(scratch, actors, files, damaged, runs) {
  async function run(changed) {
    for (const [name, content] of Object.entries({ ...files, ...changed })) scratch.write(name, content);
    for (const name of scratch.list().filter((name) => name.startsWith("out."))) Deno.removeSync(scratch.path(name));
    const { failures } = await scratch.run(chain({ read: READ, ...actors, count: COUNT }));
    assert.deepEqual(failures.filter(({ stack }) => stack), []);
    return failures;
  }
  assert.deepEqual(await run({}), []);
  await fuzz(oneOf(files, damaged), ([name, content]) => run({ [name]: content }), runs);
}

const PSA = { use: "psa", basis: "nominal" };

Deno.test("damaged traces and hits go through the kernels, or are named", async () => {
  using scratch = new Scratch();
  const traces = await simulated(scratch, {}, 2), preprocess = { use: "preprocess", calibration: "simulated" };
  await fuzzRun(scratch, { preprocess, psa: PSA }, { "in.adf": traces }, damagedBytes, 15);
  const hits = await simulated(
    scratch,
    { crystals: "00A..02C", emit: "hits", recoil: { frames: true, beta: 0.1 } },
    12,
  );
  for (const method of ["likelihood", "oft"]) {
    const actors = { build: { use: "event-builder" }, track: { use: "tracking", method } };
    await fuzzRun(scratch, actors, { "in.adf": hits }, damagedBytes, 20);
  }
});

Deno.test("a damaged index or chunk gives the recorded frames or a message, and can be recovered", async () => {
  const fixture = join(ROOT, "tests/fixtures/run_0001"), whole = (await readRun(fixture)).bytes;
  const files = globSync("*", { cwd: fixture }).sort().map((name) => [name, Deno.readFileSync(join(fixture, name))]);
  const { timestamp } = parse(whole).at(-3), found = concat(await jump(fixture, timestamp));
  await fuzz(oneOf(Object.fromEntries(files), damagedBytes), async ([name, bytes]) => {
    using scratch = new Scratch();
    const folder = scratch.path("run_0001");
    cpSync(fixture, folder, { recursive: true });
    scratch.write(`run_0001/${name}`, bytes);
    const read = await readRun(folder, { wait: false });
    if (!read.error && read.warnings.length === 0) assertSame(read.bytes, whole);
    const jumped = await readRun(folder, { span: [BigInt(timestamp), BigInt(timestamp)], wait: false });
    if (!jumped.error && jumped.warnings.length === 0) assertSame(concat(await jump(folder, timestamp)), found);
    await faultsOf(folder);
    await recover(folder);
    if (name.endsWith(".index")) assertSame((await readRun(folder)).bytes, whole);
  }, 40);
});

Deno.test("damaged calibration files are used or named", async () => {
  using scratch = new Scratch();
  const raw = await simulated(scratch, {}, 3), folder = "Conf/00A";
  scratch.write("in.adf", raw);
  writeSimulatedConf(scratch.path("Conf"), raw);
  const paths = scratch.list(folder).map((name) => `${folder}/${name}`), calibration = "Conf";
  const actors = {
    preprocess: { use: "preprocess", calibration },
    psa: PSA,
    correct: { use: "post-psa", calibration },
  };
  await fuzzRun(scratch, actors, Object.fromEntries(paths.map((path) => [path, scratch.text(path)])), damagedText, 15);
});

Deno.test("damaged filters, position tables and Geant4 text are read or refused", async () => {
  const filter = "( ( 1e2 < a.b < 200.5 ) & ( -inf < c < 9 ) ) | ( 0 < d < 1 )";
  await fuzz(fc.oneof(damagedText(filter), fc.string()), (text) => parseFilter(text, (name) => name));
  const table = A180.slice(0, 2).map(({ translation, rotation }, id) =>
    [[id, 0, ...translation], ...rotation.map((row, i) => [i + 1, ...row])].map((row) => row.join(" ")).join("\n")
  ).join("\n");
  assert.equal(parsePositionTable(table, "t").length, 2);
  await fuzz(damagedText(table), (text) => parsePositionTable(text, "t"));
  using scratch = new Scratch();
  const hit = `4 300 ${toWorld(A180[4], [20, 0, 10]).join(" ")} 10`;
  const texts = [
    `$\n-100\n-101 0.1 0 0 1\n-102 0 0 1\n-1 1000 0 0 1 0\n${hit}\n-1 500 1 0 0 1\n${hit} 0.8\n`,
    `event_num crystal edep x y z slice_sect\n0 ${hit}\n1 ${hit}\n`,
  ];
  await fuzz(fc.oneof(...texts.map(damagedText)), (text) => {
    scratch.write("in.txt", text);
    return runActor(geant4Reader, { options: { files: scratch.path("in.txt"), truth: true } });
  }, 100);
});

Deno.test("a damaged basis, plugin package or topology is read or refused, also inside a sound archive", async () => {
  const signal = new Int16Array(37 * 10).fill(1024, 4, 10), position = Float32Array.of(1, 2, 3);
  const scalars = { points: 1, samples: 10, scale: 1 / 1024, stepNs: 10, t0Sample: 2 };
  const basis = writeBasis({ ...scalars, position, segment: Uint8Array.of(0), signal }), arrays = unzipSync(basis);
  const rezipped = oneOf(arrays, damagedBytes).map(([name, bytes]) => zipSync({ ...arrays, [name]: bytes }));
  await fuzz(fc.oneof(damagedBytes(basis), rezipped), (bytes) => readBasis(bytes, "b"));

  const { manifest } = await library.entry("time-sorter"), code = { code: "", kernels: new Map() };
  const archive = await makeArchive({ name: "sorter", version: "1.0.0" }, manifest, code, new Map());
  await fuzz(damagedBytes(gunzipSync(archive).subarray(0, 4096)), (tar) => readPackage(gzipSync(tar)));

  using scratch = new Scratch();
  const topologies = ["demo", "online"].map((name) =>
    Deno.readTextFileSync(join(ROOT, `topologies/${name}.yaml`)).replace(/#.*/g, "")
  );
  await fuzz(fc.oneof(...topologies.map(damagedText)), (text) => scratch.plan(text), 100);
});
