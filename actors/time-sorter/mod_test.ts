import assert from "node:assert/strict";
import fc from "fast-check";
import { runActor } from "agaflow/testing";
import { concat, CONF, frame, parse, RANC0, range } from "../../tests/support/frames.ts";
import sorter from "./mod.ts";

Deno.test("frames come out in time order, and equal ones in their order of arrival", async () => {
  const jitters = fc.array(fc.nat(30), { maxLength: 200, size: "max" });
  const property = fc.asyncProperty(jitters, fc.integer({ min: 20, max: 900 }), async (jitters, batchBytes) => {
    const frames = jitters.map((jitter, index) => ({ time: index + jitter, index }));
    const stream = (frames) => concat(frames.map(({ time, index }) => frame(RANC0, time, undefined, index)));
    const { output } = await runActor(sorter, { input: stream(frames), options: { window: "300 ns" }, batchBytes });
    assert.deepEqual(output, stream(frames.toSorted((a, b) => a.time - b.time)));
  });
  await fc.assert(property, { seed: 7 });
});

Deno.test("the bytes where a configuration frame would have a timestamp mean nothing", async () => {
  const input = concat([frame(CONF, 2n ** 60n), frame(RANC0, 20), frame(RANC0, 10)]);
  const { output } = await runActor(sorter, { input, options: { window: "100 ns" } });
  assert.deepEqual(parse(output).map(({ id, timestamp }) => id === CONF ? "conf" : timestamp), ["conf", 10, 20]);
});

Deno.test("a frame later than the window, a timestamp past 2^53 and a full buffer are errors", async () => {
  const late = concat([frame(RANC0, 21), frame(RANC0, 10)]);
  await assert.rejects(runActor(sorter, { input: late, options: { window: "100 ns" } }), /110 ns late/);
  await assert.rejects(runActor(sorter, { input: frame(RANC0, 2n ** 53n) }), /2\^53/);
  const bulky = concat(range(30).map((time) => frame(RANC0, time, new Uint8Array(100_000))));
  await assert.rejects(runActor(sorter, { input: bulky, options: { max_buffer: "2 MB" } }), /max_buffer of 2 MB/);
});
