// How much germanium a gamma ray crosses, and what it does there.
import { add, all, div, dots, greater, lesser, mul, plus, scale, square, sub } from "../../common/assembly/lanes";
import { TABLE_FIRST_BITS, TABLE_ROWS, TABLE_SHIFT } from "../layout";

export const ELECTRON_KEV: f32 = 511;
export const TABLE_BYTES = 16 * TABLE_ROWS;
const LEAST_PATH_MM: f32 = 0.2;

/** The attenuation per mm, then how readily a gamma ray ends within one segment. */
export const ATTENUATION_TABLE = memory.data(TABLE_BYTES, 16);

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

/** A gamma ray of some energy, in each of four lanes. */
@unmanaged export class Photon {
  energy: v128;
  inverseEnergy: v128;
  attenuation: v128;
  ending: v128;

  /** Takes the nearest row of the table. */
  @inline setEnergy(energy: v128): void {
    const steps = i32x4.shr_s(i32x4.sub(energy, i32x4.splat(TABLE_FIRST_BITS - (1 << (TABLE_SHIFT - 1)))), TABLE_SHIFT);
    const rows = i32x4.shl(i32x4.min_s(i32x4.max_s(steps, i32x4.splat(0)), i32x4.splat(TABLE_ROWS - 1)), 4);
    const a = v128.load64_zero(ATTENUATION_TABLE + i32x4.extract_lane(rows, 0));
    const c = v128.load64_zero(ATTENUATION_TABLE + i32x4.extract_lane(rows, 2));
    const ab = v128.load_lane<u64>(ATTENUATION_TABLE + i32x4.extract_lane(rows, 1), a, 1);
    const cd = v128.load_lane<u64>(ATTENUATION_TABLE + i32x4.extract_lane(rows, 3), c, 1);
    this.energy = energy;
    this.inverseEnergy = div(all(1), plus(energy, 1));
    this.attenuation = v128.shuffle<f32>(ab, cd, 0, 2, 4, 6);
    this.ending = v128.shuffle<f32>(ab, cd, 1, 3, 5, 7);
  }

  /** A path of germanium in mean free paths. Position errors can make it negative, which counts as none. */
  @inline freePaths(mm: v128): v128 {
    return mul(this.attenuation, greater(mm, all(0)));
  }
}

/** Compton's formula: 1 - cos theta = m (1 / E' - 1 / E), given 1 / E' and 1 / E. */
@inline export function versine(inverseAfter: v128, inverseBefore: v128): v128 {
  return scale(sub(inverseAfter, inverseBefore), ELECTRON_KEV);
}
