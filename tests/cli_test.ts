import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { parse as parseYaml } from "yaml";
import { composite, concat, CONF, EVENT, EVENT_PSA, frame, parse, psaFrame, RANC0, range } from "./support/frames.ts";
import { COMMAND, ROOT } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";

const BUILD = `vars: { input: in.adf }
actors:
  read:  { use: adf-reader, files: $input }
  build: { use: event-builder, from: read }
  save:  { use: adf-writer, from: build, file: out.adf }
`;
const good = concat(range(100).map((i) => psaFrame(1000 * (i + 1), i % 4)));
const edited = (bytes, edit) => (edit(Buffer.from(bytes.buffer)), bytes);
const errorLines = (stderr) => stderr.split("\n").filter((line) => line && !line.startsWith("Running"));

Deno.test("a run prints its accounts, leaves a report, and overwrites nothing unless forced", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD, "in.adf": good });
  const first = await scratch.agaflow("run", "t.yaml", "--out", "o", "--set", "build.min_fold=2");
  assert.equal(first.code, 0);
  assert.match(first.stdout, /^build +100 +0 +0 +100 +0 +0$/m);
  assert.match(first.stdout, /build rejected 100: fold below min_fold/);
  const report = JSON.parse(scratch.text("o/t.report.json"));
  assert.deepEqual([report.complete, report.outputs, report.actors[1].in], [true, [scratch.path("o/out.adf")], 100]);

  const second = await scratch.agaflow("run", "t.yaml", "--out", "o");
  assert.equal(second.code, 2);
  assert.match(second.stderr, /out\.adf exists.*--force/);
  assert.equal(scratch.read("o/out.adf").length, 0);

  const forced = await scratch.agaflow("run", "t.yaml", "--out", "o", "--force", "--json", "--workers", "0");
  assert.equal(JSON.parse(forced.stdout).totals.save.in, 100);
  await scratch.agaflow("run", "t.yaml", "--out", "o", "--set", "save.file=other.adf");
  assert.deepEqual(scratch.list("o"), ["other.adf", "out.adf", "runs.sqlite", "t-2.report.json", "t.report.json"]);
});

const DAMAGE = {
  "a cut-off frame": [psaFrame(1e6).subarray(0, 60), /cut off: it ends 60 bytes into a frame of 86/],
  "a cut-off key": [psaFrame(1e6).subarray(0, 7), /cut off: it ends 7 bytes into a frame's key/],
  "a zero length": [concat([new Uint8Array(86), good]), /length is 0 bytes/],
  "a huge length": [edited(psaFrame(1e6), (b) => b.writeUInt32LE(2 ** 31, 0)), /over the limit/],
  "a wrong hit count": [edited(psaFrame(1e6), (b) => b.writeUInt16LE(3, 42)), /hit count of 3/],
  "a wrong byte order": [edited(psaFrame(1e6), (b) => b.subarray(0, 20).swap32()), /big-endian/],
  "a NaN energy": [psaFrame(1e6, 0, [[0, 1, 2, 3, NaN]]), /NaN/],
  "a timestamp that runs backwards": [psaFrame(5), /run backwards/],
};

for (const [damage, [tail, message]] of Object.entries(DAMAGE)) {
  Deno.test(`${damage} gets one message with file and offset, and what came before is kept`, async () => {
    using scratch = new Scratch({ "t.yaml": BUILD, "in.adf": concat([good, tail]) });
    const { code, stderr } = await scratch.agaflow("run", "t.yaml");
    assert.equal(code, 1);
    assert.equal(errorLines(stderr).length, 1, stderr);
    assert.match(stderr, /in\.adf, byte 8600\b/);
    assert.match(stderr, message);
    assert.equal(parse(scratch.read("out.adf.incomplete")).length, 100);
    assert.deepEqual(scratch.list(), ["in.adf", "out.adf.incomplete", "runs.sqlite", "t.report.json", "t.yaml"]);
  });
}

Deno.test("what is refused before the start writes nothing", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD, "in.adf": good });
  const cases = [
    [["t.yaml", "--set", "build.windw=1 us"], /Did you mean "window"/],
    [["t.yaml", "--set", "build.offsets.read=3 ns"], /whole number of 10 ns ticks/],
    [["t.yaml", "--workers", "two"], /whole number/],
    [["repaly"], /Did you mean "replay"/],
    [["in.adf"], /in\.adf/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await scratch.agaflow("run", ...args);
    assert.equal(code, 2);
    assert.equal(errorLines(stderr).length, 1, stderr);
    assert.match(stderr, message);
  }
  assert.deepEqual(scratch.list(), ["in.adf", "t.yaml"]);
});

Deno.test("a read-only output folder and an unreadable input are refused before the start", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD, "in.adf": good });
  // Root may do anything, unless it gives that up.
  const [program, ...prefix] = [
    ...Deno.uid() === 0 ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [],
    Deno.execPath(),
  ];
  async function refusal(...args) {
    const { code, stderr } = await new Deno.Command(program, {
      args: [...prefix, ...COMMAND, "run", "t.yaml", ...args],
      cwd: scratch.folder,
    }).output();
    assert.equal(code, 2);
    return new TextDecoder().decode(stderr);
  }
  Deno.mkdirSync(scratch.path("closed"), { mode: 0o555 });
  assert.match(await refusal("--out", "closed/a"), /closed cannot be written/);
  Deno.chmodSync(scratch.path("in.adf"), 0);
  assert.match(await refusal(), /in\.adf cannot be read/);
});

/** Starts a run on a named pipe, and returns once the run has taken more than a pipe holds. */
async function runOnPipe(scratch) {
  await new Deno.Command("mkfifo", { args: [scratch.path("in.adf")] }).output();
  const child = scratch.spawn("run", "t.yaml"), pipe = await Deno.open(scratch.path("in.adf"), { write: true });
  const writer = pipe.writable.getWriter();
  let sent = 0;
  const feed = () => writer.write(concat(range(2000).map(() => psaFrame(1000 * ++sent))));
  await feed();
  return { child, feed, close: () => writer.close().catch(() => {}) };
}

Deno.test("Ctrl-C drains and closes the files, also when a launcher repeats it", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD });
  const { child, feed, close } = await runOnPipe(scratch), output = child.output();
  child.kill("SIGINT"), child.kill("SIGINT");
  while (await feed().then(() => true, () => false));
  await close();
  assert.equal((await output).code, 130);
  const { interrupted, totals } = JSON.parse(scratch.text("t.report.json"));
  assert.ok(interrupted && totals.read.out >= 1000);
  assert.equal(parse(scratch.read("out.adf.incomplete")).length, totals.read.out);
});

const STUCK = `import { defineActor, psa } from "agaflow";
export default defineActor({
  summary: "Never finishes a frame.",
  trigger: { needs: [psa] },
  start: () => ({ frame() { for (;;); } }),
});`;

Deno.test("a second Ctrl-C aborts a run that is stuck", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD.replace("event-builder", "./stuck"), "stuck/mod.ts": STUCK });
  const { child, close } = await runOnPipe(scratch), output = child.output();
  const pressing = setInterval(() => child.kill("SIGINT"), 400);
  const { code, stderr } = await output.finally(() => clearInterval(pressing));
  await close();
  assert.equal(code, 130);
  assert.match(new TextDecoder().decode(stderr), /Stopping.*Aborted/s);
  assert.ok(!scratch.list().includes("out.adf"));
});

const FAR = 2n ** 63n + 1n;
const EVENTS = [
  frame(CONF, 7, new Uint8Array([0xab])),
  composite(EVENT, 100, [composite(EVENT_PSA, 100, [psaFrame(100, 1), psaFrame(101, 2)]), frame(RANC0, 102)]),
  psaFrame(200, 2, [[3, 0.1, 2, 3, 1332.5]]),
  psaFrame(FAR, 5),
];

Deno.test("adf summary and adf dump say what a file holds, with exact timestamps", async () => {
  using scratch = new Scratch({ "in.adf": concat(EVENTS), "cut.adf": concat(EVENTS).subarray(0, -1) });
  const { stdout } = await scratch.agaflow("adf", "summary", "in.adf", "--json"), summary = JSON.parse(stdout);
  assert.deepEqual([summary.frames, summary.earliest, summary.crystals], [4, 100, { "00B": 1, "00C": 2, "01C": 1 }]);
  assert.deepEqual(summary.types.find(({ type }) => type === "data:psa"), {
    type: "data:psa",
    id: "FA010102",
    frames: 4,
    nested: 2,
    bytes: 344,
  });
  assert.match(stdout, new RegExp(`"latest": ${FAR},`));
  const cut = await scratch.agaflow("adf", "summary", "cut.adf");
  assert.deepEqual([cut.code, /^3 frames/.test(cut.stdout), /cut off/.test(cut.stderr)], [1, true, true]);

  const lines = (await scratch.agaflow("adf", "dump", "in.adf")).stdout.trimEnd().split("\n"),
    frames = lines.map((line) => JSON.parse(line));
  assert.deepEqual([frames[0].payload, frames[1].frames[0].frames[1].crystal, frames[2].hits[0].x], ["ab", 2, 0.1]);
  assert.match(lines[3], new RegExp(`"timestamp":${FAR},`));
});

Deno.test("adf cat selects by type, crystal and time", async () => {
  using scratch = new Scratch({ "in.adf": concat(EVENTS) });
  const cases = [
    [[], EVENTS],
    [["--type", "data:psa", "--crystal", "00C"], [psaFrame(101, 2), EVENTS[2]]],
    [["--crystal", "1,01C"], [EVENTS[1], EVENTS[3]]],
    [["--from", "1.01 us", "--to", String(FAR - 1n)], [EVENTS[2]]],
    [["--type", "data:ranc0", "--type", "conf:global", "--limit", "1"], [EVENTS[0]]],
  ];
  for (const [flags, expected] of cases) {
    assert.deepEqual((await scratch.agaflow("adf", "cat", "in.adf", ...flags)).bytes, concat(expected));
  }
  assert.equal((await scratch.agaflow("adf", "cat", "in.adf", "-o", "copy.adf")).code, 0);
  assert.deepEqual(scratch.read("copy.adf"), concat(EVENTS));
  assert.match((await scratch.agaflow("adf", "cat", "in.adf", "-o", "copy.adf")).stderr, /exists/);
  assert.match((await scratch.agaflow("adf", "cat", "in.adf", "-o", "in.adf", "--force")).stderr, /is an input/);
});

Deno.test("validate, graph and actors describe a topology without running it", async () => {
  using scratch = new Scratch({ "t.yaml": BUILD, "in.adf": good });
  const validated = JSON.parse((await scratch.agaflow("validate", "t.yaml", "--json")).stdout);
  assert.ok(validated.actors === 3 && validated.memoryBytes > 0);
  assert.match((await scratch.agaflow("graph", "replay")).stdout, /^flowchart LR\n.*n1 -->\|"data:psa"\| n2/s);
  assert.match((await scratch.agaflow("graph", "t.yaml", "--format", "dot")).stdout, /"read" -> "build"/);
  assert.match((await scratch.agaflow("actors", "event-builder")).stdout, /window \(duration; default 500 ns\)/);
  assert.deepEqual(scratch.list(), ["in.adf", "t.yaml"]);
});

Deno.test("a JSON Schema validator takes every shipped topology, and refuses mistakes", async () => {
  using scratch = new Scratch();
  const accepts = new Ajv({ strict: false }).compile(JSON.parse((await scratch.agaflow("schema")).stdout));
  for (const file of globSync(join(ROOT, "topologies/*.yaml"))) {
    assert.ok(accepts(parseYaml(Deno.readTextFileSync(file))), `${file}: ${JSON.stringify(accepts.errors)}`);
  }
  for (const mistake of ["windw: 1 us", "window: 5", "window: 5 keV", "min_fold: 0"]) {
    assert.equal(accepts(parseYaml(BUILD.replace("from: read", `from: read, ${mistake}`))), false, mistake);
  }
});
