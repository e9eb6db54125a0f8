import assert from "node:assert/strict";
import { Run } from "../../runtime/engine/run.ts";
import { concat, frame, RANC0, range } from "./frames.ts";
import { until } from "./waiting.ts";

/** Frames of many sizes up to `mostBytes`, no two alike. */
export const variedFrames = (count, mostBytes = 8088) =>
  range(count).map((index) => {
    const payload = new Uint8Array(index % 3 === 0 ? mostBytes - 20 : (index * 7919) % (mostBytes - 20));
    return frame(RANC0, 1000 * index, payload.fill(index), index);
  });

export const assertSame = (bytes, frames) => assert.ok(Buffer.from(bytes).equals(concat(frames)), "the bytes differ");

/** Starts a run of `receive` into out.adf, and waits until it takes frames. */
export async function receiving(scratch, receive, more = {}, settings = {}) {
  const plan = await scratch.plan({ receive, save: { use: "adf-writer", from: "receive", file: "out.adf" }, ...more });
  const run = new Run(plan, { workers: 0, ...settings }), result = run.execute();
  assert.ok(await run.ready);
  const account = () => run.status().actors[0].account;
  const has = (frames) => until(() => account().out >= frames);
  return { run, result, account, has, stop: () => (run.interrupt(), result) };
}
