/// <reference lib="dom" />
// Runs in the browser. The page holds this function's text, so it can use nothing from outside itself but uPlot.
import type { SpectrumData } from "agaflow";
import type UPlot from "uplot";
import type { Figures } from "./figures.ts";

export function draw({ spectra, truth }: Figures, uPlot: typeof UPlot): void {
  const BLUE = "#1f5fbf", ORANGE = "#d9822b";
  const element = (id: string): HTMLElement => document.getElementById(id)!;

  function plot(
    id: string,
    label: string,
    height: number,
    joined: number,
    curves: [string, string, SpectrumData][],
    logarithmic = false,
  ): void {
    const { from, to, bins } = curves[0][2].x, points = Math.floor(bins / joined), width = (to - from) / bins * joined;
    const series = curves.map(([, , { counts }]) =>
      Array.from(
        { length: points },
        (_, point) => counts.slice(point * joined, (point + 1) * joined).reduce((a, b) => a + b),
      )
    );
    const range = (_: UPlot, _least: number, most: number): [number, number] =>
      logarithmic ? [0.7, 2 * (most || 1)] : [0, 1.05 * (most || 1)];
    const parent = element(id);
    parent.replaceChildren();
    new uPlot(
      {
        width: parent.clientWidth,
        height,
        scales: { x: { time: false }, y: { distr: logarithmic ? 3 : 1, range } },
        axes: [{ label, size: 30 }, {
          label: `counts in ${+width.toPrecision(3)} ${curves[0][2].x.unit}`,
          size: 60,
          grid: { show: !logarithmic },
        }],
        series: [
          { label },
          ...curves.map(([label, stroke]) => ({
            label,
            stroke,
            paths: uPlot.paths.stepped!({ align: 1 }),
            points: { show: false },
          })),
        ],
      },
      [Array.from({ length: points }, (_, point) => from + point * width), ...series],
      parent,
    );
  }

  function map(id: string, { x, y, counts }: SpectrumData): void {
    const canvas = Object.assign(element(id) as HTMLCanvasElement, { width: x.bins, height: y!.bins });
    const pen = canvas.getContext("2d")!, most = Math.max(...counts);
    counts.forEach((count, bin) => {
      const level = Math.sqrt(count / most);
      pen.fillStyle = `oklch(${0.95 - 0.68 * level} ${0.03 + 0.15 * level} ${200 + 70 * level})`;
      if (count > 0) pen.fillRect(Math.floor(bin / y!.bins), y!.bins - 1 - bin % y!.bins, 1, 1);
    });
  }

  function plots(): void {
    const curves: [string, string, SpectrumData][] = [["single crystals (core)", ORANGE, spectra.core], [
      "tracked",
      BLUE,
      spectra.tracked,
    ]];
    plot("energy", "energy (keV)", 300, 4, curves, (element("log") as HTMLInputElement).checked);
    if (truth) plot("errors", "position error (mm)", 260, 2, [["segments", BLUE, truth.errors]]);
  }

  plots();
  element("log").addEventListener("change", plots);
  addEventListener("resize", plots);
  map("front", spectra.front);
  map("side", spectra.side);
}
