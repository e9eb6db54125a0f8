// The small plots of a calibration's page. There are thousands, so each is a few SVG paths.
import { sum } from "../../../kernels/common/statistics.ts";
import type { Fit } from "../../../kernels/peaks/fit.ts";
import { binWidthOf, type Histogram, histogramOf } from "../../../kernels/peaks/histogram.ts";

export interface Plot {
  label: string;
  from: number;
  to: number;
  /** Both are spread evenly from `from` to `to`. */
  steps?: number[];
  curve?: number[];
  dots?: [x: number, y: number][];
  logarithmic?: boolean;
}

const WIDTH = 170, HEIGHT = 76, TEXT = 12, CURVE_POINTS = 80, SCATTER_BINS = 30, FEW_COUNTS = 30;

/** Each step is the highest of its bins, so that no peak is lost; where counts are few, their sum. `marks` get a dot. */
export function spectrumPlot(label: string, histogram: Histogram, marks: number[] = []): Plot {
  const { x, counts } = histogram;
  let end = x.bins;
  while (end > 1 && !(counts[end - 1] > 0)) end--;
  const joined = Math.ceil(1.03 * end / WIDTH),
    width = joined * binWidthOf(histogram),
    highest = Array<number>(WIDTH).fill(0);
  for (let bin = 0; bin < end; bin++) {
    if (counts[bin] > highest[bin / joined | 0]) highest[bin / joined | 0] = counts[bin];
  }
  const steps = Math.max(...highest) > FEW_COUNTS
    ? highest
    : highest.map((_, step) => sum(counts, step * joined, (step + 1) * joined));
  const dots = marks.map((at): [number, number] => [at, steps[(at - x.from) / width | 0] ?? 0]);
  return { label, from: x.from, to: x.from + WIDTH * width, steps, dots, logarithmic: true };
}

/** How single events scatter, within `reach` of the result. */
export function scatterPlot(label: string, values: Float64Array, result: number, reach: number): Plot {
  const from = Math.round(result) - reach, to = from + 2 * reach;
  return {
    label,
    from,
    to,
    steps: Array.from(histogramOf(values, from, to, SCATTER_BINS).counts),
    dots: [[result, 0]],
  };
}

export function fitPlot(label: string, { from, to, points, curve }: Fit): Plot {
  const at = (point: number): number => curve(from + (to - from) * (point + 0.5) / CURVE_POINTS);
  return { label, from, to, steps: [...points], curve: Array.from({ length: CURVE_POINTS }, (_, point) => at(point)) };
}

const short = (value: number, digits: number): string => String(Number(value.toPrecision(digits)));

export function svgOf({ from, to, steps = [], curve = [], dots = [], logarithmic }: Plot): string {
  const all = [...steps, ...curve, ...dots.map(([, y]) => y)].filter(Number.isFinite);
  const low = all.reduce((a, b) => Math.min(a, b), 0), high = all.reduce((a, b) => Math.max(a, b), 0);
  const scaled = (y: number): number => logarithmic ? Math.log1p(Math.max(0, y)) : y;
  const up = (y: number): number =>
    Math.round(HEIGHT - 3 - (HEIGHT - TEXT - 3) * (scaled(y) - scaled(low)) / (scaled(high) - scaled(low) || 1));
  const across = (share: number): number => Math.round(10 * WIDTH * share) / 10;
  const paths = {
    frame: `M0 0H${WIDTH}V${HEIGHT}H0ZM0 ${up(0)}H${WIDTH}`,
    steps: steps.map((y, step) => `${step ? "V" : "M0 "}${up(y)}H${across((step + 1) / steps.length)}`).join(""),
    curve: curve.map((y, point) => `${point ? " " : "M"}${across((point + 0.5) / curve.length)} ${up(y)}`).join(""),
    dots: dots.filter(([, y]) => Number.isFinite(y)).map(([x, y]) => `M${across((x - from) / (to - from))} ${up(y)}h0`)
      .join(""),
  };
  const digits = Math.min(15, 3 + Math.ceil(Math.log10(1 + Math.abs(from) / (to - from || 1))));
  return `<svg viewBox="-1 -1 ${WIDTH + 2} ${HEIGHT + TEXT + 1}">${
    Object.entries(paths).map(([kind, path]) => path && `<path class="${kind}" d="${path}"/>`).join("")
  }<text x="2" y="9">${low < 0 && dots.length > 0 ? `${short(low, 2)} to ` : ""}${short(high, 3)}</text>` +
    `<text y="${HEIGHT + 10}">${short(from, digits)}</text>` +
    `<text x="${WIDTH}" y="${HEIGHT + 10}" text-anchor="end">${short(to, digits)}</text></svg>`;
}
