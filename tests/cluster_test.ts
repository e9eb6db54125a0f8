// A cluster on loopback: what reaches the agents, what they refuse, and run control across them.
import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { Conditions } from "../runtime/storage/conditions/database.ts";
import { nominalBasis } from "../runtime/storage/nominal_basis.ts";
import { lacksNats, lacksOpenssl, Process, TestCluster } from "./support/cluster.ts";
import { concat, parse, psaFrame, range } from "./support/frames.ts";
import { INPUT, pluginSource, READ } from "./support/plugins.ts";
import { ROOT } from "./support/programs.ts";
import { assertSame, faultsOf } from "./support/recording.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const sum = (counts) => counts.reduce((a, b) => a + b, 0);

function runner(scratch, cluster) {
  let count = 0;
  function start(actors, ...args) {
    scratch.write(`t${++count}.yaml`, JSON.stringify({ actors }));
    return cluster.run(`t${count}.yaml`, ...args);
  }
  const expect = async (status, ...given) => {
    const { code, stdout, stderr } = await start(...given).ended;
    assert.equal(code, status, stderr);
    return stdout + stderr;
  };
  return { start, succeeds: (...given) => expect(0, ...given), refused: (...given) => expect(2, ...given) };
}

Deno.test({ name: "two agents", ignore: lacksNats }, async (t) => {
  using scratch = new Scratch({ "in.adf": INPUT, "secret/in.adf": INPUT, "open/in.adf": INPUT, "disk/.keep": "" });
  await using cluster = new TestCluster(scratch.folder, false);
  const { start, succeeds, refused } = runner(scratch, cluster), save = { use: "adf-writer", file: "out.adf" };
  await cluster.startServer();
  const plain = { read: READ, save: { ...save, from: "read" } };
  const [empty, insecure] = await Promise.all([
    refused(plain),
    refused(plain, "--nats", cluster.url.replace("nats:", "tls:")),
  ]);
  assert.match(empty, /no agent has joined/);
  assert.match(insecure, /cannot connect to NATS .*tls/i);
  await cluster.startAgent("a", "--read", "open", "--write", "disk");
  cluster.env = { AGAFLOW_CACHE: scratch.path("cache") };
  await cluster.startAgent("b", "--write", "disk");
  cluster.env = {};

  await t.step("a plugin, conditions and a basis reach agents that may not read them", async () => {
    scratch.write("table.txt", "40");
    scratch.write(
      "gate/mod.ts",
      pluginSource(`stateless: true, options: { table: inputPath() }, trigger: { needs: [psa], gives: [psa] },
      start({ options }) {
        const least = Number(Deno.readTextFileSync(options.table));
        if (Deno.permissions.querySync({ name: "read", path: "/" }).state === "granted") throw new Error("no sandbox");
        return { frame: (hit, out) => hit.coreEnergy >= least ? out.keep(hit) : out.reject("low") };
      }`),
    );
    new Conditions(scratch.path("conditions.sqlite")).store(
      [{ crystal: 0, name: "PostPSAFilter.conf", content: Buffer.from("RecalCC 5 1\n") }],
      { tag: "default", note: "", firstRun: null, lastRun: null, from: null, until: null },
    );
    Deno.mkdirSync(scratch.path("bases"));
    Deno.symlinkSync(await nominalBasis("A"), scratch.path("bases/A.npz"));
    const actors = {
      boards: { use: "simulator", crystals: "00A", decays: 20_000 },
      preprocess: { use: "preprocess", from: "boards", calibration: "simulated", host: "a" },
      psa: { use: "psa", from: "preprocess", basis: "bases" },
      correct: { use: "post-psa", from: "psa", calibration: "conditions.sqlite" },
      gate: { use: "./gate", from: "correct", table: "table.txt", host: "b" },
      save: { ...save, from: "gate" },
    };
    const { totals } = await scratch.run(actors);
    assert.ok(totals.gate.out > 100 && totals.gate.rejected.low > 0);
    await succeeds(actors, "--out", "brought");
    assertSame(scratch.read("brought/out.adf"), scratch.read("out.adf"));
    assert.equal(
      readdirSync(scratch.path("cache")).filter((name) => /^(brought-.*bin|plugin-.*tgz)$/.test(name)).length,
      3,
    );
    // The catalogue names the files as the topology did.
    const { code, stderr } = await scratch.agaflow(
      "runs",
      "replay",
      "1",
      "--catalogue",
      "brought/runs.sqlite",
      "--out",
      "again",
    );
    assert.equal(code, 0, stderr);
  });

  await t.step("an agent refuses what lies outside its bounds, and a run what no agent offers", async () => {
    Deno.symlinkSync(scratch.path("secret/in.adf"), scratch.path("open/link.adf"));
    scratch.write("runs/mod.ts", pluginSource(`capabilities: { run: "To list." }, start: () => ({})`));
    const copy = (read, more = {}) => ({ read: { ...READ, ...read }, save: { ...save, from: "read", ...more } });
    const cases = [
      [copy({ files: "open/link.adf", host: "a" }), /agent a: read would read .*link.adf, which is outside its --read/],
      [
        copy({}, { file: "../open/out.adf", host: "a" }),
        /save would write .*open\/out.adf, which is outside its --write/,
      ],
      [
        { ...copy({}, { from: "p" }), p: { use: "./runs", from: "read", grant: { run: ["ls"] }, host: "a" } },
        /granted run/,
      ],
      [copy({ host: "c" }), /yaml:1: read is pinned to "c", but no such agent has joined/],
    ];
    await Promise.all(
      cases.map(async ([actors, text], n) => assert.match(await refused(actors, "--out", `no-${n}`), text)),
    );
    assert.ok(!scratch.list().some((name) => name.startsWith("no-")) && !existsSync(scratch.path("open/out.adf")));
    // A reader finds the rest of a chain by itself, so only the worker's permissions stand in its way.
    scratch.write("open/psa_0000.adf", INPUT);
    Deno.symlinkSync(scratch.path("secret/in.adf"), scratch.path("open/psa_0001.adf"));
    const chained = await start(copy({ files: "open/psa_0000.adf", chain: true, host: "a" }), "--out", "chained").ended;
    assert.match(chained.stderr, /error: read: .*read access/);
    const twin = await cluster.agaflow("a", "agent", "--nats", cluster.url, "--name", "a").ended;
    assert.match(twin.stderr, /an agent called a has joined already/);
  });

  await t.step("recorders on two hosts end their chunks at the same moments", async () => {
    const crystals = ["00A", "00B"], times = (crystal) => range(6000).map((n) => 1000 * n + crystal);
    const streams = crystals.map((_, crystal) => concat(times(crystal).map((time) => psaFrame(time, crystal))));
    crystals.forEach((name, crystal) => scratch.write(`disk/${name}.adf`, streams[crystal]));
    const output = await succeeds(
      {
        read: { use: "adf-reader", each: crystals, files: "disk/${each}.adf" },
        record: { use: "recorder", each: crystals, from: "read", chunk_size: "100 kB" },
      },
      "--out",
      "disk",
    );
    assert.match(output, /On a: read, record\nOn b: read, record/);
    const folder = scratch.path("disk/run_0001"), files = readdirSync(folder).sort();
    assert.deepEqual(await faultsOf(folder), []);
    const chunksOf = (stream) =>
      files.filter((name) => name.includes(`-s00${stream}-c`)).map((name) =>
        parse(Deno.readFileSync(`${folder}/${name}`)).filter(({ id }) => id === 0xfa010102).map(({ timestamp }) =>
          timestamp - stream
        )
      );
    assert.ok(chunksOf(0).length >= 3, `${files}`);
    assert.deepEqual(chunksOf(0), chunksOf(1));
    assert.deepEqual(chunksOf(0).flat(), times(0));
  });

  await t.step("a live run is controlled from its own host, whose dashboard sums the agents' spectra", async () => {
    const run = start(
      {
        boards: { use: "simulator", crystals: "00A..00C", rate: "20 kHz", endless: true, real_time: true },
        preprocess: { use: "preprocess", from: "boards", calibration: "simulated" },
        count: {
          use: "histogram",
          from: "preprocess",
          spectra: { core: { x: { quantity: "core.energy", to: "4 MeV", bins: 10 } } },
        },
      },
      "--out",
      "live",
      "--json",
      "--listen",
      "0",
      "--set",
      "preprocess.host=[a, here]",
    );
    const [, address] = await run.says(/Listening on http:\/\/([\d.:]+)/),
      get = async (path) => await (await fetch(`http://${address}${path}`)).json();
    const order = async (word) => assert.equal((await scratch.agaflow("ctl", "--connect", address, word)).code, 0);
    await until(async () =>
      assert.ok(run.running, run.stderr) ?? (await get("/api/status")).actors?.at(-1)?.account.in > 300
    );
    await order("disable");
    assert.equal((await get("/api/status")).state, "paused");
    await order("end-run");
    const { counts, outside, partial } = await get("/api/spectrum?stage=preprocess&name=core.energy");
    run.child.kill("SIGINT");
    assert.equal((await run.ended).code, 0, run.stderr);
    assert.deepEqual([sum(counts) + outside, partial], [
      JSON.parse((await run.ended).stdout).totals.preprocess.out,
      false,
    ]);
  });

  await t.step("work that has filled spectra is not redone, since they would come out short", async () => {
    scratch.write(
      "fills/mod.ts",
      pluginSource(`stateless: true, trigger: { needs: [psa], gives: [psa] }, start({ spectrum }) {
      const core = spectrum("core", { quantity: "core.energy", unit: "keV", from: 0, to: 300, bins: 10 });
      return { frame: (hit, out) => (core.fill(hit.coreEnergy), out.keep(hit)) };
    }`),
    );
    const actors = {
      read: { ...READ, files: "/dev/stdin" },
      p: { use: "./fills", from: "read", host: "b" },
      save: { ...save, from: "p" },
    };
    const run = start(actors, "--out", "filled"), pipe = run.child.stdin.getWriter();
    await pipe.write(INPUT);
    await until(() => existsSync(scratch.path("filled/out.adf.inprogress")));
    assert.equal(await cluster.agents.b.kill("SIGTERM"), 0);
    const { code, stderr } = await run.ended;
    await pipe.close().catch(() => {});
    assert.equal(code, 1);
    assert.match(stderr, /error: the agent b was lost: .* the spectra that its actors had filled/);
  });

  await t.step("a run does not wait for ever for the server", async () => {
    const run = start(
      {
        boards: { use: "simulator", emit: "hits", rate: "1 kHz", endless: true, real_time: true },
        correct: { use: "post-psa", from: "boards", calibration: "simulated" },
        save: { ...save, from: "correct" },
      },
      "--out",
      "deserted",
      "--patience",
      "3",
    );
    await until(() => assert.ok(run.running, run.stderr) ?? existsSync(scratch.path("deserted/out.adf.inprogress")));
    await cluster.server.kill();
    assert.equal((await run.ended).code, 1);
    assert.match(run.stderr, /error: the NATS server was lost: it has been out of reach for 3 s/);
    assert.ok(existsSync(scratch.path("deserted/out.adf.incomplete")));
  });
});

Deno.test(
  { name: "TLS and a password", ignore: lacksNats || lacksOpenssl },
  async () => {
    using scratch = new Scratch({ "in.adf": INPUT });
    await using cluster = new TestCluster(scratch.folder, false);
    const certify = async (name, ...args) => {
      const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", `${name}.key`];
      const command = ["openssl", "req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", `${name}.pem`, ...args];
      const { code, stderr } = await cluster.spawn("home", command).ended;
      assert.equal(code, 0, stderr);
    };
    await certify("ca");
    const leaf = [
      "-CA",
      "ca.pem",
      "-CAkey",
      "ca.key",
      "-addext",
      "basicConstraints=CA:FALSE",
      "-addext",
      "subjectAltName=IP:127.0.0.1",
    ];
    await certify("server", ...leaf), await certify("client", ...leaf);
    const tls = ["--tlsverify", "--tlscert", "server.pem", "--tlskey", "server.key", "--tlscacert", "ca.pem"];
    await cluster.startServer("--user", "daq", "--pass", "sesame", ...tls);

    const own = ["--nats-cert", "client.pem", "--nats-key", "client.key"], files = ["--nats-ca", "ca.pem", ...own];
    const { succeeds, refused } = runner(scratch, cluster);
    const actors = { read: { ...READ, host: "a" }, save: { use: "adf-writer", from: "read", file: "out.adf" } };
    cluster.env = { NATS_USER: "daq", NATS_PASSWORD: "barley" };
    assert.match(await refused(actors, ...files), /cannot connect to NATS .*Authorization/i);
    cluster.env.NATS_PASSWORD = "sesame";
    assert.match(await refused(actors, ...own), /cannot connect to NATS .*(certificate|issuer)/i);
    await cluster.startAgent("a", "--read", ".", ...files);
    await succeeds(actors, ...files, "--nats", cluster.url.replace("nats:", "tls:"));
    assertSame(scratch.read("out.adf"), INPUT);
  },
);

Deno.test("without --nats, a pinned topology runs here, and nothing of NATS is loaded", async () => {
  const { imports, unstable } = JSON.parse(Deno.readTextFileSync(join(ROOT, "deno.json")));
  for (const [name, target] of Object.entries(imports)) {
    if (name.startsWith("@nats-io/")) imports[name] = "data:text/javascript,throw new Error('NATS')";
    else if (target.startsWith(".")) imports[name] = join(ROOT, target);
  }
  const actors = { read: { ...READ, host: "a" }, save: { use: "adf-writer", from: "read", file: "out.adf" } };
  using scratch = new Scratch({ "in.adf": INPUT, "t.yaml": JSON.stringify({ actors }) });
  scratch.write("deno.json", JSON.stringify({ imports, unstable }));
  Deno.copyFileSync(join(ROOT, "deno.lock"), scratch.path("deno.lock"));
  const args = ["run", "-A", "--config", "deno.json", join(ROOT, "runtime/cli/main.ts"), "run", "t.yaml"];
  const { code, stderr } = await new Process([Deno.execPath(), ...args], { cwd: scratch.folder }).ended;
  assert.equal(code, 0, stderr);
  assertSame(scratch.read("out.adf"), INPUT);
});
