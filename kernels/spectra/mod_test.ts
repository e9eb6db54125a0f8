import assert from "node:assert/strict";
import { HITS } from "../../runtime/monitor/spectra/standard.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { concat, psaFrame, range } from "../../tests/support/frames.ts";
import { Counter, spectraKernel } from "./mod.ts";
import { addHigh } from "./table.ts";

const { module } = await loadKernel(spectraKernel);

function countHits(bytes, prepare = () => {}) {
  const counter = new Counter(module), { table } = HITS, slabs = counter.newSlabs(table, 181);
  const stage = counter.addStage({ hits: { table, slabs }, entersPlainEvents: true });
  prepare(slabs);
  for (let at = 0; at < bytes.length;) {
    at += counter.listEvents(stage, new DataView(bytes.buffer), at, bytes.length).bytes;
  }
  counter.settle();
  return (name, crystal = 0) => {
    const place = table.places.find((place) => place.name === name), sums = new Float64Array(place.bins);
    const outside = place.addTo(sums, slabs[crystal], 0, 0, 1);
    return { outside, ...Object.fromEntries([...sums.entries()].filter(([, count]) => count > 0)) };
  };
}

Deno.test("a bin holds its lower edge, and all that is off an axis is outside", () => {
  const off = [-4.001, 96, NaN, Infinity, -Infinity, 3e7, -3e7, -25165824, 1e30];
  const hits = [-4, -0.001, 0, 95.99, ...off].map((z) => [35, 41, -42, z, 1]);
  const read = countHits(concat([psaFrame(1, 7, hits), psaFrame(2, 9999, [[36, 0, 42, 0, 1], [-1, NaN, 0, 0, 1]])]));
  assert.deepEqual(read("hit.z", 7), { 0: 1, 1: 1, 2: 1, 49: 1, outside: off.length });
  assert.deepEqual(read("hit.x-hit.y", 7), { [41 * 42]: hits.length, outside: 0 });
  assert.deepEqual(read("core.energy", 7), { [hits.length]: 1, outside: 0 });
  assert.deepEqual([read("hit.segment", 180), read("hit.x-hit.y", 180)], [{ outside: 2 }, { outside: 2 }]);
});

Deno.test("counts go on past 2^32, through long streams and frames of any size", () => {
  const hit = [3, 0, 0, 0, 1], large = psaFrame(1, 0, range(60_000).map(() => hit));
  const frames = [psaFrame(1, 0, []), psaFrame(1, 0, [hit]), large, large, large, large, psaFrame(1, 0, [hit])];
  const { start } = HITS.table.places.find(({ name }) => name === "hit.segment");
  const read = countHits(concat(frames), ([slab]) => addHigh(slab, start + 3, 2 ** 32 - 256));
  assert.deepEqual(read("hit.segment"), { 3: 2 ** 32 - 256 + 240_002, outside: 0 });
});
