import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { cpSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32, gzipSync } from "node:zlib";
import { RunCatalogue } from "../runtime/storage/catalogue/catalogue.ts";
import { Conditions } from "../runtime/storage/conditions/database.ts";
import { concat, psaFrame, range } from "./support/frames.ts";
import { ROOT } from "./support/programs.ts";
import { pythonHas } from "./support/python.ts";
import { Scratch } from "./support/run.ts";

const SETTINGS = "Conf/00A/PostPSAFilter.conf";
const FRAMES = concat(range(2000).map((i) => psaFrame(1000 * (i + 1))));
const FILES = {
  "t.yaml": `vars: { input: in.adf, calibration: Conf }
actors:
  read:  { use: adf-reader, files: $input }
  post:  { use: post-psa, from: read, calibration: $calibration, smear: 2 mm, seed: 7 }
  build: { use: event-builder, from: post }
  save:  { use: adf-writer, from: build, file: built.adf }
`,
  "in.adf": FRAMES,
  [SETTINGS]: "RecalCC 1 1\n",
};

const crcOf = (bytes) => `crc32:${crc32(bytes).toString(16).padStart(8, "0")}`;
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const catalogueIn = (scratch, folder = ".") => RunCatalogue.inFolder(scratch.path(folder));
const states = (catalogue) => catalogue.list().map(({ number, state }) => `${number} ${state}`);

async function succeed(scratch, ...args) {
  const result = await scratch.agaflow(...args);
  assert.equal(result.code, 0, result.stdout + result.stderr);
  return result;
}

async function refused(scratch, message, ...args) {
  const before = scratch.list(), { code, stderr } = await scratch.agaflow(...args);
  assert.equal(code, 2, stderr);
  assert.match(stderr, message);
  assert.deepEqual(scratch.list(), before);
}

/** Returns once the run has taken more from its pipe than a pipe holds. */
async function runOnPipe(scratch, ...args) {
  await new Deno.Command("mkfifo", { args: [scratch.path("pipe")] }).output();
  const child = scratch.spawn("run", "t.yaml", "--set", "input=pipe", ...args);
  const pipe = (await Deno.open(scratch.path("pipe"), { write: true })).writable.getWriter();
  await pipe.write(FRAMES);
  return { child, end: async () => (await pipe.close(), await child.output()) };
}

Deno.test("a run's record has its options, versions, counts, and the checksums of its files", async () => {
  const half = FRAMES.length / 2, parts = [gzipSync(FRAMES.subarray(0, half)), FRAMES.subarray(half)];
  using scratch = new Scratch({ ...FILES, "part_1": parts[0], "part_2": parts[1] });
  await succeed(scratch, "run", "t.yaml", "--set", "input=part_*", "--set", "read.order=time", "--out", "o");
  const [json, shown, listed] = await Promise.all(
    [["show", "1", "--json"], ["show"], ["list"]].map((args) => succeed(scratch, "runs", ...args, "--catalogue", "o")),
  );
  const { setup, outcome, files } = JSON.parse(json.stdout);
  const expected = (role, name, checksum) => {
    const bytes = scratch.read(name);
    return { role, path: scratch.path(name), bytes: bytes.length, whole: true, checksum: checksum(bytes) };
  };
  assert.deepEqual(files, [
    expected("input", "part_1", crcOf),
    expected("input", "part_2", crcOf),
    expected("output", "o/built.adf", crcOf),
    expected("setting", SETTINGS, (bytes) => `sha256:${sha256(bytes)}`),
  ]);
  assert.deepEqual([setup.source, setup.nodes[1].options.seed, outcome.totals.save.in], [FILES["t.yaml"], 7, 2000]);
  assert.equal(setup.versions["post-psa"].hash, JSON.parse(scratch.text("o/t.report.json")).actors[1].hash);
  assert.match(shown.stdout, /^run +1, complete$[^]*^post +post-psa .*seed=7[^]*^build +2,000 /m);
  assert.match(listed.stdout, /^1 +complete .* 2,000 +t\.yaml/m);
  await refused(scratch, /has no run 2; its latest is 1/, "runs", "show", "2", "--catalogue", "o");
  await refused(scratch, /runs\.sqlite does not exist/, "runs", "list");
});

Deno.test("processes that share a catalogue get numbers of their own, above any run folder", async () => {
  using scratch = new Scratch({ ...FILES, "late/run_0041/file": "" });
  const run = (
    out,
    ...args
  ) => ["run", "t.yaml", "--workers", "0", "--catalogue", "all/shared.db", "--out", out, ...args];
  const faulty = run("never", "--set", "post.core_gate=[2 keV, 1 keV]");
  await refused(scratch, /lower limit is above/, ...faulty);
  await Promise.all(range(5).map((index) => succeed(scratch, ...run(`o${index}`))));
  await refused(scratch, /lower limit is above/, ...faulty);
  await succeed(scratch, ...run("late"));
  await succeed(scratch, ...run("last"));
  const catalogue = RunCatalogue.at(scratch.path("all/shared.db"));
  assert.deepEqual(states(catalogue), [1, 2, 3, 4, 5, 42, 43].map((number) => `${number} complete`));
  assert.equal(new Set(catalogue.list().map(({ out }) => out)).size, 7);
  assert.deepEqual(scratch.list("all"), ["shared.db"]);
});

Deno.test("runs that withdraw from a new catalogue cost no other its entry", async () => {
  using scratch = new Scratch({
    "open.js": `
      import { RunCatalogue } from "${import.meta.resolve("../runtime/storage/catalogue/catalogue.ts")}";
      onmessage = ({ data: [path, withdraws] }) => {
        const entry = new RunCatalogue(path).open({ topology: "", out: "", folders: [], files: [], setup: () => ({}) });
        if (withdraws) entry.withdraw();
        else entry.close({ state: "complete", frames: 0, files: [], outcome: {} });
        postMessage(entry.number);
      };`,
  });
  const workers = range(5).map(() => new Worker(`file://${scratch.path("open.js")}`, { type: "module" }));
  for (const round of range(15)) {
    const catalogue = catalogueIn(scratch, `${round}/out`);
    const numbers = await Promise.all(workers.map((worker, index) => {
      worker.postMessage([catalogue.path, index < 3]);
      return new Promise((resolve) => worker.onmessage = ({ data }) => resolve(data));
    }));
    assert.deepEqual(states(catalogue), numbers.slice(3).sort().map((number) => `${number} complete`));
  }
  for (const worker of workers) worker.terminate();
});

Deno.test("a run shows as running while it lives, as killed afterwards, and keeps its number", async () => {
  using scratch = new Scratch(FILES);
  const { child, end } = await runOnPipe(scratch);
  await succeed(scratch, "run", "t.yaml", "--set", "save.file=second.adf");
  assert.deepEqual(states(catalogueIn(scratch)), ["1 running", "2 complete"]);
  child.kill("SIGKILL");
  await end();
  assert.deepEqual(states(catalogueIn(scratch)), ["1 killed", "2 complete"]);
  await refused(scratch, /it was killed while read was giving frames/, "runs", "replay", "1");
  scratch.write("in.adf", FRAMES.subarray(0, 1000));
  await scratch.agaflow("run", "t.yaml", "--force");
  assert.deepEqual(states(catalogueIn(scratch)), ["1 killed", "2 complete", "3 failed"]);
  assert.deepEqual(scratch.list().filter((name) => name.startsWith("runs.")), ["runs.sqlite"]);
  assert.match((await succeed(scratch, "runs", "replay")).stdout, /^same .*built\.adf\.incomplete$/m);
});

Deno.test("a catalogue that cannot be written, at the start or at the end, costs only a warning", async () => {
  using scratch = new Scratch({ ...FILES, "bad/runs.sqlite": "notes of mine", "other.db": "" });
  {
    using other = new DatabaseSync(scratch.path("other.db"));
    other.exec("CREATE TABLE mine (value)");
  }
  const foreign = scratch.read("other.db"), { end } = await runOnPipe(scratch, "--out", "late");
  Deno.removeSync(scratch.path("late/runs.sqlite"));
  const late = await end();
  const results = await Promise.all([
    succeed(scratch, "run", "t.yaml", "--out", "bad"),
    succeed(scratch, "run", "t.yaml", "--out", "foreign", "--catalogue", "other.db"),
    succeed(scratch, "run", "t.yaml", "--out", "nowhere", "--catalogue", "in.adf/runs.sqlite"),
  ]);
  assert.equal(late.code, 0);
  for (const stderr of [new TextDecoder().decode(late.stderr), ...results.map(({ stderr }) => stderr)]) {
    assert.match(stderr, /^warning: the catalogue has no full record of this run/m);
  }
  for (const out of ["bad", "foreign", "nowhere"]) {
    assert.deepEqual(scratch.read(`${out}/built.adf`), scratch.read("late/built.adf"));
  }
  assert.deepEqual([scratch.text("bad/runs.sqlite"), scratch.read("other.db")], ["notes of mine", foreign]);
});

Deno.test("a replay needs no topology, and keeps the run's conditions though newer ones are stored", async () => {
  using scratch = new Scratch(FILES);
  await succeed(scratch, "conditions", "add", "Conf");
  const run = (out) => succeed(scratch, "run", "t.yaml", "--set", "calibration=conditions.sqlite", "--out", out);
  await run("first");
  scratch.write(SETTINGS, "RecalCC 2 1\n");
  await succeed(scratch, "conditions", "add", "Conf");
  await run("second");
  Deno.removeSync(scratch.path("t.yaml"));
  const { stdout } = await succeed(scratch, "runs", "replay", "--catalogue", "first", "--workers", "3");
  assert.match(stdout, /Run 1 is reproduced/);
  assert.deepEqual(scratch.read("replay_0001/built.adf"), scratch.read("first/built.adf"));
  assert.notDeepEqual(scratch.read("replay_0001/built.adf"), scratch.read("second/built.adf"));
  assert.equal(catalogueIn(scratch, "replay_0001").get().setup.replays.catalogue, scratch.path("first/runs.sqlite"));
  await refused(scratch, /first exists/, "runs", "replay", "--catalogue", "first", "--out", "first");

  Deno.removeSync(scratch.path("conditions.sqlite"));
  await succeed(scratch, "conditions", "add", "Conf");
  await refused(scratch, /does not hold the revision 1 that the run used/, "runs", "replay", "--catalogue", "first");
});

Deno.test("a replay names the inputs that have changed, and finds those that have moved", async () => {
  using scratch = new Scratch({ ...FILES, "kept/in.adf": FRAMES, [`kept/${SETTINGS}`]: FILES[SETTINGS] });
  await succeed(scratch, "run", "t.yaml", "--set", `save.file=${scratch.path("elsewhere/built.adf")}`, "--out", "o");
  scratch.write("in.adf", FRAMES.with(60, 1));
  scratch.write(SETTINGS, "RecalCC 2 1\n");
  const replay = ["runs", "replay", "--catalogue", "o"];
  await refused(scratch, /in\.adf has changed: its checksum .*\n.*PostPSAFilter\.conf has changed/, ...replay);
  scratch.write("in.adf", concat([FRAMES, psaFrame(1e7)]));
  Deno.removeSync(scratch.path(SETTINGS));
  await refused(scratch, /in\.adf has changed: it has 172086 bytes, and had 172000\n.*conf is missing/, ...replay);
  const { stdout } = await succeed(scratch, ...replay, "--moved", ".=kept", "--json");
  assert.equal(
    JSON.parse(stdout).outputs[0].path,
    join(scratch.path("replay_0001"), scratch.path("elsewhere/built.adf")),
  );
});

Deno.test("what came through a pipe has a checksum, so a file with the same bytes can stand for it", async () => {
  using scratch = new Scratch(FILES);
  await (await runOnPipe(scratch)).end();
  await refused(scratch, /pipe is not a plain file, so it cannot be read again/, "runs", "replay");
  await succeed(scratch, "runs", "replay", "--moved", "pipe=in.adf");
});

Deno.test("a replay that gives other bytes says so, and what may be the cause", async () => {
  using scratch = new Scratch({ ...FILES, "in_0000.adf": FRAMES });
  await succeed(scratch, "run", "t.yaml", "--set", "input=in_0000.adf", "--set", "read.chain=true");
  scratch.write("in_0001.adf", psaFrame(1e7));
  {
    using database = new DatabaseSync(scratch.path("runs.sqlite"));
    database.exec(
      `UPDATE runs SET setup = json_set(setup, '$.versions.post-psa', json('{"version":"0.0.1","hash":""}'))`,
    );
  }
  const { code, stdout, stderr } = await scratch.agaflow("runs", "replay");
  assert.equal(code, 1);
  assert.match(stderr, /warning: agaflow, with its actors, has changed: the run used version 0\.0\.1/);
  assert.match(stdout, /^different .*built\.adf$[^]*^- the run did not read .*in_0001\.adf$/m);
});

Deno.test("a replay uses the plugin that the run used, though its source has changed", async () => {
  const plugin = (keV) =>
    `import { defineActor, psa } from "agaflow";
    export default defineActor({
      summary: "Shifts.", trigger: { needs: [psa] }, start: () => ({ frame(event) { event.coreEnergy += ${keV}; } }),
    });`;
  const topology = FILES["t.yaml"].replace(/use: post-psa.*/, "use: ./shift, from: read }").replace(
    ", calibration: Conf",
    "",
  );
  using scratch = new Scratch({ ...FILES, "t.yaml": topology, "shift/mod.ts": plugin(1) });
  await succeed(scratch, "run", "t.yaml");
  scratch.write("shift/mod.ts", plugin(2));
  assert.doesNotMatch((await succeed(scratch, "runs", "replay")).stderr, /has changed/);
});

const liveTopology = (record, chain = "") =>
  `actors:
    beam:   { use: simulator, emit: hits, crystals: 00A-00C, rate: 100 kHz, endless: true, real_time: true }
    record: { use: recorder, from: beam, folder: raw, ${record} }
    post:   { use: post-psa, from: beam, calibration: conditions.sqlite, lossy: false, smear: 2 mm, ${chain} }
    build:  { use: event-builder, from: post }
    events: { use: recorder, from: build }
    save:   { use: adf-writer, from: build, file: built.adf, lossy: false }`;

async function runUntilStopped(scratch, signal, ...args) {
  const files = range(3).map((crystal) => ({
    crystal,
    name: "PostPSAFilter.conf",
    content: Buffer.from("RecalCC 1 1"),
  }));
  const validity = { firstRun: 1, lastRun: 1, from: null, until: null };
  new Conditions(scratch.path("conditions.sqlite")).store(files, { tag: "default", note: "", ...validity });
  const child = scratch.spawn("run", "t.yaml", "--out", "o", ...args), growing = scratch.path("o/built.adf.inprogress");
  let ended = false;
  const result = child.output().finally(() => ended = true);
  while (!ended && !(statSync(growing, { throwIfNoEntry: false })?.size > 50_000)) await sleep(20);
  if (!ended) child.kill(signal);
  return await result;
}

for (const each of ["", "each: 00A..00C"]) {
  Deno.test(`the recorded ${each ? "streams of its crystals stand" : "stream stands"} in for a live producer`, async () => {
    using scratch = new Scratch({ "t.yaml": liveTopology(each, each) });
    const { code, stderr } = await runUntilStopped(scratch, "SIGINT");
    assert.equal(code, 0, new TextDecoder().decode(stderr));
    Deno.renameSync(scratch.path("o"), scratch.path("archive"));
    const replay = ["runs", "replay", "--catalogue", "archive", "--json"];
    const { outputs, standIns } = JSON.parse((await succeed(scratch, ...replay)).stdout);
    assert.deepEqual(standIns, [{ producer: "beam", folder: scratch.path("archive/raw/run_0001") }]);
    assert.deepEqual(outputs.map(({ path }) => basename(path)), ["built.adf", "run_0001#events"]);
    assert.ok(Buffer.from(scratch.read("replay_0001/built.adf")).equals(scratch.read("archive/built.adf")));
    assert.deepEqual([scratch.list("archive/raw"), scratch.list("replay_0001").includes("raw")], [["run_0001"], false]);
  });
}

Deno.test("a live run that was killed is replayed from its recovered stream, with nothing to compare", async () => {
  using scratch = new Scratch({ "t.yaml": liveTopology("") });
  await runUntilStopped(scratch, "SIGKILL");
  await scratch.agaflow("runs", "recover", "o/raw/run_0001");
  const { code, stdout } = await scratch.agaflow("runs", "replay", "--catalogue", "o");
  assert.equal(code, 1);
  assert.match(stdout, /^not on record .*built\.adf$[^]*the run was killed before/m);
  const start = (name) => scratch.read(name).subarray(0, 10_000);
  assert.deepEqual(start("replay_0001/built.adf"), start("o/built.adf.inprogress"));
});

Deno.test("an endless run that recorded no raw stream is not replayed", async () => {
  using scratch = new Scratch({ "t.yaml": liveTopology("").replace(/ +record:.*\n/, "") });
  await runUntilStopped(scratch, "SIGINT", "--set", "beam.real_time=false");
  await refused(scratch, /stopped while beam was giving frames, and no recorder/, "runs", "replay", "--catalogue", "o");
});

const CHECK_CRATE = `
import hashlib, json, sys
from rocrate.rocrate import ROCrate
crate = ROCrate(sys.argv[1])
ids = {entity.id for entity in crate.get_entities()}
def links(value):
    if isinstance(value, list): return [link for item in value for link in links(item)]
    return [value["@id"]] if isinstance(value, dict) else []
action = crate.root_dataset["mentions"]
names = lambda key: sorted(entity.id for entity in action[key] if entity.type == "File")
print(json.dumps({
    "dangling": [link for entity in crate.get_entities() for value in entity.properties().values()
                 for link in links(value) if link not in ids],
    "wrong": [file.id for file in crate.data_entities
              if hashlib.sha256(file.source.read_bytes()).hexdigest() != file["sha256"]],
    "object": names("object"), "result": names("result"), "agent": action["agent"]["name"],
    "instrument": action["instrument"]["name"], "license": crate.license.id,
}))`;
const python = (...args) => new Deno.Command("python3", { args: ["-c", ...args], stderr: "inherit" }).outputSync();
const lacksRocrate = !await pythonHas("rocrate");

Deno.test("the Python library for RO-Crates reads an export", { ignore: lacksRocrate }, async () => {
  using scratch = new Scratch(FILES);
  const license = "https://spdx.org/licenses/CC-BY-4.0";
  await succeed(scratch, "run", "t.yaml", "--set", "save.file=a b#1.adf");
  await succeed(scratch, "runs", "export", "-o", "crate", "--inputs", "--license", license, "--author", "A group");
  assert.deepEqual(JSON.parse(new TextDecoder().decode(python(CHECK_CRATE, scratch.path("crate")).stdout)), {
    dangling: ["https://w3id.org/ro/crate/1.1"],
    wrong: [],
    object: [`inputs/${SETTINGS}`, "inputs/in.adf", "topology/t.yaml"],
    result: ["outputs/a%20b%231.adf"],
    ...{ agent: "A group", instrument: "agaflow", license },
  });
});

Deno.test("an export describes files where they are, and takes in none that has changed", async () => {
  using scratch = new Scratch(FILES);
  await succeed(scratch, "run", "t.yaml");
  const graph = JSON.parse((await succeed(scratch, "runs", "export")).stdout)["@graph"];
  assert.equal(graph.find((entity) => entity["@id"] === `file://${scratch.path("in.adf")}`).identifier, crcOf(FRAMES));
  await succeed(scratch, "run", "t.yaml", "--force", "--set", "post.seed=8");
  await refused(scratch, /run 1 cannot be exported: .*built\.adf has changed/, "runs", "export", "1", "-o", "crate");
});

Deno.test("a recorded run that was an input is checked for a replay, and exported with its chunks", async () => {
  using scratch = new Scratch(FILES);
  await succeed(scratch, "run", "record", "--set", "input=in.adf", "--set", "chunk_size=50 kB");
  await succeed(scratch, "run", "t.yaml", "--set", "input=run_0001");
  await Promise.all([
    ...["1", "2"].map((run) => succeed(scratch, "runs", "replay", run)),
    succeed(scratch, "runs", "export", "2", "--inputs", "-o", "crate"),
  ]);
  assert.deepEqual(scratch.list("crate/inputs/run_0001"), scratch.list("run_0001"));
  scratch.write("run_0001/run_0001-s000.index", "");
  await refused(scratch, /s000\.index has changed/, "runs", "replay", "2");
});

Deno.test("a catalogue and conditions of format 1 open in another folder, and their run is reproduced", async () => {
  using scratch = new Scratch();
  cpSync(join(ROOT, "tests/fixtures/catalogue-1"), scratch.folder, { recursive: true });
  assert.match((await succeed(scratch, "conditions", "list")).stdout, /^ +2 +default +42 +from 5000 .*gain jump$/m);
  assert.match((await succeed(scratch, "runs", "show", "1")).stdout, /^post +default +42 +2 /m);
  await succeed(scratch, "runs", "replay", "1");
  assert.deepEqual(scratch.read("replay_0001/out.adf"), scratch.read("out.adf"));
  await succeed(scratch, "run", "t.yaml", "--force");
  assert.deepEqual(states(catalogueIn(scratch)), ["1 complete", "2 complete"]);
});
