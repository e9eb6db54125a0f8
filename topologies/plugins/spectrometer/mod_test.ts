import assert from "node:assert/strict";
import { layout, recoil } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import actor, { ion, payload } from "./mod.ts";

const decode = (words, options = {}) => {
  const input = makeFrames((out) => {
    const frame = out.create(payload, 2 * words.length);
    words.forEach((word, index) => frame.setU16(layout.KEY_BYTES + 2 * index, word));
  });
  return runActor(actor, { input, options });
};

Deno.test("an ion along the axis gives its speed, mass and direction", async () => {
  const { output } = await decode([2, 10007, 0, 2048, 1, 2048, 3, 40000, 4, 6930], { angle: "90 deg" });
  const [found] = framesOf(output, ion), [motion] = framesOf(output, recoil);
  assert.deepEqual([found.beta.toFixed(4), found.mass.toFixed(1), found.partCount], ["0.1000", "100.0", 2]);
  assert.deepEqual([0, 1, 2].map((axis) => Math.round(1e4 * motion.velocity(axis)) | 0), [1000, 0, 0]);
});

Deno.test("a payload without a time gives no ion, and a damaged one an error", async () => {
  assert.deepEqual(framesOf((await decode([0, 2048, 1, 2048])).output, ion), []);
  await assert.rejects(decode([0, 2048, 1]), /6 bytes is not made of whole words/);
  await assert.rejects(decode([9, 0]), /no channel 9/);
});
