import assert from "node:assert/strict";
import fs from "node:fs/promises";
import { seededRandom } from "../kernels/common/random.ts";
import { Disk } from "../runtime/monitor/alarms/disks.ts";
import { Rates } from "../runtime/monitor/alarms/rates.ts";
import { monitored } from "./support/monitored.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const BOARDS = { use: "simulator", emit: "hits", crystals: "00A..00C", rate: "10 kHz" };
const SINK = { use: "histogram", spectra: { fold: { x: { quantity: "event.fold", to: 8 } } } };

const topology = (boards, build = {}) => ({
  boards: { ...BOARDS, ancillary: { efficiency: 0.3 }, ...boards },
  build: { use: "event-builder", from: "boards", ...build },
  sink: { ...SINK, from: "build" },
});

/** The log's lines about alarms, once 30 s of data have been replayed. */
async function replay(boards, build) {
  using scratch = new Scratch();
  await using watched = await monitored(scratch, topology({ decays: 300_000, ...boards }, build), { workers: 0 });
  await watched.ended;
  assert.ok((await watched.finish()).complete);
  return watched.monitor.status().log.map(({ text }) => text).join("\n");
}

Deno.test("a steady run raises no alarm", async () => {
  assert.equal(await replay({}), "");
  assert.equal(await replay({ rate: "2 Hz", decays: 10_000, crystals: "0-44", multiplicity: 5 }), "");
});

Deno.test("a silent crystal is named, until it is back", async () => {
  assert.match(
    await replay({ faults: { after: "10 s", until: "20 s", silent: "00B" } }),
    /^00B: no frames for 2 s\nNo longer so: 00B: no frames for \d+ s/,
  );
});

Deno.test("a change of the beam is one alarm, not one for each crystal", async () => {
  assert.match(
    await replay({ faults: { after: "15 s", rate: 3 } }),
    /^array: the rate has risen to \d+ % of the usual$/,
  );
});

Deno.test("a gain that moves by 0.3 % is found", async () => {
  const log = await replay({
    decays: 1_500_000,
    ancillary: undefined,
    faults: { after: "90 s", gains: { "00C": 1.003 } },
  });
  const [, from, to] = /^00C: in boards, the line at (\d+) keV has moved to about (\d+) keV$/.exec(log) ??
    assert.fail(log);
  assert.ok(Math.abs(to - 1.003 * from) < 1.5, log);
});

Deno.test("an ancillary whose clock jumps loses its coincidences, also if the builder keeps nothing else", async () => {
  for (const build of [{}, { min_fold: 2, mandatory: "data:ranc0" }]) {
    const log = await replay({ faults: { after: "15 s", ancillary_delay: "2 us" } }, build);
    assert.match(log, /^data:ranc0: coincidences in build are at \d+ % of the usual$/);
  }
});

Deno.test("a live run tells of a silent array, of a queue that stays full, and of a full disk", async () => {
  using first = new Scratch(), second = new Scratch();
  const live = { real_time: true, endless: true }, { statfs } = fs;
  fs.statfs = async (folder) => ({ ...await statfs(folder), ...folder === first.folder && { bavail: 1000 } });
  using _ = { [Symbol.dispose]: () => fs.statfs = statfs };
  const faults = { after: "2.5 s", silent: ["00A", "00B", "00C"] };
  await using silent = await monitored(first, topology({ ...live, ancillary: undefined, faults }));
  await using stuck = await monitored(
    second,
    { boards: { ...BOARDS, ...live }, stuck: { use: "spinner", from: "boards", lossy: true } },
    { workers: 2, transitionMs: 300 },
  );
  const alarmOf = ({ monitor }, kind) => until(() => monitor.status().alarms.find((alarm) => alarm.kind === kind));
  assert.equal((await alarmOf(silent, "low_disk")).subject, first.folder);
  assert.equal((await alarmOf(silent, "silent_crystal")).subject, "array");
  assert.equal((await alarmOf(stuck, "full_queue")).subject, "stuck");
  assert.ok(!silent.monitor.status().alarms.some(({ kind }) => kind === "full_queue"));
  assert.match(await (await stuck.get("/metrics")).text(), /^agaflow_alarm\{kind="full_queue",subject="stuck"\} 1$/m);
  const { stages, partial } = await stuck.get("/api/spectra");
  assert.deepEqual([stages[0].name, partial], ["boards", true]);
  assert.equal((await stuck.get("/api/spectrum", { stage: "boards", name: "core.energy" })).partial, false);
});

/** The alarms over so many seconds of Poisson events, each of which fires all of 12 crystals that `fires` allows. */
function alarmsOf(hertz, seconds, fires = () => true) {
  const rates = new Rates([0, 1, 2]), random = seededRandom(`${hertz}`), all = new Map(), found = new Set();
  for (let time = 0; time < seconds; time += -Math.log(1 - random.between(0, 1)) / hertz) {
    const second = Math.floor(time), counts = all.get(second) ?? all.set(second, new Uint32Array(181)).get(second);
    for (let id = 0; id < 12; id++) counts[id] += fires(id, time, random.between(0, 1));
  }
  rates.add(all);
  for (const _ of rates.advance(seconds)) {
    for (const { kind, subject } of rates.findings()) found.add(`${kind} ${subject}`);
  }
  return [...found];
}

Deno.test("chance raises no alarm in a shift at any rate, even where crystals fire together", () => {
  for (const hertz of [0.01, 0.1, 1, 10]) {
    assert.deepEqual([...alarmsOf(hertz, 28_800), ...alarmsOf(hertz, 28_800, (_, __, draw) => draw < 0.3)], []);
  }
});

Deno.test("one crystal is found to be silent at 0.1 Hz, absent from the start, or at half its rate", () => {
  assert.deepEqual(alarmsOf(0.1, 3000, (id, time) => id !== 5 || time < 2000), ["silent_crystal 01C"]);
  assert.deepEqual(alarmsOf(100, 20, (id) => id !== 1), ["silent_crystal 00B"]);
  assert.deepEqual(alarmsOf(300, 60, (id, time, draw) => id !== 3 || time < 30 || draw < 0.5), ["rate_change 01A"]);
});

Deno.test("a disk that fills steadily is told of in time, but not one large file or a replay that will fit", () => {
  const after = (free, secondsLeft) => {
    const disk = new Disk("out");
    for (let seconds = 0; seconds <= 100; seconds++) disk.note(seconds, free(seconds));
    return disk.findings(secondsLeft).map(({ text }) => text);
  };
  assert.deepEqual(after((seconds) => 70e9 - 100e6 * seconds), ["60.0 GB are left, enough for 10 min"]);
  assert.deepEqual(after((seconds) => 70e9 - 100e6 * seconds, 300), []);
  assert.deepEqual(after((seconds) => 70e9 - 1e6 * seconds), []);
  assert.deepEqual(after((seconds) => seconds < 90 ? 70e9 : 20e9), []);
});
