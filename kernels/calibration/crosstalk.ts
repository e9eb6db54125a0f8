// xdir and xinv files: 36 x 36 lines of `seen hit value`.
import { InputError } from "../../runtime/adf/error.ts";
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import { rowsOf } from "../common/text_table.ts";

/** Element [36 x hit + seen]. In xdir it is the share of one segment's energy that another measures. */
export type Crosstalk = Float64Array;

const ELEMENTS = SEGMENTS * SEGMENTS;
/** Real matrices are within a per cent of unity. */
const LEAST_PIVOT = 0.5;

export const noCrosstalk = (): Crosstalk =>
  Float64Array.from({ length: ELEMENTS }, (_, element) => Number(element % (SEGMENTS + 1) === 0));

/** Turns xdir into xinv, and back, by Gauss-Jordan elimination. Throws if the matrix is singular. */
export function invertCrosstalk(matrix: Crosstalk, path: string): Crosstalk {
  const left = matrix.slice(), right = noCrosstalk();
  for (let pivot = 0; pivot < SEGMENTS; pivot++) {
    const start = SEGMENTS * pivot, size = left[start + pivot];
    if (!(size > LEAST_PIVOT && size < 1 / LEAST_PIVOT)) {
      throw new InputError(`${path}: the crosstalk matrix is singular, or far from unity, at segment ${pivot}`);
    }
    for (let at = start; at < start + SEGMENTS; at++) left[at] /= size, right[at] /= size;
    for (let row = 0; row < ELEMENTS; row += SEGMENTS) {
      const factor = row === start ? 0 : left[row + pivot];
      for (let column = 0; column < SEGMENTS; column++) {
        left[row + column] -= factor * left[start + column];
        right[row + column] -= factor * right[start + column];
      }
    }
  }
  return right;
}

/** Refuses a file that is empty, incomplete or singular. The zeros that it has for `dead` segments are no fault. */
export function parseCrosstalk(text: string, path: string, dead: number[] = []): Crosstalk {
  const rows = rowsOf(text, path), matrix = new Float64Array(ELEMENTS).fill(NaN);
  if (rows.length === 0) throw new InputError(`${path}: the crosstalk file is empty`);
  for (const row of rows) {
    row.expect(3, "segment that sees, segment that is hit, value");
    const [seen, hit] = [0, 1].map((field) => row.integer(field, "the segment", 0, SEGMENTS - 1));
    if (!Number.isNaN(matrix[SEGMENTS * hit + seen])) row.fail(`element ${seen} ${hit} is given twice`);
    matrix[SEGMENTS * hit + seen] = row.number(2, "the value");
  }
  const missing = matrix.findIndex(Number.isNaN);
  if (missing >= 0) {
    throw new InputError(`${path}: element ${missing % SEGMENTS} ${Math.floor(missing / SEGMENTS)} is missing`);
  }
  for (const segment of dead) matrix[(SEGMENTS + 1) * segment] ||= 1;
  invertCrosstalk(matrix, path);
  return matrix;
}

export const formatCrosstalk = (matrix: Crosstalk): string =>
  Array.from(matrix, (value, element) => {
    const seen = String(element % SEGMENTS), hit = String(Math.floor(element / SEGMENTS));
    return `${seen.padStart(3)}${hit.padStart(4)}${value.toFixed(9).padStart(15)}\n`;
  }).join("");
