// Two cuts through a crystal: across its axis, and along it.
import * as geometry from "../../../kernels/geometry/shapes.ts";
import type { Shape, Vector } from "../../../kernels/geometry/shapes.ts";
import type { CrystalResult } from "../worker/crystal.ts";
import { listOf } from "../worker/frames.ts";
import { byId, fixed, say, svg } from "./dom.ts";

const { BORE_RADIUS, BORE_START, CRYSTAL_LENGTH, CRYSTAL_RADIUS, distanceOutside, SLICE_ENDS } = geometry;

export type Cut = "front" | "side";
type Flat = [right: number, down: number];

export const SECTOR_NAMES = "ABCDEF";
/** Interactions stay this far inside, clear of the dead layers. */
const MARGIN_MM = 1;
const CLOSE_UP_MM = 10;

export const flatten = (cut: Cut, [x, y, z]: Vector): Flat => [x, cut === "front" ? -y : -z];

/** The point of a cut through `through` that lies under the pointer. */
export function pointedAt(cut: Cut, { clientX, clientY }: PointerEvent, through: Vector): Vector {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(byId<SVGSVGElement>(cut).getScreenCTM()!.inverse());
  const [right, up] = [x, -y].map((mm) => Math.round(10 * mm) / 10);
  return cut === "front" ? [right, up, through[2]] : [right, through[1], up];
}

export const isInside = (shape: Shape, [x, y, z]: Vector): boolean =>
  distanceOutside(shape, x, y, z) <= -MARGIN_MM && z >= MARGIN_MM && z <= CRYSTAL_LENGTH - MARGIN_MM &&
  (Math.hypot(x, y) >= BORE_RADIUS + MARGIN_MM || z <= BORE_START - MARGIN_MM);

/** Where a line at one depth leaves the crystal. */
function surface(shape: Shape, [x, y, z]: Vector, [alongX, alongY]: number[]): Vector {
  let mm = 0;
  for (let step = CRYSTAL_RADIUS; step > 0.01; step /= 2) {
    if (distanceOutside(shape, x + (mm + step) * alongX, y + (mm + step) * alongY, z) < 0) mm += step;
  }
  return [x + mm * alongX, y + mm * alongY, z];
}

const figure = (cut: Cut, tag: string, kind: string, points: Vector[]): SVGElement =>
  svg(tag, { class: kind, points: points.map((point) => flatten(cut, point)).join(" ") });
const label = ([x, y]: Flat, text: string, kind = ""): SVGElement => svg("text", { x, y, class: kind }, text);
const circle = ([cx, cy]: Flat, r: number, kind: string): SVGElement => svg("circle", { cx, cy, r, class: kind });

function across(shape: Shape, z: number): SVGElement[] {
  const rim = (z: number): Vector[] =>
    listOf(180, (step) => surface(shape, [0, 0, z], [Math.cos(step * Math.PI / 90), Math.sin(step * Math.PI / 90)]));
  const sectors = shape.sectorEdges.flatMap((edge, sector) => {
    const before = shape.sectorEdges.at(sector - 1)!, angle = Math.atan2(edge[1] + before[1], edge[0] + before[0]);
    return [
      figure("front", "polyline", "border", [[0, 0, z], surface(shape, [0, 0, z], edge)]),
      label([44 * Math.cos(angle), -44 * Math.sin(angle)], SECTOR_NAMES[sector]),
    ];
  });
  return [
    figure("front", "polygon", "outline", rim(CRYSTAL_LENGTH)),
    figure("front", "polygon", "germanium", rim(z)),
    ...sectors,
    circle([0, 0], BORE_RADIUS, z >= BORE_START ? "bore" : "behind"),
  ];
}

function along(shape: Shape, y: number): SVGElement[] {
  const flank = (y: number, side: number): Vector[] =>
    listOf(CRYSTAL_LENGTH + 1, (z) => surface(shape, [0, y, z], [side, 0]));
  const outline = (y: number): Vector[] => [...flank(y, 1), ...flank(y, -1).reverse()];
  const ends = [0, ...SLICE_ENDS, CRYSTAL_LENGTH], cutsBore = Math.abs(y) < BORE_RADIUS;
  const half = cutsBore ? Math.sqrt(BORE_RADIUS ** 2 - y ** 2) : BORE_RADIUS, height = CRYSTAL_LENGTH - BORE_START;
  return [
    figure("side", "polygon", "outline", outline(0)),
    figure("side", "polygon", "germanium", outline(y)),
    ...SLICE_ENDS.map((z) =>
      figure("side", "polyline", "border", [-1, 1].map((x) => surface(shape, [0, y, z], [x, 0])))
    ),
    ...ends.slice(1).map((end, slice) => label([44, -(ends[slice] + end) / 2], String(slice + 1))),
    svg("rect", { x: -half, y: -CRYSTAL_LENGTH, width: 2 * half, height, class: cutsBore ? "bore" : "behind" }),
  ];
}

export interface Drawing {
  crystal: number;
  truth: Vector[];
  selected?: number;
  found?: Pick<CrystalResult, "hits" | "cloud">;
}

/** `size` scales the marks, but not the circles of the expected errors. */
function marks(cut: Cut, { truth, selected, found }: Drawing, size: number): SVGElement[] {
  const { hits = [], cloud = [] } = found ?? {};
  return [
    ...cloud.map((at) => circle(flatten(cut, at), 0.3 * size, "cloud")),
    ...truth.map((at, index) => circle(flatten(cut, at), 1.4 * size, index === selected ? "truth selected" : "truth")),
    ...hits.flatMap(({ at, uncertainty }) => [
      circle(flatten(cut, at), uncertainty || 0, "found"),
      svg("path", {
        class: "found",
        d: "M-1,0 h2 M0,-1 v2",
        transform: `translate(${flatten(cut, at)}) scale(${Math.sqrt(size)})`,
      }),
    ]),
  ];
}

function drawCloseUp(cut: Cut, drawing: Drawing, focus: Vector): void {
  const [left, top] = flatten(cut, focus).map((mm) => mm - CLOSE_UP_MM / 2), closeUp = byId(`${cut}-close`);
  const lines = listOf(
    CLOSE_UP_MM,
    (mm) => `M${left + mm},${top} v${CLOSE_UP_MM} M${left},${top + mm} h${CLOSE_UP_MM}`,
  );
  closeUp.setAttribute("viewBox", `${left} ${top} ${CLOSE_UP_MM} ${CLOSE_UP_MM}`);
  closeUp.replaceChildren(svg("path", { class: "outline", d: lines.join(" ") }), ...marks(cut, drawing, 0.3));
}

/** The cuts go through the selected interaction, or else the first hit. All points are projected on them. */
export function drawSections(drawing: Drawing): void {
  const { crystal, truth, selected, found } = drawing, shape = geometry.shapeOf(crystal);
  const focus: Vector = selected === undefined ? found?.hits[0]?.at ?? [0, 0, CRYSTAL_LENGTH / 2] : truth[selected];
  const [, y, z] = focus;
  for (const cut of ["front", "side"] as const) {
    const numbers = truth.map((at) => flatten(cut, at)).map(([x, y], index) =>
      label([x + 4, y - 4], `${index + 1}`, "number")
    );
    byId(cut).replaceChildren(
      ...cut === "front" ? across(shape, z) : along(shape, y),
      ...marks(cut, drawing, 1),
      ...selected === undefined ? [] : numbers,
    );
    drawCloseUp(cut, drawing, focus);
  }
  say("front-caption", `x and y, at z = ${fixed(z)} mm`);
  say("side-caption", `x and z, at y = ${fixed(y)} mm`);
}
