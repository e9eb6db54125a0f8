// Fixed-point matrices in the tiles of layout.ts, and sums across lanes.
import { add, mul, scale, wOf, xOf, yOf, zOf } from "../../common/assembly/lanes";
import { rounded } from "../../common/assembly/rounding";
import { COMPONENTS, FRACTION_BITS, TILE_BYTES, TILE_INPUTS } from "../layout";

/** One, in fixed point. */
export const UNIT: f32 = <f32>(1 << FRACTION_BITS);

@inline export function lane0(a: v128): f32 { return f32x4.extract_lane(a, 0); }
@inline export function floats(a: v128): v128 { return f32x4.convert_i32x4_s(a); }

@inline export function sumOfLanes(a: v128): f32 {
  const halves = add(a, v128.shuffle<f32>(a, a, 2, 3, 0, 1));
  return lane0(add(halves, v128.shuffle<f32>(halves, halves, 1, 0, 3, 2)));
}

@inline export function evens(a: v128, b: v128): v128 { return v128.shuffle<f32>(a, b, 0, 2, 4, 6); }
@inline export function odds(a: v128, b: v128): v128 { return v128.shuffle<f32>(a, b, 1, 3, 5, 7); }
@inline function pairSums(a: v128, b: v128): v128 { return add(evens(a, b), odds(a, b)); }
@inline function pairProducts(a: v128, b: v128): v128 { return mul(evens(a, b), odds(a, b)); }

/** The sum of each vector's lanes. */
@inline export function sumsOf(a: v128, b: v128, c: v128, d: v128): v128 {
  return pairSums(pairSums(a, b), pairSums(c, d));
}
@inline export function productsOf(a: v128, b: v128, c: v128, d: v128): v128 {
  return pairProducts(pairProducts(a, b), pairProducts(c, d));
}

/** Like `tile`, given each pair of inputs in all the lanes of a vector. */
@inline export function tileOfPairs(at: usize, a: v128, b: v128, c: v128, d: v128): v128 {
  return i32x4.add(
    i32x4.add(i32x4.dot_i16x8_s(v128.load(at), a), i32x4.dot_i16x8_s(v128.load(at, 16), b)),
    i32x4.add(i32x4.dot_i16x8_s(v128.load(at, 32), c), i32x4.dot_i16x8_s(v128.load(at, 48), d)),
  );
}

/** The four i32 outputs of one tile, for eight i16 inputs. */
@inline export function tile(at: usize, x: v128): v128 {
  return tileOfPairs(at, xOf(x), yOf(x), zOf(x), wOf(x));
}

@inline function addTo(to: usize, sums: v128, factor: f32): void {
  v128.store(to, add(v128.load(to), scale(floats(sums), factor)));
}

/** Adds factor x matrix x input to the f32 components at `to`. The six sums are variables, to stay in registers. */
export function addProduct(to: usize, factor: f32, matrix: usize, input: usize, inputs: i32): void {
  let a = i32x4.splat(0), b = a, c = a, d = a, e = a, f = a;
  for (const end = input + 2 * inputs; input < end; input += 2 * TILE_INPUTS, matrix += 2 * TILE_INPUTS * COMPONENTS) {
    const x = v128.load(input);
    a = i32x4.add(a, tile(matrix, x));
    b = i32x4.add(b, tile(matrix + TILE_BYTES, x));
    c = i32x4.add(c, tile(matrix + 2 * TILE_BYTES, x));
    d = i32x4.add(d, tile(matrix + 3 * TILE_BYTES, x));
    e = i32x4.add(e, tile(matrix + 4 * TILE_BYTES, x));
    f = i32x4.add(f, tile(matrix + 5 * TILE_BYTES, x));
  }
  addTo(to, a, factor);
  addTo(to + 16, b, factor);
  addTo(to + 32, c, factor);
  addTo(to + 48, d, factor);
  addTo(to + 64, e, factor);
  addTo(to + 80, f, factor);
}

/** Writes factor x the f32 components at `from` as i16. */
@inline export function storeShorts(to: usize, from: usize, factor: f32): void {
  v128.store(to, rounded(scale(v128.load(from, 0), factor), scale(v128.load(from, 16), factor)), 0);
  v128.store(to, rounded(scale(v128.load(from, 32), factor), scale(v128.load(from, 48), factor)), 16);
  v128.store(to, rounded(scale(v128.load(from, 64), factor), scale(v128.load(from, 80), factor)), 32);
}
