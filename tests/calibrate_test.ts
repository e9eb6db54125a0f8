// The calibration commands, which see only frames, against the simulator's truth and real files.
import assert from "node:assert/strict";
import { layout, psa } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import postPsa from "../actors/post-psa/mod.ts";
import preprocess from "../actors/preprocess/mod.ts";
import analysis from "../actors/psa/mod.ts";
import simulator from "../actors/simulator/mod.ts";
import * as formats from "../kernels/calibration/mod.ts";
import { findOffset } from "../kernels/calibrator/coincidences.ts";
import { seededRandom } from "../kernels/common/random.ts";
import { median } from "../kernels/common/statistics.ts";
import { simulatedCrystal, simulatedStatus } from "../kernels/digitiser/simulated_crystal.ts";
import { fitAround } from "../kernels/peaks/fit.ts";
import { histogramOf } from "../kernels/peaks/histogram.ts";
import { withKeywords } from "../runtime/cli/calibrate/conf.ts";
import { encodeSpec } from "../runtime/storage/spec_file.ts";
import { REAL_CONF } from "./support/calibration.ts";
import { concat, frame } from "./support/frames.ts";
import { mean, near, times } from "./support/numbers.ts";
import { Scratch } from "./support/run.ts";
import { lacksShared, sharedPath } from "./support/shared.ts";
import { madeUpCounts } from "./support/source_spectra.ts";

const HIGH = 1332.492, DEAD = 13, CRYSTALS = { "00A": 0, "01A": 3, "02A": 6 };
const ARRAY = { crystals: Object.values(CRYSTALS), position: [0, 0, "-170 mm"], rate: "1 kHz" };

const run = async (actor, input, options) => (await runActor(actor, { input, options })).output;
const simulate = (options) => run(simulator, undefined, { ...ARRAY, ...options });
const hitsOf = async (raw, calibration) =>
  run(analysis, await run(preprocess, raw, { calibration }), { basis: "nominal" });

async function calibrate(scratch, ...args) {
  const { code, stdout, stderr } = await scratch.agaflow("calibrate", ...args, "--json");
  assert.equal(code, 0, stderr);
  return JSON.parse(stdout);
}

const hitSum = (frame) => times(frame.hitCount, (index) => frame.hit(index).energy).reduce((a, b) => a + b, 0);
const peakOf = (frames, energy = hitSum) =>
  fitAround(histogramOf(frames.map(energy), 1300, 1360, 240), { centre: HIGH, fwhm: 4 });

Deno.test("a damaged array with unknown electronics is calibrated to nearly a perfect one's width", async (test) => {
  using scratch = new Scratch();
  const detector = { neutron_damage: "1.5 m", dead_segments: { "00A": DEAD } }, calibration = scratch.path("Conf");
  const raw = await simulate({ decays: 120_000, detector, ancillary: { efficiency: 0.2, delay: "730 us" } });
  const truthOf = (name) => simulatedCrystal(CRYSTALS[name], simulatedStatus(CRYSTALS[name], { holePathMm: 1500 }));
  const step = (...args) => calibrate(scratch, ...args, "-o", "Conf", "--force");
  scratch.write("raw.adf", raw);

  await test.step("gains", async () => {
    const channels = await step("energy", "raw.adf", "--source", "60Co");
    assert.deepEqual(channels.filter(({ reason }) => reason).map(({ index }) => index), [DEAD]);
    // Trapping takes a few parts in a thousand off the peaks.
    for (const { crystal, channel, gain } of channels.toSpliced(DEAD, 1)) {
      near(gain / truthOf(crystal).channels[channel].gain, 1.003, 0.0035);
    }
    assert.equal(
      formats.parseChannelTable(scratch.text("Conf/00A/PreprocessingFilterPSA.conf")).channels[DEAD].gain,
      0,
    );
    assert.match(scratch.text("Conf/energy.html"), /<li><b>it is dead.*00A segment 13/);
  });

  await test.step("crosstalk", async () => {
    await step("crosstalk", "raw.adf");
    const found = formats.parseCrosstalk(scratch.text("Conf/01A/xdir_1325-1340.cal")), { crosstalk } = truthOf("01A");
    near(mean([...found.keys()], (element) => Math.abs(found[element] - crosstalk[element])), 0, 1.5e-4);
  });

  await test.step("the segments' times, and the ancillary's", async () => {
    const merger = "keyIn event:data:psa\nKeyIn event:ranc\nTstampCorrect 0 19\n";
    scratch.write("Conf/Merger/EventMerger.conf", `${merger}timestampcorrect 1 5`);
    const [ancillary, ...segments] = await step("time", "raw.adf");
    assert.equal(scratch.text(`Conf/${ancillary.file}`), `${merger}TstampCorrect         1 ${ancillary.ticks + 19}\n`);
    assert.deepEqual([ancillary.ancillary, Math.abs(ancillary.offset + 730_000) <= 20], ["data:ranc0", true]);
    // The preamplifiers' rise times differ by 2 ns, which counts as delay too.
    const errors = segments.toSpliced(DEAD, 1).map(({ crystal, segment, shift }) =>
      shift + truthOf(crystal).channels[segment].delayNs
    );
    near(mean(errors, Math.abs), 0, 3.5);
  });

  scratch.write("psa.adf", await hitsOf(raw, calibration));

  await test.step("trapping", async () => {
    for (
      const { crystal, segments } of (await step("trapping", "psa.adf", "--source", "60Co")).filter(({ segments }) =>
        segments
      )
    ) {
      near(median(segments.map(({ holePath }) => holePath ?? Infinity)) / truthOf(crystal).holePathMm, 1, 0.2);
    }
  });

  await test.step("the crystals' times", async () => {
    const crystals = (await step("time", "psa.adf")).slice(1),
      late = crystals.map(({ crystal, shift }) => shift + truthOf(crystal).clockOffsetNs);
    assert.equal(late.length, 3);
    for (const ns of late) near(ns, median(late), 5);
  });

  await test.step("the width, in another run", async () => {
    const hits = await hitsOf(await simulate({ decays: 80_000, seed: 2, detector }), calibration);
    const ideal = await hitsOf(
      await simulate({ decays: 80_000, seed: 2, detector: { electronics: "ideal" } }),
      "simulated",
    );
    const peakWith = async (input, options) => peakOf(framesOf(await run(postPsa, input, options), psa));
    const perfect = await peakWith(ideal, { calibration: "simulated" }), found = await peakWith(hits, { calibration });
    near(found.centre, HIGH, 0.15);
    near((await peakWith(hits, { calibration, unfit_trapping: "skip_insensitive" })).fwhm, found.fwhm, 0.01);
    near(found.fwhm / perfect.fwhm, 1, 0.1);
    assert.ok((await peakWith(hits, { calibration, skip: "trapping" })).fwhm > 1.15 * perfect.fwhm);

    await step("energy", "psa.adf", "--source", "60Co");
    near((await peakWith(hits, { calibration })).centre, HIGH, 0.15);
    near((await peakWith(hits, { calibration, force_to_core: false })).centre, HIGH, 0.4);
  });
});

Deno.test("a drift is followed, and undone through the conditions database or a folder", async () => {
  using scratch = new Scratch({
    "Conf/00A/PostPSAFilter.conf": "\ufeff# kept\r\nrecalcc 0 0.999\r\nForceSegmentsToCore",
  });
  const faults = { after: "10 s", until: "20 s", gains: { "00A": 1.004 } };
  const hits = await simulate({ emit: "hits", decays: 305_000, rate: "10 kHz", faults });
  scratch.write("psa.adf", hits);
  const args = [
    "drift",
    "psa.adf",
    "--source",
    "60Co",
    "--interval",
    "5s",
    "--calibration",
    "Conf",
    "--database",
    "c.sqlite",
  ];
  assert.match((await scratch.agaflow("calibrate", ...args)).stderr, /say with --runs/);
  const [{ intervals }] = await calibrate(scratch, ...args, "--runs", "7", "-o", "New");
  [1, 1, 1.004, 1.004, 1, 1].forEach((drift, index) => near(intervals[index].gain * drift * 0.999, 1, 1.5e-4));
  assert.match(scratch.text("New/00A/TimeEvoCC.conf"), /^#.*\n0 499999999 1\.00\d+\n500000000 /);
  const corrected = framesOf(
    await run(postPsa, hits, { calibration: scratch.path("c.sqlite"), conditions: { run: 7 } }),
    psa,
  );
  const own = corrected.filter(({ crystal }) => crystal === 0),
    other = corrected.filter(({ crystal }) => crystal === 3);
  near(peakOf(own).centre, HIGH, 0.1);
  near(peakOf(own).fwhm / peakOf(other).fwhm, 1, 0.08);
  near(peakOf(own.filter(({ timestamp }) => timestamp > 1e9 && timestamp < 2e9)).centre, HIGH, 0.15);

  await calibrate(scratch, ...args.slice(0, -2), "-o", "Folder");
  const fromFolder = framesOf(await run(postPsa, hits, { calibration: scratch.path("Folder") }), psa);
  fromFolder.forEach((frame, index) => near(hitSum(frame), hitSum(corrected[index]), 0.002));
});

Deno.test("a TkT spectrum may end in .dat", async () => {
  const counts = madeUpCounts(seededRandom("dat"), { source: "60Co", gain: 0.25, area: 5000 });
  const name = `Ge__${counts.length}-UI__Co.dat`;
  using scratch = new Scratch({ [name]: encodeSpec(counts, "UI") });
  near((await calibrate(scratch, "energy", name, "--source", "60Co"))[0].gain, 0.25, 1e-4);
});

Deno.test("an offset is found far off and among chance coincidences, but not where there is none or no choice", () => {
  const random = seededRandom("offsets"),
    moments = (count) => Float64Array.from(times(count, () => 10 * Math.floor(random.between(0, 1e9)))).sort();
  const array = moments(30_000), seen = array.filter((_, index) => index % 30 === 0);
  const ancillary = Float64Array.from([
    ...seen.map((ns) => ns - 123_456_780 + 10 * Math.round(random.between(-3, 3))),
    ...moments(4000),
  ]);
  near(findOffset(ancillary, array, 2e8).fit.centre, -123_456_780, 5);
  assert.match(findOffset(moments(5000), array, 1e7), /no coincidences stand out/);
  assert.match(findOffset(Float64Array.from([...seen, ...seen.map((ns) => ns + 400)]), array, 1e4), /about as high/);
});

Deno.test(
  "the real 152Eu spectrum has residuals under 0.3 keV, and is no other source's",
  { ignore: lacksShared },
  async () => {
    using scratch = new Scratch();
    const path = sharedPath("data/spectra/Track__2-15-16384-UI__EE.spec"),
      rows = await calibrate(scratch, "energy", path, "--source", "152Eu");
    assert.deepEqual(rows.map(({ index }) => index), times(30, (index) => index));
    assert.ok(rows[0].peaks.length >= 8);
    for (const { energy, channel } of rows[0].peaks) near(rows[0].offset + rows[0].gain * channel, energy, 0.3);
    for (const { gain = 0.25 } of rows) near(gain, 0.25, 2e-4);
    assert.equal(rows[29].reason, "it is empty");
    const { code, stdout } = await scratch.agaflow("calibrate", "energy", path, "--source", "60Co", "--json");
    assert.deepEqual([code, JSON.parse(stdout).every(({ reason, gain }) => reason && !gain)], [1, true]);
    assert.deepEqual(scratch.list(), []);
  },
);

Deno.test(
  "a crystal's spectra renew the gains of a real Conf folder, and all else stays",
  { ignore: lacksShared },
  async () => {
    using scratch = new Scratch();
    const random = seededRandom("spectra"),
      gains = times(38, () => random.between(0.34, 0.38)),
      path = "Data/00A/Prod__2-38-8192-UI__<i>.spec";
    const rows = gains.map((gain, channel) =>
      madeUpCounts(random, {
        source: "60Co",
        gain,
        bins: 8192,
        area: channel === 5 ? 0 : 3000,
        fwhm: channel === 7 ? 6 : 2.4,
      })
    );
    scratch.write(path, concat([new Uint8Array(4 * 38 * 8192), ...rows.map((counts) => encodeSpec(counts, "UI"))]));
    const args = ["energy", path, "--source", "60Co", "--scale", "2", "--calibration", REAL_CONF, "-o", "Conf"];
    assert.deepEqual(
      (await calibrate(scratch, ...args)).filter(({ reason, warning }) => reason ?? warning).map(({ index }) => index),
      [43, 45],
    );
    const [before, after] = [REAL_CONF, scratch.path("Conf")].map((conf) =>
      formats.parseChannelTable(Deno.readTextFileSync(`${conf}/00A/PreprocessingFilterPSA.conf`)).channels
    );
    after.forEach(({ gain, ...rest }, channel) => {
      near(gain, channel === 5 ? before[5].gain : 2 * gains[channel], 1e-4);
      assert.deepEqual({ ...rest, gain: 0 }, { ...before[channel], gain: 0 });
    });
    assert.deepEqual(
      scratch.read("Conf/Merger/EventMerger.conf"),
      Deno.readFileSync(`${REAL_CONF}/Merger/EventMerger.conf`),
    );
    assert.ok(!scratch.text("Conf/energy.html").includes("<i>"));
    assert.match((await scratch.agaflow("calibrate", ...args)).stderr, /exists, so nothing was written/);
  },
);

Deno.test("input that cannot be calibrated is refused with its cause", async () => {
  const hits = (segment) => makeFrames((out) => void (out.create(psa, 1).hit(0).segment = segment));
  using scratch = new Scratch({
    "raw.adf": await simulate({ decays: 200 }),
    "psa.adf": hits(0),
    "odd.adf": hits(layout.SEGMENTS),
    "other.adf": frame(0xfa0201a0, 1),
    "a.spec": "1234",
  });
  const refusals = [
    ["energy raw.adf --source 61Co", 2, /"61Co" is none of .*60Co/],
    ["energy a.spec --source 60Co", 2, /the name must give the shape/],
    ["energy raw.adf --source 60Co -o Conf", 1, /no peak stands out/],
    ["crosstalk raw.adf", 1, /calibrate the energies first/],
    ["trapping other.adf --source 60Co", 2, /needs data:psa frames, but the input has data:ranc0/],
    ["trapping odd.adf --source 60Co", 2, /segment 36/],
    ["time psa.adf", 1, /no coincidences/],
  ];
  await Promise.all(refusals.map(async ([command, status, message]) => {
    const { code, stdout, stderr } = await scratch.agaflow("calibrate", ...command.split(" "));
    assert.match(stdout + stderr, message);
    assert.equal(code, status, command);
  }));
  assert.deepEqual(scratch.list("Conf"), ["energy.html"]);
});

Deno.test("settings keep their other lines", () => {
  const changed = withKeywords("# mine\r\nrecalcc\t0 1\r\nRecalSG 0 1\r\nSmearPos  2 # why", {
    RecalCC: "1 2",
    RecalSG: undefined,
    SmearPos: "2",
    TimeShiftCC: "3",
  });
  assert.equal(changed, "# mine\nRecalCC               1 2\nSmearPos  2 # why\nTimeShiftCC           3\n");
});
