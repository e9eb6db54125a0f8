import assert from "node:assert/strict";
import { elastic, fillElastic, sumElastic } from "../runtime/monitor/spectra/elastic.ts";
import { monitored } from "./support/monitored.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const sum = (counts) => counts.reduce((a, b) => a + b, 0);

const CHAIN = {
  boards: {
    use: "simulator",
    crystals: "00A..00C",
    decays: 20_000,
    ancillary: { delay: "200 ns" },
    recoil: { frames: true, beta: 0.05 },
  },
  preprocess: { use: "preprocess", from: "boards", calibration: "simulated" },
  psa: { use: "psa", from: "preprocess", basis: "nominal" },
  build: { use: "event-builder", from: "psa" },
  track: { use: "tracking", from: "build" },
  save: { use: "adf-writer", from: "track", file: "out.adf" },
};

Deno.test("every stage's spectra equal the histogram actor's of the same quantities, and change no byte", async () => {
  using scratch = new Scratch(), plain = new Scratch();
  await using watched = await monitored(scratch, CHAIN, { workers: 2, batchBytes: 100_000 });
  await watched.ended;
  const { stages } = await watched.get("/api/spectra"), read = (choice) => watched.get("/api/spectrum", choice);
  assert.deepEqual(stages.map(({ name }) => name), ["boards", "preprocess", "psa", "build", "track"]);
  assert.deepEqual(stages[2].crystals, ["00A", "00B", "00C"]);

  const live = {},
    counters = {},
    written = ({ quantity, from, to, bins, unit }) => ({
      quantity,
      bins,
      from: /^(keV|ns|mm)$/.test(unit) ? `${from} ${unit}` : from,
      to: /^(keV|ns|mm)$/.test(unit) ? `${to} ${unit}` : to,
    });
  for (const { name: stage, spectra } of stages) {
    const wanted = {};
    for (const { name } of spectra.filter(({ name }) => !/^(traces|time-)/.test(name))) {
      const { x, y } = (live[stage] ??= {})[name] = await read({ stage, name });
      wanted[name] = { x: written(x), y: y && written(y) };
    }
    counters[`count-${stage}`] = { use: "histogram", from: stage, file: `${stage}.json`, spectra: wanted };
  }
  assert.deepEqual((await plain.run({ ...CHAIN, ...counters })).failures, []);
  for (const [stage, spectra] of Object.entries(live)) {
    for (const [name, { counts, outside }] of Object.entries(spectra)) {
      const truth = JSON.parse(plain.text(`${stage}.json`)).spectra[name];
      assert.ok(sum(counts) > 100, `${stage} ${name}`);
      assert.deepEqual([counts, outside], [truth.counts, truth.outside], `${stage} ${name}`);
    }
  }
  assert.ok(live.boards["recoil.beta"] && live.psa["hit.x-hit.y"] && live.track["gamma.corrected_energy"]);

  const segments = { stage: "preprocess", name: "segment.energy", crystal: "00B" };
  const one = await read({ ...segments, segment: 7 }), across = await read({ ...segments, across: "segment" });
  assert.deepEqual(across.counts.filter((_, bin) => bin % 36 === 7), one.counts);
  assert.equal((await read({ stage: "boards", name: "traces", crystal: "00A" })).counts.length, 3800);
  const { y, counts } = await read({ stage: "build", name: "time-data:ranc0" });
  const lag = sum(counts.map((count, bin) => count * (y.from + (bin % y.bins + 0.5) * (y.to - y.from) / y.bins)));
  assert.ok(Math.abs(lag / sum(counts) + 200) < 100, `${lag / sum(counts)}`);

  await watched.post("/api/spectra/clear", segments);
  assert.equal(sum((await read(segments)).counts), 0);
  assert.ok(sum((await read({ ...segments, crystal: "00A" })).counts) > 0);
  await assert.rejects(read({ stage: "psa", name: "core.enrgy" }), /Did you mean "core.energy"/);
  await assert.rejects(read({ stage: "track", name: "gamma.energy", crystal: "00A" }), /not by crystal/);
  await assert.rejects(read({ ...segments, segment: 36 }), /from 0 to 35/);
  await watched.finish();
  assert.deepEqual(scratch.read("out.adf"), plain.read("out.adf"));
});

const TOF = `import { defineActor, defineRecord, psa } from "agaflow";
const tof = defineRecord({ name: "data:tof", id: 0xfa7b0101, version: "1.0", fields: { time: { type: "u16" } } });
export default defineActor({
  summary: "Adds a time.",
  trigger: { needs: [psa], gives: [tof] },
  start: () => ({ frame: (frame, out) => void (out.create(tof).time = 500 + frame.crystal) }),
});`;

Deno.test("a plugin's quantities have spectra, which outlast a live run", async () => {
  using scratch = new Scratch({ "tof/mod.ts": TOF });
  await using watched = await monitored(scratch, {
    boards: { use: "simulator", emit: "hits", crystals: "00A..00C", real_time: true, endless: true },
    tof: { use: "./tof", from: "boards" },
    save: { use: "adf-writer", from: "tof", file: "out.adf" },
  });
  await until(() => watched.monitor.status().actors[1].account.in > 100);
  const { actors, channels } = watched.monitor.status();
  assert.deepEqual([actors[1].inputs, channels[0].from, channels[0].to], [["boards"], "boards", "tof"]);
  assert.ok(actors[1].busySeconds > 0);
  const { totals } = await watched.finish();
  const { x, counts } = await watched.get("/api/spectrum", { stage: "tof", name: "tof.time" });
  assert.deepEqual([x.from, x.to, x.bins, sum(counts)], [500, 503, 3, totals.boards.out]);
});

Deno.test("axes that have grown apart merge with every entry in its bin", () => {
  const values = [[0.001, 0.002, -3.5, NaN], [1e6, 7.25], []];
  const { x, counts, outside } = sumElastic(values.map((own) => {
    const spectrum = elastic({ title: "", quantity: "q", unit: "" }, 64);
    for (const value of own) fillElastic(spectrum, value);
    return spectrum;
  }));
  const expected = Array(x.bins).fill(0);
  for (const value of values.flat().filter(Number.isFinite)) {
    expected[Math.floor((value - x.from) * x.bins / (x.to - x.from))]++;
  }
  assert.deepEqual([[...counts], outside], [expected, 1]);
});
