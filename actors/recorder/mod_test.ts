import assert from "node:assert/strict";
import { runActor } from "agaflow/testing";
import { concat } from "../../tests/support/frames.ts";
import { assertHolds, frames, stateOf } from "../../tests/support/recording.ts";
import { Scratch } from "../../tests/support/run.ts";
import recorder from "./mod.ts";

Deno.test("it keeps writing while it waits for a chunk, and refuses a run folder that exists", async () => {
  using scratch = new Scratch();
  const given = frames(0, 200), options = { folder: scratch.path("new"), chunk_size: "1 kB" };
  await runActor(recorder, { input: concat(given), options, batchBytes: 500 });
  assert.deepEqual(scratch.list("new/run_0001"), ["run_0001-s000-c000.adf", "run_0001-s000.index"]);
  await assert.rejects(runActor(recorder, { input: concat(frames(5, 1)), options }), /never overwritten/);
  await assertHolds(scratch.path("new/run_0001"), given);
  assert.equal(await stateOf(scratch.path("new/run_0001")), "good");
});
