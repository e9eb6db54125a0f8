import assert from "node:assert/strict";
import { gammas, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import { seededRandom } from "../../kernels/common/random.ts";
import { headOf, spectrumOf } from "../../runtime/storage/coincidences/sort_stores.ts";
import { StoreReader } from "../../runtime/storage/coincidences/store.ts";
import { SparseTriples } from "../../runtime/storage/coincidences/triples.ts";
import { trackedEvents } from "../../tests/support/cascades.ts";
import { damagedBytes, fuzz } from "../../tests/support/fuzz.ts";
import { lacksUproot, withUproot } from "../../tests/support/root.ts";
import { Scratch } from "../../tests/support/run.ts";
import coincidences from "./mod.ts";

const random = seededRandom("coincidences"), whole = (below) => Math.floor(random.between(0, below));
const some = (below, make) => Array.from({ length: whole(below) }, make);
const EVENTS = Array.from({ length: 400 }, () => ({
  gammas: some(8, () => ({ energy: whole(20) + 0.5, time: whole(100), score: whole(4) / 4 })),
  beta: whole(4) ? whole(8) / 16 : undefined,
  ancillaryTicks: whole(4) ? whole(10) - 3 : undefined,
  crystals: some(3, () => ({ core: whole(10), hits: some(3, () => ({ x: whole(10), y: whole(10) })) })),
}));
const input = trackedEvents(EVENTS), ENERGY = { quantity: "gamma.energy", to: "20 keV" };

function sort(scratch, options, trial = {}) {
  const files = { store: scratch.path("events.coin"), file: scratch.path("s.json") };
  return runActor(coincidences, { input, options: { ...files, energy: ENERGY, ...options }, ...trial });
}

function countsOf(passes) {
  const counts = Array(20).fill(0);
  for (const event of EVENTS) {
    for (const gamma of event.gammas) counts[Math.floor(gamma.energy)] += +passes(gamma, event);
  }
  return counts;
}

const rowsOf = (text) => text.trim().split("\n").map((line) => Object.values(JSON.parse(line)));

Deno.test("cuts pick gamma rays or events, and pair values as a histogram does", async () => {
  using scratch = new Scratch();
  const anyHit = (event, test) => event.crystals.some(({ core, hits }) => hits.some((hit) => test(hit, core)));
  const cases = {
    "gamma.score in 0.5..2": (gamma) => gamma.score >= 0.5,
    "gamma.fold in 3..5": (_, event) => [3, 4].includes(event.gammas.length),
    "data:ranc0 in -20..20 ns": (_, { ancillaryTicks }) => ancillaryTicks >= -2 && ancillaryTicks < 2,
    "gamma.energy vs gamma.time in (0, -1) (20 keV, -1) (20, 99 ns)": ({ energy, time }) => time <= 5 * energy - 1,
    "recoil.beta vs gamma.energy in (-0.01, 0) (-0.01, 20 keV) (0.49, 20)": ({ energy }, { beta }) =>
      energy > 40 * (beta + 0.01),
    // An L, which is not convex.
    "hit.x vs hit.y in (0, 0) (9, 0) (9, 2) (2, 2) (2, 9) (0 mm, 9 mm)": (_, event) =>
      anyHit(event, ({ x, y }) => (x < 9 && y < 2) || (x < 2 && y < 9)),
    "core.energy vs hit.x in (0, 0) (3, 0) (3 keV, 3 mm) (0, 3)": (_, event) =>
      anyHit(event, ({ x }, core) => core < 3 && x < 3),
    "hit.x vs recoil.beta in (0, 0), (3 mm, 0), (3, 0.2), (0, 0.2)": (_, event) =>
      event.beta < 0.2 && anyHit(event, ({ x }) => x < 3),
  };
  const spectra = Object.fromEntries(Object.keys(cases).map((cut, index) => [`cut${index}`, { cuts: [cut] }]));
  await sort(scratch, { spectra }, { batchBytes: 20_000 });
  const saved = JSON.parse(scratch.text("s.json")).spectra;
  Object.entries(cases).forEach(([cut, passes], index) => {
    assert.deepEqual(saved[`cut${index}`].counts, countsOf(passes), cut);
    assert.notDeepEqual(countsOf(passes), countsOf(() => false));
  });
});

Deno.test("the command gives what the actor gives, from a store that no batch size changes", async () => {
  using scratch = new Scratch();
  const gates = ["2..5 minus 6..8 keV", "10..14 keV"], time = "0..40 minus -40..0 ns", cut = "gamma.score in 0.2..2";
  const spectra = { gated: { gates }, pairs: { kind: "matrix", gates: gates[0] }, singles: {} };
  const triples = { file: scratch.path("t.jsonl") },
    options = { time, window: "50 ns", reference: "data:ranc0", cuts: cut, spectra, triples };
  await sort(scratch, options, { batchBytes: 3000 });
  const stored = scratch.read("events.coin"), saved = JSON.parse(scratch.text("s.json")).spectra;
  await sort(scratch, options);
  assert.deepEqual(scratch.read("events.coin"), stored);
  assert.deepEqual(
    saved.singles.counts,
    countsOf(({ score, time }, { ancillaryTicks }) => {
      const lag = time - 10 * ancillaryTicks;
      return score > 0.2 && lag >= -40 && lag < 40 ? (lag < 0 ? -1 : 1) : 0;
    }),
  );

  const command = (...args) =>
    scratch.agaflow("coincidences", "events.coin", "--time", time, "--reference", "data:ranc0", "--cut", cut, ...args);
  const [gated, printed] = await Promise.all([
    command("-g", gates[0], "-g", gates[1], "--json"),
    command("-g", gates[0], "-g", gates[1]),
    command("-g", gates[0], "--matrix", "-o", "m.json"),
    command("--triples", "-o", "again.jsonl"),
  ]);
  assert.deepEqual(JSON.parse(gated.stdout).spectrum, saved.gated);
  assert.equal(JSON.parse(gated.stdout).events, EVENTS.filter((event) => event.gammas.length > 0).length);
  assert.deepEqual(printed.stdout.split("\n").slice(2, -1).map((line) => +line.split(" ")[1]), saved.gated.counts);
  assert.deepEqual(JSON.parse(scratch.text("m.json")).spectra.matrix, saved.pairs);
  assert.equal(scratch.text("again.jsonl"), scratch.text("t.jsonl"));

  scratch.write("short.coin", stored.subarray(0, -20));
  const refusals = [
    [["events.coin", "-o", "m.json"], /m\.json exists/],
    [["events.coin", "--cut", "hit.x in 0..1 mm"], /"hit\.x" is not stored.*"keep"/],
    [["events.coin", "--time", "0..20 minus 30..60 ns"], /span 60 ns, but events built within 50 ns/],
    [["events.coin", "-g", gates[0], "-o", "g.spec"], /not whole numbers, so name it like Ana__20-F__gated.spec/],
    [["short.coin", "-o", "none.json"], /short\.coin is cut short/],
    [["s.json"], /not a file that the coincidences actor stored/],
  ];
  await Promise.all(refusals.map(async ([args, message]) => {
    const { code, stderr } = await scratch.agaflow("coincidences", ...args);
    assert.equal(code, 2);
    assert.match(stderr, message);
  }));
  assert.deepEqual(scratch.list(), ["again.jsonl", "events.coin", "m.json", "s.json", "short.coin", "t.jsonl"]);
});

Deno.test("triples are the cube's cells in order, however many runs they are spilled in", async () => {
  using scratch = new Scratch();
  const cube = new SparseTriples(scratch.path("t.jsonl"), { unit: "keV", from: 0, to: 4096, bins: 4096 }, 50);
  const pick = () => [0, 31, 32, 33, 700, 4095, 5000][whole(7)] + 0.5, sums = new Map();
  await cube.begin();
  for (let i = 0; i < 1000; i++) {
    const energies = [pick(), pick(), pick()],
      weight = whole(2) ? 1 : -0.5,
      key = energies.toSorted((a, b) => a - b).join();
    const [last, ...before] = energies.map((energy) => energy < 4096 ? energy - 0.5 : -1);
    cube.add([weight], [last], 0, 1, ...before);
    if (Math.max(...energies) < 4096) sums.set(key, (sums.get(key) ?? 0) + weight);
  }
  await cube.close(true);
  const cells = [...sums].filter(([, sum]) => sum !== 0).map(([key, sum]) => [...key.split(",").map(Number), sum]);
  assert.deepEqual(rowsOf(scratch.text("t.jsonl")), cells.sort((a, b) => a[0] - b[0] || a[1] - b[1] || a[2] - b[2]));
  assert.deepEqual(scratch.list(), ["t.jsonl"]);
});

Deno.test("a simulated cascade's double gate has each line as often as it was tracked with both", async () => {
  using scratch = new Scratch();
  const lines = [200, 350, 500, 650, 800, 950, 1100, 1250],
    gateOn = (line) => `${line - 4}..${line + 4} minus ${line + 10}..${line + 26} keV`;
  await scratch.run({
    beam: {
      use: "simulator",
      emit: "hits",
      source: lines.map((line) => `${line} keV`),
      crystals: "0-179",
      decays: 6000,
      truth: true,
    },
    build: { use: "event-builder", from: "beam", window: "100 ns" },
    track: { use: "tracking", from: "build" },
    save: { use: "adf-writer", from: "track", file: "tracked.adf" },
    sort: {
      use: "coincidences",
      from: "track",
      time: "0..20 ns",
      spectra: { band: { gates: [350, 800].map(gateOn) } },
    },
  }, { workers: 1 });
  assert.equal(headOf(scratch.path("events.coin")).window, 100);
  const stream = scratch.read("tracked.adf"), { counts } = JSON.parse(scratch.text("coincidences.json")).spectra.band;
  const absorbed = new Map(
    framesOf(stream, truth).map((decay) => [
      decay.timestamp,
      lines.filter((_, i) => truth.quantities["emitted.deposited"].value(decay, i) > decay.emitted(i).energy - 1),
    ]),
  );
  const found = framesOf(stream, gammas).map((frame) =>
    absorbed.get(frame.timestamp).filter((line) =>
      Array.from({ length: frame.gammaCount }, (_, i) => frame.gamma(i).energy).some((energy) =>
        Math.abs(energy - line) < 4
      )
    )
  ).filter((seen) => seen.includes(350) && seen.includes(800));
  const area = (centre) => counts.slice(centre - 4, centre + 4).reduce((a, b) => a + b);
  for (const line of lines) {
    const expected = [350, 800].includes(line) ? 0 : found.filter((seen) => seen.includes(line)).length;
    assert.ok(
      Math.abs(area(line) - area(line + 14) - expected) < 15 + 0.05 * expected,
      `${area(line)} for ${expected}`,
    );
  }
  assert.ok(found.length > 1000);
});

Deno.test("wrong options are refused before anything is written", async () => {
  using scratch = new Scratch();
  const refusals = [
    [{ spectra: { a: { gates: "1..2" } } }, /spectra\.a: gate "1\.\.2": 2 needs a unit/],
    [{ keep: "gamma.scor" }, /Did you mean "gamma\.score"/],
    [{ energy: { quantity: "core.energy", to: "1 MeV" } }, /not an energy of gamma rays/],
    [{ spectra: { a: { kind: "matrix", bins: 5000 } } }, /over the limit/],
    [{ triples: { file: scratch.path("t.root") } }, /must end in one of \.parquet/],
  ];
  for (const [options, message] of refusals) await assert.rejects(sort(scratch, options), message);
  assert.deepEqual(scratch.list(), []);
});

Deno.test("an event past the limit ends the run, and those before it are kept", async () => {
  using scratch = new Scratch();
  const events = [2, 1001].map((length) => ({ gammas: Array.from({ length }, () => ({ energy: 1 })) }));
  await assert.rejects(sort(scratch, {}, { input: trackedEvents(events) }), /1001 gamma rays, over the limit of 1000/);
  using store = new StoreReader(scratch.path("events.coin.incomplete"));
  const blocks = [...store.blocks(["gamma.energy"])];
  assert.deepEqual([[...blocks[0].starts], [...blocks[0].gammas.get("gamma.energy")], store.complete], [
    [0, 2],
    [1, 1],
    false,
  ]);
});

Deno.test("a damaged store gives its own events or an InputError", async () => {
  using scratch = new Scratch();
  await sort(scratch, { keep: "recoil.beta" }, { input: trackedEvents(EVENTS.slice(0, 10)) });
  function read(name) {
    using store = new StoreReader(scratch.path(name));
    return [...store.blocks(["gamma.energy", "recoil.beta"])];
  }
  const good = read("events.coin");
  await fuzz(damagedBytes(scratch.read("events.coin")), (bytes) => {
    scratch.write("damaged.coin", bytes);
    assert.deepEqual(read("damaged.coin"), good);
  });
});

Deno.test("threads that share several stores give what one thread does, and pass damage on", async () => {
  using scratch = new Scratch();
  await sort(scratch, {});
  const stores = ["a", "b", "c"].map((name) => (scratch.write(name, scratch.read("events.coin")), scratch.path(name)));
  const conditions = { gates: ["2..4 minus 6..10 keV"], cuts: [] }, axis = headOf(stores[0]).energy;
  for (const kind of ["spectrum", "matrix"]) {
    const alone = await spectrumOf({ stores, conditions, kind, axis }, 1);
    assert.deepEqual(await spectrumOf({ stores, conditions, kind, axis }, 2, 1), alone);
    assert.ok(alone.eventsUsed > 300);
  }
  scratch.write("b", scratch.read("b").map((byte, at) => at === 3000 ? ~byte : byte));
  await assert.rejects(spectrumOf({ stores, conditions, kind: "spectrum", axis }, 2, 1), /b is damaged/);
});

Deno.test({
  name: "ROOT and TkT files hold the subtracted counts, and ROOT their errors",
  ignore: lacksUproot,
  async fn() {
    using scratch = new Scratch();
    const spectra = { net: { gates: "2..4 minus 6..10 keV" } }, tkt = "Ana__20-D__net.spec";
    for (const name of ["s.json", "s.root", tkt]) await sort(scratch, { spectra, file: scratch.path(name) });
    const { counts, variances } = JSON.parse(scratch.text("s.json")).spectra.net;
    assert.notDeepEqual(counts, variances);
    const code = `net = uproot.open("s.root")["net"]; result = [net.values().tolist(), net.variances().tolist()]`;
    assert.deepEqual(withUproot(scratch.folder, code), [counts, variances]);
    assert.deepEqual([...new Float64Array(scratch.read(tkt).buffer)], counts);
  },
});
