// The one matrix product that both passes through a network need.
import { add, all, greater, mul } from "../../../common/assembly/lanes";

export enum Finish {
  /** Stores the product, or zero where it is negative. */
  Rectify,
  /** Stores the product where the value that it replaces is positive, and zero elsewhere. */
  Gate,
  Accumulate,
}

@inline function finish(at: usize, sum: v128, how: Finish): void {
  const old = v128.load(at);
  if (how == Finish.Rectify) v128.store(at, greater(sum, all(0)));
  else v128.store(at, how == Finish.Gate ? v128.and(sum, f32x4.gt(old, all(0))) : add(old, sum));
}

/**
 * c[i][j] from the sum over k of a[i][k] b[k][j], for a multiple of 4 rows and of 8 columns.
 * Strides are in bytes; `a` has one for each index, so that it can be read transposed.
 */
export function multiply(
  c: usize, cRow: i32, a: usize, aRow: i32, aStep: i32, b: usize, bRow: i32,
  rows: i32, columns: i32, depth: i32, how: Finish,
): void {
  for (let row = 0; row < rows; row += 4) {
    for (let column = 0; column < columns; column += 8) {
      let p0 = all(0), p1 = p0, q0 = p0, q1 = p0, r0 = p0, r1 = p0, s0 = p0, s1 = p0;
      let left = a + aRow * row, right = b + 4 * column;
      for (let k = 0; k < depth; k++, left += aStep, right += bRow) {
        const low = v128.load(right), high = v128.load(right, 16);
        const p = v128.load32_splat(left), q = v128.load32_splat(left + aRow);
        const r = v128.load32_splat(left + 2 * aRow), s = v128.load32_splat(left + 3 * aRow);
        p0 = add(p0, mul(p, low));
        p1 = add(p1, mul(p, high));
        q0 = add(q0, mul(q, low));
        q1 = add(q1, mul(q, high));
        r0 = add(r0, mul(r, low));
        r1 = add(r1, mul(r, high));
        s0 = add(s0, mul(s, low));
        s1 = add(s1, mul(s, high));
      }
      const at = c + cRow * row + 4 * column;
      finish(at, p0, how);
      finish(at + 16, p1, how);
      finish(at + cRow, q0, how);
      finish(at + cRow + 16, q1, how);
      finish(at + 2 * cRow, r0, how);
      finish(at + 2 * cRow + 16, r1, how);
      finish(at + 3 * cRow, s0, how);
      finish(at + 3 * cRow + 16, s1, how);
    }
  }
}
