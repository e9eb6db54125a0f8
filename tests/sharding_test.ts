import assert from "node:assert/strict";
import fc from "fast-check";
import { Run } from "../runtime/engine/run.ts";
import { lacksNats, TestCluster } from "./support/cluster.ts";
import { concat, CONF, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { fuzzing } from "./support/fuzz.ts";
import { assertSame } from "./support/recording.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const read = (files) => ({ use: "adf-reader", files, allow_empty: true });
const save = (from) => ({ use: "adf-writer", from, file: "out.adf" });
const hit = (time, crystal, number) => psaFrame(time, crystal, [[0, 10, 0, 5, 10 + number % 90]], number);

/** `steps` are the ticks between frames; "conf" is a frame without a time. */
function streamOf(steps, lane, start = 1000) {
  return concat(steps.map((step, index) => {
    const number = 1000 * lane + index;
    if (step === "conf") return frame(CONF, 0, new Uint8Array(4), number);
    return lane === 3 ? frame(RANC0, start += step, new Uint8Array(4), number) : hit(start += step, lane, number);
  }));
}

/** Runs `topologyOf({})` and `topologyOf(sharding)`, and gives the second's result if their outputs are the same. */
async function compare(files, topologyOf, sharding, settings = {}, only = (bytes) => bytes) {
  using scratch = new Scratch(files);
  const output = ({ complete }) => only(scratch.read(complete ? "out.adf" : "out.adf.incomplete"));
  const one = await scratch.run(topologyOf({})), expected = output(one);
  const many = await scratch.run(topologyOf(sharding), settings);
  assert.equal(many.complete, one.complete, many.failures[0]?.text);
  assertSame(output(many), expected);
  if (one.complete) { for (const name in one.totals) assert.deepEqual(many.totals[name], one.totals[name], name); }
  return many;
}

const withoutConf = (bytes) => concat(parse(bytes).filter(({ id }) => id !== CONF).map(({ bytes }) => bytes));

const stepsOf = (step) =>
  fc.array(fc.oneof({ weight: 25, arbitrary: step }, { weight: 1, arbitrary: fc.constant("conf") }), {
    maxLength: 120,
    size: "max",
  });
const anySteps = fc.oneof(
  // Ties; no gap at all; the odd gap; and slices that are mostly empty.
  stepsOf(fc.nat(2)),
  stepsOf(fc.constant(3)),
  stepsOf(fc.nat(25)),
  stepsOf(fc.oneof({ weight: 9, arbitrary: fc.nat(9) }, { weight: 1, arbitrary: fc.constantFrom(700, 2 ** 33) })),
);
const anyRun = fc.record({
  lanes: fc.array(anySteps, { minLength: 4, maxLength: 4 }),
  used: fc.shuffledSubarray(range(4), { minLength: 1 }),
  offsets: fc.array(fc.oneof(fc.constant(0), fc.integer({ min: -90, max: 90 })), { minLength: 4, maxLength: 4 }),
  window: fc.nat(20),
  longer: fc.oneof(fc.nat(2), fc.nat(100)),
  shards: fc.integer({ min: 2, max: 5 }),
  rules: fc.constantFrom({}, { min_fold: 3 }, { mandatory: ["data:ranc0"] }, { wrap: false, max_fold: 4 }),
  batchBytes: fc.integer({ min: 100, max: 3000 }),
  capacity: fc.constantFrom(1, 4),
});
const filesOf = (lanes) => Object.fromEntries(lanes.map((steps, lane) => [`${lane}.adf`, streamOf(steps, lane)]));
const shardingOf = ({ shards, window, longer }) => ({ shards, slice: `${Math.max(1, window + longer)} ticks` });

function builderOf({ used, offsets, window, rules }) {
  return {
    use: "event-builder",
    from: used.map((lane) => `in${lane}`),
    window: `${window} ticks`,
    offsets: Object.fromEntries(used.map((lane) => [`in${lane}`, `${offsets[lane]} ticks`])),
    ...rules,
  };
}
const readers = (lanes) => Object.fromEntries(lanes.map((lane) => [`in${lane}`, read(`${lane}.adf`)]));

Deno.test("shards give the bytes and accounts of one builder, on random inputs", async () => {
  let runs = 0;
  const property = fc.asyncProperty(anyRun, async (drawn) => {
    const topologyOf = (sharding) => ({
      ...readers(drawn.used),
      build: { ...builderOf(drawn), ...sharding },
      ...drawn.used.includes(0) && drawn.lanes[0].some(Number.isFinite)
        ? { gate: { use: "core-gate", from: "build" }, save: save("gate") }
        : { save: save("build") },
    });
    const { batchBytes, capacity } = drawn, settings = { workers: ++runs % 50 ? 0 : 2, batchBytes, capacity };
    assert.ok((await compare(filesOf(drawn.lanes), topologyOf, shardingOf(drawn), settings)).complete);
  });
  await fc.assert(property, fuzzing(150));
});

Deno.test("so do a builder and a merger of ancillary frames, either or both of them sharded", async () => {
  const property = fc.asyncProperty(anyRun, fc.constantFrom("build", "merge", "both"), async (drawn, which) => {
    const topologyOf = (sharding) => ({
      ...readers(range(4)),
      build: { ...builderOf({ ...drawn, used: range(3), rules: {} }), ...which !== "merge" && sharding },
      merge: {
        ...{ use: "event-builder", from: ["in3", "build"], window: `${drawn.window} ticks` },
        ...{ offsets: { build: `${drawn.offsets[3]} ticks` }, ...which !== "build" && sharding },
      },
      save: save("merge"),
    });
    const { batchBytes, capacity } = drawn, only = which === "both" ? withoutConf : undefined;
    const { complete } = await compare(
      filesOf(drawn.lanes),
      topologyOf,
      shardingOf(drawn),
      { batchBytes, capacity },
      only,
    );
    assert.ok(complete);
  });
  await fc.assert(property, fuzzing(80));
});

Deno.test("each shard gets its share of the hits, also in a pulsed beam, and tracks its own events", async () => {
  const topologyOf = (sharding) => ({
    beam: { use: "simulator", emit: "hits", decays: 6000, rate: "1 MHz", crystals: "0-29", multiplicity: 4 },
    gate: { use: "core-gate", each: "00A..09C", from: "beam" },
    build: { use: "event-builder", from: "gate", ...sharding },
    track: { use: "tracking", from: "build" },
    save: save("track"),
  });
  const { totals } = await compare({}, topologyOf, { shards: 3, slice: "50 us" }, { workers: 2 });
  assert.ok(totals.track.out > 1000 && totals["build>borders"].passed < totals.build.in / 50);

  // A pulse comes every four slices.
  using scratch = new Scratch({ "in.adf": concat(range(2000).map((i) => hit(100_000 * (i >> 1) + 900, 0, i))) });
  const plan = await scratch.plan({
    read: read("in.adf"),
    build: { use: "event-builder", from: "read", shards: 4 },
    track: { use: "tracking", from: "build" },
    save: save("track"),
  });
  const { accounts } = await new Run(plan, { workers: 0 }).execute();
  for (const shard of range(4)) {
    const [built, tracked] = ["build", "track"].map((group) =>
      accounts[plan.nodes.findIndex(({ name }) => name === `${group}/s${shard}`)]
    );
    assert.ok(Math.abs(built.in - 500) < 25, `${built.in} of 2000 hits`);
    assert.equal(tracked.in, built.in / 2);
  }
});

Deno.test("an actor that measures the first frames comes after the join", async () => {
  const topologyOf = (sharding) => ({
    read: read("in.adf"),
    build: { use: "event-builder", from: "read", ...sharding },
    stamp: { use: "stamper", from: "build" },
    save: save("stamp"),
  });
  await compare({ "in.adf": streamOf(range(300).map(() => 40), 0) }, topologyOf, { shards: 3, slice: "2 us" });
});

const TWO_INPUTS = (sharding) => ({
  ...readers([0, 1]),
  build: { use: "event-builder", from: ["in0", "in1"], offsets: { in1: "-1 us" }, ...sharding },
  save: save("build"),
});

Deno.test("transitions reach what follows once, between the same events, with or without a gap for them", async () => {
  for (const step of [(i) => i % 9 ? 20 : 900, () => 7]) {
    const steps = range(3000).map(step);
    const topologyOf = (sharding) => ({
      ...TWO_INPUTS(sharding),
      see: { use: "witness", from: "build", file: "log.json", chunk_every: 100 },
    });
    using scratch = new Scratch(filesOf([steps, steps.toReversed()]));
    await scratch.run(TWO_INPUTS({}));
    const expected = scratch.read("out.adf");
    assert.ok((await scratch.run(topologyOf({ shards: 3, slice: "3 us" }), { capacity: 1 })).complete);
    assertSame(scratch.read("out.adf"), expected);
    const log = JSON.parse(scratch.text("log.json")),
      count = (wanted) => log.filter(({ kind }) => kind === wanted).length;
    assert.ok(count("enable") > 2 && count("enable") === count("disable") && count("endRun") === 1);
    // Shifted like the earliest input.
    log.slice(4, -3).forEach(({ timestamp, after }, index) => {
      assert.ok(log[index + 3].after.every((time) => time < timestamp - 100));
      assert.ok(after.every((time) => time >= timestamp - 100));
    });
  }
});

Deno.test("an input that is cut off or out of order fails as it does with one builder", async () => {
  const good = streamOf(range(400).map((i) => i % 13), 1), other = streamOf(range(900).map((i) => i % 11), 0);
  const cases = [
    [good.subarray(0, -5), /^in1: .*cut off/],
    [
      concat([good, hit(1500, 1, 0), hit(9000, 1, 0)]),
      /1.adf, byte 34400, timestamp 1500: timestamps from in1 run backw/,
    ],
    [concat([good, hit(2 ** 60, 1, 0)]), /past the limit of 2\^53/],
  ];
  // The shard that has the last event may know more of it.
  const butLast = (bytes) => bytes.subarray(0, -parse(bytes).at(-1).bytes.length);
  for (const [bad, message] of cases) {
    const { failures } = await compare(
      { "0.adf": other, "1.adf": bad },
      TWO_INPUTS,
      { shards: 3, slice: "1 us" },
      {},
      butLast,
    );
    assert.match(failures[0].text, message);
  }
});

Deno.test("random runs whose input is cut off end, with the events before the cut", async () => {
  const property = fc.asyncProperty(anyRun, fc.boolean(), async (drawn, runsBack) => {
    const files = filesOf(drawn.lanes), [bad] = drawn.used;
    files[`${bad}.adf`] = concat([
      files[`${bad}.adf`],
      hit(2 ** 41, 0, 0),
      runsBack ? hit(999, 0, 0) : Uint8Array.of(1),
    ]);
    const topologyOf = (sharding) => ({
      ...readers(drawn.used),
      build: { ...builderOf(drawn), ...sharding },
      save: save("build"),
    });
    const { batchBytes, capacity } = drawn;
    assert.ok(!(await compare(files, topologyOf, shardingOf(drawn), { batchBytes, capacity }, withoutConf)).complete);
  });
  await fc.assert(property, fuzzing(40));
});

Deno.test("a recorder takes a stream for each shard, which reading joins, and the run can be replayed", async () => {
  const steps = range(2000).map((i) => i * i % 67);
  using scratch = new Scratch(filesOf([steps, steps.toReversed()]));
  const record = { use: "recorder", from: "build", per_shard: true, chunk_size: "30 kB" };
  scratch.write("t.yaml", JSON.stringify({ actors: { ...TWO_INPUTS({ shards: 3, slice: "5 us" }), record } }));
  assert.equal((await scratch.agaflow("run", "t.yaml", "--workers", "0")).code, 0);
  assert.equal(scratch.list("run_0001").filter((name) => name.endsWith(".index")).length, 3);
  assertSame((await scratch.agaflow("adf", "cat", "run_0001", "--plain")).bytes, scratch.read("out.adf"));
  const replay = await scratch.agaflow("runs", "replay", "1", "--workers", "0");
  assert.equal(replay.code, 0, replay.stderr);
});

Deno.test("a live run builds whole events in its shards, across a pause", async () => {
  using scratch = new Scratch();
  const plan = await scratch.plan({
    board: { use: "board", each: ["00A", "00B", "00C"], crystal: "${each}" },
    // Borders drift through the bursts.
    build: { use: "event-builder", from: "board", window: "200 ns", shards: 2, slice: "30030 ns" },
    save: save("build"),
  });
  const run = new Run(plan, { workers: 2, controlled: true }), result = run.execute();
  assert.ok(await run.ready);
  const saved = () => run.status().actors.at(-1).account.in;
  await until(() => saved() > 1000);
  await run.transition(() => ["disable", "enable"]);
  const before = saved();
  await until(() => saved() > before + 1000);
  run.interrupt();
  assert.ok((await result).complete);
  const events = parse(scratch.read("out.adf")).slice(0, before + 500);
  assert.ok(events.every(({ eventNumber, children }, index) => eventNumber === index && children.length === 3));
});

Deno.test("a slice shorter than the window is refused", async () => {
  using scratch = new Scratch(filesOf([[1], [1]]));
  await assert.rejects(scratch.plan(TWO_INPUTS({ shards: 2, slice: "400 ns" })), /its window is longer than a slice/);
});

Deno.test("the merge under all this is a stable sort, through bursts and long silences", async () => {
  const gaps = [0, 1, 0, 3, 250, 70_000, 2 ** 25, 2 ** 34];
  const lanes = range(12).map((lane) => {
    const steps = range(1500).map((i) => gaps[(i * i + lane * i) % (i % 500 < 30 ? 8 : 4)]);
    return streamOf(steps.with(700 + lane, "conf"), lane, 2 ** 47);
  });
  const keyed = lanes.map(parse).flatMap((frames) =>
    frames.map(({ id, bytes }, index) => ({ bytes, time: frames[index + (id === CONF)].timestamp }))
  );
  for (const batchBytes of [2000, 1e6]) {
    using scratch = new Scratch(Object.fromEntries(lanes.map((bytes, lane) => [`${lane}.adf`, bytes])));
    await scratch.run({ ...readers(range(12)), save: save(range(12).map((lane) => `in${lane}`)) }, { batchBytes });
    assertSame(scratch.read("out.adf"), concat(keyed.toSorted((a, b) => a.time - b.time).map(({ bytes }) => bytes)));
  }
});

Deno.test("a histogram takes the shards' events without a join", async () => {
  const steps = range(500).map((i) => i * i % 67), outputs = [];
  for (const sharding of [{}, { shards: 3, slice: "2 us" }]) {
    using scratch = new Scratch(filesOf([steps, steps.toReversed()]));
    const spectra = { fold: { x: { quantity: "event.fold", to: 10, bins: 10 } } };
    const { save: _, ...chain } = TWO_INPUTS(sharding);
    const { totals } = await scratch.run({
      ...chain,
      fill: { use: "histogram", from: "build", spectra, file: "s.json" },
    });
    assert.ok(totals.fill.in > 100 && !("build>join" in totals));
    outputs.push(JSON.parse(scratch.text("s.json")));
  }
  assert.deepEqual(outputs[1], outputs[0]);
});

Deno.test({ name: "shards on two agents give the bytes of one builder", ignore: lacksNats }, async () => {
  const steps = range(20_000).map((i) => i % 997 ? i * i % 67 : "conf");
  using scratch = new Scratch(filesOf([steps, steps.toReversed()]));
  const topologyOf = (sharding) => ({
    ...TWO_INPUTS({ min_fold: 3, ...sharding }),
    track: { use: "tracking", from: "build" },
    save: save("track"),
  });
  await scratch.run(topologyOf({}));
  scratch.write("t.yaml", JSON.stringify({ actors: topologyOf({ shards: 4, slice: "5 us", host: ["a", "b"] }) }));
  await using cluster = new TestCluster(scratch.folder, false);
  await cluster.start();
  const { code, stderr } = await cluster.run("t.yaml", "--out", "spread").ended;
  assert.equal(code, 0, stderr);
  assertSame(scratch.read("spread/out.adf"), scratch.read("out.adf"));
});
