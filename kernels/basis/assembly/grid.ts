// Looks values up in a crystal's fields. Places are in grid units: mm from the grid's first node.
import { add, all, greater, lesser, scale, sub } from "../../common/assembly/lanes";
import { CRYSTAL_FIELDS, GRID_HALF_WIDTH, GRID_LENGTH, GRID_PLANE, GRID_WIDTH } from "../layout";

@inline export function fieldsOf(crystal: usize): usize { return load<u32>(crystal, CRYSTAL_FIELDS); }

/** Keeps a place short of the last node, so that a whole cell lies around it. */
@inline export function withinGrid(place: v128): v128 {
  const last = sub(f32x4(<f32>GRID_WIDTH, <f32>GRID_WIDTH, <f32>GRID_LENGTH, 2), all(1.001));
  return lesser(last, greater(all(0), place));
}

/** From mm in the crystal's frame. */
@inline export function placeAt(x: f32, y: f32, z: f32): v128 {
  return withinGrid(f32x4(x + <f32>GRID_HALF_WIDTH, y + <f32>GRID_HALF_WIDTH, z, 0));
}

// Trilinear interpolation of eight i16 at once. Adding 2^23 to a float leaves its whole part in the low bits.
@inline function wholeParts(values: v128): v128 { return v128.and(add(values, all(8388608)), i32x4.splat(0xffff)); }

/** The first node of the cell around a place. */
@inline export function cellOf(place: v128): i32 {
  const whole = wholeParts(f32x4.floor(place));
  return i32x4.extract_lane(whole, 0) + GRID_WIDTH * i32x4.extract_lane(whole, 1) +
    GRID_PLANE * i32x4.extract_lane(whole, 2);
}

/** How far a place lies across its cell along each axis, in 32768ths. */
@inline export function fractionsOf(place: v128): v128 {
  return wholeParts(scale(sub(place, f32x4.floor(place)), 32767));
}

@inline function between(from: v128, to: v128, fraction: v128): v128 {
  return i16x8.add(from, i16x8.q15mulr_sat_s(i16x8.sub(to, from), fraction));
}

/** `at` is the address of the values at the cell's first node, and `stride` the bytes from node to node. */
@inline export function interpolate(at: usize, stride: usize, fractions: v128): v128 {
  const x = v128.shuffle<i16>(fractions, fractions, 0, 0, 0, 0, 0, 0, 0, 0);
  const y = v128.shuffle<i16>(fractions, fractions, 2, 2, 2, 2, 2, 2, 2, 2);
  const z = v128.shuffle<i16>(fractions, fractions, 4, 4, 4, 4, 4, 4, 4, 4);
  const row = stride * GRID_WIDTH, back = at + stride * GRID_PLANE;
  const near = between(alongX(at, stride, x), alongX(at + row, stride, x), y);
  return between(near, between(alongX(back, stride, x), alongX(back + row, stride, x), y), z);
}

@inline function alongX(at: usize, stride: usize, fraction: v128): v128 {
  return between(v128.load(at), v128.load(at + stride), fraction);
}

@inline export function firstFloats(values: v128): v128 {
  return f32x4.convert_i32x4_s(i32x4.extend_low_i16x8_s(values));
}

@inline export function lastFloats(values: v128): v128 {
  return f32x4.convert_i32x4_s(i32x4.extend_high_i16x8_s(values));
}

const fetched = memory.data(4);

/**
 * Brings a cell into the cache. The fields are far larger than it, and many reads in a short loop wait for memory
 * together. WebAssembly has no prefetch, so these are real reads, whose sum is stored to keep them.
 */
@inline export function fetchCell(at: usize, stride: usize): void {
  let sum = 0;
  for (let offset: usize = 0; offset < 2 * stride; offset += 64) {
    const near = at + offset, back = near + stride * GRID_PLANE, row = stride * GRID_WIDTH;
    sum += load<i32>(near) + load<i32>(near + row) + load<i32>(back) + load<i32>(back + row);
  }
  store<i32>(fetched, sum);
}
