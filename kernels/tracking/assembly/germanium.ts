// How much germanium a gamma ray crosses, and what it does there.
import { TABLE_FIRST_BITS, TABLE_ROWS, TABLE_SHIFT } from "../layout";
import { add, all, dots, greater, lesser, scale, square, sub } from "../../common/assembly/lanes";

export const ELECTRON_KEV: f32 = 511;
export const TABLE_BYTES = 16 * TABLE_ROWS;
const LEAST_PATH_MM: f32 = 0.2;

/** The row of a table by energy, interpolated. */
@inline export function lookUp(table: usize, keV: f32): v128 {
  const above = reinterpret<i32>(keV) - TABLE_FIRST_BITS, last = ((TABLE_ROWS - 1) << TABLE_SHIFT) - 1;
  const place = select(select(above, last, above < last), 0, keV > 1);
  const row = table + 16 * (place >> TABLE_SHIFT), below = v128.load(row);
  const share = <f32>(place & ((1 << TABLE_SHIFT) - 1)) * (<f32>1 / <f32>(1 << TABLE_SHIFT));
  return add(below, scale(sub(v128.load(row, 16), below), share));
}

/**
 * The germanium on four straight paths that start at (x, y, z) and run `length` along unit vectors (u, v, w).
 * The array counts as a solid shell about the origin, so only the chord through its hollow is free.
 */
@inline export function shellPath(
  x: v128, y: v128, z: v128, u: v128, v: v128, w: v128, length: v128, innerRadius: f32,
): v128 {
  const nearest = f32x4.neg(dots(x, y, z, u, v, w)), zero = all(0);
  const room = sub(add(all(innerRadius * innerRadius), square(nearest)), dots(x, y, z, x, y, z));
  const halfChord = f32x4.sqrt(greater(room, zero));
  const free = sub(lesser(add(nearest, halfChord), length), greater(sub(nearest, halfChord), zero));
  return greater(sub(length, greater(free, zero)), all(LEAST_PATH_MM));
}
