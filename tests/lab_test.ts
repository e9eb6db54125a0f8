// The kernel lab, through the command line and real Chromium.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { request } from "node:http";
import { relative } from "node:path";
import { gzipSync } from "node:zlib";
import { ccrystal, gammas, layout, psa, truth } from "agaflow";
import { framesOf, runActor } from "agaflow/testing";
import builder from "../actors/event-builder/mod.ts";
import preprocess from "../actors/preprocess/mod.ts";
import analysis from "../actors/psa/mod.ts";
import simulator from "../actors/simulator/mod.ts";
import tracking from "../actors/tracking/mod.ts";
import { trackingKernel } from "../kernels/tracking/mod.ts";
import { localListeners } from "../runtime/monitor/address.ts";
import { compiledKernel } from "../runtime/storage/kernels.ts";
import { linkPlugin } from "../runtime/web/bundle.ts";
import { lacksChromium, withPage } from "./support/browser.ts";
import { concat, psaFrame, range } from "./support/frames.ts";
import { pluginSource } from "./support/plugins.ts";
import { Scratch } from "./support/run.ts";

async function startLab(scratch, ...args) {
  const child = scratch.spawn("lab", ...args), reader = child.stdout.getReader();
  const url = /http\S+/.exec(new TextDecoder().decode((await reader.read()).value))?.[0];
  reader.releaseLock();
  if (!url) assert.fail(new TextDecoder().decode((await child.output()).stderr));
  return {
    url,
    pid: child.pid,
    async [Symbol.asyncDispose]() {
      child.kill("SIGINT");
      assert.equal((await child.output()).code, 0);
    },
  };
}

/** With a cold cache, the first wait is for a basis. */
const idle = (page) => page.waitForSelector("#busy:empty", { state: "attached", timeout: 300_000 });

async function visit(page, view, shown) {
  await page.click(`nav a[href="#${view}"]`);
  await page.waitForSelector(shown, { timeout: 300_000 });
  await idle(page);
}

async function rowsOf(page, table) {
  await idle(page);
  assert.equal(await page.textContent("#error"), "");
  return await page.$$eval(
    `${table} tr:has(td)`,
    (rows) => rows.map((row) => [...row.cells].map((cell) => cell.innerText)),
  );
}

/** Where a point of a cut, in mm, is on the screen. */
const onScreen = (page, cut, right, up) =>
  page.$eval(cut, (svg, [x, y]) => {
    const point = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM());
    return [point.x, point.y];
  }, [right, -up]);

async function enter(page, label, value) {
  await page.locator(`[aria-label="${label}"]:visible`).fill(String(value));
  await page.keyboard.press("Enter");
}

async function drop(page, name, bytes) {
  const dataTransfer = await page.evaluateHandle(([name, base64]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.fromBase64(base64)], name));
    return transfer;
  }, [name, new Uint8Array(bytes).toBase64()]);
  await page.dispatchEvent("body", "drop", { dataTransfer });
  await idle(page);
}

const outputOf = async (actor, options, input) => (await runActor(actor, { options, input })).output;
const sorted = (numbers) => numbers.map(Number).sort((a, b) => a - b);
const energiesIn = (rows, column) => sorted(rows.flatMap((row) => row.at(column).match(/\d+\.\d/g) ?? []));

async function checkPlacing(page) {
  await page.waitForSelector("#hits td", { timeout: 300_000 });
  await page.click('[aria-label="Remove 2"]');
  await page.mouse.click(...await onScreen(page, "#front", -22, 14));
  await page.mouse.move(...await onScreen(page, "#side", -22, 29));
  await page.mouse.down();
  await page.mouse.move(...await onScreen(page, "#side", -20, 62), { steps: 3 });
  await page.mouse.up();
  await enter(page, "Energy 2", 1200);
  await page.mouse.click(...await onScreen(page, "#front", 0, 0));
  const hits = await rowsOf(page, "#hits");
  assert.deepEqual(hits.map(([segment]) => segment), ["C5", "B3"], "a click in the bore adds nothing");
  [[1200, -20, 14, 62], [850, 14, 20, 29]].forEach(([keV, ...at], index) => {
    const [foundKev, x, y, z, , error] = hits[index].slice(1).map(parseFloat);
    const distance = Math.hypot(x - at[0], y - at[1], z - at[2]);
    assert.ok(Math.abs(foundKev - keV) < 5 && distance < 5 && Math.abs(distance - error) < 0.6, `${hits[index]}`);
  });

  await page.check('[name="nominal"]');
  await idle(page);
  const [measured, fit] = await Promise.all(
    [".data", ".found"].map((kind) =>
      page.$$eval(`.trace ${kind}`, (lines) => lines.map((line) => [...line.points].map(({ y }) => y)))
    ),
  );
  assert.deepEqual([measured.length, fit.length], [37, 37]);
  const residuals = measured.flatMap((trace, channel) => trace.map((keV, sample) => keV - fit[channel][sample]));
  const rms = Math.hypot(...residuals) / Math.sqrt(residuals.length);
  assert.ok(rms > 2 && rms < 5, `the fit leaves ${rms} keV, and the noise is 3 keV`);
}

async function checkArray(page) {
  await visit(page, "array", "#rays td");
  await enter(page, "Number", 2);
  const rows = await rowsOf(page, "#rays");
  const options = { emit: "hits", truth: true, multiplicity: 5, decays: 2 };
  const decay = framesOf(await outputOf(simulator, options), truth)[1];
  const deposited = range(decay.emittedCount).map((ray) => decay.deposited(ray).toFixed(1));
  assert.deepEqual(energiesIn(rows, 2), sorted(deposited).filter((keV) => keV > 0));
  for (const column of [3, 4]) assert.ok(rows.some((row) => row[column].includes("✓")));

  const picture = () => page.$eval("#scene", (canvas) => canvas.toDataURL()), pictures = [await picture()];
  await page.dragAndDrop("#scene", "#scene", { targetPosition: { x: 200, y: 200 } });
  pictures.push(await picture());
  await page.click("#method >> text=Truth");
  assert.equal(new Set([...pictures, await picture()]).size, 3);
}

async function checkTraceFiles(page) {
  const raw = await outputOf(simulator, { crystals: "00A", decays: 1500, truth: true });
  const calibrated = await outputOf(preprocess, { calibration: "simulated" }, raw);
  const second = framesOf(await outputOf(analysis, { basis: "nominal" }, calibrated), psa)[1];
  using scratch = new Scratch({ raw });
  const compressed = (await scratch.agaflow("adf", "cat", "raw", "--compress")).bytes;
  const files = { "<img src=x>.adf.gz": gzipSync(raw), "calibrated.adf": calibrated, "compressed.adf": compressed };
  for (const [name, bytes] of Object.entries(files)) {
    await drop(page, name, bytes);
    await page.click('#file-bar [aria-label="Next"]');
    const hits = await rowsOf(page, "#hits");
    assert.equal(await page.textContent("#file-name"), name);
    assert.match(await page.innerText("#file-bar"), new RegExp(`of ${framesOf(calibrated, ccrystal).length}\\s`));
    assert.deepEqual(
      hits.map(([, keV]) => keV),
      range(second.hitCount).map((hit) => second.hit(hit).energy.toFixed(1)),
    );
    assert.ok(parseFloat(hits[0][6]) < 10, "the truth in the file gives the error");
  }
  const foreign = framesOf(raw, { ...ccrystal, id: layout.CRYSTAL_ID })[0];
  foreign.crystalStatus = 0;
  await drop(page, "foreign.adf", foreign.bytes);
  assert.match(await page.textContent("#crystal-note"), /need a calibration/);
  assert.equal(await page.locator(".trace .data").count(), 37);
}

async function checkHitFiles(page) {
  const hits = await outputOf(simulator, { emit: "hits", multiplicity: 4, decays: 20 });
  const events = await outputOf(builder, {}, hits), expected = [];
  for (const method of ["likelihood", "oft"]) {
    const last = framesOf(await outputOf(tracking, { method }, events), gammas).at(-1);
    expected.push(sorted(range(last.gammaCount).map((gamma) => last.gamma(gamma).energy.toFixed(1))));
  }
  const unsorted = concat(framesOf(hits, psa).reverse().map(({ bytes }) => bytes));
  for (const bytes of [events, unsorted]) {
    await drop(page, "hits.adf", bytes);
    await enter(page, "Number", 1000);
    const rows = await rowsOf(page, "#rays");
    assert.deepEqual([energiesIn(rows, -2), energiesIn(rows, -1)], expected);
  }
}

async function checkBadFiles(page) {
  const frame = psaFrame(1000, 0, [[0, 10, 2, 30, 500]]),
    text = new TextEncoder().encode("This is no ADF file at all.");
  const filler = new Uint8Array(1 << 20);
  new Uint32Array(filler.buffer).set([filler.length, 0xfa0201a0]);
  const refused = [
    [[], /^bad: the file is empty/],
    [text, /^bad: byte 0: .* is not ADF/],
    [gzipSync(frame).subarray(0, 12), /^bad: byte 0 once decompressed: the file is cut off/],
    [[0x28, 0xb5, 0x2f, 0xfd, 0], /zstd -d/],
    [filler, /holds no traces, hits or events/],
    [psaFrame(1000, 200, [[0, 10, 2, 30, 500]]), /crystal 200 is missing/],
  ];
  for (const [bytes, message] of refused) {
    await drop(page, "bad", bytes);
    assert.match(await page.textContent("#error"), message);
  }
  assert.ok(await page.isHidden("#scene"), "the last good event must not pass for this one");
  const shownInPart = [
    [concat([frame, frame.subarray(0, 30)]), `up to byte ${frame.length}: the file ends inside a frame`],
    [gzipSync(concat([frame, ...range(130).map(() => filler)]), { level: 1 }), "Only its first 128 MB"],
  ];
  for (const [bytes, message] of shownInPart) {
    await drop(page, "part", bytes);
    assert.ok((await page.innerText("#file-note")).includes(message));
    assert.deepEqual(energiesIn(await rowsOf(page, "#rays"), -2), [500]);
  }
  await page.click("#file-close");
  assert.ok((await rowsOf(page, "#rays")).length > 1, "the simulation is back");
}

async function checkPlugin(page) {
  await visit(page, "plugin", ".figure");
  await page.fill('[name="gain"]', "0.5");
  await page.click("#plugin-options button");
  await idle(page);
  const frames = framesOf(await outputOf(simulator, { emit: "hits", decays: 10_000 }), psa);
  const below = frames.filter(({ coreEnergy }) => coreEnergy / 2 < 200).length.toLocaleString("en");
  assert.ok((await page.innerText("#plugin-result")).includes(`${below}\nrejected: below threshold`));
  assert.equal(await page.locator("#plugin-result canvas").count(), 1);
}

async function checkSelfTest(page) {
  await visit(page, "self-test", "#run-test:enabled");
  await page.click("#run-test");
  await idle(page);
  const steps = await page.locator(".step").allInnerTexts();
  assert.equal(await page.textContent("#verdict"), "All 8 steps are identical", steps.join("\n"));
  for (const step of steps) assert.match(step, /Identical\s+[\d,]{5,} bytes\s+Browser\s+[1-9][^\n]*\/s/);
}

async function checkNarrow(page) {
  await page.setViewportSize({ width: 360, height: 740 });
  for (const view of ["crystal", "array", "self-test", "plugin"]) {
    await visit(page, view, `#${view}-view`);
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  }
}

Deno.test({ name: "the lab runs the kernels and a plugin's in Chromium", ignore: lacksChromium }, async (test) => {
  using scratch = new Scratch();
  await scratch.agaflow("plugin", "new", "gate", "--kernel", "assemblyscript");
  await using lab = await startLab(scratch, "--plugin", "gate", "--set", "threshold=200 keV");
  await withPage(lab.url, async (page, trouble) => {
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    await test.step("interactions are placed by pointer, found and fitted", () => checkPlacing(page));
    await test.step("an event is shown against its truth, and turns", () => checkArray(page));
    await test.step("files of traces give the hits that Deno finds", () => checkTraceFiles(page));
    await test.step("files of hits or events give the gamma rays that Deno finds", () => checkHitFiles(page));
    await test.step("bad and huge files get a message", () => checkBadFiles(page));
    await test.step("the plugin runs with the options given", () => checkPlugin(page));
    await test.step("the self-test finds the same bytes", () => checkSelfTest(page));
    await test.step("each view fits a phone", () => checkNarrow(page));
    assert.deepEqual(trouble, []);
  });
});

Deno.test({ name: "the lab confines a plugin, and sees its faults", ignore: lacksChromium }, async () => {
  let requests = 0;
  await using site = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response(`${++requests}`));
  using scratch = new Scratch();
  const members = `options: { loop: integer("").default(0) }, trigger: { needs: [psa] },
    async start({ options, warn }) {
      for (const url of ["http://127.0.0.1:${site.addr.port}/", "/about"]) {
        warn(await fetch(url).then(() => "<b>fetched</b>", () => "<b>refused</b>"));
      }
      if (options.loop) for (console.log("looping");;);
      return { frame(frame) { if (!globalThis.Deno) frame.coreEnergy += 1; } };
    }`;
  const before = `try { Deno.writeTextFileSync(${JSON.stringify(scratch.path("escaped"))}, ""); } catch {}`;
  scratch.write("p/mod.ts", pluginSource(members, before));
  await scratch.agaflow("plugin", "publish", "p", "--registry", "registry");
  await using lab = await startLab(scratch, "--plugin", "p@0", "--registry", "registry");
  await withPage(`${lab.url}#plugin`, async (page) => {
    await page.waitForSelector(".figure", { timeout: 300_000 });
    assert.deepEqual(await page.locator("#plugin-result .note").allInnerTexts(), ["<b>refused</b>"]);

    // The built-in steps are failed at once, since the other test has been through them.
    await page.route(/deno\/(?!plugin|hits\.adf)/, (route) => route.fulfill({ status: 500, json: { error: "no" } }));
    await visit(page, "self-test", "#run-test:enabled");
    await page.click("#run-test");
    await idle(page);
    assert.match(await page.innerText(".step:last-child"), /Differs from byte \d+/);
    assert.equal(await page.textContent("#verdict"), "8 of 8 steps failed");

    await visit(page, "plugin", ".figure");
    await page.clock.install();
    await page.fill('[name="loop"]', "1");
    await Promise.all([
      page.waitForEvent("console", (line) => line.text() === "looping"),
      page.keyboard.press("Enter"),
    ]);
    await page.clock.fastForward(10_000);
    await idle(page);
    assert.match(await page.textContent("#error"), /The plugin failed: it took over 10 s/);
  });
  assert.deepEqual([requests, existsSync(scratch.path("escaped"))], [0, false]);
});

Deno.test("the lab serves the cached kernels on loopback, to its own page alone", async () => {
  using scratch = new Scratch();
  await using lab = await startLab(scratch);
  assert.match(lab.url, /^http:\/\/127\.0\.0\.1:\d+\/$/);
  const served = await (await fetch(`${lab.url}kernels/tracking.wasm`)).bytes();
  assert.deepEqual(served, Deno.readFileSync((await compiledKernel(trackingKernel)).file));
  const statusOf = (path, headers) =>
    new Promise((resolve) =>
      request(
        lab.url + path,
        { headers, agent: false },
        (reply) => reply.resume().on("end", () => resolve(reply.statusCode)),
      ).end()
    );
  assert.equal(await statusOf("", {}), 200);
  assert.equal(await statusOf("", { origin: "http://other.invalid" }), 403);
  assert.equal(await statusOf("", { host: "other.invalid" }), 403);
  assert.equal(await statusOf("site.ts", {}), 404);
  assert.ok(!localListeners().some(({ pid }) => pid === lab.pid), "ctl must not take it for a run");
});

Deno.test("a package's code cannot draw a file into the page", async () => {
  using scratch = new Scratch({ "private.js": "export default 1;" });
  const code = `import("./${relative(Deno.cwd(), scratch.folder)}/priv" + self.rest + ".js");`;
  await assert.rejects(linkPlugin(new TextEncoder().encode(code)), /the plugin imports files/);
});

Deno.test("the lab refuses a plugin that it cannot run", async () => {
  using scratch = new Scratch({
    "files/mod.ts": pluginSource(
      "start: () => ({})",
      'import { readFileSync } from "node:fs"; console.assert(readFileSync);',
    ),
  });
  const cases = [
    [["--plugin", "files"], /imports "node:fs", which a browser lacks/],
    [["--plugin", "files", "--set", "allow=net"], /The plugin's options: none/],
    [["--plugin", "absent"], /does not exist/],
    [["--set", "gain=2"], /need --plugin/],
  ];
  for (const [args, message] of cases) {
    const { code, stderr } = await scratch.agaflow("lab", ...args);
    assert.match(stderr, message);
    assert.equal(code, 2);
  }
});
