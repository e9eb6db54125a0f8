import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import fc from "fast-check";
import { crystal, crystalName, psa } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import postPsa from "../actors/post-psa/mod.ts";
import preprocess from "../actors/preprocess/mod.ts";
import simulator from "../actors/simulator/mod.ts";
import * as formats from "../kernels/calibration/mod.ts";
import { Conditions } from "../runtime/storage/conditions/database.ts";
import { REAL_CONF, realCrystals } from "./support/calibration.ts";
import { concat, parse, psaFrame, range } from "./support/frames.ts";
import { Scratch } from "./support/run.ts";
import { lacksShared } from "./support/shared.ts";
import { writeSimulatedConf } from "./support/simulated_conf.ts";

const DATABASE = "conditions.sqlite", SETTINGS = "PostPSAFilter.conf";
const ALWAYS = { tag: "default", note: "", firstRun: null, lastRun: null, from: null, until: null };

/** Frames of 100 keV come out with 100 keV + `mark`, which tells what calibration they got. */
const marking = (mark) => ({ [SETTINGS]: `RecalCC ${mark} 1\n` });
const marksOf = (stream) => framesOf(stream, psa).map(({ coreEnergy }) => coreEnergy - 100);

function store(scratch, texts, validity = {}, crystal = 0) {
  const files = Object.entries(texts).map(([name, text]) => ({ crystal, name, content: Buffer.from(text) }));
  return new Conditions(scratch.path(DATABASE)).store(files, { ...ALWAYS, ...validity });
}

const correct = async (scratch, input, conditions = {}) =>
  marksOf((await runActor(postPsa, { input, options: { calibration: scratch.path(DATABASE), conditions } })).output);
const at = (...timestamps) => concat(timestamps.map((timestamp) => psaFrame(timestamp)));

Deno.test("each frame, in any order, gets the newest calibration that holds for it", async () => {
  const limit = (most) => fc.option(fc.nat(most), { freq: 2 }), crystals = fc.nat(1);
  const stored = fc.record({
    ...{ tag: fc.constantFrom("default", "other"), crystal: crystals },
    ...{ firstRun: limit(2), lastRun: limit(4), from: limit(12), until: limit(20) },
  });
  const frames = fc.array(fc.tuple(fc.nat(20), crystals), { minLength: 30, maxLength: 60 });
  await fc.assert(
    fc.asyncProperty(fc.array(stored, { minLength: 3, maxLength: 8 }), frames, async (later, frames) => {
      using scratch = new Scratch();
      const entries = [{ ...ALWAYS, crystal: 0 }, { ...ALWAYS, crystal: 1 }, ...later], run = 2;
      entries.forEach(({ crystal, ...validity }, index) => store(scratch, marking(index), validity, crystal));
      const revision = entries.length - 1;
      const expected = frames.map(([time, crystal]) =>
        entries.slice(0, revision).findLastIndex((entry) =>
          entry.tag === "default" && entry.crystal === crystal && run >= (entry.firstRun ?? 0) &&
          run <= (entry.lastRun ?? 99) && time >= (entry.from ?? 0) && time < (entry.until ?? 99)
        )
      );
      const input = concat(frames.map(([time, crystal]) => psaFrame(time, crystal)));
      assert.deepEqual(await correct(scratch, input, { run, revision }), expected);
    }),
    { seed: 6, numRuns: 25 },
  );
});

Deno.test("a boundary is exact to the tick at the far end of the clock", async () => {
  using scratch = new Scratch();
  const last = 2 ** 53 - 1;
  store(scratch, marking(1)), store(scratch, marking(2), { from: 2 ** 48 + 1, until: last });
  assert.deepEqual(await correct(scratch, at(2 ** 48, 2 ** 48 + 1, last - 1, last)), [1, 2, 2, 1]);
});

Deno.test("preprocess switches at the boundary, with the same bytes whatever the workers and batches", async () => {
  const { output: raw } = await runActor(simulator, { options: { decays: 6000, crystals: "00A-00C" } });
  using scratch = new Scratch({ "raw.adf": raw });
  writeSimulatedConf(scratch.path("Old"), raw), writeSimulatedConf(scratch.path("New"), raw);
  const name = "New/00B/PreprocessingFilterPSA.conf", table = formats.parseChannelTable(scratch.text(name), name);
  for (const channel of table.channels) channel.gain *= 1.1;
  scratch.write(name, formats.formatChannelTable(table));
  const own = framesOf(raw, crystal).filter((frame) => frame.crystal === 1), boundary = own[own.length >> 1].timestamp;
  await scratch.agaflow("conditions", "add", "Old");
  await scratch.agaflow("conditions", "add", name, "--from", String(boundary));

  const fromFiles = async (folder) =>
    parse((await runActor(preprocess, { input: raw, options: { calibration: scratch.path(folder) } })).output);
  const before = await fromFiles("Old"), after = await fromFiles("New");
  const expected = concat(before.map((frame, index) => (frame.timestamp < boundary ? frame : after[index]).bytes));
  for (const whole of [before, after]) assert.notDeepEqual(concat(whole.map(({ bytes }) => bytes)), expected);
  for (const settings of [{ workers: 0 }, { workers: 1, batchBytes: 100_000 }, { workers: 3, batchBytes: 20_000 }]) {
    const { failures } = await scratch.run({
      read: { use: "adf-reader", files: "raw.adf" },
      prep: { use: "preprocess", from: "read", calibration: DATABASE },
      save: { use: "adf-writer", from: "prep", file: "out.adf" },
    }, settings);
    assert.deepEqual(failures, []);
    assert.ok(Buffer.from(scratch.read("out.adf")).equals(expected), JSON.stringify(settings));
  }
});

Deno.test("a frame with no valid calibration ends the run, and what came before is kept", async () => {
  using scratch = new Scratch({ "in.adf": at(...range(100)) });
  store(scratch, marking(1), { until: 60 });
  const { failures } = await scratch.run({
    read: { use: "adf-reader", files: "in.adf" },
    post: { use: "post-psa", from: "read", calibration: DATABASE },
    save: { use: "adf-writer", from: "post", file: "out.adf" },
  });
  assert.match(failures[0].text, /in\.adf, byte 5160, .*crystal 00A has no calibration: .* valid at timestamp 60$/);
  assert.deepEqual(marksOf(scratch.read("out.adf.incomplete")), Array(60).fill(1));
  await assert.rejects(correct(scratch, psaFrame(0, 4)), /crystal 01B has no calibration/);
});

Deno.test("a file that lapses is an error, even where a folder could do without it", async () => {
  using scratch = new Scratch();
  store(scratch, { "RecalEnergy2.cal": formats.formatRecalibration(Array(36).fill({ offset: 0, gain: 1 })) });
  store(scratch, marking(1), { until: 10 });
  await assert.rejects(correct(scratch, at(9, 10)), /has no PostPSAFilter.conf that is valid at timestamp 10/);
});

Deno.test("a trapping correction that takes over within a run must fit the hits too", async () => {
  using scratch = new Scratch();
  const unity = { segment: 1, core: 1 };
  const trapping = (holePath) => ({
    "Trapping.cal": formats.formatTrapping(
      Array(36).fill({ before: unity, electronPath: 1e5, holePath, after: unity }),
    ),
  });
  store(scratch, trapping(5000)), store(scratch, trapping(500), { from: 1000 });
  const hits = (count) =>
    makeFrames((out) =>
      range(count).forEach((timestamp) => {
        const hit = Object.assign(out.create(psa, 1), { timestamp, coreEnergy: 100 }).hit(0);
        hit.energy = 100, hit.setTrapping(3, -15);
      })
    );
  assert.equal((await correct(scratch, hits(1000))).length, 1000);
  await assert.rejects(correct(scratch, hits(1001)), /Trapping.cal does not fit .*typical/);
});

Deno.test("a replay of files says which run's conditions hold; a run that takes data has its own", async () => {
  const topology = (source) =>
    `actors:
      source: ${source}
      post: { use: post-psa, from: source, calibration: ${DATABASE} }
      save: { use: adf-writer, from: post, file: out.adf }`;
  using scratch = new Scratch({
    "in.adf": at(1, 2),
    "files.yaml": topology("{ use: adf-reader, files: in.adf }"),
    "beam.yaml": topology("{ use: simulator, emit: hits, crystals: 00A, decays: 500 }"),
  });
  store(scratch, marking(1), { lastRun: 41 }), store(scratch, marking(2), { firstRun: 42 });
  const unsaid = await scratch.agaflow("run", "files.yaml", "--out", "new/out");
  assert.equal(unsaid.code, 2);
  assert.match(unsaid.stderr, /depend on the run\. Say in which one/);
  assert.deepEqual(scratch.list(), ["beam.yaml", DATABASE, "files.yaml", "in.adf"]);

  await scratch.agaflow("run", "files.yaml", "--set", "post.conditions.run=42");
  assert.deepEqual(marksOf(scratch.read("out.adf")), [2, 2]);

  scratch.write("beam/run_0041/file", "");
  const { actors } = JSON.parse((await scratch.agaflow("run", "beam.yaml", "--out", "beam", "--json")).stdout);
  assert.deepEqual(actors[1].options.conditions, { tag: "default", run: 42, revision: 2 });
});

Deno.test("an actor refuses an unknown tag or revision, another file, and conditions for a folder", async () => {
  using scratch = new Scratch({ [`00A/${SETTINGS}`]: "RecalCC 1 1" });
  store(scratch, marking(1), { tag: "online" });
  await assert.rejects(correct(scratch, at(1), { tag: "onlin" }), /no tag "onlin"\. Did you mean "online"/);
  await assert.rejects(correct(scratch, at(1), { tag: "online", revision: 2 }), /no revision 2; its latest is 1/);
  const from = (name) => runActor(postPsa, { options: { calibration: scratch.path(name), conditions: { run: 1 } } });
  await assert.rejects(from("00A"), /"conditions" is for a conditions database/);
  await assert.rejects(from(`00A/${SETTINGS}`), /PostPSAFilter.conf cannot be used as a conditions database/);
});

Deno.test("what is stored cannot be changed, and damage or a newer format is found out", async () => {
  using scratch = new Scratch();
  store(scratch, marking(1));
  const sql = (statement) => {
    using database = new DatabaseSync(scratch.path(DATABASE));
    database.exec(statement);
  };
  for (const change of ["UPDATE revisions SET tag = 'a'", "DELETE FROM files", "UPDATE contents SET content = ''"]) {
    assert.throws(() => sql(change), /never changed/);
  }
  const bytes = Buffer.from(scratch.read(DATABASE));
  bytes.write("RecalCC 9", bytes.indexOf("RecalCC 1"));
  scratch.write(DATABASE, bytes);
  await assert.rejects(correct(scratch, at(1)), /is damaged: PostPSAFilter.conf of revision 1/);
  sql("PRAGMA user_version = 2");
  await assert.rejects(correct(scratch, at(1)), /has format 2/);
});

Deno.test("the commands keep the history, and give back the bytes that held", async () => {
  const first = "\uFEFFRecalCC 1 1\r\n", second = "RecalCC 2 1";
  using scratch = new Scratch({ [`Conf/00A/${SETTINGS}`]: first, "Conf/00B/a.cal": "", [SETTINGS]: second });
  const conditions = (...args) => scratch.agaflow("conditions", ...args);
  await conditions("add", "Conf", "--runs", "1-");
  await conditions("add", SETTINGS, "--crystal", "00a", "--runs", "5", "--from", "1 s", "--note", "gain jump");
  const [history, valid, ambiguous] = await Promise.all([
    conditions("list"),
    conditions("list", "--run", "5", "--at", "100000000", "--json"),
    conditions("get", "--run", "5", "-o", "none"),
    conditions("get", "--run", "5", "--at", "1 s", "-o", "new"),
    conditions("get", "--run", "5", "--revision", "1", "-o", "old"),
  ]);
  assert.match(
    history.stdout,
    /^ +1 +default +1- +all +00A, 00B .*\n +2 +default +5 +from 100000000 +00A .*gain jump$/m,
  );
  assert.deepEqual(JSON.parse(valid.stdout).map((file) => [file.crystal, file.revision]), [["00A", 2], ["00B", 1]]);
  assert.match(ambiguous.stderr, /PostPSAFilter.conf of 00A has a version from 100000000: choose with --at/);
  assert.deepEqual([`old/00A/${SETTINGS}`, `new/00A/${SETTINGS}`].map((name) => scratch.text(name)), [first, second]);
  assert.match((await conditions("get", "--run", "1", "-o", "new")).stderr, /new exists/);
});

Deno.test("what cannot be stored is refused, and leaves no database", async () => {
  using scratch = new Scratch({ "00A/Trapping.cal": "0 1 1", "00A/a.cal": "", "a.cal": "" });
  const cases = [
    [["00A"], /00A\/Trapping.cal: there is no line for segment 1\n.*--keep-faulty/],
    [["a.cal"], /say whose it is with --crystal/],
    [["00A/a.cal", "--crystal", "00B"], /in the folder of another crystal/],
    [["00A/a.cal", "a.cal", "--crystal", "00A"], /the same file of one crystal/],
    [["00A/a.cal", "--runs", "5-4"], /first run is after the last/],
    [["00A/a.cal", "--from", "5", "--until", "5"], /interval is empty/],
    [["00A/a.cal", "--from", "9007199254740992"], /2\^53/],
  ];
  await Promise.all(cases.map(async ([args, message]) => {
    const { code, stderr } = await scratch.agaflow("conditions", "add", ...args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }));
  assert.deepEqual(scratch.list(), ["00A", "a.cal"]);
});

Deno.test("a real Conf folder is stored whole", { ignore: lacksShared }, async () => {
  using scratch = new Scratch();
  await scratch.agaflow("conditions", "add", REAL_CONF, "--keep-faulty");
  const conditions = new Conditions(scratch.path(DATABASE)), files = conditions.files();
  assert.equal(files.length, realCrystals().flatMap((name) => [...Deno.readDirSync(`${REAL_CONF}/${name}`)]).length);
  for (const file of files) {
    const original = Deno.readFileSync(`${REAL_CONF}/${crystalName(file.crystal)}/${file.name}`);
    assert.ok(Buffer.from(conditions.content(file)).equals(original), file.name);
  }
});
