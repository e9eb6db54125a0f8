// Three network namespaces: the server and the run in one, and an agent in each of the others.
import assert from "node:assert/strict";
import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { lacksNamespaces, TestCluster } from "./support/cluster.ts";
import { concat, parse, psaFrame, range } from "./support/frames.ts";
import { pluginSource } from "./support/plugins.ts";
import { assertSame } from "./support/recording.ts";
import { Scratch } from "./support/run.ts";
import { writeSimulatedConf } from "./support/simulated_conf.ts";
import { until } from "./support/waiting.ts";

const test = (name, fn) => Deno.test({ name, ignore: lacksNamespaces, fn });

async function reportOf(run, status = 0) {
  const { code, stdout, stderr } = await run.ended;
  assert.equal(code, status, stderr);
  return JSON.parse(stdout);
}

test("three hosts give the bytes and the accounts of one, and only hits cross the network", async () => {
  using scratch = new Scratch();
  const crystals = ["00A", "00B", "00C", "01A"], each = crystals;
  await scratch.run({
    boards: { use: "simulator", crystals, decays: 60_000, rate: "100 kHz" },
    save: { use: "adf-writer", each, from: "boards", file: "data/${each}.adf" },
  });
  const traces = concat(crystals.map((name) => scratch.read(`data/${name}.adf`)));
  writeSimulatedConf(scratch.path("Conf"), traces);
  const actors = {
    read: { use: "adf-reader", each, files: "data/${each}.adf" },
    preprocess: { use: "preprocess", each, from: "read", calibration: "Conf" },
    psa: { use: "psa", each, from: "preprocess", basis: "nominal" },
    correct: { use: "post-psa", each, from: "psa", calibration: "Conf" },
    build: { use: "event-builder", from: "correct" },
    track: { use: "tracking", from: "build" },
    save: { use: "adf-writer", from: "track", file: "tracked.adf" },
  };
  const alone = await scratch.run(actors), expected = scratch.read("tracked.adf");
  assert.ok(alone.complete && alone.totals.track.out > 1000, JSON.stringify(alone.totals));

  await using cluster = new TestCluster(scratch.folder, true);
  await cluster.start("--read", "data");
  const traffic = () => cluster.bytesOver("a") + cluster.bytesOver("b");
  const runAs = async (out, ...args) => {
    const before = traffic(), report = await reportOf(cluster.run("t.yaml", "--out", out, "--json", ...args));
    assertSame(scratch.read(`${out}/tracked.adf`), expected);
    for (const name of ["read", "preprocess", "psa", "correct", "track", "save"]) {
      assert.deepEqual(report.totals[name], JSON.parse(JSON.stringify(alone.totals[name])));
    }
    const hostsOf = (group) =>
      report.actors.filter(({ name }) => name.startsWith(group)).map(({ hosts }) => hosts.join());
    return { report, hostsOf, bytes: traffic() - before };
  };

  const { report, hostsOf, bytes } = await runAs("placed");
  for (const group of ["read", "preprocess", "psa", "correct"]) assert.deepEqual(hostsOf(group), ["a", "b", "a", "b"]);
  assert.deepEqual(["build", "track", "save"].flatMap(hostsOf), ["here", "a,b", "here"]);
  assert.ok(bytes < traces.length / 5, `${bytes} of ${traces.length} bytes crossed`);
  const settings = (files) => files.filter(({ path }) => path.includes("/Conf/"));
  assert.deepEqual(settings(report.files), settings(alone.files));

  const sharded = await runAs("sharded", "--set", "build.shards=2");
  assert.deepEqual(["build/", "track/"].map(sharded.hostsOf), [["a", "b"], ["a", "b"]]);

  // PSA measures the noise in the first frames, which now reach it through another host.
  const pins = ["read.host=here", "preprocess.host=a", "psa.host=b"].flatMap((pin) => ["--set", pin]);
  const pinned = await runAs("pinned", ...pins, "--compress");
  assert.deepEqual(["read", "preprocess", "psa", "correct"].map((group) => pinned.hostsOf(group)[0]), [
    "here",
    "a",
    "b",
    "b",
  ]);
  assert.ok(pinned.bytes > traces.length && pinned.bytes < 2 * traces.length, `${pinned.bytes} for three crossings`);
});

/** Stateless, and gives more than it takes, so that the answer to a batch has several parts. */
const DOUBLER = pluginSource(`stateless: true, trigger: { needs: [psa], gives: [psa] }, start: () => ({
  frame(hit, out) {
    if (hit.coreEnergy % 7 === 0) return out.reject("a multiple of seven");
    out.keep(hit);
    Object.assign(out.create(psa), { timestamp: hit.timestamp, crystal: hit.crystal }).coreEnergy = 2 * hit.coreEnergy;
  },
})`);

const PART_FRAMES = 30_000;
const PARTS = range(4).map((part) =>
  concat(range(PART_FRAMES).map((n) => psaFrame(1000 * (part * PART_FRAMES + n), n % 180, [[0, 1, 2, 3, n % 2000]])))
);

const chainFrom = (files) => ({
  read: { use: "adf-reader", files },
  double: { use: "./double", from: "read" },
  sort: { use: "time-sorter", from: "double", window: "1 us" },
  save: { use: "adf-writer", from: "sort", file: "out.adf" },
});

/** The run reads a pipe, so that a fault can be put where frames are on their way. */
async function interruptible(scratch, cluster, out, ...args) {
  const run = cluster.run("t.yaml", "--out", out, "--json", "--workers", "1", ...args),
    pipe = run.child.stdin.getWriter();
  const parts = [...PARTS],
    written = () => statSync(scratch.path(`${out}/out.adf.inprogress`), { throwIfNoEntry: false })?.size;
  const feed = () => pipe.write(parts.shift()).catch(() => {});
  await feed();
  await until(() => assert.ok(run.running, run.stderr) ?? written() > 0);
  return { run, feed, finish: () => (range(parts.length).forEach(feed), pipe.close().catch(() => {})) };
}

test("faults", async (t) => {
  using scratch = new Scratch({ "in.adf": concat(PARTS), "double/mod.ts": DOUBLER });
  const alone = await scratch.run(chainFrom("in.adf")), expected = scratch.read("out.adf");
  scratch.write("t.yaml", JSON.stringify({ actors: chainFrom("/dev/stdin") }));
  await using cluster = new TestCluster(scratch.folder, true);
  await cluster.start("--write", ".");

  async function assertExact(run, out) {
    const report = await reportOf(run);
    assertSame(scratch.read(`${out}/out.adf`), expected);
    assert.deepEqual(report.totals, JSON.parse(JSON.stringify(alone.totals)));
    return report;
  }
  function assertWholeStart(out) {
    assert.ok(!existsSync(scratch.path(`${out}/out.adf`)));
    const kept = scratch.read(`${out}/out.adf.incomplete`);
    assert.ok(parse(kept).length > 0 && kept.length < expected.length);
    assertSame(kept, expected.subarray(0, kept.length));
  }
  /** What is sent to it from now on is lost with it. */
  async function killBusy(process, feed) {
    process.child.kill("SIGSTOP");
    await Promise.race([feed(), sleep(500)]);
    await process.kill();
  }

  await t.step("a killed agent's stateless work is redone on another, and then on the run's own host", async () => {
    const { run, feed, finish } = await interruptible(scratch, cluster, "redone");
    await killBusy(cluster.agents.a, feed);
    await run.says(/redone on b/);
    await killBusy(cluster.agents.b, feed);
    finish();
    const { warnings } = await assertExact(run, "redone");
    assert.match(warnings.join("\n"), /agent a was lost.*redone on b\n.*agent b was lost.*redone on here/);
  });
  await Promise.all(["a", "b"].map((name) => cluster.startAgent(name, "--write", ".")));

  await t.step("where state is lost, the run ends incomplete, with whole frames", async () => {
    const { run, feed } = await interruptible(scratch, cluster, "lost", "--set", "sort.host=b", "--patience", "600");
    await killBusy(cluster.agents.b, feed);
    const { complete, failures } = await reportOf(run, 1);
    assert.equal(complete, false);
    assert.match(failures[0].text, /the agent b was lost: .* the state of sort$/);
    assertWholeStart("lost");
  });

  await t.step("an agent whose run is killed closes its files as incomplete", async () => {
    const { run } = await interruptible(scratch, cluster, "orphaned", "--set", "save.host=a");
    await run.kill();
    await cluster.agents.a.says(/Left run \w+: it has left/);
    assertWholeStart("orphaned");
  });
  await cluster.startAgent("b");

  await t.step("a partition of 5 s and a restart of the server lose and repeat nothing", async () => {
    const { run, feed, finish } = await interruptible(scratch, cluster, "healed", "--set", "sort.host=b");
    cluster.setLink("b", false);
    const fed = feed();
    await sleep(5000);
    cluster.setLink("b", true);
    await fed;
    await killBusy(cluster.server, feed);
    await run.says(/server is gone/);
    finish();
    await cluster.startServer();
    assert.deepEqual((await assertExact(run, "healed")).warnings, []);
  });
});
