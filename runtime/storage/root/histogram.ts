// Spectra as ROOT's TH1D and TH2D.
import type { Axis, Spectrum } from "../../sdk/spectrum.ts";
import type { RootObject } from "./classes.ts";

export interface Histogram extends Pick<Spectrum, "x" | "y" | "counts" | "outside"> {
  /** Laid out like the counts. Without them, ROOT takes the counts as Poisson's. */
  variances?: Float64Array;
}

const axisOf = (fName: string, axis?: Axis): object =>
  axis
    ? {
      fName,
      fTitle: axis.unit ? `${axis.quantity} (${axis.unit})` : axis.quantity,
      fNbins: axis.bins,
      fXmin: axis.from,
      fXmax: axis.to,
    }
    : { fName };

/** ROOT has a bin beyond each end of an axis, and x runs fastest. */
function cellsOf({ x, y }: Histogram, values: Float64Array): Float64Array {
  const width = x.bins + 2, rows = y?.bins ?? 1, cells = new Float64Array(y ? width * (rows + 2) : width);
  for (let i = 0, first = y ? width + 1 : 1; i < x.bins; i++) {
    for (let j = 0; j < rows; j++) cells[first + i + width * j] = values[i * rows + j];
  }
  return cells;
}

/** Its sums of weights are left zero, so ROOT computes the mean and the width from the bins. */
export function histogramObject(name: string, histogram: Histogram): RootObject {
  const { x, y, counts, variances, outside } = histogram, items = cellsOf(histogram, counts);
  return {
    ...{ class: y ? "TH2D" : "TH1D", fName: name, fTitle: name, fNcells: items.length, items },
    ...{ fXaxis: axisOf("xaxis", x), fYaxis: axisOf("yaxis", y), fZaxis: axisOf("zaxis") },
    fEntries: counts.reduce((sum, count) => sum + Math.abs(count), outside),
    fSumw2: variances && { items: cellsOf(histogram, variances) },
  };
}
