import assert from "node:assert/strict";
import { Frame, psa, recoil, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { ancillary } from "./ancillary.ts";
import simulator from "./mod.ts";

const simulate = async (options, batchBytes) =>
  (await runActor(simulator, { options: { emit: "hits", decays: 2000, ...options }, batchBytes })).output;
const near = (actual, expected, tolerance) =>
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
const emittedIn = (stream) => framesOf(stream, truth).flatMap((decay) => truth.describe(decay).emitted);
const EVERYTHING = { truth: true, recoil: { beta: 0.1, cone: "10 deg", frames: true }, ancillary: { delay: "3 us" } };

Deno.test("a seed gives the same bytes whatever the batch size, and another seed does not", async () => {
  const stream = await simulate(EVERYTHING);
  assert.deepEqual(await simulate(EVERYTHING, 300), stream);
  assert.notDeepEqual(await simulate({ ...EVERYTHING, seed: 2 }), stream);
});

Deno.test("frames come in time order, and decays as a Poisson process", async () => {
  const stream = await simulate({ ...EVERYTHING, rate: "1 MHz", decays: 5000 }), frame = new Frame();
  for (let at = 0, last = 0; at < stream.length; at += frame.length, last = frame.timestamp) {
    assert.ok(frame.moveTo(new DataView(stream.buffer), at).timestamp >= last);
  }
  const decays = framesOf(stream, truth), times = decays.map((decay) => 10 * decay.timestamp + decay.time);
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  near(gaps.reduce((a, b) => a + b) / gaps.length, 1000, 50);
  near(gaps.filter((gap) => gap > 1000).length / gaps.length, Math.exp(-1), 0.03);
  assert.deepEqual(
    framesOf(stream, ancillary).map(({ timestamp }) => timestamp - 300),
    decays.map(({ timestamp }) => timestamp),
  );
});

Deno.test("sources emit their lines at their intensities", async () => {
  const emitted = emittedIn(
    await simulate({ source: ["Eu-152", "137cs", "2 MeV to 3 MeV"], truth: true, decays: 20000 }),
  );
  const percent = (low, high) => emitted.filter(({ energy }) => energy > low && energy < high).length / 200;
  for (const [keV, expected] of [[121, 28.5], [244, 7.55], [344, 26.6], [1408, 20.9], [661, 85.1]]) {
    near(percent(keV, keV + 1), expected, 1);
  }
  near(percent(2000, 2500), 50, 1.5);
  assert.equal(emittedIn(await simulate({ source: "1 MeV", multiplicity: 30, truth: true, decays: 10 })).length, 300);
});

Deno.test("only the crystals present give frames", async () => {
  const frames = framesOf(await simulate({ crystals: ["00A..00B", "2-2", 100] }), psa);
  assert.deepEqual(new Set(frames.map(({ crystal }) => crystal)), new Set([0, 1, 2, 100]));
});

Deno.test("recoil frames hold the velocity that undoes the Doppler shift", async () => {
  const stream = await simulate({ ...EVERYTHING, source: "1 MeV" }), decays = framesOf(stream, truth);
  const recoils = framesOf(stream, recoil);
  assert.equal(recoils.length, decays.filter(({ depositCount }) => depositCount > 0).length);
  for (const frame of recoils) {
    const emitted = decays[frame.eventNumber].emitted(0);
    const along = [0, 1, 2].reduce((sum, axis) => sum + frame.velocity(axis) * emitted.direction(axis), 0);
    near(emitted.energy * (1 - along) / Math.sqrt(1 - frame.beta ** 2), 1000, 0.01);
    assert.ok(frame.velocity(2) > 0.1 * Math.cos(0.175));
  }
  assert.ok(recoils.some((frame) => frame.velocity(0) > 0.01));
});

Deno.test("real time gives the same bytes as flat out", async () => {
  assert.deepEqual(await simulate({ real_time: true }), await simulate({}));
});

Deno.test("impossible settings are refused with their cause", async () => {
  for (
    const [options, message] of [
      [{ source: "22Na" }, /source: "22Na" .*60Co/],
      [{ source: "1 keV" }, /outside 20 keV to 17 MeV/],
      [{ multiplicity: 501 }, /1002 gamma rays, over the limit/],
      [{ crystals: [] }, /the list is empty/],
      [{ crystals: "44-0" }, /not a rising range/],
      [{ crystals: "0-180" }, /"180" is not a crystal/],
      [{ position: [0, 0, "30 cm"] }, /inside the array/],
    ]
  ) await assert.rejects(simulate(options), message);
});
