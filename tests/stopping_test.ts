import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { Run } from "../runtime/engine/run.ts";
import { concat, psaFrame, range } from "./support/frames.ts";
import { listen } from "./support/listening.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const FRAMES = concat(range(2000).map((frame) => psaFrame(1000 * frame)));

for (const written of [undefined, FRAMES.subarray(0, 8610)]) {
  Deno.test(`one Ctrl-C ends a run whose pipe ${written ? "has fallen silent" : "has no writer yet"}`, async () => {
    using scratch = new Scratch();
    spawnSync("mkfifo", [scratch.path("pipe")]);
    await using run = await listen(scratch, "record", "--set", "input=pipe", "--json");
    using pipe = written && await Deno.open(scratch.path("pipe"), { write: true });
    await pipe?.write(written);
    await until(async () => (await run.status()).state === "running");
    if (written) await until(async () => (await run.status()).actors[0].account.out === 100);
    run.child.kill("SIGINT");
    const { code, stdout } = await run.ended;
    assert.deepEqual([code, JSON.parse(stdout).totals.record.consumed], [130, written ? 100 : 0]);
  });
}

for (const source of [{ use: "board", crystal: "00A" }, { use: "adf-reader", files: "in.adf" }]) {
  Deno.test(`a run from ${source.use} that is told to end names a consumer that hangs, and keeps the rest`, async () => {
    using scratch = new Scratch({ "in.adf": FRAMES });
    const plan = await scratch.plan({
      source,
      sleepy: { use: "hanger", from: "source", at: "enable" },
      save: { use: "adf-writer", from: "source", file: "out.adf" },
    });
    const run = new Run(plan, { workers: 1, transitionMs: 600, batchBytes: 1000 }), result = run.execute();
    await until(() => run.status().actors.find(({ name }) => name === "save").account.in > 0);
    run.interrupt();
    const { complete, failures } = await result;
    assert.ok(!complete && scratch.read("out.adf.incomplete").length > 0);
    assert.match(failures[0].text, /^sleepy: it has made no progress for 0\.6 s/);
  });
}

Deno.test("a live producer's busy time is what it works, not what it waits", async () => {
  using scratch = new Scratch({
    "t.yaml": JSON.stringify({
      actors: {
        boards: { use: "simulator", emit: "hits", rate: "20 kHz", endless: true, real_time: true },
        save: { use: "adf-writer", from: "boards", file: "out.adf" },
      },
    }),
  });
  await using run = await listen(scratch, "t.yaml");
  await until(async () => {
    const { actors: [{ busySeconds }] = [{}], seconds } = await run.status();
    return busySeconds > 0 && busySeconds < seconds / 2;
  });
});
