import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { eventData, eventPsa, FrameError, gammas, psa, recoil } from "agaflow";
import { framesOf, makeFrames, runActor } from "agaflow/testing";
import { A180, toLocal, toWorld } from "../../kernels/geometry/mod.ts";
import { MAX_EVENT_HITS } from "../../kernels/tracking/layout.ts";
import { concat } from "../../tests/support/frames.ts";
import { near } from "../../tests/support/numbers.ts";
import { Scratch } from "../../tests/support/run.ts";
import tracking from "./mod.ts";

const METHODS = ["likelihood", "oft"];

/** One data:psa frame for each hit: { crystal, at, energy }. */
function putEvent(out, hits, timestamp = 1000) {
  out.open(eventPsa, KEY).timestamp = timestamp;
  for (const { crystal = 0, at, energy, delay = 0, coreTime = 0 } of hits) {
    const frame = Object.assign(out.create(psa, at ? 1 : 0), { crystal, coreTime, timestamp: timestamp + delay });
    if (at) Object.assign(frame.hit(0), { x: at[0], y: at[1], z: at[2], energy, segment: 7 });
  }
  out.close();
}

const [KEY] = framesOf(makeFrames((out) => out.create(psa)), psa);
const eventOf = (hits) => makeFrames((out) => putEvent(out, hits));

function withRecoil(hits, velocity, displacement = [0, 0, 0]) {
  return makeFrames((out) => {
    out.open(eventData, KEY).timestamp = 1000;
    putEvent(out, hits);
    const frame = out.create(recoil);
    frame.setVelocity(...velocity);
    frame.setDisplacement(...displacement);
    out.close();
  });
}

const gammasIn = (output) => framesOf(output, gammas).flatMap((frame) => gammas.describe(frame).gammas);
const track = async (input, options) => gammasIn((await runActor(tracking, { input, options })).output);

// 400 keV comes down the crystal's axis, turns by 90 degrees, and is absorbed.
const SCATTERED = 400 / (1 + 400 / 511);
const COMPTON = [
  { at: [12, 0, 12], energy: SCATTERED },
  { at: [0, 0, 12], energy: 400 - SCATTERED, delay: 3, coreTime: 1.5 },
];

for (const method of METHODS) {
  Deno.test(`${method} orders a Compton scattering, and reports its first hit`, async () => {
    const [gamma, ...others] = await track(eventOf(COMPTON), { method });
    assert.deepEqual([others.length, gamma.hitCount, gamma.kind, gamma.crystal, gamma.segment], [0, 2, 2, 0, 7]);
    near(gamma.energy, 400, 1e-3);
    assert.deepEqual([gamma.correctedEnergy, gamma.time], [gamma.energy, 45]);
    for (const [point, hit] of [[gamma.first, COMPTON[1]], [gamma.second, COMPTON[0]]]) {
      toWorld(A180[0], hit.at).forEach((value, axis) => near(point["xyz"[axis]], value, 1e-3));
      near(point.energy, hit.energy, 1e-3);
    }
  });

  Deno.test(`${method} keeps a shallow lone hit, and not one too deep for its energy`, async () => {
    const [single] = await track(eventOf([{ at: [10, 0, 2], energy: 100 }]), { method });
    assert.deepEqual([single.kind, single.second], [1, { x: 0, y: 0, z: 0, energy: 0 }]);
    assert.deepEqual(await track(eventOf([{ at: [10, 0, 70], energy: 60 }]), { method }), []);
  });

  Deno.test(`${method} knows a pair production`, async () => {
    const hits = [[25, 5, 30, 511], [10, 0, 30, 4000], [-15, -8, 30, 511]];
    const [gamma] = await track(eventOf(hits.map(([x, y, z, energy]) => ({ at: [x, y, z], energy }))), { method });
    assert.deepEqual([gamma.kind, gamma.energy, gamma.first.energy], [3, 5022, 4000]);
  });

  Deno.test(`${method} gives finite results for hits that make no sense`, async () => {
    const same = (count, hit) => Array(count).fill(hit), source = toLocal(A180[0], [0, 0, 0]);
    const events = [
      [{}],
      [...COMPTON, { at: [5, 5, 5], energy: 0 }, { at: [5, 5, 9], energy: -30 }],
      ...[1, 2, 5, 12, 40].flatMap((count) => [
        same(count, { at: [1, 2, 3], energy: 200, coreTime: NaN }),
        same(count, { at: source, energy: 511 }),
        [...same(count, { at: [1, 2, 3], energy: 1e-42 }), { at: [999, 0, 0], energy: 1e6 }],
      ]),
    ];
    const { output } = await runActor(tracking, { input: concat(events.map(eventOf)), options: { method } });
    const frames = framesOf(output, gammas);
    assert.deepEqual([frames.length, frames[0].gammaCount, frames[1].gamma(0).hitCount], [events.length, 0, 2]);
    assert.doesNotMatch(JSON.stringify(gammasIn(output)), /null/);
  });

  Deno.test(`${method} tracks the last hits of a huge event, and counts one that is past the limit`, async () => {
    const crowd = (count) =>
      Array.from({ length: count }, (_, n) => ({ crystal: 90 + n % 90, at: [n % 23, n % 29, n % 83], energy: 90 }));
    const input = makeFrames((out) => {
      putEvent(out, [...crowd(MAX_EVENT_HITS - 2), ...COMPTON]);
      putEvent(out, crowd(MAX_EVENT_HITS + 1));
    });
    const { output, account } = await runActor(tracking, { input, options: { method } });
    assert.equal(gammasIn(output).filter(({ crystal, hitCount }) => crystal === 0 && hitCount === 2).length, 1);
    assert.deepEqual({ ...account.rejected }, { [`over ${MAX_EVENT_HITS} hits`]: 1 });
  });
}

Deno.test("tracking again replaces the gamma rays, and the hits stay", async () => {
  const once = (await runActor(tracking, { input: eventOf(COMPTON) })).output;
  assert.deepEqual([eventData, eventPsa, psa, gammas].map((type) => framesOf(once, type).length), [1, 1, 2, 1]);
  assert.deepEqual((await runActor(tracking, { input: once })).output, once);
});

Deno.test("the Doppler correction follows the recoil and the source, constant or from the event", async () => {
  const first = toWorld(A180[0], COMPTON[1].at), corrected = async (...run) => (await track(...run))[0].correctedEnergy;
  const expected = (beta, z) =>
    400 * (1 - beta * (first[2] - z) / Math.hypot(first[0], first[1], first[2] - z)) / Math.sqrt(1 - beta ** 2);
  const constant = { recoil: { beta: 0.1, direction: [0, 0, 5] }, source: [0, 0, "-5 cm"] };
  near(await corrected(eventOf(COMPTON), constant), expected(0.1, -50), 1e-3);
  near(await corrected(withRecoil(COMPTON, [0, 0, -0.2], [0, 0, 20]), constant), expected(-0.2, -30), 1e-3);
  near(await corrected(withRecoil(COMPTON, [0, 0, 0.3])), expected(0.3, 0), 1e-3);
  await assert.rejects(track(eventOf(COMPTON), { recoil: { direction: [0, 0, 0] } }), /has no length/);
});

Deno.test("an event that lacks the others' recoil frame is an error until the user says what holds", async () => {
  const input = concat([withRecoil(COMPTON, [0, 0, 0.1]), eventOf(COMPTON)]);
  await assert.rejects(track(input), /recoil\.beta.*recoil\.required/);
  assert.equal((await track(input, { recoil: { beta: 0 } })).length, 2);
  const { account } = await runActor(tracking, { input, options: { recoil: { required: true } } });
  assert.deepEqual([account.out, { ...account.rejected }], [1, { "no data:recoil frame": 1 }]);
});

Deno.test("every copy of the tracker takes the stream's first event as the rule for recoils", async () => {
  const kinds = [withRecoil(COMPTON, [0, 0, 0.1]), eventOf(COMPTON)];
  for (const [first, later] of [kinds, kinds.toReversed()]) {
    const actors = {
      read: { use: "adf-reader", files: "in.adf" },
      track: { use: "tracking", from: "read" },
      save: { use: "adf-writer", from: "track", file: "out.adf" },
    };
    // The second copy's first batch holds only events of the later kind.
    const input = concat([...Array(300).fill(first), ...Array(20_000).fill(later)]);
    using scratch = new Scratch({ "in.adf": input, "t.json": JSON.stringify({ actors }) });
    const { code, stderr } = await scratch.agaflow("run", "t.json", "--workers", "2");
    assert.deepEqual([code, stderr.match(/byte \d+/g)], [1, [`byte ${300 * first.length}`]]);
  }
});

Deno.test("a crystal that the geometry lacks, or an impossible hit, is an error at its frame", async () => {
  const geometry = await Deno.makeTempFile(), good = eventOf(COMPTON);
  await Deno.writeTextFile(geometry, "0 0 0 0 235\n1 1 0 0\n2 0 1 0\n3 0 0 1\n");
  near((await track(good, { geometry }))[0].first.z, 247, 1e-3);
  for (
    const [hit, message] of [
      [{ crystal: 4 }, /crystal 01B \(id 4\) is missing from the geometry/],
      [{ crystal: 60000 }, /crystal 60000 is missing/],
      [{ at: [1e20, 0, 0], energy: 5 }, /a hit in crystal 00A/],
    ]
  ) {
    const error = await track(concat([good, eventOf([hit])]), { geometry }).catch((error) => error);
    assert.ok(error instanceof FrameError);
    assert.match(error.message, message);
    assert.equal(error.offset, good.length + 20);
  }
  await Deno.remove(geometry);
});

Deno.test("OFT's cuts are its options", async () => {
  const lone = eventOf([{ at: [10, 0, 2], energy: 100 }]);
  assert.deepEqual(await track(lone, { method: "oft", oft: { single_cut: 1 } }), []);
  assert.deepEqual(await track(eventOf(COMPTON), { method: "oft", oft: { track_cut: 0.9 } }), []);
});

Deno.test("a setting of the method that is not in use gets a warning", async () => {
  const warnings = async (options) => (await runActor(tracking, { input: eventOf(COMPTON), options })).warnings;
  const both = { min_probability: 0.5, oft: { isolation: "3 cm" } };
  assert.deepEqual(await warnings(both), ["oft.isolation has no effect with method likelihood"]);
  assert.deepEqual(await warnings({ ...both, method: "oft" }), ["min_probability has no effect with method oft"]);
  assert.deepEqual([await warnings({}), await warnings({ method: "oft" })], [[], []]);
});

Deno.test("a recoil's direction without its speed gets a warning", async () => {
  const warnings = async (recoil) =>
    (await runActor(tracking, { input: eventOf(COMPTON), options: { recoil } })).warnings;
  assert.deepEqual(await warnings({ direction: [1, 0, 0] }), ["recoil.direction has no effect without recoil.beta"]);
  assert.deepEqual(await warnings({ direction: [1, 0, 0], beta: 0.1 }), []);
});

Deno.test("min_probability is the least score, and hits must lie in the crystals in use", async () => {
  const [{ score }] = await track(eventOf(COMPTON));
  assert.equal((await track(eventOf(COMPTON), { min_probability: score - 0.01 })).length, 1);
  assert.deepEqual(await track(eventOf(COMPTON), { min_probability: score + 0.01 }), []);
  const [alone] = await track(eventOf(COMPTON), { crystals: ["00A", "30-179"] });
  assert.notEqual(alone.score, score);
  await assert.rejects(track(eventOf(COMPTON), { crystals: "1-44" }), /crystal 00A .* option crystals/);
});

Deno.test("the train task's weights are used, and other files are refused", async () => {
  const folder = await Deno.makeTempDir(), weights = `${folder}/weights.json`;
  const task = fileURLToPath(new URL("../../kernels/tracking/training/main.ts", import.meta.url));
  const args = [
    "run",
    "-A",
    task,
    "--steps",
    "100",
    "--crystals",
    "0-44",
    "--source",
    "0,0,-5 cm",
    "--output",
    weights,
  ];
  const train = async () => (await new Deno.Command(Deno.execPath(), { args }).output()).code;
  assert.deepEqual([await train(), await train()], [0, 2]);

  const scores = async (options) => (await track(eventOf(COMPTON), { min_probability: 0, ...options }))[0].score;
  const text = await Deno.readTextFile(weights), own = await scores({ weights });
  assert.notEqual(own, await scores({}));
  await Deno.writeTextFile(weights, `\uFEFF${text.replaceAll("\n", "\r\n")}`);
  assert.equal(await scores({ weights }), own);
  for (
    const [damaged, message] of [
      [text.slice(0, 500), /weights.json is not a weights file/],
      ["{}", /some other JSON/],
      [text.replace(/"version": \d+/, '"version": 99'), /its version is 99/],
      [text.replace(/"links": "..../, '"links": "'), /network "links" has \d+ bytes/],
    ]
  ) {
    await Deno.writeTextFile(weights, damaged);
    await assert.rejects(scores({ weights }), message);
  }
  await Deno.remove(folder, { recursive: true });
});

Deno.test("events without a gamma ray are rejected on request", async () => {
  const input = concat([eventOf(COMPTON), eventOf([{ at: [0, 20, 80], energy: 40 }])]);
  const { output, account } = await runActor(tracking, { input, options: { method: "oft", keep_empty: false } });
  assert.deepEqual([framesOf(output, gammas).length, { ...account.rejected }], [1, { "no gamma ray": 1 }]);
});

Deno.test("events are gated by their crystals and their hits", async () => {
  const input = concat([eventOf(COMPTON), eventOf([COMPTON[0], { crystal: 1 }]), eventOf([COMPTON[0]])]);
  const options = { method: "oft", fold_gate: [2, 9], hit_gate: [0, 1] };
  const { account: { passed, rejected } } = await runActor(tracking, { input, options });
  assert.deepEqual([passed, rejected["fold outside the gate"], rejected["number of hits outside the gate"]], [1, 1, 1]);
});
