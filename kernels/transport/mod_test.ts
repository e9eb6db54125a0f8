import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { psa, truth } from "agaflow";
import { framesOf } from "agaflow/testing";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { mean, near } from "../../tests/support/numbers.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import { rowsOf } from "../common/text_table.ts";
import { A180, distanceOutside, electrodeAt, shapeOf, toLocal, toWorld } from "../geometry/mod.ts";
import { Transport, transportKernel } from "./mod.ts";

const { module } = await loadKernel(transportKernel);
const transport = new Transport(module);
const EXACT = { packing: "segment", packingDistance: 5, threshold: 0, positionSmearing: 0, energySmearing: 0 };

const total = ({ deposits }) => deposits.reduce((sum, { energy }) => sum + energy, 0);
const absorbed = (ray) => Math.abs(total(ray) - ray.energy) < 1;

const shoot = (energies) =>
  energies.map((keV, index) => {
    transport.begin(1, index);
    transport.emit(keV);
    const { emitted, deposits } = truth.describe(transport.finish());
    return { ...emitted[0], deposits };
  });
const rays = shoot(Array(30_000).fill(1000));

Deno.test("at 1 MeV the array sees and absorbs what it does in Geant4", () => {
  near(mean(rays, absorbed), 0.479, 0.015);
  near(mean(rays, ({ deposits }) => deposits.length > 0), 0.764, 0.015);
});

Deno.test("deposits lie in the active volume, in the segment under the nearest electrode", () => {
  for (const { crystal, segment, x, y, z } of rays.flatMap(({ deposits }) => deposits)) {
    const radius = Math.hypot(x, y), electrode = electrodeAt(shapeOf(crystal), x, y, z);
    assert.ok(distanceOutside(shapeOf(crystal), x, y, z) < 1e-3 && z >= 0 && z <= 89 && (radius > 5.59 || z < 12.41));
    assert.ok(segment === electrode || (radius < 34 && segment === electrode - 1));
  }
});

Deno.test("the first scattering follows Compton's formula", () => {
  const misses = rays.filter(({ deposits }) => deposits.length > 1).map(({ direction, deposits }) => {
    const [a, b] = deposits.map(({ crystal, x, y, z }) => toWorld(A180[crystal], [x, y, z]));
    const leg = b.map((value, axis) => value - a[axis]);
    const cosine = leg.reduce((sum, value, axis) => sum + value * direction[axis], 0) / Math.hypot(...leg);
    return Math.abs(1000 - deposits[0].energy - 1000 / (1 + 1000 / 511 * (1 - cosine)));
  });
  assert.ok(mean(misses, (keV) => keV < 20) > 0.7);
});

Deno.test("pair production gives the single-escape peak that it does in Geant4", () => {
  const losses = shoot(Array(20_000).fill(4000)).map((ray) => 4000 - total(ray));
  const share = (keV) => mean(losses, (loss) => Math.abs(loss - keV) < 1);
  near(share(511), 0.0125, 0.003);
  assert.ok(share(700) < 0.001);
});

Deno.test("from 30 keV to 8 MeV it agrees with Geant4", { ignore: lacksShared }, () => {
  const text = gunzipSync(Deno.readFileSync(sharedPath("data/tracking/GammaEvents.continuum.gz"))).toString();
  const theirs = [];
  for (const { fields } of rowsOf(text.slice(0, text.indexOf("\n-1", 8e6)), "").slice(2)) {
    const [crystal, energy, x, y, z, segment] = fields.map(Number);
    if (crystal < 0) theirs.push({ energy, deposits: [] });
    else theirs.at(-1).deposits.push({ crystal, energy, segment, z: toLocal(A180[crystal], [x, y, z])[2] });
  }
  const ours = shoot(theirs.map(({ energy }) => energy));
  const segments = ({ deposits }) => new Set(deposits.map(({ crystal, segment }) => `${crystal} ${segment}`)).size;
  for (const [low, high] of [[30, 150], [150, 700], [700, 2000], [2000, 8000]]) {
    const [a, b] = [ours, theirs].map((all) => all.filter(({ energy }) => energy >= low && energy < high));
    const [seenA, seenB] = [a, b].map((all) => all.filter(({ deposits }) => deposits.length > 0));
    near(mean(a, absorbed), mean(b, absorbed), 0.025, `absorbed from ${low} keV:`);
    near(mean(seenA, segments) / mean(seenB, segments), 1, 0.05, `segments from ${low} keV:`);
    near(...[seenA, seenB].map((seen) => mean(seen, ({ deposits }) => deposits[0].z)), 1.5, `depth from ${low} keV:`);
  }
});

function respond(response, owners, decay = 0) {
  transport.setResponse({ ...EXACT, ...response });
  transport.begin(1, decay);
  for (const deposits of owners) {
    transport.recordEmitted([0, 0, 1], 1000, 1000);
    for (const [crystal, segment, x, keV] of deposits) transport.recordDeposit(crystal, segment, [x, 0, 0], keV);
  }
  transport.finish();
  return Array.from({ length: transport.respond() }, (_, index) => {
    const { crystal, segment, x, energy, owner, order } = transport.hit(index);
    return [crystal, segment, Math.round(x * 1e3) / 1e3, energy, owner, order];
  });
}

Deno.test("packing merges by segment or by distance, and names the owner that gave most", () => {
  const owners = [[[7, 1, 0, 150], [3, 2, 0, 4]], [[7, 2, 30, 10], [7, 1, 8, 100], [7, 1, 4, 100], [7, 0, 12, 50]]];
  assert.deepEqual(respond({}, owners), [
    [3, 2, 0, 4, 0, 1],
    [7, 0, 12, 50, 1, 3],
    [7, 1, 3.429, 350, 1, 1],
    [7, 2, 30, 10, 1, 0],
  ]);
  assert.equal(respond({ packing: "none" }, owners).length, 6);
  assert.deepEqual(respond({ packing: "distance", threshold: 20 }, owners), [[7, 1, 4.5, 400, 1, 1]]);
  const frames = framesOf(transport.event.bytes, psa);
  assert.deepEqual(frames.map((frame) => [frame.crystal, frame.coreEnergy, frame.hit(0).x]), [[7, 410, 4.5]]);
});

Deno.test("smearing has its stated widths", () => {
  const smeared = { positionSmearing: 1, energySmearing: 2 };
  const hits = Array.from({ length: 10_000 }, (_, decay) => respond(smeared, [[[0, 0, 0, 400]]], decay)[0]);
  near(2.355 * Math.sqrt(mean(hits, (hit) => hit[2] ** 2)), 5.8, 0.15);
  near(2.355 * Math.sqrt(mean(hits, (hit) => (hit[3] - 400) ** 2)), 2 * Math.sqrt(2.48), 0.1);
});
