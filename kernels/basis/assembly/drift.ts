// Drifts an electron and a hole through a crystal's fields.
import { add, all, dot, mul, scale, square, sub, xOf, yOf, zOf } from "../../common/assembly/lanes";
import {
  CRYSTAL_BIAS, CRYSTAL_ELECTRONS, CRYSTAL_HOLES, CRYSTAL_IMPURITY, ELECTRIC_BYTES, FIELDS_ELECTRIC, MOST_STEPS,
  STEPS_PER_BIAS_FIELD, STEPS_PER_CHARGE_FIELD, VELOCITY_ROW_BYTES, VELOCITY_ROW_FIELD, VELOCITY_ROWS, WEIGHTS_BYTES,
} from "../layout";
import { cellOf, fetchCell, fieldsOf, firstFloats, fractionsOf, interpolate, lastFloats, withinGrid } from "./grid";

const HEAD_BYTES = 32, PATH_BYTES = 16 * (MOST_STEPS + 1);
const CARRIER_BYTES = HEAD_BYTES + PATH_BYTES + WEIGHTS_BYTES * (MOST_STEPS + 1);
/** Depths are rounded to whole steps, so a carrier that the grid holds on the surface may be one step short of it. */
const SURFACE_DEPTH: f32 = 1;
const STEPS_FETCHED = 8;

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
  const rows = min<f32>(strength * <f32>(1.0 / VELOCITY_ROW_FIELD), <f32>VELOCITY_ROWS - 1.001);
  const fraction = rows - floor(rows);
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

/** One carrier's way to its electrode. This head is followed by its place at each sample, and the weights there. */
@unmanaged export class Carrier {
  velocity: v128;
  depth: f32;
  steps: i32;

  @inline place(step: i32): v128 { return v128.load(changetype<usize>(this) + 16 * step, HEAD_BYTES); }
  @inline setPlace(step: i32, place: v128): void { v128.store(changetype<usize>(this) + 16 * step, place, HEAD_BYTES); }
  @inline weightsAt(step: i32): usize {
    return changetype<usize>(this) + HEAD_BYTES + PATH_BYTES + WEIGHTS_BYTES * step;
  }
  @inline weight(step: i32, lane: i32): i16 { return load<i16>(this.weightsAt(step) + 2 * lane); }

  /** In mm. */
  @inline lengthOf(step: i32): f32 {
    const move = sub(this.place(step + 1), this.place(step));
    return sqrt(dot(move, move));
  }
}

/** The last pair that drifted. */
export const electron = changetype<Carrier>(memory.data(CARRIER_BYTES, 16));
export const hole = changetype<Carrier>(memory.data(CARRIER_BYTES, 16));

/** Moves a carrier on by one sample, or finds that it has arrived. Returns whether it is still on its way. */
@inline function advance(crystal: usize, carrier: Carrier, isHole: bool, step: i32): bool {
  const place = carrier.place(step), cell = fieldsOf(crystal) + FIELDS_ELECTRIC + ELECTRIC_BYTES * cellOf(place);
  const values = interpolate(cell, ELECTRIC_BYTES, fractionsOf(place));
  const ofBias = firstFloats(values), ofCharge = lastFloats(values);
  const depth = f32x4.extract_lane(isHole ? ofBias : ofCharge, 3);
  if (depth <= SURFACE_DEPTH && step > 0) {
    // Back to where the last step crossed the surface.
    const beyond: f32 = carrier.depth > SURFACE_DEPTH ? max<f32>(0, depth / (depth - carrier.depth)) : 1;
    carrier.setPlace(step, add(place, scale(sub(carrier.place(step - 1), place), beyond)));
    return false;
  }
  const sign: f32 = isHole ? 1 : -1;
  const bias = load<f32>(crystal, CRYSTAL_BIAS) * (sign / <f32>STEPS_PER_BIAS_FIELD);
  const impurity = load<f32>(crystal, CRYSTAL_IMPURITY) * (sign / <f32>STEPS_PER_CHARGE_FIELD);
  const table = crystal + (isHole ? CRYSTAL_HOLES : CRYSTAL_ELECTRONS);
  const now = velocity(table, add(scale(ofBias, bias), scale(ofCharge, impurity)));
  // Adams-Bashforth: second order at the cost of one look at the field.
  const move = step == 0 ? now : sub(scale(now, 1.5), scale(carrier.velocity, 0.5));
  carrier.setPlace(step + 1, withinGrid(add(place, move)));
  carrier.velocity = now;
  carrier.depth = depth;
  carrier.steps = step + 1;
  return true;
}

/** Asks for the field where a carrier will be if it flies straight on. */
function fetchAhead(crystal: usize, carrier: Carrier): void {
  let place = carrier.place(carrier.steps);
  for (let step = 0; step < STEPS_FETCHED; step++, place = withinGrid(add(place, carrier.velocity))) {
    fetchCell(fieldsOf(crystal) + FIELDS_ELECTRIC + ELECTRIC_BYTES * cellOf(place), ELECTRIC_BYTES);
  }
}

/** Drifts `electron` and `hole` from `start`. They take turns, so that one's work fills the other's waits. */
export function drift(crystal: usize, start: v128): void {
  electron.setPlace(0, start);
  hole.setPlace(0, start);
  let electronMoves = true, holeMoves = true;
  for (let step = 0; step < MOST_STEPS && (electronMoves || holeMoves); step++) {
    if (electronMoves) electronMoves = advance(crystal, electron, false, step);
    if (holeMoves) holeMoves = advance(crystal, hole, true, step);
    if (step % STEPS_FETCHED != 0) continue;
    if (electronMoves) fetchAhead(crystal, electron);
    if (holeMoves) fetchAhead(crystal, hole);
  }
}
