// Compressed traces through files, runs and commands. The codec itself is tested beside its kernel.
import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { composite, concat, CONF, EVENT, frame, parse, psaFrame, range } from "./support/frames.ts";
import { ROOT } from "./support/programs.ts";
import { assertSame } from "./support/recording.ts";
import { Scratch } from "./support/run.ts";
import { noisyTraces } from "./support/traces.ts";

const FRAMES = [
  frame(CONF, 0),
  ...range(60).map((i) => psaFrame(i)),
  ...range(200).map((i) => i % 9 ? noisyTraces(100 + i) : composite(EVENT, 100 + i, [noisyTraces(100 + i)])),
];
const PLAIN = concat(FRAMES);

/** A stateless actor after the reader makes several workers read in turns. */
const copying = (files, more = {}) => ({
  read: { use: "adf-reader", files, ...more },
  gate: { use: "core-gate", from: "read", threshold: 0 },
  save: { use: "adf-writer", from: "gate", file: "out.adf" },
});

async function compressed(bytes) {
  using scratch = new Scratch({ "in.adf": bytes });
  await scratch.run({
    read: { use: "adf-reader", files: "in.adf" },
    save: { use: "adf-writer", from: "read", file: "out.adf", compress: true },
  });
  return scratch.read("out.adf");
}
const SMALL = await compressed(PLAIN);

Deno.test("adf cat converts either way, as adf-writer does, and the other commands see plain frames", async () => {
  using scratch = new Scratch({ "plain.adf": PLAIN });
  assert.equal((await scratch.agaflow("adf", "cat", "plain.adf", "--compress", "-o", "small.adf")).code, 0);
  assert.ok(SMALL.length < PLAIN.length / 2);
  assertSame(scratch.read("small.adf"), SMALL);
  assertSame((await scratch.agaflow("adf", "cat", "small.adf", "--plain")).bytes, PLAIN);
  const dump = async (file) =>
    (await scratch.agaflow("adf", "dump", file, "--type", "data:crystal", "--limit", "2")).stdout;
  assert.match(await dump("small.adf"), /"samples"/);
  assert.equal(await dump("small.adf"), await dump("plain.adf"));
});

Deno.test("a reader expands traces wherever they start, however it reads", async () => {
  const half = parse(SMALL).map(({ bytes }) => bytes),
    [even, odd] = [0, 1].map((r) => half.filter((_, i) => (Math.max(i, 1) + 1) % 2 === r));
  const ways = [
    [{ a: SMALL }, {}, 0],
    [{ a: SMALL }, {}, 3],
    [{ a: gzipSync(SMALL) }, {}, 0],
    [{ a: concat(even), b: concat(odd) }, { order: "time" }, 0],
  ];
  for (const [files, options, workers] of ways) {
    using scratch = new Scratch(files);
    const { totals } = await scratch.run(copying(Object.keys(files), options), { workers, batchBytes: 20_000 });
    assert.equal(totals.read.out, FRAMES.length);
    assertSame(scratch.read("out.adf"), PLAIN);
  }
});

Deno.test("damage is reported at its byte in the file, after all the frames before it", async () => {
  const start = concat(parse(SMALL).slice(0, 150).map(({ bytes }) => bytes)).length;
  for (const workers of [0, 3]) {
    using scratch = new Scratch({ a: SMALL.with(start + 900, SMALL[start + 900] ^ 4) });
    const { failures } = await scratch.run(copying("a"), { workers, batchBytes: 20_000 });
    assert.match(failures[0].text, new RegExp(`a, byte ${start}: this frame of compressed traces is damaged`));
    assertSame(scratch.read("out.adf.incomplete"), concat(FRAMES.slice(0, 150)));
  }
});

const RECORDING = JSON.stringify({
  actors: {
    read: { use: "adf-reader", files: "in.adf" },
    record: { use: "recorder", from: "read", compress: true, chunk_size: "200 kB" },
  },
});

Deno.test("a compressed run is indexed, verified and replayed", async () => {
  using scratch = new Scratch({ "in.adf": PLAIN, "t.yaml": RECORDING });
  assert.equal((await scratch.agaflow("run", "t.yaml", "--workers", "0")).code, 0);
  const chunks = scratch.list("run_0001").filter((name) => name.endsWith(".adf"));
  assert.ok(chunks.length > 1);
  assert.ok(concat(chunks.map((name) => scratch.read(`run_0001/${name}`))).length < PLAIN.length / 2);
  assertSame((await scratch.agaflow("adf", "cat", "run_0001", "--plain")).bytes, PLAIN);
  assertSame((await scratch.agaflow("adf", "cat", "run_0001/*.adf", "--plain")).bytes, PLAIN);
  assert.equal(JSON.parse((await scratch.agaflow("adf", "event", "run_0001", "250")).stdout).type, "data:crystal");
  assert.equal((await scratch.agaflow("runs", "verify", "run_0001")).code, 0);
  const replay = await scratch.agaflow("runs", "replay", "1", "--workers", "0");
  assert.equal(replay.code, 0, replay.stderr);
});

Deno.test("recovery keeps the compressed frames of a torn block up to the first that is damaged", async () => {
  using scratch = new Scratch({ "in.adf": concat(FRAMES.slice(62, 70)) });
  await scratch.run(RECORDING.replace("200 kB", "2 GB"));
  const name = "run_0001/run_0001-s000-c000.adf", chunk = scratch.read(name);
  const lengths = parse(chunk).map(({ bytes }) => bytes.length),
    first = parse(chunk).findIndex(({ id }) => id === 0xfa7a0101);
  const startOf = (frame) => lengths.slice(0, first + frame).reduce((sum, length) => sum + length);
  scratch.write(name, chunk.fill(0, startOf(4) + 500, startOf(4) + 600).subarray(0, startOf(6) + 50));
  await scratch.agaflow("runs", "recover", "run_0001");
  const { code, bytes } = await scratch.agaflow("adf", "cat", "run_0001", "--plain");
  assert.equal(code, 0);
  assertSame(bytes, concat(FRAMES.slice(62, 66)));
});

Deno.test("the stored fixture gives the frames that it was made from", async () => {
  using scratch = new Scratch();
  const { bytes } = await scratch.agaflow("adf", "cat", `${ROOT}tests/fixtures/traces/compressed.adf`);
  assertSame(bytes, Deno.readFileSync(`${ROOT}tests/fixtures/traces/plain.adf`));
});
