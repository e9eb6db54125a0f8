import assert from "node:assert/strict";
import { crystalId, layout, psa } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import { DriftTable, formatRecalibration, formatTrapping } from "../../kernels/calibration/mod.ts";
import { REAL_CONF, realCrystals } from "../../tests/support/calibration.ts";
import { concat } from "../../tests/support/frames.ts";
import { damagedText, fuzz } from "../../tests/support/fuzz.ts";
import { mean, near, times } from "../../tests/support/numbers.ts";
import { Scratch } from "../../tests/support/run.ts";
import { lacksShared } from "../../tests/support/shared.ts";
import postPsa from "./mod.ts";

const SETTINGS = "PostPSAFilter.conf";

/** Frames with a core of 1000 keV, and hits of [segment, keV, four sensitivities]. */
const framesWith = (hits, { count = 1, id = 0, status = 0 } = {}) =>
  makeFrames((out) =>
    times(count, (timestamp) => {
      const frame = out.create(psa, hits.length);
      Object.assign(frame, { timestamp, crystal: id, psaStatus: status, coreEnergy: 1000, coreTime: 40 });
      hits.forEach(([segment, energy, terms = []], index) => {
        Object.assign(frame.hit(index), { segment, energy });
        terms.forEach((value, term) => frame.hit(index).setTrapping(term, value));
      });
    })
  );

async function correct(files, input, options = {}, batchBytes = undefined) {
  using scratch = new Scratch(files);
  const { output } = await runActor(postPsa, {
    input,
    options: { calibration: scratch.folder, ...options },
    batchBytes,
  });
  return framesOf(output, psa).map(psa.describe);
}

function assertEnergies({ coreEnergy, hits }, expected) {
  [coreEnergy, ...hits.map(({ energy }) => energy)].forEach((keV, index) => near(keV, expected[index], 0.001));
}

const trappingFile = (holePath) => ({
  "Trapping.cal": formatTrapping(times(36, (segment) => ({
    before: { segment: 1.002, core: 1 },
    electronPath: 10_000,
    holePath: holePath * (1 + segment),
    after: { segment: segment === 1 ? 0 : 1, core: 0.999 },
  }))),
});
const TERMS = [-20, -5, -10, -15];

Deno.test("trapping is undone in each hit, and in the core by its hits' weights", async () => {
  const [frame] = await correct(trappingFile(1000), framesWith([[0, 750, TERMS], [1, 250, TERMS]]));
  const [first, second] = [750 * 1.002 / (1 - 0.001 - 0.015), 250];
  const core = 999 * (first / (1 - 0.002 - 0.005) + second / (1 - 0.002 - 0.0025)) / (first + second);
  assertEnergies(frame, [core, first, second]);
});

Deno.test("coefficients that do not fit the hits are refused", async () => {
  const many = framesWith([[0, 1000, TERMS]], { count: 20 });
  await assert.rejects(correct(trappingFile(500), many), /Trapping.cal does not fit .*typical .*3\.1 %.*Recalibrate/);
  await assert.rejects(correct(trappingFile(90), framesWith([[0, 1000, TERMS]])), /one correction would be 16\.8 %/);
  await assert.rejects(correct(trappingFile(1000), framesWith([[0, 1000]])), /no sensitivities/);
  await assert.rejects(correct(trappingFile(1000), framesWith([[36, 1000]])), /segment 36/);
  assertEnergies((await correct(trappingFile(500), many, { skip: "trapping" }))[0], [1000, 1000]);
});

Deno.test("on request, lambdas that do not fit are left out with their second gains, and a warning", async () => {
  using scratch = new Scratch(trappingFile(20));
  const run = async (...frames) => {
    const options = { calibration: scratch.folder, unfit_trapping: "skip" };
    const { output, warnings } = await runActor(postPsa, { input: concat(frames), options });
    return [framesOf(output, psa).map(psa.describe), warnings.join()];
  };
  const misfits = [[[], /no trapping sensitivities/], [TERMS, /Trapping.cal.* 4\.\d %/], [[1, 1, 1, 1], / -0\.3 %/]];
  for (const [terms, warning] of misfits) {
    const [[frame], warnings] = await run(framesWith([[0, 1000, terms]]));
    assertEnergies(frame, [1000, 1002]);
    assert.match(warnings, warning);
  }
  const fitting = framesWith([[0, 1000, [0, -0.02, 0, -0.04]]], { count: 9 });
  const [frames, warnings] = await run(fitting, framesWith([[0, 1000, TERMS]]));
  assertEnergies(frames[0], [1000, 1002 / 0.998]);
  assertEnergies(frames[9], [1000, 1002]);
  assert.equal(warnings, "");
});

Deno.test("where only hits without sensitivities may go uncorrected, a misfit names its line", async () => {
  const options = { unfit_trapping: "skip_insensitive" },
    settings = { [SETTINGS]: "Verbose\nTrappingFile Trapping.cal" };
  const lambdas = { before: { segment: 1, core: 1 }, electronPath: Infinity, holePath: 100 };
  const files = {
    ...settings,
    "Trapping.cal": formatTrapping(times(36, () => ({ ...lambdas, after: { segment: 0.998, core: 0.998 } }))),
  };
  const withLoss = async (loss) =>
    (await correct(files, framesWith([[0, 1000, [0, -100 * loss, 0, -100 * loss]]]), options))[0];
  assertEnergies(await withLoss(0), [1000, 1000]);
  assertEnergies(await withLoss(0.002), [1000, 1000]);
  await assert.rejects(withLoss(0.05), /PostPSAFilter.conf:2: TrappingFile cannot be .* 5\.0 %.*unfit_trapping=skip/);
  // Small enough to be damage, but the second gains were not made for it.
  await assert.rejects(withLoss(0.015), /would move these by 1\.3 %/);
});

Deno.test("a drift table gives each frame its interval's gain, or the nearest, and refuses another run's", async () => {
  const files = (table) => ({ [SETTINGS]: "RecalCC 10 1\nTimeEvoCC t.conf\nForceSegmentsToCore", "t.conf": table });
  const table = "\ufeff# header\r\n0 2 1.1\r\n2\t4 0\r\n\r\n4 6 0\r\n7 9 1.2";
  const frames = (count) => framesWith([[0, 500]], { count });
  (await correct(files(table), frames(12))).forEach((frame, timestamp) =>
    assertEnergies(frame, Array(2).fill(timestamp < 5 ? 1111 : 1212))
  );
  await assert.rejects(correct(files(table), frames(13)), /t.conf has no gain for timestamp 12.*"skip: drift"/);
  assertEnergies((await correct(files(table), frames(13), { skip: "drift" }))[12], [1010, 1010]);
  await assert.rejects(correct(files("5 9 1\n0 4 1"), frames(1)), /t.conf:2: the intervals must be in order/);
  await assert.rejects(correct(files("0 9 0"), frames(1)), /no interval with a gain/);
  await fuzz(damagedText(table), (text) => new DriftTable(text, "t.conf").gainAt({ timestamp: 3, offset: 0 }));
});

Deno.test("a gain may stand alone, a line may come twice, and a crystal may be renumbered", async () => {
  const settings = "RecalCC 1.5\nNewCrystalID 7\nForceSegmentsToCore\nforcesegmentstocore";
  const [frame] = await correct({ [SETTINGS]: settings }, framesWith([[4, 900]]));
  assertEnergies(frame, [1500, 1500]);
  assert.deepEqual([frame.crystal, frame.hits[0].crystal], [7, 7]);
});

Deno.test("recalibration, forcing, the time shift and the gate follow the folder, unless told otherwise", async () => {
  const files = {
    [SETTINGS]: "RecalCC 2 1.001\nRecalSG 1 1.01\nRecalEnergy2 own.cal\nTimeShiftCC -5\nForceSegmentsToCore",
    "own.cal": formatRecalibration(times(36, (segment) => ({ offset: segment, gain: 0.5 }))),
  };
  const input = framesWith([[4, 300], [4, 100], [10, 600]]), hits = [207.04 * 0.75, 207.04 * 0.25, 314.1];
  assertEnergies((await correct(files, input, { force_to_core: false }))[0], [1003, ...hits]);
  const [forced] = await correct(files, input);
  assertEnergies(forced, [1003, ...hits.map((keV) => keV * 1003 / 521.14)]);
  assert.equal(forced.coreTime, 39.5);
  const untouched = await correct(files, input, { skip: ["recalibration", "time_shift"], force_to_core: false });
  assert.deepEqual(untouched, framesOf(input, psa).map(psa.describe));
  assert.deepEqual(await correct(files, input, { core_gate: [0, "1001 keV"] }), []);
});

Deno.test("smearing fills the cell evenly whatever the batches, and spares hits that lie on no grid", async () => {
  const files = { [SETTINGS]: "SmearPos -4" }, input = framesWith([[0, 500], [1, 500]], { count: 2000 });
  const frames = await correct(files, input), hits = frames.flatMap(({ hits }) => hits);
  assert.deepEqual(await correct(files, input, {}, 500), frames);
  assert.ok(hits.every(({ x, y, z }) => Math.max(Math.abs(x), Math.abs(y), Math.abs(z)) <= 1));
  for (const axis of "xyz") near(mean(hits, (hit) => hit[axis] ** 2), 1 / 3, 0.02);
  near(mean(hits, ({ x, y, z }) => x + x * y + y * z), 0, 0.04);
  const rated = framesWith([[0, 500]], { status: layout.PSA_STATUS_RATED });
  assert.equal((await correct(files, rated))[0].hits[0].x, 0);
  assert.notEqual((await correct(files, rated, { smear: "2 mm" }))[0].hits[0].x, 0);
});

Deno.test("39 real crystals correct hits, or say that they are not calibrated", { ignore: lacksShared }, async () => {
  const uncalibrated = [];
  for (const name of realCrystals()) {
    const run = (terms, skip = []) =>
      correct({}, framesWith([[2, 600, terms], [14, 400, terms]], { id: crystalId(name), count: 10 }), {
        calibration: REAL_CONF,
        skip,
      });
    const [frame] = await run([-0.02, -0.02, -0.02, -0.02]).catch((error) => {
      assert.match(error.message, /PostPSAFilter.conf:\d+: the gain is 0, so this crystal is not calibrated/);
      uncalibrated.push(name);
      return run([-0.02, -0.02, -0.02, -0.02], ["recalibration"]);
    });
    near(frame.coreEnergy, 1000, 8, name);
    near(frame.hits[0].energy, 600, 8, name);
    // Cluster 07 is undamaged.
    if (!uncalibrated.includes(name) && !name.startsWith("07")) {
      await assert.rejects(run(TERMS), /Trapping.cal does not fit/, name);
    }
  }
  assert.deepEqual(uncalibrated, ["01B", "02C", "08C", "13A", "13B", "13C"]);
});
