import assert from "node:assert/strict";
import { request } from "node:http";
import { lacksChromium, withPage } from "./support/browser.ts";
import { parse } from "./support/frames.ts";
import { listen } from "./support/listening.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const LIVE = `actors:
  boards: { use: simulator, emit: hits, endless: true, real_time: true, rate: 2 kHz }
  build:  { use: event-builder, from: boards }
  save:   { use: adf-writer, from: build, file: "events_\${run}.adf" }
`;

Deno.test("ctl drives one run after another, and they share no state", async () => {
  using scratch = new Scratch({ "t.yaml": LIVE });
  await using program = await listen(scratch, "t.yaml", "--wait");
  const { ctl, status, flowing } = program;
  assert.match((await ctl("enable")).stderr, /enable needs the state paused, but the run is configured/);
  assert.match(
    (await ctl("start", "distance=12.5", "foil=Au")).stdout,
    /^Run 1 is running after .*, distance=12\.5, foil=Au\./,
  );
  await flowing();
  assert.deepEqual(JSON.parse((await ctl("--json", "next-step", "distance=20")).stdout).step, { distance: 20 });
  assert.match((await ctl("status")).stdout, /^build +[\d,]+/m);
  assert.match((await ctl("end-run")).stdout, /Run 1 ended complete/);
  assert.match((await ctl("disable")).stderr, /there is no run/);

  scratch.write("t.yaml", LIVE.replace("rate", "rait"));
  assert.match((await ctl("start")).stderr, /Did you mean "rate"/);
  scratch.write("t.yaml", LIVE.replace("${run}", "0001"));
  assert.match((await ctl("start")).stderr, /events_0001\.adf exists/);
  scratch.write("t.yaml", LIVE);
  for (const order of ["configure", "begin-run", "begin-step", "enable"]) {
    assert.equal((await ctl(order)).code, 0, order);
  }
  assert.equal((await status()).run, 2);
  await flowing();
  assert.equal((await ctl("quit")).code, 0);
  assert.equal((await program.ended).code, 0);
  const [first, second] = ["0001", "0002"].map((run) => parse(scratch.read(`events_${run}.adf`)).slice(0, 20));
  assert.deepEqual(second, first);
});

function ask(address, { method = "POST", headers = {}, body = '{"order":"quit"}' } = {}) {
  return new Promise((resolve, reject) => {
    const path = method === "POST" ? "/api/control" : "/api/status";
    request(
      `http://${address}${path}`,
      { method, headers, agent: false },
      (response) => response.resume().on("end", () => resolve(response.statusCode)),
    )
      .on("error", reject).end(method === "POST" ? body : undefined);
  });
}

Deno.test("whatever changes state needs the token, and other origins get nothing", async () => {
  using scratch = new Scratch({ "t.yaml": LIVE });
  scratch.env.AGAFLOW_TOKEN = "open sesame";
  await using program = await listen(scratch, "t.yaml");
  const { address } = program, authorization = "Bearer open sesame";
  assert.equal(await ask(address), 401);
  assert.equal(await ask(address, { headers: { authorization: "Bearer open" } }), 401);
  assert.equal(await ask(address, { headers: { authorization, origin: "http://localhost:1" } }), 403);
  assert.equal(await ask(address, { method: "GET", headers: { host: "rebound.example" } }), 403);
  assert.equal(await ask(address, { headers: { authorization }, body: "{" }), 400);
  assert.equal(await ask(address, { headers: { authorization }, body: '{"order":"explode"}' }), 409);
  assert.equal(await ask(address, { headers: { authorization }, body: " ".repeat(70_000) }), 413);
  await program.flowing();
  assert.equal(await ask(address, { headers: { authorization }, body: '{"order":"disable"}' }), 200);
  assert.equal((await program.status()).state, "paused");
  program.child.kill("SIGINT");
  assert.equal((await program.ended).code, 0);
  assert.ok(parse(scratch.read("events_0001.adf")).length > 0);
});

Deno.test({
  name: "a page from another origin can neither read nor drive a run",
  ignore: lacksChromium,
  async fn() {
    using scratch = new Scratch({ "t.yaml": LIVE });
    await using program = await listen(scratch, "t.yaml");
    await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("a page"));
    await program.flowing();
    const outcomes = await withPage(`http://127.0.0.1:${site.addr.port}/`, (page) =>
      page.evaluate(async (address) => {
        await fetch(`http://${address}/api/control`, { method: "POST", mode: "no-cors", body: '{"order":"quit"}' })
          .catch(() => {});
        return await fetch(`http://${address}/api/status`).then(() => "read", () => "blocked");
      }, program.address));
    assert.deepEqual([outcomes, (await program.status()).state], ["blocked", "running"]);
  },
});

Deno.test("the online topology records every frame in chunks while it tracks", async () => {
  using scratch = new Scratch();
  await using program = await listen(
    scratch,
    "online",
    "--set",
    "chunk_size=500 kB",
    "--set",
    "crystals=00A..00C",
    "--set",
    "rate=10 kHz",
  );
  await program.flowing();
  await until(() => scratch.list("online-run/run_0001").some((name) => /s002-c001/.test(name)));
  await program.ctl("quit");
  assert.equal((await program.ended).code, 0);
  const { totals } = JSON.parse(scratch.text("online-run/online.report.json"));
  const recorded = parse((await scratch.agaflow("adf", "cat", "online-run/run_0001", "--plain")).bytes);
  assert.equal(recorded.length, totals.boards.out);
  assert.ok(totals.track.out > 0 && scratch.list("online-run").includes("report_0001.html"));
});
