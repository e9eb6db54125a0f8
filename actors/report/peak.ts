// The position, width and area of one peak, from moments over a flat background.
import type { Axis } from "agaflow";

interface Spectrum {
  x: Pick<Axis, "from" | "to" | "bins">;
  counts: ArrayLike<number>;
}

export interface Peak {
  centre: number;
  fwhm: number;
  counts: number;
}

export const FWHM_OVER_SIGMA = Math.sqrt(8 * Math.LN2);
/** The variance of a Gaussian that is cut at two sigma, as a share of the whole one's. */
const VARIANCE_IN_TWO_SIGMA = 0.7737;
const LEAST_COUNTS = 30;
const ROUNDS = 30;

/** The sums of counts x (x - centre)^n for n = 0, 1 and 2, from `from` to `to`. Bins at the edges count in part. */
function moments({ x, counts }: Spectrum, centre: number, from: number, to: number, background = 0): number[] {
  const width = (x.to - x.from) / x.bins, sums = [0, 0, 0];
  for (let bin = Math.max(0, Math.floor((from - x.from) / width)); bin < x.bins && x.from + bin * width < to; bin++) {
    const low = Math.max(from, x.from + bin * width), high = Math.min(to, x.from + (bin + 1) * width);
    const net = (counts[bin] / width - background) * (high - low), distance = (low + high) / 2 - centre;
    sums[0] += net, sums[1] += net * distance, sums[2] += net * distance ** 2;
  }
  return sums;
}

/** Undefined if there is no peak to speak of near `energy`. `sigma` is a first guess. */
export function measurePeak(spectrum: Spectrum, energy: number, sigma = 1 + 0.002 * energy): Peak | undefined {
  let centre = energy, counts = 0;
  for (let round = 0; round < ROUNDS; round++) {
    const between = (from: number, to: number, background = 0): number[] =>
      moments(spectrum, centre, centre + from * sigma, centre + to * sigma, background);
    const background = (between(-7, -4)[0] + between(4, 7)[0]) / (6 * sigma);
    const [area, first, second] = between(-2, 2, background),
      shift = first / area,
      variance = second / area - shift ** 2;
    counts = between(-4, 4, background)[0];
    if (!(area >= LEAST_COUNTS && variance > 0)) return undefined;
    centre += shift;
    sigma = Math.sqrt(variance / VARIANCE_IN_TWO_SIGMA);
  }
  return { centre, fwhm: FWHM_OVER_SIGMA * sigma, counts };
}
