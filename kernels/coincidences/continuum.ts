// The smooth background of a symmetric matrix, from its projection alone (Radford, NIM A 361 (1995) 306).
import { sum } from "../common/statistics.ts";

/** What is left when peaks up to `reach` bins to either side are clipped off, by SNIP with three-point smoothing. */
function withoutPeaks(counts: Float64Array, reach: number): Float64Array {
  let level = counts.slice();
  for (let step = reach; step > 0; step--) {
    const before = level, last = before.length - 1;
    const smooth = before.map((count, bin) =>
      (before[Math.max(0, bin - 1)] + count + before[Math.min(last, bin + 1)]) / 3
    );
    level = before.map((count, bin) => {
      const between = bin >= step && bin + step <= last ? (smooth[bin - step] + smooth[bin + step]) / 2 : Infinity;
      return between < count ? between : between < Infinity ? smooth[bin] : count;
    });
  }
  return level;
}

/** Takes off (P_i P_j - p_i p_j) / T, where P is the projection, p its peaks and T its sum. */
export function subtractContinuum(matrix: Float64Array, bins: number, peakBins: number): void {
  const projection = new Float64Array(bins);
  for (let i = 0; i < bins; i++) for (let j = 0; j < bins; j++) projection[i] += matrix[i * bins + j];
  const total = sum(projection);
  if (!(total > 0)) return;
  const peaks = withoutPeaks(projection, Math.min(bins, Math.ceil(peakBins))).map((level, i) => projection[i] - level);
  for (let i = 0; i < bins; i++) {
    for (let j = 0; j < bins; j++) {
      matrix[i * bins + j] -= (projection[i] * projection[j] - peaks[i] * peaks[j]) / total;
    }
  }
}
