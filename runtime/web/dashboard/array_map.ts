// The crystals as the target sees them, coloured by rate: each half of the array as an equal-area disc.
import { A180, type Vector } from "../../../kernels/geometry/mod.ts";
import { cornersOf } from "../page/corners.ts";
import { byId, say, svg } from "../page/dom.ts";
import { type Crystal, fullScale, hertz } from "./summary.ts";
import { colourAt, colourScale, refill } from "./widgets.ts";

const RADIUS = 100, DISCS_APART = 312, MARGIN = 3;
const NARROW = matchMedia("(width < 600px)");
/** Above this level the colour is light. */
const DARK_TEXT_LEVEL = 0.3;

/** The ids run from -z up, so that a cluster is never cut in two. */
const halfOf = (crystal: number): number => crystal < A180.length / 2 ? -1 : 1;

/** Lambert's azimuthal projection about the beam, with +y up. */
function project([x, y, z]: Vector, half: number): number[] {
  const length = Math.hypot(x, y, z), scale = RADIUS * Math.sqrt(2 / (1 + half * z / length)) / length;
  const shift = half * DISCS_APART / 2, [right, down] = [-half * scale * x, -scale * y];
  return NARROW.matches ? [right, down + shift] : [right + shift, down];
}

const cells = new Map<number, SVGElement>();
NARROW.onchange = () => cells.clear();

function layOut(crystals: Crystal[], onChoice: (name: string) => void): void {
  const outlines = crystals.map(({ id }) => cornersOf(id, 0).map((corner) => project(corner, halfOf(id))));
  cells.clear();
  crystals.forEach(({ id, name }, index) => {
    const [x, y] = project(A180[id].translation, halfOf(id));
    const cell = svg(
      "g",
      {},
      svg("title", {}),
      svg("polygon", { points: outlines[index].join(" ") }),
      svg("text", { x, y }, name),
    );
    cells.set(id, Object.assign(cell, { onclick: () => onChoice(name) }));
  });
  const [[left, width], [top, height]] = [0, 1].map((axis) => {
    const values = outlines.flat().map((corner) => corner[axis]), least = Math.min(...values) - MARGIN;
    return [least, Math.max(...values) + MARGIN - least];
  });
  byId("map").replaceChildren(
    crystals.length > 0 ? svg("svg", { viewBox: [left, top, width, height].join(" ") }, ...cells.values()) : "",
  );
}

export function drawMap(all: Crystal[], chosen: (string | undefined)[], onChoice: (name: string) => void): void {
  const crystals = all.filter(({ id }) => id < A180.length), most = fullScale(crystals);
  if (crystals.map(({ id }) => id).join() !== [...cells.keys()].join()) layOut(crystals, onChoice);
  for (const { id, name, rate, masked, trouble } of crystals) {
    const cell = cells.get(id)!, [title, polygon] = cell.children, isLit = rate > 0 && !masked && !trouble;
    const states = { trouble, masked, chosen: chosen.includes(name), light: isLit && rate / most > DARK_TEXT_LEVEL };
    for (const [state, holds] of Object.entries(states)) cell.classList.toggle(state, Boolean(holds));
    (polygon as SVGElement).style.fill = isLit ? colourAt(rate / most) : "";
    title.textContent = [`${name}: ${hertz(rate)}`, masked && "masked", trouble].filter(Boolean).join("\n");
  }
  const halves = [...new Set(crystals.map(({ id }) => halfOf(id) < 0 ? "−z" : "+z"))];
  byId("array").classList.toggle("both-halves", halves.length > 1);
  const sum = crystals.reduce((sum, { rate }) => sum + rate, 0);
  say("map-about", crystals.length > 0 ? `${hertz(sum)} in ${crystals.length} crystals` : "No crystal is sending");
  refill(
    byId("map-key"),
    ...crystals.length > 0 ? [colourScale("0", hertz(most)), `From the target, towards ${halves.join(" and ")}`] : [],
  );
}
