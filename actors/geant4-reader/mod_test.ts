import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { eventData, eventPsa, psa, recoil, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { A180, toWorld } from "../../kernels/geometry/mod.ts";
import { lacksShared, sharedPath } from "../../tests/support/shared.ts";
import reader from "./mod.ts";

const EXACT = { position_smearing: 0, energy_smearing: 0 };
const hit = (crystal, keV, local, code) => [crystal, keV, ...toWorld(A180[crystal], local), code].join(" ");
const HITS = [hit(4, 300, [20, 0, 10], "10"), hit(4, 100, [20, 0, 14], "10"), hit(9, 600, [-20, 0, 80], "53")];
const TEXT = `SUMMARY 235 329\n$\n-1 1000 0 0 1 0\n${HITS.join("\n")}\n-1 500 1 0 0 1\n-1 600 0 0 -1 2\n${
  HITS[2]
} 0.8\n`;

async function read(content, options = {}) {
  const files = Deno.makeTempFileSync();
  try {
    Deno.writeFileSync(files, typeof content === "string" ? new TextEncoder().encode(content) : content);
    return await runActor(reader, { options: { files, response: EXACT, ...options } });
  } finally {
    Deno.removeSync(files);
  }
}
const outputOf = async (...given) => (await read(...given)).output;

Deno.test("hits are packed in their crystals' frames, and unseen gamma rays give only truth", async () => {
  const output = await outputOf(TEXT, { truth: true });
  const hits = framesOf(output, psa).map((frame) => {
    const { segment, x, z, energy } = frame.hit(0);
    return [frame.eventNumber, frame.crystal, frame.hitCount, segment, Math.round(x), Math.round(z), energy];
  });
  assert.deepEqual(hits, [[0, 4, 1, 1, 20, 11, 400], [0, 9, 1, 23, -20, 80, 600], [2, 9, 1, 23, -20, 80, 600]]);
  assert.deepEqual(framesOf(output, truth).map((decay) => decay.emitted(0).energy), [1000, 500, 600]);
  assert.deepEqual([eventData, eventPsa].map((type) => framesOf(output, type).length), [3, 2]);
});

Deno.test("multiplicity merges events, and a short last one is kept", async () => {
  const { output, warnings } = await read(TEXT, { multiplicity: 2, truth: true, emit: "hits" });
  assert.deepEqual(framesOf(output, truth).map((decay) => [decay.timestamp, decay.emittedCount]), [[1e4, 2], [2e4, 1]]);
  assert.equal(framesOf(output, eventPsa).length, 0);
  assert.match(warnings[0], /multiplicity is 1/);
});

Deno.test("numbered events hold several particles and their emitter", async () => {
  const event = (beta) =>
    `-100 0\n-101 ${beta} 0 0 2\n-102 0 0 5\n-1 1000 0 0 1 0\n${HITS[0]}\n1001 5 0 0 0 0\n-2 900 0 0 1 1\n${HITS[2]}\n`;
  const output = await outputOf(event(0.6), { truth: true, recoil_frames: true });
  const [{ emitted, deposits }] = framesOf(output, truth).map(truth.describe);
  assert.deepEqual([emitted.map(({ restEnergy }) => restEnergy), deposits.map(({ owner }) => owner)], [[500, 0], [
    0,
    1,
  ]]);
  assert.deepEqual(framesOf(output, recoil).map(recoil.describe), [{
    velocity: [0, 0, Math.fround(0.6)],
    displacement: [0, 0, 5],
  }]);
  await assert.rejects(read(event(0.1) + event(0.2), { multiplicity: 2, recoil_frames: true }), /:12: .*emitter/);
});

Deno.test("the same events give the same frames however they were saved", async () => {
  const clean = await outputOf(TEXT),
    saved = `\uFEFF${TEXT.trimEnd().replaceAll(" ", "\t").replaceAll("\n", "\r\n\r\n")}`;
  assert.deepEqual(await outputOf(saved), clean);
  assert.deepEqual(await outputOf(gzipSync(TEXT)), clean);
  const csv = ['"Event_Num",crystal,edep,x,y,z,slice_sect', ...HITS.map((line) => `1,${line.replaceAll(" ", ",")}`)];
  assert.deepEqual(await outputOf(csv.join("\r\n")), clean.subarray(0, framesOf(clean, eventPsa)[0].length));
});

Deno.test("bad files are refused with their line", async () => {
  for (
    const [text, message] of [
      ["", /neither a GammaEvents file/],
      ["$\n", /no event/],
      ["$\0\0\0\n", /a binary file/],
      [`$\n${HITS[0]}`, /:2: a hit comes before/],
      [TEXT.replace("4 300", "4 nan"), /:4: the energy is "nan"/],
      [TEXT.replace("4 300", "90 300"), /:4: the hit lies \d+ mm outside crystal 30A/],
      [TEXT.replace(" 53\n", " 37\n"), /:6: the segment code 37/],
      [TEXT.slice(0, -30), /:9: expected 6 fields/],
      ["event_num,crystal,edep\n", /:1: there is no column x/],
      [`-100 0\n${"-1 1 0 0 1\n".repeat(1001)}`, /:1002: .*over 1000 gamma rays/],
      ["x".repeat(2e6), /:1: the line is over/],
    ]
  ) await assert.rejects(read(text), message);
});

Deno.test("the collaboration's simulation is read whole", { ignore: lacksShared }, async () => {
  const options = { files: sharedPath("data/tracking/third-party-hits.csv"), truth: true, csv_energy: "1 MeV" };
  const decays = framesOf((await runActor(reader, { options })).output, truth);
  assert.deepEqual([decays.length, decays.reduce((sum, { depositCount }) => sum + depositCount, 0)], [1934, 6839]);
  const absorbed = decays.filter((decay) => Math.abs(decay.deposited(0) - decay.emitted(0).energy) < 1);
  assert.equal(absorbed.length, 1034);
});
