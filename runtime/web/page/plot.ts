// Spectra, drawn by uPlot.
import uPlot from "uplot";
import type { SpectrumData } from "../../sdk/spectrum.ts";
import { html } from "./dom.ts";

const COLOURS = ["#3fd0ff", "#ffc24b"];
const DECADES = [0, 10, 100, 1e3, 1e4, 1e5, 1e6];
export const AXIS = { stroke: "#94a1b8", grid: { stroke: "#1d2740", width: 1 }, ticks: { show: false } };

/** The spectra share one axis. One of two dimensions is summed over its second. */
export function plot(spectra: [name: string, SpectrumData][], height: number): HTMLElement {
  const [[, { x }]] = spectra, holder = html("div");
  const centres = Array.from({ length: x.bins }, (_, bin) => x.from + (bin + 0.5) * (x.to - x.from) / x.bins);
  const projections = spectra.map(([, { counts, y }]) => {
    const row = y?.bins ?? 1;
    return centres.map((_, bin) => counts.slice(row * bin, row * (bin + 1)).reduce((sum, count) => sum + count));
  });
  const chart = new uPlot(
    {
      width: 0,
      height,
      scales: { x: { time: false }, y: { distr: 4, asinh: 1 } },
      axes: [{ ...AXIS, size: 28 }, { ...AXIS, splits: DECADES }],
      series: [
        { label: x.unit || x.quantity, value: (_, value) => value?.toFixed(1) ?? "" },
        ...spectra.map(([label], index) => ({
          label,
          stroke: COLOURS[index],
          value: (_: uPlot, count: number) => count ?? "",
        })),
      ],
    },
    [centres, ...projections],
    holder,
  );
  new ResizeObserver(() => chart.setSize({ width: holder.clientWidth, height })).observe(holder);
  return holder;
}
