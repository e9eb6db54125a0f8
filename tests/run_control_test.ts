import assert from "node:assert/strict";
import { Run } from "../runtime/engine/run.ts";
import { concat, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const CRYSTALS = ["00A", "00B", "00C"];
const OPENING = ["configure", "beginRun", "beginStep", "enable"], CLOSING = ["disable", "endStep", "endRun"];
const boards = (more = {}) => ({ use: "board", each: CRYSTALS, crystal: "${each}", ...more });
const witness = (from, name, more = {}) => ({ use: "witness", from, file: `${name}.json`, ...more });
const logOf = (scratch, name, suffix = "") => JSON.parse(scratch.text(`${name}.json${suffix}`));
const kindsOf = (log) => log.map(({ kind }) => kind);

async function begin(scratch, topology, settings = {}) {
  const run = new Run(await scratch.plan(topology), { workers: 2, controlled: true, ...settings }),
    result = run.execute();
  assert.ok(await run.ready);
  const actor = (name) => run.status().actors.find((actor) => actor.name === name);
  const more = (name, frames = 300) => {
    const before = actor(name).account.in;
    return until(() => actor(name).account.in > before + frames);
  };
  return { run, actor, more, end: () => (run.interrupt(), result) };
}

/** Frames before a transition are earlier than it, and those after it are not. */
function assertInOrder(log) {
  log.forEach(({ timestamp, after }, index) => {
    assert.ok(
      after.every((time) => time >= timestamp && time < log[index + 1].timestamp),
      `frames after transition ${index}`,
    );
  });
}

Deno.test("a replay goes through the transitions by itself", async () => {
  using scratch = new Scratch({ "in.adf": concat([psaFrame(5), psaFrame(900)]) });
  await scratch.run({ read: { use: "adf-reader", files: "in.adf" }, see: witness("read", "log") });
  const log = logOf(scratch, "log");
  assert.deepEqual(kindsOf(log), [...OPENING, ...CLOSING]);
  assert.deepEqual([log[3].after, log[4].timestamp, log[6].whole], [[5, 900], 901, true]);
});

for (const workers of [0, 2]) {
  Deno.test(`chunks of a replay fall at the same gaps in every stream, and change no event: ${workers} workers`, async () => {
    const burst = (i) => 1000 * (i >> 2) + 45 * (i % 4);
    using scratch = new Scratch({
      "a.adf": concat(range(4000).map((i) => psaFrame(burst(i)))),
      "b.adf": concat(range(4000).map((i) => psaFrame(burst(i ^ 1) + 3, 1))),
      "anc.adf": concat(range(20).map((i) => frame(RANC0, 50_000 * i + 130))),
    });
    const chain = {
      a: { use: "adf-reader", files: "a.adf" },
      b: { use: "adf-reader", files: "b.adf" },
      anc: { use: "adf-reader", files: "anc.adf" },
      sort: { use: "time-sorter", from: "b", window: "200 us" },
      stamp: { use: "stamper", from: "a" },
      build: { use: "event-builder", from: ["stamp", "sort", "anc"], offsets: { anc: "-1.2 us" } },
      save: { use: "adf-writer", from: "build", file: "out.adf" },
    };
    await scratch.run(chain);
    const expected = Buffer.from(scratch.read("out.adf"));
    const seers = {
      seeA: witness("a", "a", { chunk_every: 500 }),
      seeB: witness("sort", "b"),
      seeEvents: witness("build", "events"),
    };
    const result = await scratch.run({ ...chain, ...seers }, { workers, capacity: 1 });
    assert.deepEqual([result.complete, result.warnings], [true, []]);
    assert.ok(expected.equals(scratch.read("out.adf")));

    const logs = ["a", "b", "events"].map((name) => logOf(scratch, name)),
      moments = (log) => log.map(({ kind, timestamp }) => [kind, timestamp]);
    for (const log of logs) assertInOrder(log), assert.deepEqual(moments(log), moments(logs[0]));
    const sizes = (log) => log.filter(({ kind }) => kind === "enable").map(({ after }) => after.length);
    assert.ok(sizes(logs[0]).length >= 4 && Math.max(...sizes(logs[0])) < 1000, `${sizes(logs[0])}`);
    assert.deepEqual(sizes(logs[1]), sizes(logs[0]));
  });
}

Deno.test("frames that leave no gap are still cut, with a warning if events are built from them", async () => {
  using scratch = new Scratch({ "in.adf": concat(range(5000).map(() => psaFrame(7))) });
  const read = { use: "adf-reader", files: "in.adf" };
  const result = await scratch.run({ read, see: witness("read", "log", { chunk_every: 1000 }) });
  const log = logOf(scratch, "log");
  assert.ok(result.complete && kindsOf(log).filter((kind) => kind === "enable").length > 2);
  assert.equal(log.flatMap(({ after }) => after).length, 5000);
  assert.deepEqual(result.warnings, []);

  const { warnings } = await scratch.run({
    read,
    see: witness("read", "again", { chunk_every: 1000 }),
    build: { use: "event-builder", from: "read" },
    save: { use: "adf-writer", from: "build", file: "events.adf" },
  });
  assert.match(warnings[0], /no gap/);
});

Deno.test("a scan on paced sources reaches every actor in order, drops no frame and splits no coincidence", async () => {
  using scratch = new Scratch();
  const { run, more, end } = await begin(scratch, {
    boards: boards(),
    record: witness("boards", "${each}", { each: CRYSTALS }),
    gate: { use: "core-gate", from: "boards", each: CRYSTALS },
    build: { use: "event-builder", from: "gate", window: "1 us" },
    events: witness("build", "events"),
  }, { wait: true });
  assert.equal(run.status().state, "configured");
  await assert.rejects(run.transition(() => ["enable"]), /enable needs the state paused, but the run is configured/);
  await run.transition(() => ["beginRun"]);
  for (const distance of [10, 20]) {
    await run.transition(() => ["beginStep", "enable"], { distance });
    await more("events");
    await run.transition(() => ["slowUpdate"], { beam: "on" });
    await run.transition(() => ["disable", "endStep"]);
  }
  const result = await end();
  assert.deepEqual([result.complete, result.warnings], [true, []]);

  const logs = CRYSTALS.map((name) => logOf(scratch, name)), events = logOf(scratch, "events");
  const step = ["beginStep", "enable", "slowUpdate", "disable", "endStep"];
  for (const log of [...logs, events]) {
    assert.deepEqual(kindsOf(log), ["configure", "beginRun", ...step, ...step, "endRun"]);
    assert.deepEqual(log.flatMap(({ values }) => values ?? []), [{ distance: 10 }, { beam: "on" }, { distance: 20 }, {
      beam: "on",
    }]);
    assertInOrder(log);
  }
  // The boards stop at different moments, so the last stretch differs.
  const bursts = events.slice(0, -2).map(({ after }) => after.length);
  logs.forEach((log, crystal) => {
    assert.deepEqual(log.slice(0, -2).map(({ after }) => after.length / 3), bursts);
    assert.equal(log.flatMap(({ after }) => after).length, result.accounts[crystal].out);
  });
});

Deno.test("a request for a chunk waits out the hold-off, and outside Running waits for the next enable", async () => {
  using scratch = new Scratch();
  const topology = (name) => ({
    board: { use: "board", crystal: "00A" },
    see: witness("board", name, { chunk_every: 10 }),
  });
  const patient = await begin(scratch, topology("patient"), { holdOffMs: 600_000 });
  await patient.more("see");
  await patient.end();
  assert.deepEqual(kindsOf(logOf(scratch, "patient")), [...OPENING, ...CLOSING]);

  const { run, more, end } = await begin(scratch, topology("log"), { holdOffMs: 100 });
  await more("see", 20_000);
  await run.transition(() => ["disable"]);
  await more("see", 10_000);
  await end();
  const log = logOf(scratch, "log"), kinds = kindsOf(log).slice(OPENING.length);
  assert.match(kinds.join(" "), /^(disable enable )+disable endStep endRun$/);
  assert.ok(log.at(-3).after.length > 3000, "frames are kept while the run is paused");
});

Deno.test("an actor that does not acknowledge is named, and cannot keep the recording from closing", async () => {
  using scratch = new Scratch();
  const { run, more, end } = await begin(scratch, {
    board: { use: "board", crystal: "00A" },
    see: witness("board", "log"),
    sleepy: { use: "hanger", from: "board", at: "slowUpdate" },
  }, { transitionMs: 1500 });
  await more("see");
  await assert.rejects(
    run.transition(() => ["slowUpdate"]),
    /^InputError: sleepy: it has not acknowledged a transition within 1\.5 s/,
  );
  await more("see", 10_000);
  const { complete, failures, totals } = await end();
  assert.ok(!complete && /^sleepy: /.test(failures[0].text));
  assert.equal(logOf(scratch, "log").flatMap(({ after }) => after).length, totals.board.out);
  assert.ok(totals.sleepy.rejected["dropped: the actor fell behind"] > 0);
});

Deno.test("a crystal's chain that fails is isolated, and can be restarted or masked while recording goes on", async () => {
  using scratch = new Scratch();
  const { run, actor, more, end } = await begin(scratch, {
    boards: boards(),
    record: witness("boards", "${each}", { each: CRYSTALS }),
    fragile: { use: "troublemaker", from: "boards", each: CRYSTALS, throws_at: 100_005 },
    stamp: { use: "stamper", from: "fragile", each: CRYSTALS },
    build: { use: "event-builder", from: "stamp" },
    save: { use: "adf-writer", from: "build", file: "events.adf" },
  });
  await until(() => actor("fragile/00B").failed);
  await more("save");
  assert.match(run.status().warnings[0], /^fragile\/00B: timestamp 100005: trouble \(it is isolated/);
  await assert.rejects(run.intervene("restart", "00A"), /nothing called 00A is failed or masked/);
  await assert.rejects(run.intervene("mask", "record"), /a filter that no recorder depends on/);
  await run.intervene("restart", "00b");
  await more("stamp/00B");
  // On a loaded machine 00C may be behind, at events from before the restart.
  const reached = actor("fragile/00B").account.in;
  await until(() => actor("fragile/00C").account.in > reached);
  await run.intervene("mask", "00C");
  await until(() => actor("fragile/00C").account.rejected.masked > 300);
  const { complete, totals, accounts } = await end();

  assert.equal(complete, false);
  assert.ok(totals.fragile.rejected["isolated after a failure"] > 0 && totals.fragile.rejected.masked > 0);
  CRYSTALS.forEach((name, crystal) =>
    assert.equal(logOf(scratch, name).flatMap(({ after }) => after).length, accounts[crystal].out)
  );
  const crystalsByEvent = parse(scratch.read("events.adf.incomplete"))
    .map(({ children }) =>
      [...new Set(children.filter(({ bytes }) => bytes.length === 44).map(({ bytes }) => bytes[20]))].sort().join("")
    );
  assert.match(` ${crystalsByEvent.join(" ")} `, / 012 .* 02 .* 012 .* 01 /);
});

Deno.test("a silent or broken board does not hold up the events, and late frames are counted and kept, unbuilt", async () => {
  using scratch = new Scratch();
  const { more, actor, end } = await begin(scratch, {
    steady: { use: "board", crystal: "00A" },
    late: { use: "board", crystal: "00B", silent_for: "2.5 s" },
    broken: { use: "board", crystal: "00C", throws_at: 30 },
    build: { use: "event-builder", from: ["steady", "late", "broken"] },
    save: { use: "adf-writer", from: "build", file: "events.adf" },
  });
  await until(() => actor("late").account.out > 0);
  await more("save");
  const { warnings, totals } = await end(), frames = parse(scratch.read("events.adf.incomplete"));
  const unbuilt = frames.filter(({ children }) => children.length === 0).length;
  assert.ok(
    unbuilt > 0 && warnings.includes(`build: ${unbuilt} frames came late, and went on unbuilt and out of order`),
    `${warnings}`,
  );
  assert.equal(unbuilt + frames.flatMap(({ children }) => children).length, totals.steady.out + totals.late.out + 30);
});
