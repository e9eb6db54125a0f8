// An event in the array: its hits, its true paths, and what each tracker makes of it.
import { withCrystals } from "../../../kernels/common/array_options.ts";
import { A180, CRYSTAL_LENGTH, type Vector } from "../../../kernels/geometry/mod.ts";
import type { ArrayResult, Method, Ray, Track } from "../worker/array.ts";
import { cornersOf } from "./corners.ts";
import { byId, counted, fillTable, fixed, html, say, showsFile, span, stepper, valuesOf } from "./dom.ts";
import { plot } from "./plot.ts";
import { Scene } from "./scene.ts";
import { lab, latestOnly } from "./work.ts";

const CENTRE: Vector = [0, 0, 0];
const STEEL = "#7f9fe0", PLAIN = "#c4cddd";
const SHELL_MM = 240, AXIS_MM = 310, MOST_LABELS = 14;

/** Neighbours in the list are a golden angle apart in hue. */
const colourOf = (ray?: number): string => ray === undefined ? PLAIN : `oklch(0.8 0.16 ${220 + 137.5 * ray})`;

/** About three standard deviations of a sum of several hits. */
const isNear = (keV: number, emitted: number): boolean => Math.abs(keV - emitted) < 4 + 0.002 * emitted;

const CRYSTALS = A180.map((_, crystal) => [0, CRYSTAL_LENGTH].map((z) => cornersOf(crystal, z)));

let event: ArrayResult | undefined, present = A180.map((_, crystal) => crystal);

function paintCrystals(scene: Scene, fired: Set<number>): void {
  for (const crystal of present) {
    const nearness = 0.5 + scene.project(A180[crystal].translation).near / (2 * SHELL_MM);
    scene.line(CRYSTALS[crystal][0], { colour: STEEL, alpha: 0.08 + 0.4 * nearness ** 2, fill: 0.08 * nearness });
  }
  for (const [front, back] of [...fired].map((crystal) => CRYSTALS[crystal])) {
    const sides = front.map((corner, k) => [corner, back[k], back.at(k - 1)!, front.at(k - 1)!]);
    for (const face of [front, back, ...sides]) scene.line(face, { colour: STEEL, alpha: 0.2, fill: 0.05 });
  }
}

function paint(scene: Scene): void {
  const { hits = [], rays = [] } = event ?? {}, method = valuesOf("method").method as Method | "truth";
  paintCrystals(scene, new Set(hits.map(({ crystal }) => crystal)));
  scene.line([[0, 0, -AXIS_MM], [0, 0, AXIS_MM]], { colour: PLAIN, alpha: 0.25 });
  scene.label([0, 0, AXIS_MM], "z", STEEL);
  const tracks = rays.flatMap((ray, index) => {
    const colour = colourOf(index), { truth } = ray;
    if (truth) scene.line([CENTRE, ...truth.path], { colour, alpha: 0.7, dashed: true });
    return (method === "truth" ? truth ? [truth] : [] : ray[method]).map(({ keV, path }) => ({ keV, path, colour }));
  });
  for (const { path, colour } of tracks) scene.line([CENTRE, ...path], { colour, width: 2, glows: true });
  for (const { at, keV, ray } of hits) {
    scene.ball(at, 1.2 + 0.45 * Math.cbrt(Math.abs(keV)), { colour: colourOf(ray), fill: 0.75, glows: true });
  }
  scene.ball(CENTRE, 3.5, { colour: "white", fill: 1, glows: true });
  for (const { keV, path: [first], colour } of tracks.slice(0, MOST_LABELS)) {
    scene.label(first, fixed(keV, 0), colour);
  }
}

const scene = new Scene(byId("scene"), paint);

function trackCell(tracks: Track[], { truth }: Ray): HTMLElement | string {
  const entry = ({ keV, score, hitCount }: Track): HTMLElement => {
    const isWhole = truth && isNear(keV, truth.keV), title = `${hitCount} hits, score ${fixed(score, 2)}`;
    const className = truth ? isWhole ? "good" : "bad" : "";
    return html("span", { className, title }, `${isWhole ? "✓ " : ""}${fixed(keV)}`);
  };
  return tracks.length > 0 ? html("div", {}, ...tracks.map(entry)) : span("quiet", "none");
}

export function showEvent(result: ArrayResult): void {
  const { rays, hits } = event = result, hasTruth = rays.some(({ truth }) => truth);
  if (showsFile("array")) present = A180.map((_, crystal) => crystal);
  byId("stage").classList.toggle("no-truth", !hasTruth);
  if (!hasTruth && valuesOf("method").method === "truth") byId<HTMLFormElement>("method").reset();
  fillTable(
    "rays",
    ["", ...hasTruth ? ["Emitted", "Deposited"] : [], "Likelihood", "OFT"],
    rays.map((ray, index) => {
      const mark = span("dot", ""), { truth } = ray;
      mark.style.color = colourOf(index);
      const known = truth
        ? [fixed(truth.keV), span(isNear(truth.deposited, truth.keV) ? "" : "quiet", fixed(truth.deposited))]
        : [];
      return [mark, ...known, trackCell(ray.likelihood, ray), trackCell(ray.oft, ray)];
    }),
  );
  say(
    "gamma-key",
    `From ${hits.length} hit${hits.length === 1 ? "" : "s"}, in keV${hasTruth ? "; ✓ is the emitted energy" : ""}`,
  );
  scene.draw();
}

const goTo = latestOnly("Tracking.", async (index: number) => {
  const result = await lab.simulatedEvent(index);
  if (!showsFile("array")) showEvent(result);
});

export const simulateArray = latestOnly("Simulating the source.", async () => {
  const { source, multiplicity, crystals } = valuesOf("array-settings");
  const { count, spectra } = await lab.simulateEvents({ source, multiplicity: Number(multiplicity), crystals });
  present = withCrystals(A180, [crystals]).flatMap((placement, crystal) => placement ? [crystal] : []);
  byId("spectra").replaceChildren(plot([["Likelihood", spectra[0]], ["OFT", spectra[1]]], 190));
  say("event-count", `All ${counted(count)} events`);
  stepper("event-stepper", count, goTo);
});

byId("method").onchange = () => scene.draw();
byId("array-settings").onsubmit = (submission) => submission.preventDefault();
for (const select of byId("array-settings").querySelectorAll("select")) select.onchange = () => simulateArray();
