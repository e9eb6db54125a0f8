// A basis's points, a segment at a time.
import { InputError } from "../../../runtime/adf/error.ts";
import { SAMPLE_NS, SEGMENTS } from "../../../runtime/adf/layout.ts";
import { type Basis, BASIS_CHANNELS, TRAPPING_TERMS } from "../../basis/file.ts";

export class Points {
  readonly count: number;
  readonly position: Float32Array;
  readonly trapping: Float32Array;
  readonly signal: Int16Array;

  constructor(readonly basis: Basis, first: number, end: number) {
    const values = BASIS_CHANNELS * basis.samples;
    this.count = end - first;
    this.position = basis.position.subarray(3 * first, 3 * end);
    this.signal = basis.signal.subarray(values * first, values * end);
    this.trapping = basis.trapping?.subarray(TRAPPING_TERMS * first, TRAPPING_TERMS * end) ??
      new Float32Array(TRAPPING_TERMS * this.count);
  }

  squaredDistance(a: number, b: number): number {
    const { position } = this;
    return (position[3 * a] - position[3 * b]) ** 2 + (position[3 * a + 1] - position[3 * b + 1]) ** 2 +
      (position[3 * a + 2] - position[3 * b + 2]) ** 2;
  }

  /** Writes a point's x, y and z at one address, and its trapping sensitivities at another. */
  describe(point: number, floats: Float32Array, placeAt: number, trappingAt: number): void {
    floats.set(this.position.subarray(3 * point, 3 * point + 3), placeAt / 4);
    floats.set(this.trapping.subarray(TRAPPING_TERMS * point, TRAPPING_TERMS * (point + 1)), trappingAt / 4);
  }
}

export function pointsBySegment(basis: Basis, name: string): Points[] {
  return Array.from({ length: SEGMENTS }, (_, segment) => {
    const first = basis.segment.indexOf(segment);
    if (first < 0) throw new InputError(`${name}: the basis has no point in segment ${segment}`);
    return new Points(basis, first, basis.segment.lastIndexOf(segment) + 1);
  });
}

/** A linear filter from a basis's trace to other values. Each is a weighted sum of a few neighbouring samples. */
export class Resampler {
  #starts: Int32Array;
  #weights: Float32Array;
  #width: number;

  /**
   * Value k is the sum of taps[m] x the signal at (first + step k + m) samples of 10 ns after its start, in units of the
   * full charge. Between its samples the signal is interpolated, and beyond its ends it is held.
   */
  constructor(
    { samples, stepNs, t0Sample, scale }: Basis,
    count: number,
    first: number,
    step: number,
    taps: readonly number[],
  ) {
    const rows = Array.from({ length: count }, (_, value) => {
      const row = new Float32Array(samples);
      taps.forEach((tap, index) => {
        const at = Math.min(Math.max(t0Sample + (first + step * value + index) * SAMPLE_NS / stepNs, 0), samples - 1);
        row[Math.floor(at)] += scale * tap * (1 - at % 1);
        row[Math.ceil(at)] += scale * tap * (at % 1);
      });
      return row;
    });
    const spans = rows.map((row) => [Math.max(0, row.findIndex(Boolean)), row.findLastIndex(Boolean) + 1]);
    const width = this.#width = Math.max(...spans.map(([start, end]) => end - start));
    this.#starts = Int32Array.from(spans, ([start]) => Math.min(start, samples - width));
    this.#weights = Float32Array.from(
      rows.flatMap((row, value) => [...row.subarray(this.#starts[value]).subarray(0, width)]),
    );
  }

  apply(signal: Int16Array, start: number, to: Float32Array, at: number): void {
    const starts = this.#starts, weights = this.#weights, width = this.#width;
    for (let value = 0, weight = 0; value < starts.length; value++) {
      let sum = 0;
      for (let from = start + starts[value], end = from + width; from < end; from++) {
        sum += weights[weight++] * signal[from];
      }
      to[at + value] = sum;
    }
  }
}
