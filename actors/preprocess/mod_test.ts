import assert from "node:assert/strict";
import { gunzipSync } from "node:zlib";
import { ccrystal, crystal, crystalId, layout } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import * as files from "../../kernels/calibration/mod.ts";
import { REAL_CONF, realCrystals } from "../../tests/support/calibration.ts";
import { near, quantile, times } from "../../tests/support/numbers.ts";
import { Scratch } from "../../tests/support/run.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import preprocess from "./mod.ts";

const TABLE = "PreprocessingFilterPSA.conf", XINV = "xinv_1325-1340.cal", SETTINGS = "PreprocessingFilter.conf";
const channels = times(38, (i) => ({
  decayNs: 40_000 + 200 * i,
  riseTime: 250,
  gain: 0.6 + i / 100,
  threshold: 15,
  shiftNs: i < 36 ? 70 - 4 * i : 0,
}));
const xdir = files.noCrosstalk().map((value, element) => value || -1e-3 - element * 1e-6);
const FILES = {
  [TABLE]: files.formatChannelTable({ channels, tntf: -1 }),
  [XINV]: files.formatCrosstalk(files.invertCrosstalk(xdir, "")),
};

/** A smooth rise over 30 samples. */
const rise = (samples) => Math.sin(Math.PI / 2 * Math.max(0, Math.min(1, samples / 30))) ** 2;

/** The raw frame of these net charges by segment, as electronics with these constants would give it. */
function writeRaw(out, charges, { id = 0, samples = 100, start = 42, constants = channels, crosstalk = xdir } = {}) {
  const frame = out.create(crystal, samples), hits = Object.entries(charges);
  frame.crystal = id;
  constants.forEach(({ gain, decayNs, shiftNs }, i) => {
    const channel = i < 36 ? frame.segment(i) : frame.core(i - 36), delay = i < 36 ? -shiftNs / 10 : 0;
    const keV = hits.reduce((sum, [hit, keV]) => sum + keV * (i < 36 ? crosstalk[36 * hit + i] : 1), 0);
    channel.energy = gain ? keV / gain : 777;
    for (let n = 0, level = 0; n < samples; n++) {
      level = level * Math.exp(-10 / decayNs) +
        channel.energy * (rise(n - start - delay) - rise(n - 1 - start - delay));
      channel.setSample(n, Math.round(level - 30 * i));
    }
  });
  return frame;
}

async function calibrate(folderFiles, write, options = {}, subfolder = "") {
  using scratch = new Scratch(folderFiles);
  const trial = { input: makeFrames(write), options: { calibration: scratch.folder + subfolder, ...options } };
  const result = await runActor(preprocess, trial);
  return { ...result, frames: framesOf(result.output, ccrystal) };
}

function assertEnergies(frame, charges, tolerance = 0.01) {
  for (let i = 0; i < 36; i++) near(frame.segment(i).energy, charges[i] ?? 0, tolerance, `segment ${i}:`);
  near(frame.coreEnergy, Object.values(charges).reduce((a, b) => a + b), tolerance);
}

Deno.test("energies and traces of any length come out in keV, flat and aligned", async () => {
  const charges = { 0: 1000, 17: 300, 35: 2000 }, lengths = [100, 97, 400];
  const { frames } = await calibrate(FILES, (out) => lengths.forEach((samples) => writeRaw(out, charges, { samples })));
  assert.deepEqual(frames.map((frame) => ccrystal.check(frame) ?? frame.sampleCount), lengths);
  for (const frame of frames) {
    assertEnergies(frame, charges);
    for (let i = 0; i < 36; i++) {
      const height = Object.entries(charges).reduce((sum, [hit, keV]) => sum + keV * xdir[36 * hit + i], 0);
      for (let n = 0; n < frame.sampleCount; n++) {
        near(frame.segment(i).sample(n), height * rise(n - 42), 4, `${i} ${n}:`);
      }
    }
  }
});

Deno.test("the start follows the pulse and not its height, and stays where no pulse shows", async () => {
  const { frames } = await calibrate(FILES, (out) => {
    for (const [keV, start] of [[500, 42], [5000, 42], [5000, 47.3]]) writeRaw(out, { 20: keV }, { start });
    writeRaw(out, { 20: 500 }, { start: 200 }).core(0).time = 40;
  });
  const [weak, strong, late, absent] = frames.map((frame) => frame.core(0).time);
  near(weak, strong, 0.2);
  near(late - strong, 5.3, 0.1);
  assert.equal(absent, 40);
});

Deno.test("the start is right on another program's signals", { ignore: lacksShared }, async () => {
  const input = new Uint8Array(gunzipSync(Deno.readFileSync(sharedPath("data/psa/ideal.adf.gz"))));
  const given = framesOf(input, ccrystal), starts = given.map((frame) => frame.core(0).time);
  for (const frame of given) frame.setU32(layout.KEY_ID, crystal.id), frame.core(0).time = 0;
  const unity = channels.map((channel) => ({ ...channel, gain: 1, shiftNs: 0 }));
  using scratch = new Scratch({ [TABLE]: files.formatChannelTable({ channels: unity, tntf: -1 }) });
  const options = { calibration: scratch.folder, skip: ["baseline", "decay", "crosstalk"] };
  const found = framesOf((await runActor(preprocess, { input, options })).output, ccrystal);
  const errorsNs = found.map((frame, index) => 10 * (frame.core(0).time - starts[index]));
  near(quantile(errorsNs, 0.5), 0, 5);
  assert.ok(quantile(errorsNs.map(Math.abs), 0.68) < 8);
});

Deno.test("one dead segment is recovered and marked; two are only marked", async () => {
  const write = (out) => [{ 8: 400, 9: 900 }, { 9: 900 }].forEach((charges) => writeRaw(out, charges));
  const dead = { ...FILES, [SETTINGS]: `XtalkFile ${XINV}\nDeadSegment 8 0.95 0.` };
  const { frames } = await calibrate(dead, write), marked = (frame) => times(36, (i) => frame.segment(i).status);
  assertEnergies(frames[0], { 8: 400, 9: 900 });
  assertEnergies(frames[1], { 9: 900 });
  assert.deepEqual(marked(frames[1]), times(36, (i) => i === 8 ? layout.CHANNEL_DEAD : 0));

  const table = files.formatChannelTable({ channels: channels.with(3, { ...channels[3], gain: 0 }), tntf: -1 });
  const two = await calibrate({ ...dead, [TABLE]: table }, write);
  assert.deepEqual([two.frames[0].segment(8).energy, marked(two.frames[0]).filter(Boolean).length], [0, 2]);
  assert.match(two.warnings[0], /segments 3, 8 are dead/);
});

Deno.test("gates and pile-up reject by reason, from options or from the folder", async () => {
  function write(out) {
    for (const charges of [{ 1: 500 }, { 1: 50 }, { 1: 200, 2: 200, 3: 200 }]) writeRaw(out, charges);
    writeRaw(out, { 1: 500 }).core(0).energy *= 1.3;
    writeRaw(out, { 1: 500 }, { start: 5 });
  }
  const rejected = { "core energy outside the gate": 1, "segment fold outside the gate": 1, "pile-up": 2 };
  const options = { core_gate: ["100 keV", "1 MeV"], fold_gate: [1, 2], pile_up: "20 keV" };
  const settings = "coreenergygate 100 1000\r\nSegmentFoldGate\t1 2\r\nPileUpCheck 3 5\r\nVerbose";
  assert.equal((await calibrate(FILES, write)).frames.length, 5);
  assert.deepEqual({ ...(await calibrate(FILES, write, options)).account.rejected }, rejected);
  assert.deepEqual({ ...(await calibrate({ ...FILES, [SETTINGS]: settings }, write)).account.rejected }, rejected);
});

Deno.test("a calibration that is missing, another crystal's or not understood is refused", async () => {
  const conf = { [`00B/${TABLE}`]: FILES[TABLE], [`00B/${XINV}`]: FILES[XINV] },
    write = (out) => writeRaw(out, { 1: 99 });
  await assert.rejects(calibrate(conf, write), /crystal 00A has no calibration: .*00A holds no Preprocessing/);
  await assert.rejects(calibrate(conf, write, {}, "/00B"), /00B is another's/);
  await assert.rejects(calibrate({ ...FILES, [SETTINGS]: "" }, write), /Filter.conf: the settings file is empty/);
  await assert.rejects(calibrate({}, write), /nor a folder such as 00A/);
  await assert.rejects(calibrate({}, write, { calibration: "simulated" }), /do not come from the simulator/);
  await assert.rejects(calibrate({ [TABLE]: FILES[TABLE] }, write), /xinv.* does not exist.*skip: crosstalk/);
  await assert.rejects(calibrate({ ...FILES, [SETTINGS]: "\nCFDparamsCC 1" }, write), /conf:2: CFDparamsCC is not/);
  await assert.rejects(calibrate(FILES, (out) => writeRaw(out, {}, { samples: 40 })), /40 samples.*needs 48/);
});

Deno.test("39 real crystals undo their own electronics, or name their bad file", { ignore: lacksShared }, async () => {
  const refused = [], charges = { 3: 1000, 33: 332.5 };
  for (const name of realCrystals()) {
    const read = (file, parse) => parse(Deno.readTextFileSync(`${REAL_CONF}/${name}/${file}`), file);
    const { channels: constants } = read(TABLE, files.parseChannelTable);
    const dead = constants.flatMap(({ gain }, segment) => gain > 0 ? [] : segment);
    const parseLive = (text, path) => files.parseCrosstalk(text, path, dead);
    const check = async (crosstalk, skip) => {
      const input = makeFrames((out) => writeRaw(out, charges, { id: crystalId(name), constants, crosstalk }));
      const { output } = await runActor(preprocess, { input, options: { calibration: REAL_CONF, skip } });
      return framesOf(output, ccrystal)[0];
    };
    assertEnergies(await check(files.noCrosstalk(), ["crosstalk"]), charges);
    const fault = await check(xdir, []).then(() => undefined, ({ message }) => message);
    if (fault) refused.push(/(\w+)\/xinv_1325-1340.cal: .*(empty|singular)/.exec(fault).slice(1).join(" "));
    else assertEnergies(await check(files.invertCrosstalk(read(XINV, parseLive), ""), []), charges, 0.05);
  }
  assert.deepEqual(refused, ["08C empty", "13A empty", "13B empty", "13C empty"]);
});
