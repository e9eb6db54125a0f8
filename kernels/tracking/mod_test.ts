import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { framesOf, makeFrames } from "agaflow/testing";
import { eventPsa, GammasView, layout, psa, recoil } from "../../runtime/adf/mod.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import { withCrystals } from "../common/array_options.ts";
import { A180 } from "../geometry/mod.ts";
import { transportKernel } from "../transport/mod.ts";
import { IMPOSSIBLE_RECOIL, OUTCOME_WORDS, TRUE_ENERGY, TRUE_ORDER, TRUE_OWNER } from "./layout.ts";
import { arrayTable, Tracker, trackingKernel } from "./mod.ts";
import { anyCascade, EventSource } from "./training/events.ts";
import { train } from "./training/train.ts";
import { formatWeights, parseWeights, shippedWeights } from "./weights.ts";

const { module } = await loadKernel(trackingKernel), transport = (await loadKernel(transportKernel)).module;
const SHIPPED = await shippedWeights();
const OFT = { position_error: 8, energy_error: 3, track_cut: 0.05, single_cut: 0.02, isolation: 40, inner_radius: 235 };

/** OFT, unless it is given weights. */
function trackerFor({ geometry = A180, source = [0, 0, 0], weights, leastScore = 0.3 }) {
  const tracker = new Tracker(module);
  tracker.setArray(arrayTable(geometry));
  tracker.setEmitter(source, [0, 0, 0]);
  if (weights) tracker.useLikelihood(weights, leastScore);
  else tracker.useOft(OFT);
  return tracker;
}

/** Each tracked gamma ray against the truth. `hits` has, for each event, { energy, owner, order, emitted }. */
function judge(tracker, { batch, offsets, hits }) {
  const outcomes = tracker.track(batch, offsets), view = new GammasView();
  return hits.flatMap((event, index) => {
    view.moveTo(tracker.data, outcomes[OUTCOME_WORDS * index + 1]);
    return Array.from({ length: view.gammaCount }, (_, number) => {
      const { energy, score, first } = view.gamma(number), off = (hit) => Math.abs(hit.energy - first.energy);
      const { owner, order, emitted } = event.reduce((best, hit) => off(hit) < off(best) ? hit : best);
      const isPeak = Math.abs(energy - emitted) <= 3 + 0.002 * emitted;
      return {
        energy,
        score,
        isPeak,
        isFirst: isPeak && !event.some((hit) => hit.owner === owner && hit.order < order),
      };
    });
  });
}

const countOf = (gammas, flag) => gammas.filter((gamma) => gamma[flag]).length;

/** In %. */
function figures(settings, samples) {
  const tracker = trackerFor(settings), gammas = samples.flatMap((sample) => judge(tracker, sample));
  const peaks = countOf(gammas, "isPeak"), emitted = samples.reduce((sum, sample) => sum + sample.emitted, 0);
  const efficiency = 100 * peaks / emitted, peakToTotal = 100 * peaks / gammas.length;
  const firstRight = 100 * countOf(gammas, "isFirst") / peaks;
  return { efficiency, peakToTotal, product: efficiency * peakToTotal / 100, firstRight };
}

function trueHits(event) {
  return framesOf(event, psa).flatMap((frame) =>
    Array.from({ length: frame.hitCount }, (_, index) => {
      const at = layout.PSA_HEAD_BYTES + layout.HIT_BYTES * index + layout.HIT_TRAPPING;
      const [owner, order] = [frame.u16(at + TRUE_OWNER), frame.u16(at + TRUE_ORDER)];
      return { energy: frame.hit(index).energy, owner, order, emitted: frame.f32(at + TRUE_ENERGY) };
    })
  );
}

/** About 8000 hits a sample. */
function simulate(samples, { geometry = A180, source = [0, 0, 0], errors = "gaussian", cascade }) {
  const events = new EventSource(transport, geometry, 2718);
  return Array.from({ length: samples }, () => {
    const lesson = events.draw(8000, { source, errors, cascade }), batch = lesson.batch.slice();
    return { ...lesson, batch, hits: framesOf(batch, eventPsa).map((event) => trueHits(event.bytes)) };
  });
}

const line = (keV, multiplicity) => () => Array(multiplicity).fill(keV);
const QUARTER = withCrystals(A180, ["0-44"]);

for (
  const [name, leastGain, conditions] of [
    ["60Co", 1.45, { cascade: () => [1173.2, 1332.5] }],
    ["30 gamma rays of 344 keV", 1.25, { cascade: line(344, 30) }],
    ["pair production", 3, { cascade: line(7000, 1) }],
    ["a PSA's errors", 1.3, { cascade: line(1000, 10), errors: "tailed" }],
    ["rated hits", 1.3, { cascade: line(1000, 10), errors: "rated" }],
    ["45 crystals and a source near them", 1.3, { cascade: line(1000, 10), geometry: QUARTER, source: [0, 0, -100] }],
  ]
) {
  Deno.test(`likelihood beats OFT on ${name}`, () => {
    const samples = simulate(4, conditions), oft = figures(conditions, samples);
    const ours = figures({ ...conditions, weights: SHIPPED }, samples), both = JSON.stringify({ ours, oft });
    assert.ok(ours.product > leastGain * oft.product, both);
    for (const figure of ["efficiency", "peakToTotal", "firstRight"]) assert.ok(ours[figure] > oft[figure], both);
  });
}

const countNear = (gammas, keV, width = 3 + 0.002 * keV) =>
  gammas.filter(({ energy }) => Math.abs(energy - keV) <= width).length;

for (const cascade of [[511, 1275], [511, 3000], [511, 511, 3000]]) {
  Deno.test(`annihilation photons from the source stay apart in ${cascade.join(" + ")} keV`, () => {
    const samples = simulate(12, { cascade: () => cascade }), upper = cascade.at(-1);
    const [oft, ours] = [trackerFor({}), trackerFor({ weights: SHIPPED })].map((tracker) => {
      const gammas = samples.flatMap((sample) => judge(tracker, sample));
      return { lower: countNear(gammas, 511), upper: countNear(gammas, upper), sum: countNear(gammas, 511 + upper) };
    });
    const both = JSON.stringify({ ours, oft });
    assert.ok(ours.lower >= oft.lower && ours.upper > 1.1 * oft.upper && ours.sum < 0.03 * ours.upper, both);
  });
}

Deno.test("a smooth spectrum gets no marked peak or dip at 511 keV", () => {
  const cascade = (random) => Array.from({ length: 5 }, () => random.between(300, 1000));
  const tracker = trackerFor({ weights: SHIPPED });
  const gammas = simulate(40, { cascade }).flatMap((sample) => judge(tracker, sample));
  const excess = countNear(gammas, 511, 5) / (countNear(gammas, 511, 50) / 10) - 1;
  assert.ok(Math.abs(excess) < 0.15, `the excess is ${excess}`);
});

Deno.test("the score is the probability of a peak count", () => {
  for (const conditions of [{}, { errors: "rated", geometry: QUARTER }]) {
    const tracker = trackerFor({ ...conditions, weights: SHIPPED, leastScore: 0.1 });
    const gammas = simulate(12, { ...conditions, cascade: anyCascade }).flatMap((sample) => judge(tracker, sample));
    for (let tenth = 1; tenth < 10; tenth++) {
      const bin = gammas.filter(({ score }) => Math.floor(10 * score) === tenth);
      const promised = bin.reduce((sum, { score }) => sum + score, 0) / bin.length;
      const found = countOf(bin, "isPeak") / bin.length;
      assert.ok(Math.abs(found - promised) < 0.04, `${found} are peaks where ${promised} should be`);
    }
  }
});

Deno.test("a higher least score trades efficiency for P/T", () => {
  const samples = simulate(1, { cascade: line(1000, 10) });
  const [loose, strict] = [0.1, 0.6].map((leastScore) => figures({ weights: SHIPPED, leastScore }, samples));
  assert.ok(strict.efficiency < loose.efficiency - 5 && strict.peakToTotal > loose.peakToTotal + 15);
});

Deno.test("an event's gamma rays do not depend on the events beside it", () => {
  const [{ batch, offsets }] = simulate(1, { cascade: anyCascade });
  for (const tracker of [trackerFor({}), trackerFor({ weights: SHIPPED })]) {
    const frames = (chosen) => {
      const outcomes = tracker.track(batch, chosen), view = new GammasView();
      return [...chosen].map((_, index) =>
        view.moveTo(tracker.data, outcomes[OUTCOME_WORDS * index + 1]).bytes.slice()
      );
    };
    const together = frames(offsets), alone = together.slice(0, 300).map((_, n) => frames(offsets.slice(n, n + 1))[0]);
    assert.deepEqual(alone, together.slice(0, 300));
    assert.deepEqual(frames(offsets.toReversed()).reverse(), together);
  }
});

Deno.test("a recoil that an actor made wrongly gives no gamma rays", () => {
  for (const beta of [1, NaN]) {
    const frame = makeFrames((out) => out.create(recoil).setVelocity(0, 0, beta));
    assert.deepEqual([...trackerFor({}).track(frame, Uint32Array.of(0))], [IMPOSSIBLE_RECOIL, 0]);
  }
});

Deno.test("a short training is repeatable, and already beats OFT on its own array", async () => {
  const conditions = { geometry: withCrystals(A180, ["30-89"]), source: [0, 0, -30] };
  const trained = (seed, steps) => train({ ...conditions, seed, steps });
  assert.deepEqual(await trained(5, 20), await trained(5, 20));
  assert.notDeepEqual(await trained(5, 20), await trained(6, 20));
  const weights = parseWeights(formatWeights(await trained(5, 400), "test"), "test");
  const samples = simulate(3, { ...conditions, cascade: line(1000, 5) });
  assert.ok(figures({ ...conditions, weights }, samples).product > 1.15 * figures(conditions, samples).product);
});

function geant4Sample(name) {
  const read = (ending) =>
    new Uint8Array(gunzipSync(Deno.readFileSync(sharedPath(`data/tracking/${name}.${ending}.gz`))));
  const batch = read("adf"), events = framesOf(batch, eventPsa), byTimestamp = new Map();
  let emitted = 0;
  for (const text of new TextDecoder().decode(read("truth.txt")).split("E ").slice(1)) {
    const [[timestamp, ...energies], ...rows] = text.trim().split("\n").map((row) => row.split(" ").map(Number));
    emitted += energies.length;
    byTimestamp.set(
      timestamp,
      rows.map(([energy, , , , owner, order]) => ({ energy, owner, order, emitted: energies[owner] })),
    );
  }
  const hits = events.map(({ timestamp }) => byTimestamp.get(timestamp));
  return { batch, offsets: Uint32Array.from(events, ({ offset }) => offset), hits, emitted };
}

// The figures are those of the Orsay program on the same files.
for (const [name, efficiency, peakToTotal] of [["m1", 39.7, 52.3], ["m30", 28.1, 39.2]]) {
  Deno.test(`on Geant4's ${name}, oft matches the original and likelihood beats it`, { ignore: lacksShared }, () => {
    const samples = [geant4Sample(name)], oft = figures({}, samples), ours = figures({ weights: SHIPPED }, samples);
    const both = JSON.stringify({ ours, oft });
    assert.ok(Math.abs(oft.efficiency - efficiency) < 0.5 && Math.abs(oft.peakToTotal - peakToTotal) < 0.5, both);
    assert.ok(ours.product > 1.45 * oft.product && ours.efficiency > efficiency && ours.firstRight > 94.5, both);
  });
}
