// One plot: spectra laid over each other, or a single one of two dimensions.
import uPlot from "uplot";
import { type Fit, fitPeak } from "../../../kernels/peaks/fit.ts";
import { crystalName } from "../../adf/mod.ts";
import type { SpectrumReply } from "../../monitor/api.ts";
import type { Axis } from "../../sdk/spectrum.ts";
import { compact, counted, html, span } from "../page/dom.ts";
import { AXIS } from "../page/plot.ts";
import { paintDensity } from "./density.ts";
import { type Range, show, viewedRange, withRange } from "./view.ts";
import { colourScale, refill } from "./widgets.ts";

export interface Curve extends SpectrumReply {
  label: string;
}

const COLOURS = ["#3fd0ff", "#ffc24b", "#5fe3a1", "#ff8a8a", "#c39bff", "#f58ad4", "#c8e060", "#8fa8ff"];
const CRYSTAL_AXIS = "crystal.id";
const LOG_FLOOR = 0.5, LEAST_DRAG_PIXELS = 4;
/** The axes and the padding take this much more of the width than of the height. */
const AXES_EXCESS_PIXELS = 32;

const unitOf = ({ unit, quantity }: Axis): string => unit || quantity;
const captionOf = ({ unit, quantity }: Axis): string => unit ? `${quantity} (${unit})` : quantity;
const binAt = ({ from, to, bins }: Axis, value: number): number => Math.floor((value - from) / (to - from) * bins);

function tickOf(value: number | null, axis?: Axis): string {
  if (value === null) return "";
  if (axis?.quantity === CRYSTAL_AXIS) return Number.isInteger(value) ? crystalName(value) : "";
  return axis || Math.abs(value) < 1e5 ? String(value) : compact(value);
}

export const edgesOf = ({ from, to, bins }: Axis): number[] =>
  Array.from({ length: bins + 1 }, (_, bin) => from + bin * (to - from) / bins);

/** Curves with the same key can share a plot. */
export const overlayKey = ({ kind, x, label }: Curve): string => `${kind} ${kind === "2d" ? label : unitOf(x)}`;

function withError(value: number, error: number): string {
  const digits = Math.max(0, Math.min(6, 1 - Math.floor(Math.log10(error))));
  return [value, error].map((each) => digits ? each.toFixed(digits) : counted(Math.round(each))).join(" ± ");
}

const describeFit = ({ centre, fwhm, counts, errors, misfit }: Fit, unit: string): string =>
  [
    `centre ${withError(centre, errors.centre)} ${unit}`,
    `FWHM ${withError(fwhm, errors.fwhm)} ${unit}`,
    `area ${withError(counts, errors.counts)}`,
    `χ²/ndf ${misfit.toFixed(2)}`,
  ].join(" · ");

/** Where the counts are, with a margin, since the axes are made wide enough for any experiment. */
function filledRange(curves: Curve[], along: "x" | "y"): Range {
  const ends = curves.flatMap((curve) => {
    const { from, to, bins } = curve[along]!, rows = curve.y?.bins ?? 1, filled = new Uint8Array(bins);
    curve.counts.forEach((count, at) => count && (filled[along === "x" ? Math.floor(at / rows) : at % rows] = 1));
    if (!filled.includes(1)) return [from, to];
    const first = filled.indexOf(1), end = filled.lastIndexOf(1) + 1, margin = Math.ceil((end - first) / 40);
    return [Math.max(0, first - margin), Math.min(bins, end + margin)].map((bin) => from + bin * (to - from) / bins);
  });
  return [Math.min(...ends), Math.max(...ends)];
}

export class Panel {
  #holder = html("div", { className: "chart" });
  #readout = span("quiet", "");
  #key = html("span");
  #notes = html("div", { className: "notes" });
  readonly element = html(
    "div",
    { className: "panel" },
    this.#holder,
    this.#notes,
    html("div", { className: "legend" }, this.#key, this.#readout),
  );
  #chart: uPlot;
  #fits: (Fit | string | undefined)[] = [];
  #resizing = new ResizeObserver(() => this.#resize());

  /** Later updates bring the same spectra. `dragFits` says whether a dragged range is fitted, or zoomed to. */
  constructor(private curves: Curve[], isLog: boolean, private readonly dragFits: () => boolean) {
    const [{ x, y, kind }] = curves, logCounts = isLog && kind === "1d";
    const yRange = (_: uPlot, least: number, most: number): Range => {
      if (y) return viewedRange("y", unitOf(y)) ?? filledRange(this.curves, "y");
      if (kind === "trace") return uPlot.rangeNum(least ?? 0, most ?? 1, 0.1, true) as Range;
      return logCounts ? [LOG_FLOOR, 2 * Math.max(5, most)] : [0, 1.08 * Math.max(1, most)];
    };
    const labelFont = "12px system-ui, sans-serif", axis = { ...AXIS, labelFont, labelSize: 18 };
    const ticks = (axis?: Axis) => (_: uPlot, values: (number | null)[]): string[] =>
      values.map((value) => tickOf(value, axis));
    const decades = (chart: uPlot): number[] =>
      Array.from({ length: Math.log10(chart.scales.y.max!) + 1 }, (_, power) => 10 ** power);
    this.#chart = new uPlot(
      {
        ...{ width: 400, height: 200, legend: { show: false }, padding: [8, 18, 0, 0] },
        scales: {
          x: { time: false, range: () => viewedRange("x", unitOf(x)) ?? filledRange(this.curves, "x") },
          y: { distr: logCounts ? 3 : 1, range: yRange },
        },
        axes: [
          {
            ...axis,
            size: 26,
            label: curves.every((curve) => curve.x.quantity === x.quantity) ? captionOf(x) : x.unit,
            values: ticks(x),
          },
          {
            ...axis,
            size: 48,
            label: y ? captionOf(y) : kind === "trace" ? "amplitude" : "counts",
            values: ticks(y),
            ...logCounts && { splits: decades },
          },
        ],
        series: [
          {},
          ...curves.map((_, index) => ({
            stroke: y ? "transparent" : COLOURS[index % COLOURS.length],
            paths: uPlot.paths.stepped!({ align: 1 }),
            points: { show: false },
          })),
        ],
        cursor: {
          ...{
            y: Boolean(y),
            points: { show: false },
            drag: { x: true, y: Boolean(y), setScale: false, dist: LEAST_DRAG_PIXELS },
          },
          bind: { dblclick: () => () => (show({ x: undefined, y: undefined }), null) },
        },
        hooks: {
          draw: [(chart) => y ? this.#paintDensity(chart, isLog) : this.#paintFits(chart)],
          setSelect: [(chart) => this.#dragged(chart)],
          setCursor: [(chart) => void (this.#readout.textContent = this.#valuesAt(chart))],
        },
      },
      undefined,
      this.#holder,
    );
    this.#resizing.observe(this.#holder);
  }

  update(curves: Curve[]): void {
    const [{ x, y, kind }] = this.curves = curves, range = kind === "1d" ? viewedRange("fit", unitOf(x)) : undefined;
    this.#fits = curves.map(({ x, counts }) => range && fitPeak({ x, counts }, ...range));
    this.#chart.setData(
      y
        ? [[x.from, x.to], [y.from, y.to]]
        : uPlot.join(curves.map(({ x, counts }) => [edgesOf(x), [...counts, counts.at(-1)]])),
    );
    refill(
      this.#notes,
      ...curves.map(({ label, title, x, counts, outside, partial }, index) => {
        const name = span(y ? "" : "line", label), fit = this.#fits[index];
        const entries = `${counted(counts.reduce((a, b) => a + b))} counts${
          outside ? `, ${counted(outside)} outside` : ""
        }`;
        name.style.color = y ? "" : COLOURS[index % COLOURS.length];
        return html(
          "div",
          { className: "legend" },
          name,
          curves.length === 1 ? title : "",
          kind === "trace" ? "" : span("entries", entries),
          partial ? span("truth", "a thread did not answer, so counts are missing") : "",
          fit ? span("fit", typeof fit === "string" ? fit : describeFit(fit, x.unit)) : "",
        );
      }),
    );
  }

  destroy(): void {
    this.#resizing.disconnect();
    this.#chart.destroy();
  }

  /** A map with the same unit both ways is kept square. */
  #resize(): void {
    const { clientWidth: width, clientHeight: height } = this.#holder, [{ x, y }] = this.curves;
    const side = Math.min(width - AXES_EXCESS_PIXELS, height), isSquare = x.unit && x.unit === y?.unit;
    this.#chart.setSize(isSquare ? { width: side + AXES_EXCESS_PIXELS, height: side } : { width, height });
  }

  #dragged(chart: uPlot): void {
    const { left, top, width, height } = chart.select, [{ x, y, kind }] = this.curves;
    if (width < LEAST_DRAG_PIXELS) return;
    const key = kind === "1d" && this.dragFits() ? "fit" : "x";
    const across = withRange(key, unitOf(x), [chart.posToVal(left, "x"), chart.posToVal(left + width, "x")]);
    const up = y && height >= LEAST_DRAG_PIXELS &&
      withRange("y", unitOf(y), [chart.posToVal(top + height, "y"), chart.posToVal(top, "y")]);
    chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    show({ [key]: across, ...up && { y: up } });
  }

  #valuesAt(chart: uPlot): string {
    const { left = -1, top = -1 } = chart.cursor, [{ x, y }] = this.curves;
    if (left < 0) return "";
    const across = chart.posToVal(left, "x"), up = chart.posToVal(top, "y");
    const place = (value: number, { unit, quantity }: Axis): string =>
      quantity === CRYSTAL_AXIS ? crystalName(Math.floor(value)) : `${Number(value.toPrecision(5))} ${unit}`.trim();
    const values = this.curves.map(({ x, counts }) =>
      counts[y ? binAt(x, across) * y.bins + binAt(y, up) : binAt(x, across)] ?? 0
    );
    return `${place(across, x)}${y ? `, ${place(up, y)}` : ""}: ${values.map(counted).join(" · ")}`;
  }

  #paintDensity(chart: uPlot, isLog: boolean): void {
    refill(this.#key, colourScale("1", counted(paintDensity(chart, this.curves[0], isLog))));
  }

  #paintFits(chart: uPlot): void {
    const { ctx: pen, bbox: { left, top, width, height } } = chart;
    pen.save();
    pen.beginPath(), pen.rect(left, top, width, height), pen.clip();
    Object.assign(pen, { strokeStyle: "white", lineWidth: 1.3 * devicePixelRatio });
    for (const fit of this.#fits.filter((fit) => typeof fit === "object")) {
      const [from, to] = [fit.from, fit.to].map((edge) => chart.valToPos(edge, "x", true));
      for (const [line, dashes] of [[fit.curve, []], [fit.background, [4, 4]]] as const) {
        pen.beginPath(), pen.setLineDash(dashes);
        for (let pixel = Math.max(left, from); pixel <= Math.min(left + width, to); pixel++) {
          const value = line(chart.posToVal(pixel, "x", true));
          pen.lineTo(pixel, chart.valToPos(Math.max(chart.scales.y.min!, value), "y", true));
        }
        pen.stroke();
      }
    }
    pen.restore();
  }
}
