// Placing interactions in a crystal, and what PSA finds.
import { shapeOf, type Vector } from "../../../kernels/geometry/shapes.ts";
import { crystalName } from "../../adf/crystal_event.ts";
import type { CrystalResult } from "../worker/crystal.ts";
import type { Placed } from "../worker/detector.ts";
import { byId, fillTable, fixed, html, say, showsFile, span, valuesOf } from "./dom.ts";
import { type Cut, drawSections, flatten, isInside, pointedAt } from "./sections.ts";
import { drawTraces, segmentName } from "./traces.ts";
import { FIRST_TIME, lab, latestOnly } from "./work.ts";

const MOST_POINTS = 6, GRIP_MM = 5;
/** The least is clear of the trigger's threshold, and `MOST_POINTS` of the greatest stay within the ADC's range. */
const LEAST_KEV = 30, GREATEST_KEV = 3000, NEW_KEV = 300;

const points: Placed[] = [{ at: [14, 20, 29], keV: 850 }, { at: [-21, -9, 46], keV: 480 }];
let selected = 0, found: CrystalResult | undefined;

const chosenCrystal = (): number => Number(valuesOf("crystal-settings").crystal);
const fits = (at: Vector): boolean => isInside(shapeOf(chosenCrystal()), at);
const drawPlaced = (): void =>
  drawSections({ crystal: chosenCrystal(), truth: points.map(({ at }) => at), selected, found });

export function showCrystal(result: CrystalResult): void {
  const { crystal, hits, truth, meanError, note } = result;
  if (showsFile("crystal")) drawSections({ crystal, truth: truth.map(({ at }) => at), found: result });
  else drawPlaced();
  drawTraces(result);
  fillTable(
    "hits",
    ["Segment", "keV", "x", "y", "z", "Expected", "Error", "χ²/n"],
    hits.map(({ segment, keV, at, uncertainty, error, misfit }) => [
      span("dot found", segmentName(segment)),
      fixed(keV),
      ...at.map((mm) => fixed(mm)),
      `${fixed(uncertainty)} mm`,
      Number.isNaN(error) ? "–" : html("b", {}, `${fixed(error)} mm`),
      fixed(misfit),
    ]),
  );
  say("crystal-name", crystalName(crystal));
  say("mean-error", meanError ? `Mean error with other noise: ${fixed(meanError)} mm` : "");
  say("crystal-note", note);
}

const analyse = latestOnly(`Simulating the crystal. ${FIRST_TIME}`, async () => {
  const { nominal, split } = valuesOf("crystal-settings");
  found = await lab.place({ crystal: chosenCrystal(), points, isNominal: !!nominal, splitHits: !!split });
  if (!showsFile("crystal")) showCrystal(found);
});

function rowOf(point: Placed, index: number): HTMLElement[] {
  function field(name: string, value: number, step: number, set: (value: number) => void): HTMLElement {
    const input = html("input", {
      type: "number",
      value: String(value),
      step: String(step),
      ariaLabel: `${name} ${index + 1}`,
    });
    input.onchange = () => {
      if (Number.isFinite(input.valueAsNumber)) set(input.valueAsNumber);
      input.valueAsNumber = name === "Energy" ? point.keV : point.at["xyz".indexOf(name)];
      selected = index;
      analyse();
    };
    return input;
  }
  const move = (axis: number) => (mm: number): void => {
    const at = point.at.with(axis, mm) as Vector;
    if (fits(at)) point.at = at;
  };
  function remove(): void {
    points.splice(index, 1);
    selected = 0;
    simulateCrystal();
  }
  return [
    span("dot truth", String(index + 1)),
    field("Energy", point.keV, 10, (keV) => point.keV = Math.max(LEAST_KEV, Math.min(GREATEST_KEV, keV))),
    ...point.at.map((mm, axis) => field("xyz"[axis], mm, 1, move(axis))),
    html("button", { ariaLabel: `Remove ${index + 1}`, disabled: points.length === 1, onclick: remove }, "×"),
  ];
}

export function simulateCrystal(): void {
  fillTable("points", ["", "keV", "x, mm", "y, mm", "z, mm", ""], points.map(rowOf));
  drawPlaced();
  analyse();
}

function press(cut: Cut, event: PointerEvent): void {
  if (showsFile("crystal")) return;
  const at = pointedAt(cut, event, points[selected].at), [right, down] = flatten(cut, at);
  const gaps = points.map((point) => flatten(cut, point.at)).map(([x, y]) => Math.hypot(x - right, y - down));
  if (Math.min(...gaps) < GRIP_MM) selected = gaps.indexOf(Math.min(...gaps));
  else if (!fits(at)) return;
  else if (points.length < MOST_POINTS) selected = points.push({ at, keV: NEW_KEV }) - 1;
  else points[selected].at = at;
  byId(cut).setPointerCapture(event.pointerId);
  simulateCrystal();
}

function drag(cut: Cut, event: PointerEvent): void {
  if (!byId(cut).hasPointerCapture(event.pointerId)) return;
  const at = pointedAt(cut, event, points[selected].at);
  if (!fits(at)) return;
  points[selected].at = at;
  simulateCrystal();
}

for (const cut of ["front", "side"] as const) {
  byId(cut).onpointerdown = (event) => press(cut, event);
  byId(cut).onpointermove = (event) => drag(cut, event);
}

byId("crystal-settings").onchange = () => {
  // Another shape may be narrower here.
  for (const { at } of points) while (!fits(at)) [at[0], at[1]] = [at[0], at[1]].map((mm) => Math.trunc(9.8 * mm) / 10);
  simulateCrystal();
};
