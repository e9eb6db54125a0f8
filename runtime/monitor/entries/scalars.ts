// Entries of one variable: its mean and spread, or its histogram. A value that is not a number is skipped.
import type { Column, Columns } from "../../sdk/columns.ts";
import type { Accumulator, HistogramSpec, ScalarSpec } from "./accumulator.ts";

let chosen = new Float64Array();

/** Puts the values of the passing events at the start of `chosen`, without a branch, and returns how many they are. */
function choose({ values, events, count }: Column, passing: Uint8Array, largest: number): number {
  if (chosen.length < count) chosen = new Float64Array(2 * count);
  const into = chosen;
  let size = 0;
  for (let i = 0; i < count; i++) {
    const value = into[size] = values[i];
    size += passing[events[i]] & +(Math.abs(value) <= largest);
  }
  return size;
}

interface Moments {
  count: number;
  mean: number;
  /** The sum of squared distances from the mean. Raw sums would lose a small spread about a large value. */
  squares: number;
}

export class Scalar implements Accumulator<Moments> {
  #moments: Moments = { count: 0, mean: 0, squares: 0 };

  constructor(private readonly spec: ScalarSpec) {}

  fill(columns: Columns, passing: Uint8Array): boolean {
    const count = choose(columns.of(this.spec.y), passing, Number.MAX_VALUE), values = chosen, origin = values[0];
    let sum = 0, squares = 0;
    for (let i = 0; i < count; i++) {
      const distance = values[i] - origin;
      sum += distance, squares += distance * distance;
    }
    this.add({ count, mean: origin + sum / count, squares: Math.max(0, squares - sum * sum / count) });
    return count > 0;
  }

  state(): Moments {
    return { ...this.#moments };
  }

  /** Chan's rule for joining two samples. */
  add({ count, mean, squares }: Moments): void {
    if (count === 0) return;
    const own = this.#moments, shift = mean - own.mean, share = count / (own.count + count);
    own.squares += squares + own.count * share * shift * shift;
    own.mean += shift * share;
    own.count += count;
  }

  result(): object {
    const { count, mean, squares } = this.#moments;
    return { entries: count, mean, rms: count && Math.sqrt(squares / count) };
  }
}

export class Histogram implements Accumulator<Float64Array> {
  /** The underflows, the bins, the overflows. */
  #counts: Float64Array;

  constructor(private readonly spec: HistogramSpec) {
    this.#counts = new Float64Array(spec.bins + 2);
  }

  fill(columns: Columns, passing: Uint8Array): boolean {
    const { y, bins, low, high } = this.spec, counts = this.#counts, width = high - low;
    const count = choose(columns.of(y), passing, Infinity), values = chosen;
    for (let i = 0; i < count; i++) {
      const value = values[i];
      counts[value < low ? 0 : value >= high ? bins + 1 : Math.min(bins, ((value - low) * bins / width | 0) + 1)]++;
    }
    return count > 0;
  }

  state(): Float64Array {
    return this.#counts.slice();
  }

  add(counts: Float64Array): void {
    for (let bin = 0; bin < counts.length; bin++) this.#counts[bin] += counts[bin];
  }

  result(): object {
    const counts = this.#counts;
    return { uflow: counts[0], oflow: counts.at(-1), data: Array.from(counts.subarray(1, -1)) };
  }
}
