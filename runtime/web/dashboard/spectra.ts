// The tree of spectra, the tools, and the plots of those that are chosen.
import { SEGMENTS } from "../../adf/layout.ts";
import type { SpectraTree, SpectrumInfo, SpectrumReply, StageSpectra } from "../../monitor/api.ts";
import { byId, html, say, span, valuesOf } from "../page/dom.ts";
import { segmentName } from "../page/traces.ts";
import { ACROSS, type Choice, choiceText, labelOf, parseChoice, queryOf } from "./choices.ts";
import { type Curve, edgesOf, overlayKey, Panel } from "./panel.ts";
import { get, NoAnswer, post } from "./server.ts";
import { allViewed, show, viewed } from "./view.ts";
import { offerDownload, onClick, refill } from "./widgets.ts";

const MOST_SHOWN = 12;

let stages: StageSpectra[] = [], curves: Curve[] = [], panels: Panel[] = [];
let drawnTree = "", drawnPanels = "", fetchedFor = "";

const input = (id: string): HTMLInputElement => byId<HTMLInputElement>(id);
const stageOf = ({ stage }: Choice): StageSpectra | undefined => stages.find(({ name }) => name === stage);
const infoOf = (choice: Choice): SpectrumInfo | undefined =>
  stageOf(choice)?.spectra.find(({ name }) => name === choice.name);

/** The last energy spectrum of the chain that passes the test. */
function lastEnergy(test: (info: SpectrumInfo) => boolean): Choice | undefined {
  const all = stages.flatMap(({ name: stage, spectra }) =>
    spectra.filter(test).map(({ name }) => ({ stage, name, crystal: "", segment: "" }))
  );
  return all.findLast(({ name }) => /(core\.|corrected_)energy$/.test(name)) ?? all.at(-1);
}

export function chosen(): Choice[] {
  const named = allViewed("spectrum").slice(0, MOST_SHOWN).map(parseChoice);
  return named.length > 0 ? named : [lastEnergy(({ kind }) => kind === "1d") ?? []].flat();
}

/** Adding one that is shown takes it away. */
function choose(choice: Choice, adds = input("overlay").checked): void {
  const text = choiceText(choice), kept = adds ? chosen().map(choiceText) : [];
  show({ spectrum: kept.includes(text) ? kept.filter((other) => other !== text) : [...kept, text].slice(-MOST_SHOWN) });
}

/** The tools act on the spectrum that was chosen last. */
function vary(part: Partial<Choice>): void {
  const all = chosen(), next = { ...all.at(-1)!, ...part };
  if (next.crystal === ACROSS && next.segment === ACROSS) next[part.crystal ? "segment" : "crystal"] = "";
  if (input("overlay").checked) choose(next);
  else show({ spectrum: [...new Set(all.with(-1, next).map(choiceText))] });
}

export function chooseCrystal(crystal: string): void {
  const last = chosen().at(-1),
    base = last && infoOf(last)?.byCrystal ? last : lastEnergy(({ byCrystal }) => byCrystal);
  if (base) choose({ ...base, crystal });
}

function leaf(stage: StageSpectra, { name, title, kind, byCrystal, bySegment }: SpectrumInfo): HTMLElement {
  function onclick({ shiftKey, ctrlKey, metaKey }: MouseEvent): void {
    const { crystal = "", segment = "" } = chosen().at(-1) ?? {};
    const keeps = (part: string): boolean => part !== ACROSS || kind === "1d";
    const choice = {
      ...{ stage: stage.name, name },
      crystal: byCrystal && keeps(crystal) && [ACROSS, ...stage.crystals].includes(crystal) ? crystal : "",
      segment: bySegment && keeps(segment) ? segment : "",
    };
    choose(choice, shiftKey || ctrlKey || metaKey || undefined);
  }
  return html(
    "button",
    { value: `${stage.name}/${name}`, title: name, onclick },
    title,
    kind === "1d" ? "" : span("quiet", kind === "2d" ? " 2D" : ""),
  );
}

function drawTree(): void {
  const words = input("find").value.toLowerCase().split(/\s+/), key = JSON.stringify([stages, words]);
  if (key !== drawnTree) {
    drawnTree = key;
    byId("tree").replaceChildren(...stages.flatMap((stage) => {
      const found = stage.spectra.filter(({ name, title }) =>
        words.every((word) => `${stage.name} ${name} ${title}`.toLowerCase().includes(word))
      );
      return found.length > 0
        ? html("details", { open: true }, html("summary", {}, stage.name), ...found.map((info) => leaf(stage, info)))
        : [];
    }));
  }
  const shown = chosen().map(({ stage, name }) => `${stage}/${name}`);
  for (const button of byId("tree").querySelectorAll("button")) {
    button.ariaPressed = String(shown.includes(button.value));
  }
}

function drawParts(): void {
  const choice = chosen().at(-1), info = choice && infoOf(choice);
  const parts = {
    crystal: info?.byCrystal && stageOf(choice!)!.crystals.map((name) => [name, name]),
    segment: info?.bySegment &&
      Array.from({ length: SEGMENTS }, (_, index) => [String(index), `${segmentName(index)} (${index})`]),
  };
  for (const part of ["crystal", "segment"] as const) {
    const all = [
      ["", `All ${part}s`],
      ...info?.kind === "1d" ? [[ACROSS, `2D, by ${part}`]] : [],
      ...parts[part] || [],
    ];
    refill(byId(part), ...all.map(([value, text]) => html("option", { value }, text)));
    Object.assign(byId(part), { hidden: !parts[part] });
    if (input(part).value !== choice?.[part]) input(part).value = choice?.[part] ?? "";
  }
}

function drawPanels(): void {
  const isLog = input("log-scale").checked = viewed("log") === "1",
    isApart = input("apart").checked = viewed("apart") === "1";
  const groups = [...Map.groupBy(curves, (curve) => isApart ? curve.label : overlayKey(curve)).values()];
  const key = JSON.stringify([isLog, groups.map((group) => group.map(({ label, x, y }) => [label, x, y]))]);
  if (key !== drawnPanels) {
    drawnPanels = key;
    for (const panel of panels) panel.destroy();
    panels = groups.map((group) => new Panel(group, isLog, () => valuesOf("tools").drag === "fit"));
    byId("panels").replaceChildren(...panels.map(({ element }) => element));
    byId("panels").style.setProperty("--columns", String(Math.ceil(Math.sqrt(panels.length))));
  }
  panels.forEach((panel, index) => panel.update(groups[index]));
}

const wanted = (): string => chosen().map(choiceText).join("\n");

async function fetchCurves(): Promise<void> {
  const asked = fetchedFor = wanted(), missing: string[] = [];
  const replies = await Promise.all(
    chosen().map(async (choice) => {
      const label = labelOf(choice);
      try {
        return { ...await get<SpectrumReply>(`/api/spectrum?${new URLSearchParams(queryOf(choice))}`), label };
      } catch (error) {
        if (error instanceof NoAnswer) throw error;
        missing.push(`${label}: ${(error as Error).message}`);
      }
    }),
  );
  if (asked !== wanted()) return;
  curves = replies.filter((reply) => reply !== undefined);
  say("spectra-note", asked ? missing.join("\n") : "There are no spectra yet. Each appears with its first count.");
  drawPanels();
}

/** After a change of view. It asks only for what it lacks, so zooming and fitting work on a run that has gone. */
export async function drawSpectra(): Promise<void> {
  drawTree(), drawParts(), drawPanels();
  if (wanted() !== fetchedFor) await fetchCurves();
}

export async function refreshSpectra(): Promise<void> {
  ({ stages } = await get<SpectraTree>("/api/spectra"));
  drawTree(), drawParts();
  await fetchCurves();
}

/** Empty bins of two dimensions are left out. */
function csvOf({ x, y, counts, kind }: Curve): string {
  const [across, up] = [x, y ?? x].map(edgesOf), axes = y ? [x, y] : [x];
  const heads = axes.map(({ quantity, unit }) =>
    `"lower edge of ${`${quantity}${unit && ` (${unit})`}`.replaceAll('"', '""')}"`
  );
  const rows = counts.flatMap((count, bin) =>
    y ? count ? `${across[Math.floor(bin / y.bins)]},${up[bin % y.bins]},${count}` : [] : `${across[bin]},${count}`
  );
  return [[...heads, kind === "trace" ? "amplitude" : "counts"].join(), ...rows, ""].join("\n");
}

async function clear(what: string, selections: object[]): Promise<void> {
  if (!confirm(`Clear ${what}, for everyone who watches this run?`)) return;
  await Promise.all(selections.map((selection) => post("/api/spectra/clear", selection)));
  await fetchCurves();
}

input("find").oninput = drawTree;
for (const part of ["crystal", "segment"]) input(part).onchange = () => vary({ [part]: input(part).value });
input("log-scale").onchange = () => show({ log: input("log-scale").checked ? "1" : undefined });
input("apart").onchange = () => show({ apart: input("apart").checked ? "1" : undefined });
onClick("reset", () => show({ x: undefined, y: undefined, fit: undefined }));
onClick(
  "download",
  () => curves.forEach((curve) => offerDownload(`${curve.label.replace(/[^\w.-]+/g, "_")}.csv`, csvOf(curve))),
);
onClick("clear-all", () => clear("every spectrum", [{}]));
onClick("clear", () => {
  const whole = chosen().map((choice) => ({ ...choice, crystal: choice.crystal.replace(ACROSS, ""), segment: "" }));
  return clear([...new Set(whole.map(labelOf))].join(", "), whole.map(queryOf));
});
