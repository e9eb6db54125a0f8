import assert from "node:assert/strict";
import { crystal, Frame, recoil, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { NOMINAL_OPERATION } from "../../kernels/basis/crystal.ts";
import { STEPS_PER_CHARGE } from "../../kernels/basis/layout.ts";
import { SIGNAL_KERNEL, SignalSolver } from "../../kernels/basis/mod.ts";
import { simulatedCrystal } from "../../kernels/digitiser/simulated_crystal.ts";
import { A180, toWorld } from "../../kernels/geometry/mod.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { nominalFields } from "../../runtime/storage/nominal_basis.ts";
import { near } from "../../tests/support/numbers.ts";
import { ancillary } from "./ancillary.ts";
import simulator from "./mod.ts";

const mean = (values) => values.reduce((a, b) => a + b) / values.length;
const width = (values) => Math.sqrt(mean(values.map((value) => value ** 2)) - mean(values) ** 2);
const range = (length) => [...Array(length).keys()];
const samplesOf = (channel) => range(100).map((index) => channel.sample(index));

// A source close to one crystal wastes few decays.
const CLOSE = { crystals: "00A", position: toWorld(A180[0], [0, 0, -40]).map((mm) => `${mm} mm`) };
const simulate = async (options, batchBytes) =>
  (await runActor(simulator, { options: { ...CLOSE, rate: "1 Hz", truth: true, ...options }, batchBytes })).output;

/** Each raw frame with its decay, the true energies and the crystal's constants. */
async function pulses(options) {
  const stream = await simulate({ source: "1332.5 keV", decays: 10_000, ...options });
  const decays = framesOf(stream, truth), frames = framesOf(stream, crystal);
  const constants = simulatedCrystal(0, frames[0].crystalStatus);
  return frames.map((frame) => {
    const decay = decays[frame.eventNumber], { deposits } = truth.describe(decay), segments = Array(36).fill(0);
    for (const { segment, energy } of deposits) segments[segment] += energy;
    const channel = (index) => index < 36 ? frame.segment(index) : frame.core(index - 36);
    const keV = (index) => channel(index).energy * constants.channels[index].gain;
    return { frame, decay, deposits, segments, total: decay.deposited(0), constants, channel, keV };
  });
}

/** The basis signals of a pulse's first deposit, computed at its very position. */
async function exactSignals() {
  const fields = Deno.readFileSync(await nominalFields("A")).buffer;
  const solver = new SignalSolver((await loadKernel(SIGNAL_KERNEL)).module, NOMINAL_OPERATION, fields);
  return ({ deposits: [{ x, y, z }] }) => solver.compute(Float32Array.of(x, y, z));
}

const BUSY = { crystals: "0-44", position: [0, 0, 0], rate: "5 MHz", decays: 3000, detector: { jitter: "50 ns" } };
const EVERYTHING = { ...BUSY, recoil: { beta: 0.1, frames: true }, ancillary: { delay: "1 us" } };

Deno.test("raw frames are whole and in time order, and do not depend on the batch size", async () => {
  const stream = await simulate(EVERYTHING), frames = framesOf(stream, crystal), frame = new Frame();
  assert.ok(frames.length > 1000 && frames.every((raw) => raw.length === 8088 && crystal.check(raw) === undefined));
  for (let at = 0, last = 0; at < stream.length; at += frame.length, last = frame.timestamp) {
    assert.ok(frame.moveTo(new DataView(stream.buffer), at).timestamp >= last);
  }
  assert.deepEqual(await simulate(EVERYTHING, 9000), stream);
  const hits = await simulate({ ...EVERYTHING, emit: "hits" });
  for (const type of [ancillary, recoil, truth]) {
    assert.equal(framesOf(stream, type).length, framesOf(hits, type).length);
  }
});

Deno.test("energies carry the crystal's gains and crosstalk, at 2.3 keV FWHM", async () => {
  const all = await pulses({ decays: 40_000 }), peak = all.filter(({ total }) => total > 1332);
  for (const core of [36, 37]) {
    near(mean(peak.map(({ keV }) => keV(core))), 1332.5, 0.1);
    near(2.355 * width(peak.map(({ keV }) => keV(core))), 2.3, 0.15);
  }
  for (const seen of range(36)) {
    const expected = ({ segments, constants }) =>
      segments.reduce((sum, energy, hit) => sum + energy * constants.crosstalk[36 * hit + seen], 0);
    near(mean(all.map((pulse) => pulse.keV(seen) - expected(pulse))), 0, 0.04);
  }
});

Deno.test("traces sit on their baselines with coloured noise, and decay", async () => {
  const all = await pulses({ source: "10 MeV", decays: 6000 }), { channels } = all[0].constants;
  const leads = all.slice(0, 200).flatMap(({ channel }) =>
    range(38).map((index) => samplesOf(channel(index)).slice(0, 30).map((value) => value - channels[index].baseline))
  );
  near(mean(leads.flat()), 0, 0.1);
  near(width(leads.flat()), 4.2, 0.1);
  near(mean(leads.flatMap((lead) => lead.slice(1).map((value, index) => value * lead[index]))) / 4.2 ** 2, 0.5, 0.03);
  const ends = all.filter(({ total }) => total > 3000)
    .map(({ frame }) => (frame.core(0).sample(99) - channels[36].baseline) / frame.coreEnergy);
  near(mean(ends), Math.exp(-420 / channels[36].decayNs), 0.001);
});

Deno.test("each channel starts when its clock and delay say, whatever the trigger's jitter", async () => {
  const signalsOf = await exactSignals(),
    half = (trace, end) => {
      const after = trace.findIndex((value) => value > end / 2);
      return after - (trace[after] - end / 2) / (trace[after] - trace[after - 1]);
    };
  const all = await pulses({ detector: { noise: 0, spread: 0, jitter: "30 ns" } });
  near(width(all.map(({ frame, decay }) => frame.timestamp - decay.timestamp)), 3, 0.3);
  const single = all.filter(({ deposits, total }) => deposits.length === 1 && total > 500);
  assert.ok(single.length > 50);
  for (const pulse of single) {
    const { frame, decay, constants, channel, deposits } = pulse, { signal } = signalsOf(pulse);
    for (const index of [deposits[0].segment, 36]) {
      const { baseline, delayNs } = constants.channels[index];
      const measured = half(samplesOf(channel(index)).map((value) => value - baseline), channel(index).energy);
      const start = measured - half(signal.subarray(56 * index, 56 * index + 56), STEPS_PER_CHARGE) + 8;
      const lateNs = 10 * (frame.timestamp - decay.timestamp + start - 40) - decay.time;
      near(lateNs, constants.clockOffsetNs + delayNs, 1.5);
    }
  }
});

Deno.test("crystals differ from their basis as far as `spread` says", async () => {
  const differences = async (spread) => {
    const [nominal, own] = await Promise.all(
      [0, spread].map((spread) => pulses({ decays: 1000, detector: { spread } })),
    );
    return width(own.map(({ frame }, index) => frame.core(0).sample(55) - nominal[index].frame.core(0).sample(55)));
  };
  const usual = await differences(1);
  assert.ok(usual > 1);
  near(await differences(2) / usual, 2, 0.4);
});

Deno.test("neutron damage takes the energy that the basis's trapping terms predict", async () => {
  const signalsOf = await exactSignals(), all = await pulses({ detector: { neutron_damage: "0.5 m" } });
  const single = all.filter(({ deposits, total }) => deposits.length === 1 && total > 500);
  for (const [term, channelOf] of [[0, () => 36], [2, ({ deposits }) => deposits[0].segment]]) {
    const residuals = single.map((pulse) => {
      const { trapping } = signalsOf(pulse), { electronPathMm, holePathMm } = pulse.constants;
      const kept = 1 + trapping[term] / electronPathMm + trapping[term + 1] / holePathMm;
      return pulse.keV(channelOf(pulse)) - pulse.total * kept;
    });
    assert.ok(mean(single.map((pulse) => pulse.keV(channelOf(pulse)) - pulse.total)) < -2);
    near(mean(residuals), 0, 0.25);
    assert.ok(width(residuals) < 1);
  }
});

Deno.test("a dead segment gives noise alone, and the core still sees its charge", async () => {
  const all = await pulses({ decays: 3000, detector: { dead_segments: { "00A": 6 } } });
  const hit = all.filter(({ segments }) => segments[6] > 100);
  assert.ok(hit.length > 10);
  for (const { keV, total, channel } of hit) {
    assert.equal(Math.abs(keV(6)), 0);
    assert.ok(width(samplesOf(channel(6))) < 7);
    near(keV(36), total, 4);
  }
});

Deno.test("close pulses share a frame, spoil each other's energies and leave tails", async () => {
  const stream = await simulate({
    source: "1332.5 keV",
    rate: "1 MHz",
    decays: 50_000,
    detector: { noise: 0, jitter: 0 },
  });
  const frames = framesOf(stream, crystal),
    { gain, baseline, decayNs } = simulatedCrystal(0, frames[0].crystalStatus).channels[36];
  const seen = framesOf(stream, truth).filter(({ depositCount }) => depositCount > 0)
    .map((decay) => ({ number: decay.eventNumber, ns: 10 * decay.timestamp + decay.time, keV: decay.deposited(0) }));
  const counts = { shared: 0, spoilt: 0, clean: 0 };
  for (const frame of frames.slice(1, -1)) {
    const index = seen.findIndex(({ number }) => number === frame.eventNumber), own = seen[index];
    const before = own.ns - seen[index - 1].ns,
      after = seen[index + 1].ns - own.ns,
      excess = frame.coreEnergy * gain - own.keV;
    const tail = seen.slice(0, index).reduce(
      (sum, { ns, keV }) => sum + keV * Math.exp((ns - own.ns + 600) / decayNs),
      0,
    );
    if (before > 1000) near((frame.core(0).sample(0) - baseline) * gain, tail, 0.01 * tail + 2);
    if (Math.min(before, after) > 2500) counts.clean++, near(excess, 0, 5);
    else if (before > 2500 && seen[index + 2]?.ns - own.ns > 2500) {
      counts.spoilt++, near(excess, seen[index + 1].keV * (1 - after / 2500), 6);
      if (after > 150) continue;
      const step = (frame.core(0).sample(99) - frame.core(0).sample(30)) * gain;
      counts.shared++, near(step + 0.015 * tail, own.keV + seen[index + 1].keV, 0.05 * step + 5);
      assert.ok(!frames.some(({ eventNumber }) => eventNumber === seen[index + 1].number));
    }
  }
  assert.ok(counts.shared > 2 && counts.spoilt > 50 && counts.clean > 50, JSON.stringify(counts));
});

Deno.test("only the simulator's status gives constants, and ideal electronics have no flaws", async () => {
  assert.equal(simulatedCrystal(0, 0), undefined);
  const [{ constants }] = await pulses({ decays: 100, detector: { electronics: "ideal" } });
  assert.equal(new Set(constants.channels.slice(0, 37).map((channel) => JSON.stringify(channel))).size, 1);
  assert.equal(constants.crosstalk.filter((element) => element !== 0).length, 36);
});

Deno.test("flaws that cannot take effect are refused", async () => {
  await assert.rejects(simulate({ detector: { dead_segments: { "01A": 3 } } }), /01A is not among the crystals/);
  await assert.rejects(simulate({ emit: "hits", detector: { neutron_damage: "3 m" } }), /need `emit: traces`/);
});
