// The topology as boxes and arrows. All of an `each` make one box, so 180 crystals take no more room than one.
import { graphlib, layout } from "@dagrejs/dagre";
import { compact, svg } from "../page/dom.ts";
import type { Outline } from "./editing.ts";
import { FULL, type Group, hertz, type Link, percent } from "./summary.ts";
import { refill } from "./widgets.ts";

type Box = Outline["actors"][number] & Partial<Group>;
type Point = { x: number; y: number };

interface Picture {
  actors: Box[];
  channels: (Outline["channels"][number] & Partial<Link>)[];
  bottleneck?: string;
}

const WIDTH = 142, MARGIN = 10, LIVE_HEIGHT = 100, PLAIN_HEIGHT = 48, QUEUE_WIDTH = 40;
/** Below this scale the text is too small, and the graph runs downward instead. */
const LEAST_SCALE = 0.72;

const shortened = (text: string, most: number): string => text.length > most ? `${text.slice(0, most - 1)}…` : text;
const text = (x: number, y: number, kind: string, words: string): SVGElement =>
  svg("text", { x, y, class: kind }, words);

const gauge = (x: number, y: number, width: number, share: number): SVGElement[] => [
  svg("rect", { x, y, width, height: 6, rx: 3, class: "groove" }),
  svg("rect", {
    x,
    y,
    width: Math.round(width * share),
    height: 6,
    rx: 3,
    class: share >= FULL ? "level high" : "level",
  }),
];

function figures({ rate, busy, rejected, rejectedRate, failed, masked }: Group): SVGElement[] {
  const conditions = [failed && `${failed} failed`, masked && `${masked} masked`].filter(Boolean).join(", ");
  const rejects = rejectedRate > 0
    ? `rejects ${hertz(rejectedRate)}`
    : rejected > 0
    ? `${compact(rejected)} rejected`
    : "";
  return [
    text(MARGIN, 54, "rate", hertz(rate)),
    ...gauge(MARGIN, 70, 48, busy),
    text(WIDTH - MARGIN, 73, "end", `${percent(busy)} busy`),
    text(MARGIN, 89, failed ? "bad" : masked || rejectedRate > 0 ? "truth" : "", conditions || rejects),
  ];
}

function place({ actors, channels }: Picture, height: number, rankdir: "LR" | "TB"): graphlib.Graph {
  const graph = new graphlib.Graph().setGraph({ rankdir, nodesep: 22, ranksep: 20, marginx: 2, marginy: 10 });
  // Numbers as keys, since an actor may be called "constructor".
  const keyOf = (name: string): string => String(actors.findIndex((actor) => actor.name === name));
  actors.forEach((_, index) => graph.setNode(String(index), { width: WIDTH, height }));
  for (const { from, to, fill } of channels) {
    graph.setEdge(keyOf(from), keyOf(to), {
      labelpos: "c",
      ...fill === undefined ? { width: 6, height: 6 } : { width: QUEUE_WIDTH, height: rankdir === "LR" ? 40 : 56 },
    });
  }
  layout(graph);
  return graph;
}

function arrow(points: Point[], { fill, dropped = 0 }: Partial<Link>, middle: Point): SVGElement {
  const tip = points.at(-1)!,
    last = points.at(-2)!,
    degrees = Math.atan2(tip.y - last.y, tip.x - last.x) * 180 / Math.PI;
  const queue = fill === undefined ? [] : [
    ...gauge(middle.x - QUEUE_WIDTH / 2 + 4, middle.y - 3, QUEUE_WIDTH - 8, fill),
    text(middle.x, middle.y - 13, "middle", percent(fill)),
    ...dropped > 0
      ? [compact(dropped), "dropped"].map((words, row) => text(middle.x, middle.y + 14 + 12 * row, "middle bad", words))
      : [],
  ];
  return svg(
    "g",
    { class: fill! >= FULL ? "link full" : "link" },
    svg("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") }),
    svg("path", { d: "M0 0l-7 -4v8z", transform: `translate(${tip.x} ${tip.y}) rotate(${degrees})` }),
    ...queue,
  );
}

export class Graph {
  #shape = "";
  #placed?: graphlib.Graph;
  #boxes: SVGElement[] = [];
  #links = svg("g", {});
  #redraw = (): void => {};

  constructor(readonly holder: HTMLElement, readonly onChoice?: (name: string) => void) {
    new ResizeObserver(() => requestAnimationFrame(this.#redraw)).observe(holder);
  }

  draw(picture: Picture, chosen?: string): void {
    const { actors, channels, bottleneck } = picture, height = actors[0].members ? LIVE_HEIGHT : PLAIN_HEIGHT;
    this.#redraw = () => this.draw(picture, chosen);
    const shape = JSON.stringify([
      this.holder.clientWidth,
      actors.map(({ name }) => name),
      channels.map(({ from, to, fill }) => [from, to, fill === undefined]),
    ]);
    if (shape !== this.#shape) this.#shape = shape, this.#layOut(picture, height);
    const placed = this.#placed!, edges = placed.edges().map((edge) => placed.edge(edge));
    refill(this.#links, ...edges.map((edge, index) => arrow(edge.points, channels[index], edge)));
    actors.forEach((actor, index) => {
      const { name, use, count, failed, members } = actor, box = this.#boxes[index];
      const states = { box: true, failed, bottleneck: name === bottleneck, chosen: name === chosen };
      for (const [state, holds] of Object.entries(states)) box.classList.toggle(state, Boolean(holds));
      refill(
        box.lastElementChild!,
        text(MARGIN, 17, "name", shortened(name, 14)),
        text(MARGIN, 34, "", count > 1 ? `${shortened(use, 12)} × ${count}` : shortened(use, 18)),
        ...members ? figures(actor as Group) : [],
        ...name === bottleneck ? [text(WIDTH - MARGIN, 0, "end tag", "bottleneck")] : [],
      );
    });
  }

  #layOut(picture: Picture, height: number): void {
    let placed = place(picture, height, "LR");
    if (placed.graph().width * LEAST_SCALE > this.holder.clientWidth) placed = place(picture, height, "TB");
    this.#placed = placed;
    this.#boxes = picture.actors.map(({ name }, index) => {
      const { x, y } = placed.node(String(index)), choose = (): void => this.onChoice?.(name);
      const box = svg(
        "g",
        {
          transform: `translate(${x - WIDTH / 2} ${y - height / 2})`,
          ...this.onChoice && { tabindex: 0, role: "button" },
        },
        svg("title", {}, name),
        svg("rect", { width: WIDTH, height, rx: 8 }),
        svg("g", {}),
      );
      return Object.assign(box, {
        onclick: choose,
        onkeydown: ({ key }: KeyboardEvent) => void (key === "Enter" && choose()),
      });
    });
    const size = placed.graph(),
      drawing = svg("svg", { viewBox: `0 0 ${size.width} ${size.height}` }, this.#links, ...this.#boxes);
    Object.assign(drawing.style, { maxWidth: `${size.width}px`, minWidth: `${LEAST_SCALE * size.width}px` });
    this.holder.replaceChildren(drawing);
  }
}
