// Floats to 16-bit samples.

/** Adding 1.5 x 2^23 leaves the nearest whole number in a float's low bits, at less cost than a conversion. */
@inline function nearestWhole(values: v128): v128 {
  const shift = f32x4.splat(12582912);
  return i32x4.sub(f32x4.add(values, shift), shift);
}

/** Eight values above -2^23, rounded, and held to the range of i16. */
@inline export function rounded(first: v128, second: v128): v128 {
  return i16x8.narrow_i32x4_s(nearestWhole(first), nearestWhole(second));
}
