// Each correction, against the simulator's truth: without it, its figure must be measurably worse.
import assert from "node:assert/strict";
import { ccrystal, psa, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import postPsa from "../actors/post-psa/mod.ts";
import preprocess from "../actors/preprocess/mod.ts";
import analysis from "../actors/psa/mod.ts";
import simulator from "../actors/simulator/mod.ts";
import { simulatedCrystal, TRIGGER_SAMPLE } from "../kernels/digitiser/simulated_crystal.ts";
import { mean, near, quantile, times } from "./support/numbers.ts";
import { Scratch } from "./support/run.ts";
import { writeSimulatedConf } from "./support/simulated_conf.ts";

const LOW = 1173.228, HIGH = 1332.492, DEAD = 13;
/** Five crystals of one shape, which need one basis, close to the source. */
const ARRAY = { crystals: [0, 3, 6, 9, 12], position: [0, 0, "-170 mm"], truth: true, rate: "1 kHz" };

const run = async (actor, input, options) => (await runActor(actor, { input, options })).output;
const simulate = (options) => run(simulator, undefined, { ...ARRAY, ...options });
const calibrate = (input, options) => run(preprocess, input, { calibration: "simulated", ...options });
const analyse = (input) => run(analysis, input, { basis: "nominal" });
const correct = (input, options) => run(postPsa, input, { calibration: "simulated", ...options });

const raw = await simulate({ decays: 40_000, detector: { neutron_damage: "2 m", dead_segments: { "00A": DEAD } } });
const calibrated = await calibrate(raw), hits = await analyse(calibrated), corrected = await correct(hits);

/** Each crystal frame of a stream, with its decay and the deposits that the crystal really had. */
function withTruth(stream, type) {
  const decays = framesOf(stream, truth);
  return framesOf(stream, type).map((frame) => {
    const decay = decays[frame.eventNumber];
    const deposits = truth.describe(decay).deposits.filter(({ crystal }) => crystal === frame.crystal);
    return { frame, decay, deposits, keV: deposits.reduce((sum, { energy }) => sum + energy, 0) };
  });
}

const inPeak = (stream, type, line = HIGH) => withTruth(stream, type).filter(({ keV }) => Math.abs(keV - line) < 0.1);
const segmentEnergies = (frame) => times(36, (segment) => frame.segment(segment).energy).filter(Boolean);
const sumOf = (values) => values.reduce((a, b) => a + b, 0);
const segmentSum = ({ frame }) => sumOf(segmentEnergies(frame));
const hitSum = ({ frame }) => sumOf(times(frame.hitCount, (index) => frame.hit(index).energy));
const core = ({ frame }) => frame.coreEnergy;
const median = (values) => quantile(values, 0.5);
/** The FWHM, for a Gaussian. */
const width = (values) => quantile(values, 0.88) - quantile(values, 0.12);

/** The mean distance in mm from a hit to the centre of its segment's deposits. */
function positionError(stream) {
  const errors = withTruth(stream, psa).flatMap(({ frame, deposits }) =>
    psa.describe(frame).hits.flatMap((hit) => {
      const own = deposits.filter(({ segment }) => segment === hit.segment),
        keV = sumOf(own.map(({ energy }) => energy));
      const miss = [..."xyz"].map((axis) => hit[axis] - sumOf(own.map((one) => one[axis] * one.energy)) / keV);
      return keV > 100 ? [Math.hypot(...miss)] : [];
    })
  );
  return mean(errors, (mm) => mm);
}

/** In ns. */
const timeErrors = (stream, type, timeOf) =>
  withTruth(stream, type).filter(({ keV }) => keV > 300).map(({ frame, decay }) =>
    10 * (frame.timestamp - decay.timestamp + timeOf(frame) - TRIGGER_SAMPLE) - decay.time
  );

function assertBetter(what, figure, without, { atMost, factor }) {
  const report = `${what}: ${figure.toFixed(3)} with the correction and ${without.toFixed(3)} without`;
  assert.ok(figure <= atMost && without > factor * figure, report);
}

Deno.test("the whole chain leaves both 60Co peaks within 0.5 keV", () => {
  for (const line of [LOW, HIGH]) {
    const peak = inPeak(corrected, psa, line);
    assert.ok(peak.length > 500);
    for (const energy of [core, hitSum]) {
      near(median(peak.map(energy)), line, 0.5);
    }
  }
});

Deno.test("gains narrow the peak", async () => {
  const relativeWidth = (stream) => {
    const energies = inPeak(stream, ccrystal).map(segmentSum);
    return HIGH * width(energies) / median(energies);
  };
  const without = await calibrate(raw, { skip: "gains" });
  assertBetter("width, keV", relativeWidth(calibrated), relativeWidth(without), { atMost: 12, factor: 4 });
});

Deno.test("crosstalk correction keeps the peak in place as more segments fire", async () => {
  const undamaged = await simulate({ decays: 20_000 });
  const drift = async (skip) => {
    const peak = inPeak(await calibrate(undamaged, { skip }), ccrystal);
    const at = (fold) => median(peak.filter(({ frame }) => segmentEnergies(frame).length === fold).map(segmentSum));
    return Math.abs(at(3) - at(1));
  };
  assertBetter("fold 3 against 1, keV", await drift([]), await drift("crosstalk"), { atMost: 0.5, factor: 4 });
});

Deno.test("recovery gives a dead segment its energy", async () => {
  const error = (stream) =>
    median(
      withTruth(stream, ccrystal).filter(({ frame }) => frame.crystal === 0).flatMap(({ frame, deposits }) => {
        const keV = sumOf(deposits.filter(({ segment }) => segment === DEAD).map(({ energy }) => energy));
        return keV > 50 ? [Math.abs(frame.segment(DEAD).energy - keV)] : [];
      }),
    );
  const without = await calibrate(raw, { skip: "dead_segment" });
  assertBetter("error, keV", error(calibrated), error(without), { atMost: 3, factor: 20 });
});

Deno.test("decay correction brings a trace's end to its energy", async () => {
  const droop = (stream) =>
    Math.abs(mean(inPeak(stream, ccrystal), ({ frame }) => frame.coreEnergy - frame.core(0).sample(95)));
  const without = await calibrate(raw, { skip: "decay" });
  assertBetter("droop, keV", droop(calibrated), droop(without), { atMost: 1, factor: 8 });
});

for (const [skip, factor] of [["baseline", 2], ["alignment", 1.1]]) {
  Deno.test(`${skip} lowers the position error`, async () => {
    const without = await analyse(await calibrate(raw, { skip }));
    assertBetter("error, mm", positionError(hits), positionError(without), { atMost: 4, factor });
  });
}

Deno.test("the constant fraction narrows the time spread", async () => {
  const spread = (stream) =>
    width(timeErrors(stream, ccrystal, (frame) => {
      return frame.core(0).time - simulatedCrystal(frame.crystal, frame.crystalStatus).clockOffsetNs / 10;
    }));
  const without = await calibrate(raw, { skip: "start_time" });
  assertBetter("FWHM, ns", spread(calibrated), spread(without), { atMost: 11, factor: 2 });
});

Deno.test("time shifts bring the crystals together", async () => {
  const errors = (stream) => timeErrors(stream, psa, (frame) => frame.coreTime);
  const without = await correct(hits, { skip: "time_shift" });
  assertBetter("FWHM, ns", width(errors(corrected)), width(errors(without)), { atMost: 11, factor: 2 });
  near(median(errors(corrected)), 0, 2);
});

Deno.test("trapping correction narrows the peak, and forcing to the core narrows it further", async () => {
  const widthWith = async (options, energy) => width(inPeak(await correct(hits, options), psa).map(energy));
  const cores = await widthWith({}, core), sums = await widthWith({ force_to_core: false }, hitSum);
  assertBetter("core, keV", cores, await widthWith({ skip: "trapping" }, core), { atMost: 2.6, factor: 1.1 });
  const damaged = await widthWith({ force_to_core: false, skip: "trapping" }, hitSum);
  assertBetter("hits, keV", sums, damaged, { atMost: 5, factor: 1.2 });
  assertBetter("forced hits, keV", await widthWith({}, hitSum), sums, { atMost: 2.6, factor: 1.2 });
});

Deno.test("the pile-up check removes wrong energies, and keeps right ones", async () => {
  const busy = await simulate({ decays: 10_000, rate: "300 kHz" }),
    isWrong = (one) => Math.abs(core(one) - one.keV) > 60;
  const all = withTruth(await calibrate(busy), ccrystal);
  const kept = withTruth(await calibrate(busy, { pile_up: "20 keV" }), ccrystal);
  assertBetter("share wrong", mean(kept, isWrong), mean(all, isWrong), { atMost: 0.03, factor: 3 });
  const rightOf = (frames) => frames.filter((one) => Math.abs(core(one) - one.keV) < 10).length;
  assert.ok(rightOf(kept) > 0.97 * rightOf(all));
});

Deno.test("calibration files do as well as the true constants, and recalibration mends a drifted gain", async () => {
  const DRIFT = 1.002, recalibration = `RecalCC 0 ${1 / DRIFT}\nRecalSG 0 ${1 / DRIFT}\n`;
  using scratch = new Scratch();
  writeSimulatedConf(scratch.folder, raw, DRIFT);
  for (const path of scratch.list().map((name) => `${name}/PostPSAFilter.conf`)) {
    scratch.write(path, scratch.text(path) + recalibration);
  }
  const calibration = scratch.folder, found = await analyse(await calibrate(raw, { calibration }));
  near(positionError(found), positionError(hits), 0.05);
  for (const energy of [core, hitSum]) {
    const shift = async (skip) =>
      Math.abs(median(inPeak(await correct(found, { calibration, skip }), psa).map(energy)) - HIGH);
    assertBetter("peak shift, keV", await shift([]), await shift("recalibration"), { atMost: 0.5, factor: 4 });
  }
});
