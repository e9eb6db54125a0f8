// Short names for arithmetic on four floats at once, so that formulas stay legible.

@inline export function all(value: f32): v128 { return f32x4.splat(value); }
@inline export function add(a: v128, b: v128): v128 { return f32x4.add(a, b); }
@inline export function sub(a: v128, b: v128): v128 { return f32x4.sub(a, b); }
@inline export function mul(a: v128, b: v128): v128 { return f32x4.mul(a, b); }
@inline export function div(a: v128, b: v128): v128 { return f32x4.div(a, b); }
@inline export function lesser(a: v128, b: v128): v128 { return f32x4.pmin(a, b); }
@inline export function greater(a: v128, b: v128): v128 { return f32x4.pmax(a, b); }
@inline export function square(a: v128): v128 { return mul(a, a); }
@inline export function scale(a: v128, factor: f32): v128 { return mul(a, all(factor)); }
@inline export function plus(a: v128, term: f32): v128 { return add(a, all(term)); }
@inline export function where(mask: v128, yes: v128, no: v128): v128 { return v128.bitselect(yes, no, mask); }

/** Four scalar products, of vectors given axis by axis. */
@inline export function dots(ax: v128, ay: v128, az: v128, bx: v128, by: v128, bz: v128): v128 {
  return add(add(mul(ax, bx), mul(ay, by)), mul(az, bz));
}

// One vector in space fills the first three lanes.
@inline export function xOf(a: v128): v128 { return v128.shuffle<f32>(a, a, 0, 0, 0, 0); }
@inline export function yOf(a: v128): v128 { return v128.shuffle<f32>(a, a, 1, 1, 1, 1); }
@inline export function zOf(a: v128): v128 { return v128.shuffle<f32>(a, a, 2, 2, 2, 2); }
@inline export function wOf(a: v128): v128 { return v128.shuffle<f32>(a, a, 3, 3, 3, 3); }

@inline export function dot(a: v128, b: v128): f32 {
  const products = mul(a, b);
  return f32x4.extract_lane(add(add(products, yOf(products)), zOf(products)), 0);
}

/** The greatest lane, in all lanes. */
@inline export function greatest(a: v128): v128 {
  const halves = greater(a, v128.shuffle<f32>(a, a, 2, 3, 0, 1));
  return greater(halves, v128.shuffle<f32>(halves, halves, 1, 0, 3, 2));
}

/** Stores the x, y, z and w lanes of four vectors as one vector each, `stride` bytes apart. */
@inline export function storeByAxis(to: usize, stride: usize, a: v128, b: v128, c: v128, d: v128): void {
  const lowAB = v128.shuffle<f32>(a, b, 0, 4, 1, 5), highAB = v128.shuffle<f32>(a, b, 2, 6, 3, 7);
  const lowCD = v128.shuffle<f32>(c, d, 0, 4, 1, 5), highCD = v128.shuffle<f32>(c, d, 2, 6, 3, 7);
  v128.store(to, v128.shuffle<f64>(lowAB, lowCD, 0, 2));
  v128.store(to + stride, v128.shuffle<f64>(lowAB, lowCD, 1, 3));
  v128.store(to + 2 * stride, v128.shuffle<f64>(highAB, highCD, 0, 2));
  v128.store(to + 3 * stride, v128.shuffle<f64>(highAB, highCD, 1, 3));
}

/** Vector `index` of an array of them. */
@inline export function vectorAt(array: usize, index: i32): v128 { return v128.load(array + 16 * index); }
@inline export function setVector(array: usize, index: i32, a: v128): void { v128.store(array + 16 * index, a); }

/** e^x to 3 parts in 1000, with x held to within 20 of zero. */
@inline export function exponential(x: v128): v128 {
  const doublings = scale(lesser(greater(x, all(-20)), all(20)), <f32>Math.LOG2E), whole = f32x4.floor(doublings);
  const part = sub(doublings, whole), mantissa = plus(mul(part, plus(scale(part, 0.3435), 0.6565)), 1);
  // Adding 1.5 x 2^23 leaves a whole number in the lowest bits.
  return i32x4.add(mantissa, i32x4.shl(plus(whole, 12582912), 23));
}

@inline export function sigmoid(logit: v128): v128 {
  return div(all(1), plus(exponential(f32x4.neg(logit)), 1));
}
