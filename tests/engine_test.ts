import assert from "node:assert/strict";
import { crystalName } from "agaflow";
import { place } from "../runtime/engine/placement.ts";
import { Run } from "../runtime/engine/run.ts";
import { concat, CONF, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { Scratch } from "./support/run.ts";

const read = (files, more = {}) => ({ use: "adf-reader", files, ...more });
const save = (from, file = "out.adf") => ({ use: "adf-writer", from, file });
const hit = (energy) => [[0, 1, 2, 3, energy]];
const stream = (count, make = (i) => psaFrame(100 * (i + 1), i % 3, hit(i % 100))) => concat(range(count).map(make));
const TIGHT = { capacity: 1, batchBytes: 2000 };

for (const workers of [0, 1, 2]) {
  Deno.test(`a diamond with a sorter in one arm does not deadlock: ${workers} workers`, async () => {
    using scratch = new Scratch({ "in.adf": stream(5000) });
    const result = await scratch.run({
      read: read("in.adf"),
      sort: { use: "time-sorter", from: "read", window: "2 ms" },
      stamp: { use: "stamper", from: "read" },
      build: { use: "event-builder", from: ["sort", "stamp"], window: 0 },
      save: save("build"),
    }, { workers, ...TIGHT });
    assert.ok(result.complete, result.failures[0]?.text);
    assert.deepEqual(parse(scratch.read("out.adf")).map(({ children }) => children.length), range(5000).map(() => 3));
  });

  Deno.test(`two builders that lag on opposite sources do not deadlock: ${workers} workers`, async () => {
    using scratch = new Scratch({ "in.adf": stream(3000) });
    const result = await scratch.run({
      a: read("in.adf"),
      b: read("in.adf"),
      lateA: { use: "time-sorter", from: "a", window: "1 ms" },
      lateB: { use: "time-sorter", from: "b", window: "1 ms" },
      x: { use: "event-builder", from: ["lateA", "b"], min_fold: 2 },
      y: { use: "event-builder", from: ["a", "lateB"], min_fold: 2 },
      save: save(["x", "y"]),
    }, { workers, ...TIGHT });
    assert.ok(result.complete, result.failures[0]?.text);
    assert.equal(parse(scratch.read("out.adf")).length, 6000);
  });

  for (const tapped of [false, true]) {
    Deno.test(`one reader feeds 180 crystals, one silent${tapped ? ", and the builder too" : ""}: ${workers} workers`, async () => {
      const crystals = range(180).filter((crystal) => crystal !== 77), count = tapped ? 600 : 6000;
      using scratch = new Scratch({ "in.adf": stream(count, (i) => psaFrame(100 * i, crystals[i % 179])) });
      const result = await scratch.run({
        read: read("in.adf"),
        gate: { use: "core-gate", each: "00A..59C", from: "read" },
        build: { use: "event-builder", from: tapped ? ["gate", "read"] : "gate" },
        save: save("build"),
      }, { workers, ...TIGHT, mergeBytes: 1e6 });
      assert.ok(result.complete, result.failures[0]?.text);
      const events = parse(scratch.read("out.adf"));
      assert.deepEqual(events.map(({ timestamp }) => timestamp), range(count).map((i) => 100 * i));
      assert.ok(events.every(({ children }) => children.length === (tapped ? 2 : 1)));
      assert.equal(result.totals.gate.in, count);
    });
  }

  Deno.test(`a failure keeps just what came before it, and balances: ${workers} workers`, async () => {
    using scratch = new Scratch({ "in.adf": stream(4000) });
    const result = await scratch.run({
      read: read("in.adf"),
      bad: { use: "troublemaker", from: "read", throws_at: 250_100 },
      save: save("bad"),
      other: save("read", "other.adf"),
    }, { workers, batchBytes: 5000 });
    assert.equal(result.complete, false);
    assert.equal(
      result.failures[0].text,
      `bad: ${scratch.path("in.adf")}, byte ${2500 * 86}, timestamp 250100: trouble`,
    );
    assert.deepEqual(scratch.list(), ["in.adf", "other.adf.incomplete", "out.adf.incomplete", "t.yaml"]);
    assert.deepEqual(scratch.read("out.adf.incomplete"), stream(2500));
    for (const account of result.accounts) {
      const rejected = Object.values(account.rejected).reduce((a, b) => a + b, 0);
      assert.equal(account.in, account.passed + account.consumed + rejected);
      assert.equal(account.out, account.passed + account.created);
    }
  });

  Deno.test(`when one of two files is cut off, every event up to the cut is kept whole: ${workers} workers`, async () => {
    using scratch = new Scratch({ "a.adf": stream(1000).subarray(0, 700 * 86 + 30), "b.adf": stream(20_000) });
    const result = await scratch.run({
      a: read("a.adf"),
      b: read("b.adf"),
      gate: { use: "core-gate", from: "a", threshold: 0 },
      build: { use: "event-builder", from: ["gate", "b"] },
      save: save("build"),
    }, { workers, batchBytes: 3000 });
    assert.match(result.failures[0].text, /a\.adf, byte 60200: the file is cut off/);
    assert.deepEqual(
      parse(scratch.read("out.adf.incomplete")).map(({ children }) => children.length),
      range(700).map(() => 2),
    );
  });
}

Deno.test("the output is the same whatever the workers and the batch size", async () => {
  const conf = frame(CONF, 2n ** 63n, new Uint8Array(33));
  const hits = stream(6000, (i) => i % 997 === 0 ? conf : psaFrame(30 * i + (i % 2 ? 0 : 45), i % 3, hit(i % 100)));
  using scratch = new Scratch({
    "hits.adf": hits,
    "anc.adf": stream(900, (i) => frame(RANC0, 200 * i, new Uint8Array(7))),
  });
  const topology = {
    read: read("hits.adf"),
    anc: read("anc.adf"),
    sort: { use: "time-sorter", from: "read", window: "1 us" },
    gate: { use: "core-gate", from: "sort", threshold: "20 keV" },
    stamp: { use: "stamper", from: "gate" },
    build: { use: "event-builder", from: ["stamp", "anc"], offsets: { anc: "70 ns" } },
    trim: { use: "core-gate", from: "build", threshold: "60 keV" },
    save: save("trim"),
  };
  const outputs = [], totals = [];
  for (const [workers, batchBytes] of [[0, undefined], [0, 100], [1, 777], [2, 5000], [3, 1500]]) {
    const result = await scratch.run(topology, { workers, batchBytes });
    assert.ok(result.complete, result.failures[0]?.text);
    outputs.push(scratch.read("out.adf")), totals.push(result.totals);
  }
  for (const output of outputs) assert.ok(Buffer.from(output).equals(outputs[0]));
  for (const total of totals) assert.deepEqual(total, totals[0]);
  const events = parse(outputs[0]),
    stamp = events.flatMap(({ children }) => children).find(({ id }) => id === 0xfa7b0101);
  assert.deepEqual(events.filter(({ id }) => id === CONF).map(({ bytes }) => bytes), range(7).map(() => conf));
  assert.ok(Buffer.from(stamp.bytes).readUInt32LE(20) > 100, "the stamper was primed through the gate");
});

Deno.test("an input whose frames are all rejected does not hold up the builder", async () => {
  using scratch = new Scratch({ "in.adf": stream(20_000) });
  const result = await scratch.run({
    a: read("in.adf"),
    b: read("in.adf"),
    gate: { use: "core-gate", from: "a", threshold: "1 MeV" },
    build: { use: "event-builder", from: ["gate", "b"] },
    save: save("build"),
  }, { workers: 2, batchBytes: 10_000, mergeBytes: 100_000 });
  assert.ok(result.complete, result.failures[0]?.text);
  assert.deepEqual({ ...result.totals.gate.rejected }, { "below threshold": 20_000 });
  assert.equal(result.totals.save.in, 20_000);
});

Deno.test("a builder that must hold too much fails and names the input that it waits for", async () => {
  using scratch = new Scratch({ "in.adf": stream(20_000) });
  const result = await scratch.run({
    read: read("in.adf"),
    slow: { use: "time-sorter", from: "read", window: "1 s" },
    build: { use: "event-builder", from: ["read", "slow"] },
    save: save("build"),
  }, { batchBytes: 10_000, mergeBytes: 1e6 });
  assert.match(result.failures[0].text, /^build: the input slow .* limit of 1 MB/);
});

Deno.test("a large offset between two files costs no buffering", async () => {
  using scratch = new Scratch({
    "a.adf": stream(9000),
    "b.adf": stream(9000, (i) => frame(RANC0, 1e11 + 100 * (i + 1))),
  });
  const result = await scratch.run({
    a: read("a.adf"),
    b: read("b.adf"),
    build: { use: "event-builder", from: ["a", "b"], offsets: { b: "-1000 s" }, min_fold: 2 },
    save: save("build"),
  }, { batchBytes: 5000, mergeBytes: 50_000 });
  assert.ok(result.complete, result.failures[0]?.text);
  assert.equal(result.totals.save.in, 9000);
});

Deno.test("only actors that need order refuse disorder", async () => {
  const backwards = concat([psaFrame(500), psaFrame(900), psaFrame(100)]);
  using scratch = new Scratch({ "in.adf": backwards });
  const gated = await scratch.run({
    read: read("in.adf"),
    gate: { use: "core-gate", from: "read" },
    save: save("gate"),
  });
  assert.ok(gated.complete);
  assert.deepEqual(scratch.read("out.adf"), backwards);
  const built = await scratch.run({
    read: read("in.adf"),
    build: { use: "event-builder", from: "read" },
    save: save("build", "b.adf"),
  });
  assert.match(
    built.failures[0].text,
    /^build: .*in\.adf, byte 172, timestamp 100: timestamps from read run backwards: 100 comes after 900/,
  );
  assert.equal(parse(scratch.read("b.adf.incomplete")).length, 2);
});

Deno.test("a split counts the crystals that are not listed, and passes other frames on once", async () => {
  const ancillary = frame(RANC0, 350);
  using scratch = new Scratch({ "in.adf": concat([psaFrame(100, 0), psaFrame(200, 4), psaFrame(300, 5), ancillary]) });
  const result = await scratch.run({
    read: read("in.adf"),
    save: { ...save("read", "${each}.adf"), each: [0, 4].map(crystalName) },
  });
  assert.deepEqual(scratch.read("00A.adf"), concat([psaFrame(100, 0), ancillary]));
  assert.deepEqual(scratch.read("01B.adf"), psaFrame(200, 4));
  assert.deepEqual({ ...result.totals["read>save"].rejected }, { "crystal 01C is not in each": 1 });
});

Deno.test("a lossy channel drops and counts, and the others lose nothing", async () => {
  using scratch = new Scratch({ "in.adf": stream(5000) });
  const result = await scratch.run({
    read: read("in.adf"),
    save: save("read"),
    slow: { use: "troublemaker", from: "read", pause: "50 ms", lossy: true },
    sample: save("slow", "sample.adf"),
  }, { workers: 1, batchBytes: 2000 });
  assert.ok(result.complete);
  assert.deepEqual(scratch.read("out.adf"), stream(5000));
  const dropped = result.totals.slow.rejected["dropped: the actor fell behind"];
  assert.ok(dropped > 0);
  assert.equal(dropped + parse(scratch.read("sample.adf")).length, 5000);
});

Deno.test("an actor that loses frames fails the run", async () => {
  using scratch = new Scratch({ "in.adf": stream(100) });
  const result = await scratch.run({
    read: read("in.adf"),
    bad: { use: "troublemaker", from: "read", loses_at: 500 },
    save: save("bad"),
  });
  assert.match(result.failures[0].text, /^bad: its account is off by 100/);
  assert.ok(scratch.list().includes("out.adf.incomplete"));
});

Deno.test("a worker that crashes ends the run, and the files are closed", async () => {
  using scratch = new Scratch({ "in.adf": stream(3000) });
  const result = await scratch.run(
    { read: read("in.adf"), bad: { use: "troublemaker", from: "read", crashes_at: 200_000 }, save: save("bad") },
    { workers: 2, batchBytes: 2000 },
  );
  assert.match(result.failures[0].text, /^a worker crashed/);
  assert.ok(scratch.list().includes("out.adf.incomplete"));
});

Deno.test("an interrupted run writes all that it has read", async () => {
  using scratch = new Scratch({ "in.adf": stream(50_000) });
  const plan = await scratch.plan({
    read: read("in.adf"),
    slow: { use: "troublemaker", from: "read", pause: "10 ms" },
    save: save("slow"),
  });
  const run = new Run(plan, { workers: 2, batchBytes: 1000 }, { progress: (frames) => frames > 0 && run.interrupt() });
  const { complete, interrupted, failures, totals } = await run.execute();
  assert.deepEqual([complete, interrupted, failures], [false, true, []]);
  assert.ok(totals.read.out < 50_000);
  assert.deepEqual(scratch.read("out.adf.incomplete"), stream(totals.read.out));
});

Deno.test("chains are fused, and spread only when they are fewer than the workers", async () => {
  using scratch = new Scratch({ "in.adf": stream(1) });
  const chain = (each) =>
    scratch.plan({
      read: read("in.adf", { each }),
      gate: { use: "core-gate", from: "read", each },
      stamp: { use: "stamper", from: "gate", each },
      save: { ...save("stamp", "${each}.adf"), each },
    });
  const actorsByStage = ({ stages }) => stages.map(({ steps }) => steps.filter((step) => step !== "primer").length);
  const one = (await chain(["00A"])).nodes, many = (await chain("00A..59C")).nodes;
  assert.deepEqual(actorsByStage(place(one, 1, 2)), [4]);
  assert.deepEqual(actorsByStage(place(one, 3, 2)), [3, 3, 3, 1]);
  assert.deepEqual(actorsByStage(place(one, 3, 2, true)), [1, 2, 2, 2, 1]);
  assert.deepEqual(actorsByStage(place(many, 8, 2)), range(180).map(() => 4));
  assert.equal(place(many, 8, 2).threads, 8);
});

Deno.test("workers can follow links: to a folder of data, to each file of a chain, and to the output folder", async () => {
  using scratch = new Scratch({
    "disk/a": psaFrame(1),
    "tape/b": psaFrame(2),
    "store/data/keep": "",
    "results/keep": "",
  });
  for (
    const [target, link] of [["disk/a", "store/data/psa_0000.adf"], ["tape/b", "store/data/psa_0001.adf"], [
      "store/data",
      "Data",
    ], ["results", "Out"]]
  ) {
    Deno.symlinkSync(scratch.path(target), scratch.path(link));
  }
  const result = await scratch.run({
    read: read("Data/psa_0000.adf", { chain: true }),
    save: save("read", "Out/new/all.adf"),
  }, { workers: 1 });
  assert.ok(result.complete, result.failures[0]?.text);
  assert.deepEqual(scratch.read("results/new/all.adf"), concat([psaFrame(1), psaFrame(2)]));
});
