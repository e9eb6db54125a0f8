// What a new user leans on: early word of faults, a replay's last spectra, and a plugin's own columns.
import assert from "node:assert/strict";
import { CHANNEL_TABLE } from "../kernels/calibration/mod.ts";
import { listen } from "./support/listening.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const HITS = { use: "simulator", emit: "hits", decays: 200 };
const after = (source, actor) => JSON.stringify({ actors: { source, it: { from: "source", ...actor } } });
const saving = (source, actor) =>
  JSON.stringify({
    actors: { source, it: { from: "source", ...actor }, save: { use: "adf-writer", from: "it", file: "o.adf" } },
  });

Deno.test("validate finds the faults that an actor's start would", async () => {
  using scratch = new Scratch({ "Empty/notes.txt": "", [`Conf/00B/${CHANNEL_TABLE}`]: "nonsense" });
  const raw = { use: "simulator" };
  const faults = [
    [after(HITS, { use: "tcp-writer", connect: "nowhere" }), /^error: it: "nowhere" is not an address/],
    [after(HITS, { use: "histogram", spectra: { e: { x: { quantity: "core.enrgy", to: "1 MeV" } } } }), /core\.energy/],
    [saving(HITS, { use: "post-psa", calibration: "Empty" }), /^error: it: .*Empty holds no/],
    [saving(raw, { use: "preprocess", calibration: "Conf/00B" }), /^error: it: .*00B.*:1/],
  ];
  await Promise.all(faults.map(async ([topology, message], index) => {
    scratch.write(`${index}.yaml`, topology);
    const { code, stderr } = await scratch.agaflow("validate", `${index}.yaml`);
    assert.match(stderr, message), assert.equal(code, 2);
  }));

  scratch.write("all.yaml", saving(raw, { use: "preprocess", calibration: "Conf" }));
  const { code, stderr } = await scratch.agaflow("validate", "all.yaml");
  assert.match(stderr, /^warning: it: .*00B.*would end the run/), assert.equal(code, 0);
  assert.deepEqual(scratch.list().filter((name) => !name.endsWith(".yaml")), ["Conf", "Empty"]);
});

Deno.test("with --stay, a replay's spectra are served until the program is told to end", async () => {
  using scratch = new Scratch({ "t.yaml": after(HITS, { use: "adf-writer", file: "o.adf" }) });
  await using run = await listen(scratch, "t.yaml", "--stay");
  await until(async () => scratch.list().includes("t.report.json") && (await run.status()).state === "idle");
  const { counts } = await (await fetch(`http://${run.address}/api/spectrum?stage=source&name=core.energy`)).json();
  const frames = JSON.parse(scratch.text("t.report.json")).actors[0].created;
  assert.ok(frames > 0), assert.equal(counts.reduce((a, b) => a + b), frames);
  run.child.kill("SIGINT");
  assert.equal((await run.ended).code, 0);
});

Deno.test("the adf commands decode the frames of a plugin that is named", async () => {
  using scratch = new Scratch({
    "twice/package.json": JSON.stringify({ name: "twice", version: "1.0.0" }),
    "twice/mod.ts": `import { defineActor, defineRecord, psa } from "agaflow";
      const twice = defineRecord({ name: "data:twice", id: 0xfa7b0101, version: "1.0", fields: { energy: { type: "f32" } } });
      export default defineActor({ summary: "Doubles.", trigger: { needs: [psa], gives: [twice] },
        start: () => ({ frame: (event, out) => void (out.create(twice).energy = 2 * event.coreEnergy) }) });`,
  });
  await scratch.run(saving(HITS, { use: "./twice" }));
  const rows = async (...flags) => {
    const { stdout, stderr } = await scratch.agaflow("adf", "cat", "o.adf", "--format", "jsonl", ...flags);
    return { rows: stdout.trim().split("\n").map((line) => JSON.parse(line)), stderr };
  };
  assert.match((await rows()).stderr, /FA7B0101 frames have no named quantities.*--plugin/);
  const named = await rows("--plugin", "twice"), values = (name) => named.rows.flatMap((row) => row[name] ?? []);
  assert.ok(values("core.energy").length > 0), assert.equal(named.stderr, "");
  assert.deepEqual(values("twice.energy").map(Math.fround), values("core.energy").map((keV) => 2 * Math.fround(keV)));
  const dumped = await scratch.agaflow(
    "adf",
    "dump",
    "o.adf",
    "--plugin",
    "twice",
    "--type",
    "data:twice",
    "--limit",
    "1",
  );
  assert.equal(JSON.parse(dumped.stdout).energy, values("twice.energy")[0]);
});
