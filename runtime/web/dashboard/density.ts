/// <reference lib="dom" />
// Paints a spectrum of two dimensions into a plot.
import type uPlot from "uplot";
import type { Axis, SpectrumData } from "../../sdk/spectrum.ts";
import { rampAt } from "./widgets.ts";

/** The bins in view, joined until each cell has a pixel, so that no narrow line is skipped. */
function cellsOf({ from, to, bins }: Axis, { min, max }: uPlot.Scale, pixels: number) {
  const width = (to - from) / bins, first = Math.max(0, Math.floor((min! - from) / width));
  const end = Math.min(bins, Math.ceil((max! - from) / width)), joined = Math.max(1, Math.ceil((end - first) / pixels));
  const count = Math.ceil((end - first) / joined);
  return { first, end, joined, count, edges: [first, first + count * joined].map((bin) => from + bin * width) };
}

/** Returns the counts that the brightest colour stands for. */
export function paintDensity(chart: uPlot, { x, y, counts }: SpectrumData, isLog: boolean): number {
  const { ctx: pen, bbox, scales } = chart;
  const columns = cellsOf(x, scales.x, bbox.width), rows = cellsOf(y!, scales.y, bbox.height);
  if (!(columns.count > 0 && rows.count > 0)) return 0;
  const sums = new Float64Array(columns.count * rows.count);
  for (let i = columns.first; i < columns.end; i++) {
    for (let j = rows.first; j < rows.end; j++) {
      const row = rows.count - 1 - Math.floor((j - rows.first) / rows.joined);
      sums[row * columns.count + Math.floor((i - columns.first) / columns.joined)] += counts[i * y!.bins + j];
    }
  }
  const most = sums.reduce((a, b) => Math.max(a, b), 1), image = new ImageData(columns.count, rows.count);
  sums.forEach((sum, cell) => {
    if (sum > 0) image.data.set([...rampAt(isLog ? Math.log(sum) / Math.log(most + 1) : sum / most), 255], 4 * cell);
  });
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d")!.putImageData(image, 0, 0);
  const [left, right] = columns.edges.map((edge) => chart.valToPos(edge, "x", true));
  const [bottom, top] = rows.edges.map((edge) => chart.valToPos(edge, "y", true));
  pen.save();
  pen.beginPath(), pen.rect(bbox.left, bbox.top, bbox.width, bbox.height), pen.clip();
  pen.imageSmoothingEnabled = false;
  pen.drawImage(canvas, left, top, right - left, bottom - top);
  pen.restore();
  return most;
}
