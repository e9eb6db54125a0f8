// A plugin that misbehaves ends or limits itself alone.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Run } from "../runtime/engine/run.ts";
import { FRAMES, INPUT, pluginSource, READ, scratchWith, SMALL, through } from "./support/plugins.ts";
import { until } from "./support/waiting.ts";

const GOOD_BYTES = 2 * SMALL.batchBytes;

/** It does `misdeed` in its third batch. */
const doing = (misdeed) =>
  `trigger: { needs: [psa], gives: [recoil] }, start: () => ({
  async batch(input, out) { const { batch } = input; if (batch.timestamp(0) === 20000) { ${misdeed} } } })`;

const SOON = { timeout: "2 s" }, LITTLE = { memory: "200 MB" };
const MISDEEDS = {
  "an endless loop": ["for (;;);", /gave no answer for 2 s/, SOON],
  "an endless wait": ["await new Promise(() => {});", /gave no answer for 2 s/, SOON],
  "runaway buffers": ["for (const all = [];;) all.push(new Uint8Array(1e7).fill(1));", /used more than 200 MB/, LITTLE],
  "a runaway heap": ["for (const all = [];;) all.push(new Array(1e5).fill(0.5));", /used more than 200 MB/, LITTLE],
  "runaway WebAssembly memory": [
    "new Uint8Array(new WebAssembly.Memory({ initial: 30000 }).buffer).fill(1); for (;;);",
    /used more than 200 MB/,
    LITTLE,
  ],
  "runaway writing to the file through which batches cross": [
    `Deno.FsFile.prototype.seekSync = function () { for (const bytes = new Uint8Array(1e6);;) this.writeSync(bytes); };
    out.create(psa, 5000);`,
    /used more than 200 MB/,
    LITTLE,
  ],
  "an error outside any hook": ["await new Promise(() => setTimeout(() => null.crash));", /crashed: TypeError/],
  "an exit": ["Deno.exit(0);", /quit, or was killed/],
  "a crash of its process": ['Deno.kill(Deno.pid, "SIGHUP"); await new Promise(() => {});', /crashed with SIGHUP/],
  "a frame of zero length": ["batch.data.setUint32(86, 0, true);", /malformed batch: the frame's length is 0/],
  "a frame that runs past its batch": ["batch.data.setUint32(9 * 86, 128, true);", /malformed batch: .* past the end/],
  "an energy that is not a number": ["input.each((event) => event.coreEnergy = NaN);", /bad data:psa frame: .*NaN/],
  "a frame of an undeclared type": [
    "batch.data.setUint32(4, 0xfa7b0109, true);",
    /gave a FA7B0109 frame, which is not in the "gives"/,
  ],
  "a false origin": ["out.from(12345, 0); out.create(recoil);", /origin is no place/],
  "a false account": [
    "input.take(); out.account.passed += batch.count;",
    /account does not fit the 30 frames that it took and the 20/,
  ],
  "endless reasons": ["for (let n = 0; n < 200; n++) out.reject(String(n));", /more than 100 different reasons/],
};

for (const [name, [misdeed, message, sandbox]] of Object.entries(MISDEEDS)) {
  Deno.test(`the run names a plugin, and keeps whole frames, after ${name}`, async () => {
    using scratch = scratchWith(doing(misdeed));
    const { complete, failures, totals } = await scratch.run(through({ sandbox }), { workers: 1, ...SMALL });
    assert.equal(complete, false);
    assert.match(failures[0].text, /^p: .*in\.adf, byte 1720, timestamp 20000: in the batch .* the plugin p@0\.0\.0 /);
    assert.match(failures[0].text, message);
    assert.deepEqual(scratch.read("out.adf.incomplete"), INPUT.subarray(0, GOOD_BYTES));
    assert.equal(totals.p.out, 20);
  });
}

Deno.test("frames that a plugin loses in silence fail the run", async () => {
  using scratch = scratchWith(doing("input.take();"));
  const { failures } = await scratch.run(through(), SMALL);
  assert.match(failures[0].text, /^p: its account is off by 10/);
  assert.ok(!scratch.list().includes("out.adf"));
});

Deno.test("a plugin that never finishes loading does not hold up validate for ever", async () => {
  using scratch = scratchWith("start: () => ({})", "await new Promise(() => {});");
  await assert.rejects(scratch.plan(through()), /does not load: the plugin p@0\.0\.0 gave no answer for 5 s/);
});

Deno.test("a flood of lines and warnings is cut short, and cannot steer the terminal", async () => {
  using scratch = scratchWith(`start: ({ warn }) => ({ frame(event) {
    warn("frame " + event.timestamp);
    for (let line = 0; line < 100; line++) console.log("\\x1b[2Jchatter ".repeat(20));
  } })`);
  await scratch.plan(through());
  const { code, stderr } = await scratch.agaflow("run", "t.yaml");
  assert.equal(code, 0);
  assert.match(stderr, /^p: {2}\[2Jchatter/m);
  assert.match(stderr, /^p: it prints too much/m);
  assert.ok(stderr.split("\n").length < 200 && !stderr.includes("\x1b"));
  assert.deepEqual(scratch.read("out.adf"), INPUT);
});

Deno.test("an optional monitor may fail at any time, and the run is complete without it", async () => {
  const MONITORS = [
    [doing("for (;;);"), /gave no answer/, { sandbox: SOON }],
    [`stateless: true, ${doing("Deno.exit();")}`, /quit/],
    [doing("Deno.exit();"), /quit/, { each: "00A..59C" }],
    [doing("input.take();"), /account is off/],
    ['start() { throw new InputError("no display"); }', /no display/],
    ['start: () => ({ close() { throw new InputError("too late"); } })', /too late/],
  ];
  for (const [members, message, keys] of MONITORS) {
    using scratch = scratchWith(members);
    const { complete, warnings, totals } = await scratch.run({
      read: READ,
      save: { use: "adf-writer", from: "read", file: "out.adf" },
      watch: { use: "./p", from: "read", optional: true, ...keys },
      keep: { use: "adf-writer", from: "watch", optional: true, file: "seen.adf" },
    }, { workers: 2, ...SMALL });
    assert.ok(complete);
    assert.deepEqual(scratch.read("out.adf"), INPUT);
    assert.equal(totals.watch.in, FRAMES);
    assert.equal(warnings.length, 1);
    assert.match(warnings[0], /^watch.*it is optional/);
    assert.match(warnings[0], message);
    assert.equal(scratch.list().includes("seen.adf"), members.includes("close"));
  }
});

Deno.test("in a live run a stopped plugin is isolated, and a restart gives it a new process", async () => {
  using scratch = scratchWith(`start: () => ({ frame(event) { if (event.timestamp === 100005) Deno.exit(); } })`);
  const crystals = { each: ["00A", "00B"] };
  const plan = await scratch.plan({
    ...through(crystals),
    read: { use: "board", crystal: "${each}", ...crystals },
  });
  const run = new Run(plan, { workers: 1, controlled: true }), result = run.execute();
  assert.ok(await run.ready);
  const plugins = () => run.status().actors.filter(({ name }) => name.startsWith("p/"));
  await until(() => plugins().every(({ failed }) => failed));
  const before = plugins().map(({ account }) => account.out);
  await run.intervene("restart", "p");
  await until(() => plugins().every(({ account }, index) => account.out > before[index] + 100));
  run.interrupt();
  assert.match((await result).warnings[0], /the plugin p@0\.0\.0 quit.*it is isolated/);
});

/** Runs an endless producer, and resolves with the run's process and the sandbox's id once it has given frames. */
async function runForEver(scratch, afterFirst) {
  scratch.write(
    "p/mod.ts",
    pluginSource(`role: "producer", trigger: { gives: [psa] }, start() {
    let count = 0;
    return { endless: true, async produce(out) {
      if (count === 1) { console.log("process " + Deno.pid + "."); ${afterFirst} }
      await new Promise((resolve) => setTimeout(resolve, 10));
      out.create(psa).timestamp = count++;
      return true;
    } };
  }`),
  );
  await scratch.plan({ p: { use: "./p" }, save: { use: "adf-writer", from: "p", file: "out.adf" } });
  const child = scratch.spawn("run", "t.yaml");
  let text = "";
  for await (const chunk of child.stderr.values({ preventCancel: true })) {
    const pid = /process (\d+)\./.exec(text += new TextDecoder().decode(chunk))?.[1];
    if (pid) return { child, pid };
  }
  assert.fail(text);
}

/** The fields of a process's status after its name, or none if it has gone. */
function statusOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  } catch {
    return [];
  }
}

Deno.test(
  "Ctrl-C does not reach a sandbox, which finishes its frames",
  { ignore: Deno.build.os !== "linux" },
  async () => {
    using scratch = scratchWith("");
    const { child, pid } = await runForEver(scratch, ""), [, , group] = statusOf(pid);
    assert.equal(group, pid);
    child.kill("SIGINT");
    assert.equal((await child.output()).code, 0);
    assert.ok(scratch.read("out.adf").length > 0);
  },
);

Deno.test(
  "a sandbox in an endless loop does not outlive a run that is killed",
  { ignore: Deno.build.os !== "linux" },
  async () => {
    using scratch = scratchWith("");
    const { child, pid } = await runForEver(scratch, "for (;;);"),
      isAlive = () => !["Z", undefined].includes(statusOf(pid)[0]);
    assert.ok(isAlive());
    child.kill("SIGKILL");
    await child.output();
    await until(() => !isAlive());
  },
);
