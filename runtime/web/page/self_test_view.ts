// Runs each step here and in Deno, and compares the bytes.
import { download, downloadJson } from "../download.ts";
import type { About } from "../site.ts";
import { byId, compact, counted, html, say, span } from "./dom.ts";
import { runPlugin } from "./plugin_view.ts";
import { attempt, FIRST_TIME, lab } from "./work.ts";

interface Step {
  name: string;
  title: string;
  unit: string;
  run(): Promise<{ output: Uint8Array; rate: number }>;
  denoRate?(): Promise<number>;
}

/** Undefined if they are the same. */
function firstDifference(ours: Uint8Array, theirs: Uint8Array): number | undefined {
  const at = ours.findIndex((byte, index) => byte !== theirs[index]);
  return at >= 0 ? at : ours.length === theirs.length ? undefined : ours.length;
}

function speeds(unit: string, here: number, inDeno?: number): HTMLElement {
  const speed = (where: string, kind: string, rate: number): HTMLElement => {
    const bar = html("i", { className: kind });
    bar.style.width = `${100 * rate / Math.max(here, inDeno ?? 0)}%`;
    const figure = html("data", { value: String(rate) }, `${compact(rate)} ${unit}/s`);
    return html("div", { className: "speed" }, span("quiet", where), bar, figure);
  };
  return html("div", {}, speed("Browser", "found", here), inDeno ? speed("Deno", "truth", inDeno) : "");
}

const rowOf = ({ title }: Step, ...cells: HTMLElement[]): HTMLElement =>
  html("div", { className: "step" }, html("b", {}, title), ...cells);

/** The two sides take turns, so that neither slows the other. */
async function test(step: Step): Promise<[passed: boolean, row: HTMLElement]> {
  try {
    const expected = await download(`/deno/${step.name}.adf`), { output, rate } = await step.run();
    const at = firstDifference(output, expected), passed = at === undefined;
    const verdict = passed ? span("good", "✓ Identical") : span("bad", `✗ Differs from byte ${counted(at)}`);
    const result = html("div", {}, verdict, html("small", {}, `${counted(expected.length)} bytes`));
    return [passed, rowOf(step, result, speeds(step.unit, rate, await step.denoRate?.()))];
  } catch (error) {
    return [false, rowOf(step, span("bad", "✗ Failed"), span("bad", (error as Error).message))];
  }
}

async function testAll(steps: Step[]): Promise<void> {
  const rows = steps.map((step) => rowOf(step, span("quiet", "Waiting")));
  let failures = 0;
  say("verdict");
  byId("steps").replaceChildren(...rows);
  for (const [index, step] of steps.entries()) {
    rows[index].lastChild!.textContent = "Running";
    const [passed, row] = await test(step);
    rows[index].replaceWith(row);
    if (!passed) failures++;
  }
  byId("verdict").className = failures > 0 ? "bad" : "good";
  say(
    "verdict",
    failures > 0 ? `${failures} of ${steps.length} steps failed` : `All ${steps.length} steps are identical`,
  );
}

export async function offerSelfTest({ deno, plugin }: About): Promise<void> {
  const steps: Step[] = (await lab.stepNames()).map((step) => ({
    ...step,
    run: () => lab.runStep(step.name),
    denoRate: () => downloadJson(`/deno/${step.name}.json`),
  }));
  // A consumer gives no bytes to compare.
  if (plugin && plugin.manifest.role !== "consumer") {
    const title = `${plugin.name} ${plugin.version}`;
    steps.push({ name: "plugin", title, unit: "frames", run: () => runPlugin(plugin, plugin.options) });
  }
  const button = byId<HTMLButtonElement>("run-test");
  say("versions", `Deno ${deno}`);
  byId("steps").replaceChildren(...steps.map((step) => rowOf(step, span("quiet", "Not run"))));
  button.onclick = async () => {
    button.disabled = true;
    await attempt(`Testing. ${FIRST_TIME}`, () => testAll(steps));
    button.disabled = false;
  };
  button.disabled = false;
}
