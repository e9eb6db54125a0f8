import assert from "node:assert/strict";
import fc from "fast-check";
import { runActor } from "agaflow/testing";
import {
  composite,
  concat,
  CONF,
  EVENT,
  EVENT_PSA,
  frame,
  parse,
  PSA,
  psaFrame,
  RANC0,
} from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";
import builder from "./mod.ts";

const START = 1000;

function bruteForce(inputs, { window, minFold, needsAncillary }) {
  const frames = inputs.flatMap(({ make, times, offset }) =>
    times.map((time, number) => ({ time: time + offset, bytes: make(time + offset, number), number }))
  ).sort((a, b) => a.time - b.time);
  const events = [];
  for (const next of frames) {
    if (events.length > 0 && next.time - events.at(-1)[0].time <= window) events.at(-1).push(next);
    else events.push([next]);
  }
  const onlyPsa = (event) => event.every(({ bytes }) => parse(bytes)[0].id === PSA);
  return concat(
    events.filter((event) => event.length >= minFold && !(needsAncillary && onlyPsa(event))).map((event) =>
      frame(onlyPsa(event) ? EVENT_PSA : EVENT, event[0].time, concat(event.map(({ bytes }) => bytes)), event[0].number)
    ),
  );
}

Deno.test("the builder agrees with a brute-force one", async () => {
  const input = fc.record({
    times: fc.array(fc.integer({ min: START, max: START + 400 }), { maxLength: 60, size: "max" }),
    offset: fc.integer({ min: -50, max: 50 }),
    ancillary: fc.boolean(),
  });
  const rules = fc.record({
    window: fc.nat(20),
    minFold: fc.integer({ min: 1, max: 3 }),
    needsAncillary: fc.boolean(),
  });
  const property = fc.asyncProperty(
    fc.array(input, { minLength: 1, maxLength: 5 }),
    rules,
    fc.integer({ min: 20, max: 3000 }),
    async (drawn, rules, batchBytes) => {
      const inputs = drawn.map(({ times, offset, ancillary }, index) => ({
        times: times.toSorted((a, b) => a - b),
        offset,
        make: (time, number) =>
          ancillary ? frame(RANC0, time, new Uint8Array([index]), number) : psaFrame(time, index, undefined, number),
      }));
      const names = inputs.map((_, index) => `in${index}`),
        byName = (value) => Object.fromEntries(names.map((name, i) => [name, value(inputs[i], name)]));
      using scratch = new Scratch(byName(({ times, make }) => concat(times.map(make))));
      const result = await scratch.run({
        ...byName((_, name) => ({ use: "adf-reader", files: name, allow_empty: true })),
        build: {
          use: "event-builder",
          from: names,
          window: `${rules.window} ticks`,
          min_fold: rules.minFold,
          mandatory: rules.needsAncillary ? ["data:ranc0"] : [],
          offsets: byName(({ offset }) => `${10 * offset} ns`),
        },
        save: { use: "adf-writer", from: "build", file: "out.adf" },
      }, { batchBytes, capacity: 1 });
      assert.ok(result.complete, result.failures[0]?.text);
      assert.deepEqual(scratch.read("out.adf"), bruteForce(inputs, rules));
    },
  );
  await fc.assert(property, { seed: 20270102, numRuns: 150 });
});

Deno.test("as a merger it nests events, and shifts all the timestamps of an input", async () => {
  const built = (time) => composite(EVENT_PSA, time, [psaFrame(time), psaFrame(time + 2, 1)]);
  using scratch = new Scratch({
    "agata.adf": concat([built(100), built(900)]),
    "anc.adf": frame(RANC0, 135, new Uint8Array(3)),
  });
  const result = await scratch.run({
    agata: { use: "adf-reader", files: "agata.adf" },
    anc: { use: "adf-reader", files: "anc.adf" },
    merge: {
      use: "event-builder",
      from: ["agata", "anc"],
      window: "100 ns",
      offsets: { agata: "300 ns" },
      mandatory: "data:ranc0",
    },
    save: { use: "adf-writer", from: "merge", file: "out.adf" },
  });
  assert.deepEqual(scratch.read("out.adf"), composite(EVENT, 130, [built(130), frame(RANC0, 135, new Uint8Array(3))]));
  assert.deepEqual({ ...result.totals.merge.rejected }, { "no data:ranc0 in the event": 1 });
});

Deno.test("a frame without a time follows the event that it came in, at any batch size", async () => {
  const conf = frame(CONF, 5, new Uint8Array(9)),
    input = concat([conf, psaFrame(100), conf, psaFrame(101), conf, psaFrame(900)]);
  for (const batchBytes of [20, 120, 1000]) {
    const { output } = await runActor(builder, { input, batchBytes });
    const events = [
      composite(EVENT_PSA, 100, [psaFrame(100), psaFrame(101)]),
      composite(EVENT_PSA, 900, [psaFrame(900)]),
    ];
    assert.deepEqual(output, concat([conf, events[0], conf, conf, events[1]]));
  }
});

Deno.test("an event may be larger than a batch, but not than the limit", async () => {
  const big = frame(RANC0, 7, new Uint8Array(900_000));
  const { output } = await runActor(builder, { input: concat([big, big, big]) });
  assert.deepEqual(parse(output).map(({ children }) => children.length), [3]);
  await assert.rejects(runActor(builder, { input: concat(Array(20).fill(big)) }), /limit of 16777216 bytes/);
});

Deno.test("an offset between ticks is refused", async () => {
  await assert.rejects(
    runActor(builder, { options: { offsets: { input: "15 ns" } } }),
    /not a whole number of 10 ns ticks/,
  );
});

Deno.test("the fold may count types and have a limit, and events may go without their wrapper", async () => {
  const ancillary = (time) => frame(RANC0, time, new Uint8Array(4));
  const pair = [psaFrame(100), psaFrame(101)], mixed = [psaFrame(200), ancillary(201), psaFrame(202)];
  const build = async (options) =>
    (await runActor(builder, { input: concat([...pair, ...mixed, ancillary(300)]), options })).output;
  assert.deepEqual(await build({ min_fold: 2, fold_of: "types", wrap: false }), concat(mixed));
  assert.deepEqual(await build({ min_fold: 2, max_fold: 2 }), frame(EVENT_PSA, 100, concat(pair)));
  await assert.rejects(build({ min_fold: 3, max_fold: 2 }), /max_fold is below min_fold/);
});
