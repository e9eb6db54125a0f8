import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { gammas, psa, recoil } from "agaflow";
import { framesOf } from "agaflow/testing";
import { lacksChromium, withPage } from "./support/browser.ts";
import { composite, concat, EVENT_PSA, frame, parse, psaFrame, range } from "./support/frames.ts";
import { findProgram } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";
import { lacksShared, sharedPath } from "./support/shared.ts";

const set = (values) => Object.entries(values).flatMap(([name, value]) => ["--set", `${name}=${value}`]);

async function run(scratch, ...args) {
  const { code, stderr } = await scratch.agaflow("run", ...args);
  assert.equal(code, 0, stderr);
}

Deno.test("the demo puts both 60Co peaks in their places, with the same bytes on any workers", async () => {
  using scratch = new Scratch();
  await run(scratch, "demo", ...set({ decays: 30_000 }));
  await run(scratch, "demo", ...set({ decays: 30_000 }), "--workers", "1");
  assert.deepEqual(scratch.list("demo-run-2"), [
    "demo.report.json",
    "report.html",
    "runs.sqlite",
    "spectra.json",
    "tracked.adf",
  ]);
  assert.ok(Buffer.from(scratch.read("demo-run/tracked.adf")).equals(scratch.read("demo-run-2/tracked.adf")));
  const energies = framesOf(scratch.read("demo-run/tracked.adf"), gammas)
    .flatMap((frame) => range(frame.gammaCount).map((index) => frame.gamma(index).energy));
  for (const line of [1173.23, 1332.49]) {
    const peak = energies.filter((energy) => Math.abs(energy - line) < 5),
      centre = peak.reduce((a, b) => a + b) / peak.length;
    assert.ok(peak.length > 2000 && Math.abs(centre - line) < 0.5, `${peak.length} counts at ${centre} keV`);
  }
});

Deno.test({
  name: "the demo's report draws in a browser with nothing from elsewhere, and its title stays text",
  ignore: lacksChromium,
  async fn() {
    using scratch = new Scratch();
    const title = "</script><b>Co & co</b>";
    await run(scratch, "demo", ...set({ decays: 3000, "report.title": title }));
    await withPage(pathToFileURL(scratch.path("demo-run/report.html")).href, async (page, trouble) => {
      await page.uncheck("#log");
      assert.equal(await page.textContent("h1"), title);
      const inked = await page.$$eval(
        "canvas",
        (canvases) =>
          canvases.map((canvas) =>
            canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length
          ),
      );
      assert.ok(inked.length === 4 && inked.every((values) => values > 1000), `${inked}`);
      assert.match(await page.textContent("main"), /peak efficiency.*mean position error.*1332\.49.*preprocess/s);
      assert.deepEqual(trouble, []);
    });
  },
});

Deno.test("replay builds events from the files of several crystals", async () => {
  using scratch = new Scratch();
  const made = await scratch.run({
    simulate: { use: "simulator", crystals: "0-2", decays: 40_000, source: "1 MeV" },
    calibrate: { use: "preprocess", from: "simulate", calibration: "simulated" },
    save: { use: "adf-writer", from: "calibrate", each: "00A..00C", file: "Data/${each}/traces_0000.adf" },
  });
  await run(scratch, "replay", ...set({ input: "Data/*/traces_*.adf", basis: "nominal" }));
  const tracked = scratch.read("tracked.adf");
  assert.equal(framesOf(tracked, psa).length, made.totals.save.in);
  const whole = framesOf(tracked, gammas).filter((frame) =>
    frame.gammaCount === 1 && Math.abs(frame.gamma(0).energy - 1000) < 5
  );
  const shared = parse(tracked).filter(({ children: [built] }) => built.children.length > 1).map(({ timestamp }) =>
    timestamp
  );
  assert.ok(whole.length > 100 && whole.filter(({ timestamp }) => shared.includes(timestamp)).length > 15);
});

Deno.test({
  name: "replay tracks traces that an independent solver made",
  ignore: lacksShared,
  async fn() {
    using scratch = new Scratch();
    const input = sharedPath("data/psa/realistic.adf.gz"),
      geometry = sharedPath("data/geometry/CrystalPositionLookUpTable");
    await run(scratch, "replay", ...set({ input, basis: sharedPath("data/psa/basis.npz"), geometry }), "--out", "out");
    const tracked = scratch.read("out/tracked.adf");
    assert.deepEqual(
      parse(tracked).map(({ timestamp }) => timestamp),
      parse(gunzipSync(Deno.readFileSync(input))).map(({ timestamp }) => timestamp),
    );
    assert.ok(framesOf(tracked, gammas).filter(({ gammaCount }) => gammaCount > 0).length > 1500);
  },
});

const event = (time, crystal, number = 0) =>
  frame(EVENT_PSA, time, psaFrame(time, crystal, [[0, 20, 0, 3, 100]]), number);

Deno.test("a crystal that the geometry lacks is named with its file and offset, and the events before it are kept", async () => {
  const geometry = "0 0 0 0 235\n1 1 0 0\n2 0 1 0\n3 0 0 1\n";
  using scratch = new Scratch({
    table: geometry,
    "in.adf": concat([event(1, 0), event(2, 0), event(3, 100), event(4, 0)]),
  });
  const { code, stderr } = await scratch.agaflow("run", "tracking", ...set({ input: "in.adf", geometry: "table" }));
  assert.equal(code, 1);
  assert.match(stderr, /error: track: .*in\.adf, byte 212, timestamp 3: crystal 33B .* missing from the geometry.*\n$/);
  assert.equal(parse(scratch.read("tracked.adf.incomplete")).length, 2);
});

Deno.test("a file of the wrong type is refused before the start", async () => {
  using scratch = new Scratch({ "in.adf": composite(EVENT_PSA, 1, [psaFrame(1)]) });
  const { code, stderr } = await scratch.agaflow("run", "psa", ...set({ input: "in.adf", basis: "nominal" }));
  assert.equal(code, 2);
  assert.match(stderr, /read gives event:data:psa, data:psa, but psa \(psa\) needs data:ccrystal/);
});

Deno.test("a frame that another actor adds gives each event its own Doppler correction", async () => {
  using scratch = new Scratch({ "in.adf": concat([event(1, 0, 50), event(2, 90, 200)]) });
  await scratch.run({
    read: { use: "adf-reader", files: "in.adf" },
    spectrometer: { use: "spectrometer", from: "read" },
    track: { use: "tracking", from: "spectrometer" },
    save: { use: "adf-writer", from: "track", file: "out.adf" },
  });
  const output = scratch.read("out.adf"), betas = framesOf(output, recoil).map(({ beta }) => beta);
  assert.deepEqual(betas, [0.05, 0.2].map(Math.fround));
  framesOf(output, gammas).forEach((frame, index) => {
    const { correctedEnergy, first: { x, y, z } } = frame.gamma(0), beta = betas[index];
    assert.ok(Math.abs(correctedEnergy - 100 * (1 - beta * z / Math.hypot(x, y, z)) / Math.sqrt(1 - beta ** 2)) < 1e-3);
  });
});

Deno.test({
  name: "Graphviz draws the DOT of a topology",
  ignore: !findProgram("dot"),
  async fn() {
    using scratch = new Scratch();
    scratch.write("demo.dot", (await scratch.agaflow("graph", "demo", "--format", "dot")).bytes);
    const { stdout } = await new Deno.Command("dot", { args: ["-Tplain", scratch.path("demo.dot")] }).output();
    assert.match(new TextDecoder().decode(stdout), /^edge build track .*event:data:psa/ms);
  },
});
