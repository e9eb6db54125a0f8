// Drifts electrons and holes through a crystal's fields. Places are in grid units: mm from the grid's first node.
import { add, all, dot, greater, lesser, mul, scale, square, sub, wOf, xOf, yOf, zOf } from "../../tracking/assembly/lanes";
import {
  CRYSTAL_BIAS, CRYSTAL_ELECTRONS, CRYSTAL_FIELDS, CRYSTAL_HOLES, CRYSTAL_IMPURITY, ELECTRIC_BYTES, FIELDS_ELECTRIC,
  GRID_HALF_WIDTH, GRID_LENGTH, GRID_PLANE, GRID_WIDTH, MOST_STEPS, STEPS_PER_BIAS_FIELD, STEPS_PER_CHARGE_FIELD,
  VELOCITY_ROW_BYTES, VELOCITY_ROW_FIELD, VELOCITY_ROWS,
} from "../layout";

export const PATH_BYTES = 16 * (MOST_STEPS + 1);

/** Keeps a place short of the last node, so that a whole cell lies around it. */
@inline function withinGrid(place: v128): v128 {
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

@inline export function firstFloats(values: v128): v128 { return f32x4.convert_i32x4_s(i32x4.extend_low_i16x8_s(values)); }
@inline export function lastFloats(values: v128): v128 { return f32x4.convert_i32x4_s(i32x4.extend_high_i16x8_s(values)); }

/** The lattice's <100> axes lie along z and at 45 degrees to x and y. This mirror swaps the two frames, either way. */
@inline function swapFrames(vector: v128): v128 {
  const half = <f32>Math.SQRT1_2, swapped = v128.shuffle<f32>(vector, vector, 1, 0, 2, 3);
  return add(mul(vector, f32x4(half, -half, 1, 0)), mul(swapped, f32x4(half, half, 0, 0)));
}

/**
 * In mm a sample, for a positive carrier. The velocity is taken as the gradient, with respect to the field, of the
 * integral of the speed along the field. That gives the part across the field from the means of a and b.
 */
@inline function velocity(table: usize, field: v128): v128 {
  const strength = sqrt(dot(field, field)) + <f32>1e-6;
  const rows = min<f32>(strength * <f32>(1.0 / VELOCITY_ROW_FIELD), <f32>VELOCITY_ROWS - 1.001), fraction = rows - floor(rows);
  const row = table + VELOCITY_ROW_BYTES * <i32>rows, next = row + VELOCITY_ROW_BYTES;
  const along = add(scale(v128.load(row), 1 - fraction), scale(v128.load(next), fraction));
  const means = add(scale(v128.load(row, 16), 1 - fraction), scale(v128.load(next, 16), fraction));

  const direction = scale(swapFrames(field), 1 / strength), squares = square(direction);
  const others = mul(v128.shuffle<f32>(squares, squares, 1, 2, 0, 3), v128.shuffle<f32>(squares, squares, 2, 0, 1, 3));
  const k4 = add(add(xOf(others), yOf(others)), zOf(others)), k6 = mul(squares, others);
  const speed = add(xOf(along), add(mul(yOf(along), k4), mul(zOf(along), k6)));
  const turn4 = sub(scale(sub(all(1), squares), 2), scale(k4, 4)), turn6 = sub(scale(others, 2), scale(k6, 6));
  return swapFrames(mul(direction, add(speed, add(mul(yOf(means), turn4), mul(zOf(means), turn6)))));
}

/** Writes the carrier's place after each sample, from `start` to its electrode, and returns the steps taken. */
export function drift(crystal: usize, start: v128, isHole: bool, path: usize): i32 {
  const electric = <usize>load<u32>(crystal, CRYSTAL_FIELDS) + FIELDS_ELECTRIC, sign: f32 = isHole ? 1 : -1;
  const table = crystal + (isHole ? CRYSTAL_HOLES : CRYSTAL_ELECTRONS);
  const bias = sign * load<f32>(crystal, CRYSTAL_BIAS) / <f32>STEPS_PER_BIAS_FIELD;
  const impurity = sign * load<f32>(crystal, CRYSTAL_IMPURITY) / <f32>STEPS_PER_CHARGE_FIELD;
  let place = start, lastVelocity = all(0), lastDepth: f32 = 0;
  v128.store(path, start);
  for (let step = 0; step < MOST_STEPS; step++) {
    const values = interpolate(electric + ELECTRIC_BYTES * cellOf(place), ELECTRIC_BYTES, fractionsOf(place));
    const ofBias = firstFloats(values), ofCharge = lastFloats(values);
    const depth = f32x4.extract_lane(wOf(isHole ? ofBias : ofCharge), 0);
    if (depth <= 1 && step > 0) {
      // Back to where the last step crossed the surface.
      const beyond: f32 = lastDepth > 1 ? depth / (depth - lastDepth) : 1;
      v128.store(path + 16 * step, add(place, scale(sub(v128.load(path + 16 * (step - 1)), place), max<f32>(beyond, 0))));
      return step;
    }
    const now = velocity(table, add(scale(ofBias, bias), scale(ofCharge, impurity)));
    // Adams-Bashforth: second order at the cost of one look at the field.
    place = withinGrid(add(place, step == 0 ? now : sub(scale(now, 1.5), scale(lastVelocity, 0.5))));
    v128.store(path + 16 * (step + 1), place);
    lastVelocity = now;
    lastDepth = depth;
  }
  return MOST_STEPS;
}
