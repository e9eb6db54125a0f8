// The recorder under run control, and the commands on what it writes.
import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { composite, concat, CONF, EVENT, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { killAndRecover } from "./support/kills.ts";
import { COMMAND, ROOT } from "./support/programs.ts";
import {
  assertHolds,
  assertSame,
  contentOf,
  faultsOf,
  frames,
  jump,
  readRun,
  recordChunks,
  stateOf,
  Stream,
  TRANSITION,
} from "./support/recording.ts";
import { Scratch } from "./support/run.ts";

const record = (scratch, size, ...more) =>
  scratch.agaflow("run", "record", "--set", "input=in.adf", "--set", `chunk_size=${size}`, "--out", "out", ...more);
const chunksIn = (scratch, folder) => scratch.list(folder).filter((name) => name.endsWith(".adf"));
const linesOf = (text) => text.trim().split("\n").map((line) => JSON.parse(line));

Deno.test("record.yaml cuts a file into chunks near the size asked for, and adf cat gives it back", async () => {
  const given = frames(1000, 20_000, 1000);
  using scratch = new Scratch({ "in.adf": concat(given) });
  assert.equal((await record(scratch, "200 kB")).code, 0);
  const sizes = chunksIn(scratch, "out/run_0001").map((name) => scratch.read(`out/run_0001/${name}`).length);
  assert.ok(sizes.slice(0, -1).every((size) => size > 200_000) && Math.max(...sizes) < 300_000, String(sizes));
  const [cat, event, summary, verify, over] = await Promise.all([
    scratch.agaflow("adf", "cat", "out", "--plain", "-o", "back.adf"),
    scratch.agaflow("adf", "event", "out/run_0001", "19000000", "20 us", "1500"),
    scratch.agaflow("adf", "summary", "out", "--json"),
    scratch.agaflow("runs", "verify", "out"),
    scratch.agaflow("adf", "cat", "in.adf", "--force", "-o", "out/run_0001/run_0001-s000-c000.adf"),
  ]);
  assert.deepEqual([cat.code, cat.stderr], [0, ""]);
  assertSame(scratch.read("back.adf"), concat(given));
  assert.deepEqual(linesOf(event.stdout).map(({ eventNumber }) => eventNumber), [18_999, 1]);
  assert.deepEqual([event.code, /has the timestamp 1500\./.test(event.stderr)], [1, true]);
  const { frames: count, runs } = JSON.parse(summary.stdout);
  assert.deepEqual([count, runs[0].streams], [
    20_000,
    [{ stream: "record", state: "good", frames: 20_000, chunks: sizes.length }],
  ]);
  assert.deepEqual([verify.code, verify.stdout.includes("finished, good; no fault found")], [0, true]);
  assert.deepEqual([over.code, /never overwritten/.test(over.stderr)], [2, true]);

  assert.equal((await record(scratch, "1 GB", "--force")).code, 0);
  assert.equal(chunksIn(scratch, "out/run_0001").length, sizes.length);
  assert.match((await scratch.agaflow("adf", "summary", "out")).stderr, /holds 2 runs; name one/);
});

Deno.test("disorder, equal and 64-bit timestamps, conf frames, 16 MiB and an earlier recording all come back", async () => {
  using scratch = new Scratch();
  await recordChunks(scratch.path("earlier"), 2);
  const far = frame(RANC0, 2n ** 64n - 1n), huge = frame(RANC0, 77, new Uint8Array((16 << 20) - 20).fill(7));
  const given = [
    scratch.read("earlier/run_0001-s000-c000.adf"),
    frame(CONF, 2n ** 62n),
    ...frames(900_000, 2000, -100),
    ...frames(5000, 2000, 0),
    huge,
    far,
    composite(EVENT, 88, [psaFrame(88), psaFrame(89)]),
    ...frames(100_000, 2000),
  ];
  scratch.write("in.adf", concat(given));
  assert.equal((await record(scratch, "50 kB")).code, 0);
  assertSame((await scratch.agaflow("adf", "cat", "out", "--plain")).bytes, concat(given));
  const run = scratch.path("out/run_0001");
  assert.ok(chunksIn(scratch, "out/run_0001").length > 4);
  assert.deepEqual(await faultsOf(run), []);
  assert.deepEqual(await jump(run, 2n ** 64n - 1n), [far]);
  assert.equal((await jump(run, 5000)).length, 2000);
  assertSame((await jump(run, 77))[0], huge);
});

Deno.test("each crystal has its stream, the busy ones switch together, and adf-reader merges them again", async () => {
  const crystalOf = (i) => i % 50 === 0 ? 2 : i % 2, given = range(6000).map((i) => psaFrame(1000 * i, crystalOf(i)));
  using scratch = new Scratch({ "in.adf": concat(given) });
  const recording = await scratch.run({
    read: { use: "adf-reader", files: "in.adf" },
    raw: { use: "recorder", each: "00A..01A", from: "read", chunk_size: "50 kB" },
  }, { workers: 1 });
  assert.deepEqual(recording.failures, []);
  const enables = async (name) =>
    parse((await readRun(scratch.path("run_0001"), { marks: true, streams: [name] })).bytes)
      .filter((one) => one.id === TRANSITION && contentOf(one).next).map(({ timestamp }) => timestamp);
  assert.ok((await enables("raw/00A")).length > 2);
  assert.deepEqual(await enables("raw/00A"), await enables("raw/00B"));
  assert.deepEqual([await enables("raw/00C"), await enables("raw/01A")], [[], []]);
  await scratch.run({
    all: { use: "adf-reader", files: "run_0001" },
    one: { use: "adf-reader", files: "run_0001", streams: "raw/00C" },
    save: { use: "adf-writer", from: "all", file: "all.adf" },
    keep: { use: "adf-writer", from: "one", file: "one.adf" },
  });
  assertSame(scratch.read("all.adf"), concat(given));
  assertSame(scratch.read("one.adf"), concat(given.filter((_, i) => crystalOf(i) === 2)));
});

Deno.test("a run that fails is marked incomplete, with what was good; a folder that is taken is refused", async () => {
  using scratch = new Scratch({ "in.adf": concat(frames(0, 100)).subarray(0, -1) });
  const topology = { read: { use: "adf-reader", files: "in.adf" }, record: { use: "recorder", from: "read" } };
  assert.equal((await scratch.run(topology)).complete, false);
  assert.equal(await stateOf(scratch.path("run_0001")), "incomplete");
  const again = await scratch.run(topology);
  assert.deepEqual([again.started, /never overwritten/.test(again.failures[0].text)], [false, true]);
  await assertHolds(scratch.path("run_0001"), frames(0, 99));
});

Deno.test("the commands tell a run that is being written from one that is cut off, and recover that", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("live"));
  stream.write(frames(0, 30));
  cpSync(scratch.path("live"), scratch.path("dead"), { recursive: true });
  const follower = scratch.spawn("adf", "cat", "live", "--plain"), warnings = follower.stderr.getReader();
  const [live, dead, refused] = await Promise.all([
    scratch.agaflow("adf", "summary", "live", "--no-wait"),
    scratch.agaflow("adf", "summary", "dead"),
    scratch.agaflow("runs", "recover", "live"),
  ]);
  assert.deepEqual([live.code, dead.code, refused.code], [0, 1, 2]);
  assert.match(live.stdout, /live: still being written.*30 frames/s);
  assert.match(dead.stdout, /dead: cut off.*30 frames/s);
  assert.match(new TextDecoder().decode((await warnings.read()).value), /still being written; following/);
  await stream.pause(30), stream.write(frames(30, 30)), await stream.end(59);
  assertSame(await new Response(follower.stdout).bytes(), concat(stream.given));
  assert.equal((await follower.status).code, 0);
  await warnings.cancel();
  const recovery = await scratch.agaflow("runs", "recover", "dead", "--json");
  assert.deepEqual([recovery.code, JSON.parse(recovery.stdout).state], [0, "aborted"]);
  await assertHolds(scratch.path("dead"), stream.given.slice(0, 30));
});

Deno.test("a file system that takes no more stops the run with a message and whole files", async () => {
  const given = frames(0, 120_000);
  using scratch = new Scratch({ "in.adf": concat(given) });
  const script = 'trap "" XFSZ; ulimit -f 8000; exec "$@" run record --set input=in.adf --out out';
  const { code, stderr } = await new Deno.Command("bash", {
    args: ["-c", script, "bash", Deno.execPath(), COMMAND[0], "--no-code-cache", ...COMMAND.slice(1)],
    cwd: scratch.folder,
  }).output();
  assert.equal(code, 1);
  assert.match(new TextDecoder().decode(stderr), /c000\.adf cannot be written past byte \d+: File too large/);
  const run = scratch.path("out/run_0001"), { bytes } = await readRun(run);
  assert.deepEqual([await stateOf(run), await faultsOf(run)], ["incomplete", []]);
  assert.ok(bytes.length > 7_800_000);
  assertSame(bytes, concat(given.slice(0, bytes.length / 100)));
});

Deno.test("after kill -9, recovery keeps every whole frame", async () => {
  await Promise.all(range(4).map(killAndRecover));
});

Deno.test("the run of format 1 that is kept as a fixture still opens, and verify finds a bit flipped in it", async () => {
  using scratch = new Scratch();
  cpSync(join(ROOT, "tests/fixtures/run_0001"), scratch.path("run"), { recursive: true });
  const given = range(120).map((i) => psaFrame(2 ** 32 - 60_000 + 1000 * i, i % 2));
  await assertHolds(scratch.path("run"), given);
  assert.deepEqual(await jump(scratch.path("run"), 2 ** 32 + 41_000), [given[101]]);
  assert.deepEqual([await stateOf(scratch.path("run")), await faultsOf(scratch.path("run"))], ["good", []]);
  const name = "run/run_0001-s001-c001.adf", bytes = scratch.read(name);
  const alone = await scratch.agaflow("adf", "cat", name, "--plain");
  assert.ok(alone.bytes.length > 0 && Buffer.concat(given.filter((_, i) => i % 2)).includes(alone.bytes));
  bytes[bytes.length >> 1] ^= 4;
  scratch.write(name, bytes);
  const { code, stderr } = await scratch.agaflow("runs", "verify", "run");
  assert.deepEqual([code, /s001-c001\.adf is damaged: bytes/.test(stderr)], [1, true]);
});

Deno.test("frames from a pipe that falls silent reach the disk all the same", async () => {
  using scratch = new Scratch();
  await new Deno.Command("mkfifo", { args: [scratch.path("in.adf")] }).output();
  const pipe = Deno.openSync(scratch.path("in.adf"), { read: true, write: true }), given = frames(0, 10);
  const recording = record(scratch, "1 GB"), run = scratch.path("out/run_0001");
  const written = async () => existsSync(run) ? (await readRun(run, { wait: false })).bytes.length : 0;
  try {
    pipe.writeSync(concat(given));
    for (let polls = 0; polls < 600 && await written() < 1000; polls++) await sleep(50);
    assert.equal(await written(), 1000);
  } finally {
    pipe.close();
    await recording;
  }
  await assertHolds(run, given);
});
