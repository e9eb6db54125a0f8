// A spectrum whose x axis grows to hold every entry. Bins are a power of two wide and start at a multiple of that, so
// they merge without loss, also between threads.
import type { Axis } from "../../sdk/spectrum.ts";

export interface Elastic {
  title: string;
  quantity: string;
  unit: string;
  y?: Axis;
  columns: number;
  leastWidth: number;
  width: number;
  /** In widths: the first column, and the lowest and highest that are in use. */
  first: number;
  lowest: number;
  highest: number;
  /** No entry had a fraction. */
  whole: boolean;
  counts: Float64Array;
  outside: number;
}

const LEAST_WIDTH = 2 ** -100;
/** Columns must have exact numbers. */
const MOST_COLUMN = 2 ** 50;

export function elastic(
  names: Pick<Elastic, "title" | "quantity" | "unit" | "y">,
  columns: number,
  leastWidth = LEAST_WIDTH,
): Elastic {
  const counts = new Float64Array(columns * (names.y?.bins ?? 1));
  const empty = { width: leastWidth, first: 0, lowest: Infinity, highest: -Infinity, whole: true, counts, outside: 0 };
  return { ...names, columns, leastWidth, ...empty };
}

/** Makes room from `low` to `high` too, in columns that are at least `width` wide. */
function stretch(spectrum: Elastic, low: number, high: number, width: number): void {
  const old = { ...spectrum }, { columns } = old, rows = old.y?.bins ?? 1;
  low = Math.min(low, old.lowest * old.width), high = Math.max(high, old.highest * old.width);
  width = Math.max(width, old.width);
  // A quarter is kept free, so that a value that keeps rising seldom comes here.
  while (high / width - low / width > 0.75 * columns || Math.max(-low, high) / width > MOST_COLUMN) width *= 2;
  const lowest = Math.floor(low / width), highest = Math.floor(high / width);
  const first = lowest - ((columns - 1 - (highest - lowest)) >> 1), counts = new Float64Array(old.counts.length);
  Object.assign(spectrum, { width, first, lowest, highest, counts });
  pour(old, spectrum, rows);
}

function pour(from: Elastic, to: Elastic, rows: number): void {
  for (let column = from.lowest; column <= from.highest; column++) {
    const source = (column - from.first) * rows,
      target = (Math.floor(column * from.width / to.width) - to.first) * rows;
    for (let row = 0; row < rows; row++) to.counts[target + row] += from.counts[source + row];
  }
}

export function fillElastic(spectrum: Elastic, x: number, y = 0): void {
  const axis = spectrum.y, row = axis ? Math.floor((y - axis.from) * axis.bins / (axis.to - axis.from)) : 0;
  const rows = axis?.bins ?? 1;
  if (!(Number.isFinite(x) && row >= 0 && row < rows)) return void spectrum.outside++;
  let column = Math.floor(x / spectrum.width);
  if (!(column >= spectrum.first && column < spectrum.first + spectrum.columns)) {
    stretch(spectrum, x, x, 0);
    column = Math.floor(x / spectrum.width);
  }
  if (column < spectrum.lowest) spectrum.lowest = column;
  if (column > spectrum.highest) spectrum.highest = column;
  spectrum.whole &&= Number.isInteger(x);
  spectrum.counts[(column - spectrum.first) * rows + row]++;
}

/** Their sum, cut to the columns in use. */
export function sumElastic(parts: Elastic[]): { x: Axis; y?: Axis; counts: Float64Array; outside: number } {
  const [{ quantity, unit, y, columns }] = parts, rows = y?.bins ?? 1, sum = elastic(parts[0], columns);
  const used = parts.filter(({ lowest, highest }) => lowest <= highest);
  if (used.length === 0) stretch(sum, 0, 0, 1);
  const leastWidth = parts.every(({ whole }) => whole) ? 1 : 0;
  for (const part of used) {
    stretch(sum, part.lowest * part.width, part.highest * part.width, Math.max(part.width, leastWidth));
    pour(part, sum, rows);
  }
  const { first, lowest, highest, width } = sum;
  return {
    x: { quantity, unit, from: lowest * width, to: (highest + 1) * width, bins: highest + 1 - lowest },
    y,
    counts: sum.counts.subarray((lowest - first) * rows, (highest + 1 - first) * rows),
    outside: parts.reduce((total, { outside }) => total + outside, 0),
  };
}
