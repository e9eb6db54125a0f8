import assert from "node:assert/strict";
import { identityOf } from "../runtime/cli/built_ins.ts";
import { editorRoutes } from "../runtime/cli/run/topology_editor.ts";
import { dashboardRoutes } from "../runtime/web/dashboard/routes.ts";
import { lacksChromium, withPage } from "./support/browser.ts";
import { listen } from "./support/listening.ts";
import { serveMadeUpRun, UNRULY } from "./support/made_up_run.ts";
import { near } from "./support/numbers.ts";
import { pluginSource } from "./support/plugins.ts";
import { ROOT } from "./support/programs.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const LIVE = `actors:
  boards: { use: simulator, source: 60Co, emit: hits, crystals: 00A..04C, endless: true, real_time: true, rate: 20 kHz }
  build:  { use: event-builder, from: boards }
  sort:   { use: time-sorter, from: build }
  save:   { use: adf-writer, from: sort, file: "events_\${run}.adf" }
`;

const reads = (page, selector, pattern) =>
  until(async () => pattern.exec((await page.locator(selector).allTextContents()).join("\n")));
const addressOf = (page) => page.evaluate(() => location.href);
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** Between two shares of the plot's width. */
async function drag(page, from, to) {
  await page.locator(".u-over").hover(); // It waits until the plot has its size.
  const { x, y, width, height } = await page.locator(".u-over").boundingBox();
  await page.mouse.move(x + from * width, y + height / 2), await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 2, { steps: 3 }), await page.mouse.up();
}

async function downloaded(page) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Download")]);
  return Deno.readTextFileSync(await download.path());
}

async function useSpectra(page, address) {
  await reads(page, "#panels", /core\.energy/);
  await page.locator("#map g", { hasText: "01B" }).click();
  await reads(page, "#panels", /core\.energy 01B/);
  await page.goto(`http://${address}/#page=spectra&spectrum=boards/core.energy&x=1000~1500~keV`);
  await reads(page, "#panels", /core\.energyCore energy/);
  await drag(page, 0.56, 0.76);
  const [from, to] = /x=([\d.]+)~([\d.]+)~keV/.exec(await addressOf(page)).slice(1).map(Number);
  near(from, 1280, 2), near(to, 1380, 2);
  await page.getByText("Fit", { exact: true }).click();
  await drag(page, 0.35, 0.7);
  const [, centre] = await reads(page, ".fit", /centre ([\d.]+) ± 0\.0\d+ keV/);
  near(Number(centre), 1332.5, 0.3);
  await page.getByLabel("Log").check(), await page.getByLabel("Overlay").check();
  await page.getByLabel("Crystal", { exact: true }).selectOption("02A");
  await reads(page, "#panels", /boards core\.energy.*boards core\.energy 02A/);
  assert.equal(await page.locator(".panel").count(), 1);
}

async function useEditor(page, scratch) {
  await page.getByText("Topology", { exact: true }).click();
  await reads(page, "#verdict", /^Valid/);
  await page.locator(".cm-line", { hasText: "event-builder" }).click();
  await reads(page, "#help", /^builder: .*window duration; default/);
  for (const key of ["End", "ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
  await page.keyboard.type(", windo");
  await page.getByRole("option", { name: /^window/ }).click();
  await page.keyboard.type("2 keV");
  await reads(page, "#verdict", /^Line 3: .*window/);
  assert.ok(await page.locator("#save").isDisabled());
  for (const _ of "keV") await page.keyboard.press("Backspace");
  await page.keyboard.type("us");
  await press(page, "Save");
  await reads(page, "#verdict", /^Saved/);
  assert.equal(scratch.text("t.yaml"), LIVE.replace("from: boards", "from: boards, window: 2 us"));
  assert.equal(await downloaded(page), scratch.text("t.yaml"));
}

Deno.test({
  name: "a shift starts a run, fits a peak, shares the view, edits the topology and runs that",
  ignore: lacksChromium,
  async fn() {
    using scratch = new Scratch({ "t.yaml": LIVE });
    await using program = await listen(scratch, "t.yaml", "--wait");
    const link = (await program.ctl("url")).stdout.trim(), token = link.split("=")[1];
    await withPage(link, async (page, trouble) => {
      page.on("dialog", (dialog) => dialog.accept());
      page.on("console", (message) => /Content Security/.test(message.text()) && trouble.push(message.text()));
      await page.fill("#step", "distance=120"), await press(page, "Start");
      await reads(page, "#headline", /running\s+Run 1 .* distance=120/);
      await reads(page, ".box .rate", /^[1-9][\d.]* kHz/);
      await page.locator(".box", { hasText: "time-sorter" }).click(), await press(page, "mask");
      await reads(page, "#graph", /1 masked/);
      await press(page, "restart");
      await useSpectra(page, program.address);
      assert.ok(!(await addressOf(page)).includes(token));

      const guest = await page.context().browser().newPage();
      await guest.goto(await addressOf(page));
      await reads(guest, "#panels", /centre 1332.*core\.energy 02A/);
      assert.ok(await guest.getByLabel("Log").isChecked() && await guest.getByText("End run").isDisabled());
      await guest.fill("#token", "a guess"), await press(guest, "Unlock");
      await reads(guest, "#error", /token is not this program's/);
      await guest.fill("#token", link), await press(guest, "Unlock");
      await press(guest, "Pause"), await guest.close();
      await press(page, "Resume");
      await reads(page, "#state", /running/);

      await useEditor(page, scratch);
      await press(page, "End run");
      await reads(page, "#headline", /idle\s+Run 1 ended complete/);
      await page.getByText("Spectra", { exact: true }).click(), await press(page, "Reset");
      await page.getByLabel("Overlay").uncheck(), await page.locator('#tree [value="boards/core.energy"]').click();
      const [, shown] = await reads(page, ".entries", /^([\d,]+) counts[^\n]*$/);
      const counts = (await downloaded(page)).trim().split("\n").slice(1).map((row) => Number(row.split(",")[1]));
      assert.equal(counts.reduce((a, b) => a + b).toLocaleString("en"), shown);
      await press(page, "Clear");
      await reads(page, ".entries", /^0 counts/);

      await press(page, "Start");
      await reads(page, "#headline", /running\s+Run 2/);
      await program.ctl("quit");
      await reads(page, "#lost", /^No answer since/);
      assert.deepEqual(trouble, []);
    });
    const { stdout, stderr } = await program.ended,
      windows = scratch.list().filter((name) => name.endsWith(".report.json"))
        .map((name) => JSON.parse(scratch.text(name)).actors.find(({ name }) => name === "build").options.window);
    assert.equal(windows.filter((ns) => ns === 2000).length, 1, `${windows}`);
    assert.ok(!(stdout + stderr).includes(token));
  },
});

Deno.test({
  name: "180 crystals make four boxes, trouble shows, names stay text, and a phone needs no scrolling sideways",
  ignore: lacksChromium,
  async fn() {
    const axis = { quantity: UNRULY, unit: UNRULY, from: 0, to: 2, bins: 2 };
    const info = { name: "<img>", title: UNRULY, kind: "2d", byCrystal: false, bySegment: false };
    await using run = serveMadeUpRun({
      ...dashboardRoutes(identityOf().hash),
      "GET /api/spectra": () => ({ stages: [{ name: "psa", crystals: [], spectra: [info] }] }),
      "GET /api/spectrum": () => ({ ...info, x: axis, y: axis, outside: 0, counts: [0, 1, 2, 3] }),
    });
    await withPage(`http://${run.address}/#actor=psa&spectrum=psa/<img>`, async (page, trouble) => {
      await reads(page, "#panels", /<img src=x/);
      const texts = (selector) => page.locator(selector).allTextContents();
      assert.deepEqual(await texts(".box .name"), ["boards", "preprocess", "psa", "build"]);
      assert.deepEqual(await texts(".bottleneck .name"), ["psa"]);
      assert.match((await texts(".link.full")).join(), /^100 %12.3 kdropped$/);
      assert.equal((await texts("#map text")).length, 180);
      assert.deepEqual(await texts("#map :is(.trouble, .masked) text"), ["01A", "07B", "40A"]);
      assert.equal((await texts("#members td"))[0], "psa/07B failed");
      for (const id of ["run", "alarms", "log", "tree"]) assert.ok((await texts(`#${id}`))[0].includes(UNRULY), id);
      assert.equal(await page.locator("img").count(), 0);

      await page.locator(".u-over").hover();
      const { x, y, width, height } = await page.locator(".u-over").boundingBox();
      await page.mouse.move(x + 0.75 * width, y + 0.75 * height);
      await reads(page, "#panels", /: 2$/);
      await page.setViewportSize({ width: 390, height: 800 });
      await until(() => page.evaluate(() => document.documentElement.scrollWidth === 390));
      assert.deepEqual(trouble, []);
      assert.equal(await page.evaluate(() => fetch("data:,").then(() => "fetched", () => "blocked")), "blocked");
    });
  },
});

const editorOf = (file, sets) => (action, body) => editorRoutes({ file, sets })[`POST /api/topology/${action}`](body);

Deno.test("the editor saves only a valid text, over the file that it read, and never a shipped one", async () => {
  using scratch = new Scratch({ "real.yaml": LIVE.replaceAll("\n", "\r\n") });
  Deno.chmodSync(scratch.path("real.yaml"), 0o640), Deno.symlinkSync("real.yaml", scratch.path("t.yaml"));
  const ask = editorOf(scratch.path("t.yaml")), { version } = ask("read"), text = `${LIVE}# é\n`;
  await assert.rejects(ask("save", { text: LIVE.replace("rate", "rait"), version }), /not saved.*Did you mean "rate"/);
  await assert.rejects(ask("save", { text }), /has changed/);
  await ask("save", { text, version });
  await assert.rejects(ask("save", { text: LIVE, version }), /has changed/);
  assert.equal(scratch.text("real.yaml"), text.replaceAll("\n", "\r\n"));
  assert.equal(Deno.statSync(scratch.path("real.yaml")).mode & 0o777, 0o640);
  assert.deepEqual(scratch.list(), ["real.yaml", "t.yaml"]);

  const shipped = editorOf(`${ROOT}topologies/online.yaml`);
  await assert.rejects(shipped("save", shipped("read")), /ships with agaflow/);
});

Deno.test("a check applies the command line's settings, explains a plugin, and pins no version", async () => {
  using scratch = new Scratch({
    "t.yaml": LIVE,
    "p/mod.ts": pluginSource('options: { level: integer("How high.") }, start: () => ({})'),
    "p/package.json": '{ "name": "gate", "version": "1.0.0" }',
  });
  const { problem } = await editorOf(scratch.path("t.yaml"), ["gone.window=1 us"])("check", { text: LIVE });
  assert.match(problem.message, /has no actor "gone"/);
  const published = await scratch.agaflow("plugin", "publish", "p", "--registry", "registry");
  assert.equal(published.code, 0, published.stderr);
  const text = `registry: registry\n${LIVE.replace("event-builder", '"gate@^1"')}`;
  const verdict = await editorOf(scratch.path("t.yaml"))("check", { text });
  assert.deepEqual([verdict.problem.line, verdict.plugins[0].options[0].description], [4, "How high."]);
  assert.deepEqual(scratch.list(), ["p", "registry", "t.yaml"]);
});
