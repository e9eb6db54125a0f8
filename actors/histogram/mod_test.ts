import assert from "node:assert/strict";
import { ccrystal } from "agaflow";
import { makeFrames, runActor } from "agaflow/testing";
import { composite, concat, EVENT_PSA, psaFrame } from "../../tests/support/frames.ts";
import { Scratch } from "../../tests/support/run.ts";
import histogram from "./mod.ts";

const input = concat([
  composite(EVENT_PSA, 1, [psaFrame(1, 0, [[0, 0, 1, 0, 1], [1, 2, 0, 0, 1]]), psaFrame(1, 1, [[2, 1, 2, 0, 1]])]),
  psaFrame(2, 2, [[0, 1, 1, 0, 3]]),
]);

async function fill(spectrum, stream = input) {
  using scratch = new Scratch();
  await runActor(histogram, { input: stream, options: { file: scratch.path("s.json"), spectra: { one: spectrum } } });
  return JSON.parse(scratch.text("s.json")).spectra.one;
}

Deno.test("a spectrum counts each value, inside events too, and those beyond its axis", async () => {
  const { x, counts, outside } = await fill({ x: { quantity: "core.energy", to: "0.003 MeV" } });
  assert.deepEqual([x, counts, outside], [
    { quantity: "core.energy", unit: "keV", from: 0, to: 3, bins: 3 },
    [0, 1, 1],
    1,
  ]);
  assert.deepEqual((await fill({ x: { quantity: "event.fold", to: 3 } })).counts, [0, 0, 1]);
});

Deno.test("a matrix pairs values by part, by frame, by event, or with each other", async () => {
  const axis = (quantity, unit = "") => ({ quantity, to: `3${unit}` });
  const cases = [
    [axis("hit.x", "mm"), axis("hit.y", "mm"), [0, 1, 0, 0, 1, 1, 1, 0, 0]],
    [axis("crystal.id"), axis("hit.segment"), [1, 1, 0, 0, 0, 1, 1, 0, 0]],
    [axis("event.fold"), axis("hit.segment"), [0, 0, 0, 0, 0, 0, 1, 1, 1]],
    [axis("crystal.id"), axis("crystal.id"), [0, 1, 0, 1, 0, 0, 0, 0, 0]],
  ];
  for (const [x, y, counts] of cases) assert.deepEqual((await fill({ x, y })).counts, counts);
});

Deno.test("a quantity that two types of the stream hold needs a choice", async () => {
  const both = concat([input, makeFrames((out) => out.create(ccrystal, 1))]),
    x = { quantity: "core.energy", to: "2 keV" };
  await assert.rejects(fill({ x }, both), /both data:psa and data:ccrystal frames hold core\.energy/);
  assert.deepEqual((await fill({ x, frame: "data:ccrystal" }, both)).counts, [1, 0]);
});

Deno.test("a wrong axis is refused", async () => {
  await assert.rejects(fill({ x: { quantity: "gamma.enrgy", to: "1 keV" } }), /Did you mean "gamma\.energy"/);
  await assert.rejects(fill({ x: { quantity: "hit.x", to: "1 keV" } }), /one of mm/);
  await assert.rejects(fill({ x: { quantity: "hit.x", from: "2 mm", to: "1 mm" } }), /must be above/);
  await assert.rejects(fill({ x: { quantity: "hit.x", to: "1 mm", bins: 1e9 } }), /over the limit/);
  await assert.rejects(runActor(histogram, { input, options: { spectra: {} } }), /at least one spectrum/);
});
