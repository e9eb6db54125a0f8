// A lone peak could be any line. Its Compton edge, if it shows one, tells which.
import { densityIn, type Histogram } from "../peaks/histogram.ts";

const ELECTRON_KEV = 511;
/** All as shares of the peak's position. */
const FIRST = 0.5, LAST = 0.9, STEP = 0.01, WINDOW = 0.04, TOLERANCE = 0.04;
const LEAST_DROP = 1.4, LEAST_SIGNIFICANCE = 5;

export function hasEdgeElsewhere(histogram: Histogram, centre: number, keV: number): boolean {
  const countsFrom = (share: number): number =>
    WINDOW * centre * densityIn(histogram, share * centre, (share + WINDOW) * centre);
  let edge: number | undefined, steepest = LEAST_SIGNIFICANCE;
  for (let at = FIRST; at <= LAST; at += STEP) {
    const below = countsFrom(at - WINDOW),
      above = countsFrom(at),
      significance = (below - above) / Math.sqrt(below + above);
    if (below > LEAST_DROP * above && significance > steepest) edge = at, steepest = significance;
  }
  return edge !== undefined && Math.abs(edge - keV / (keV + ELECTRON_KEV / 2)) > TOLERANCE;
}
