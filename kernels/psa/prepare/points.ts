// The points of one segment of a basis, and their traces on the data's clock.
import { SAMPLE_NS } from "../../../runtime/adf/layout.ts";
import { type Basis, TRAPPING_TERMS } from "../../basis/file.ts";

export class Points {
  readonly count: number;
  readonly position: Float32Array;
  readonly trapping: Float32Array;
  readonly signal: Int16Array;

  /** `basis` holds just one segment. */
  constructor(readonly basis: Basis) {
    this.count = basis.points;
    this.position = basis.position;
    this.signal = basis.signal;
    this.trapping = basis.trapping ?? new Float32Array(TRAPPING_TERMS * basis.points);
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

/** A linear filter from a basis's trace to other values. Each is a weighted sum of a few neighbouring samples. */
export class Resampler {
  #starts: Int32Array;
  #weights: Float32Array;
  #width: number;

  /**
   * Value k is the sum of taps[m] x the signal at (first + step k + m) samples of 10 ns after its start, in units of
   * the full charge. Between its samples the signal is interpolated, and beyond its ends it is held.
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
