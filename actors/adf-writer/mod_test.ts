import assert from "node:assert/strict";
import { runActor } from "agaflow/testing";
import { OutputFile } from "../../runtime/storage/output_file.ts";
import { concat, psaFrame, range } from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";
import writer from "./mod.ts";

Deno.test("the file holds the frames and nothing else, and replaces the remains of an earlier try", async () => {
  using scratch = new Scratch({ "new/a.adf.incomplete": "old", "new/a.adf.inprogress": "x".repeat(99_999) });
  const input = concat(range(50).map((time) => psaFrame(time)));
  await runActor(writer, { input, options: { file: scratch.path("new/a.adf") }, batchBytes: 500 });
  assert.deepEqual(scratch.list("new"), ["a.adf"]);
  assert.deepEqual(scratch.read("new/a.adf"), input);
});

Deno.test("a file that another run is writing is left alone", async () => {
  using scratch = new Scratch();
  const other = new OutputFile(scratch.path("a.adf"));
  other.write(psaFrame(1));
  await assert.rejects(
    runActor(writer, { input: psaFrame(2), options: { file: scratch.path("a.adf") } }),
    /another run is writing/,
  );
  await other.close(true);
  assert.deepEqual(scratch.read("a.adf"), psaFrame(1));
});
