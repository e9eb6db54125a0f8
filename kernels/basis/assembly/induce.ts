// The charge that one interaction induces. By Shockley and Ramo, an electrode's signal is its weighting potential at
// the hole less that at the electron.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { add, all, dot, scale, sub } from "../../tracking/assembly/lanes";
import {
  CORE_LANE, CRYSTAL_ELECTRON_LOSS, CRYSTAL_FIELDS, CRYSTAL_HOLE_LOSS, FIELDS_WEIGHTS, LANES_BYTES, MOST_STEPS,
  STEPS_PER_WEIGHT, WEIGHTS_BYTES,
} from "../layout";
import { cellOf, drift, firstFloats, fractionsOf, interpolate, lastFloats, PATH_BYTES } from "./drift";

const WEIGHTS_ALONG_PATH_BYTES = WEIGHTS_BYTES * (MOST_STEPS + 1);
const FULL_WEIGHT = <i16>STEPS_PER_WEIGHT;

/** [step][lane]: the charge that arrives in each sample, for an interaction of unit energy. */
export const current = memory.data(LANES_BYTES * MOST_STEPS, 16);

/** The last electron and the last hole that were followed. */
@unmanaged export class Carrier {
  steps: i32;

  @inline get path(): usize { return changetype<usize>(this) + 16; }
  @inline weightsAt(step: i32): usize { return this.path + PATH_BYTES + WEIGHTS_BYTES * step; }
  @inline weight(step: i32, lane: i32): i16 { return load<i16>(this.weightsAt(step) + 2 * lane); }

  /** In mm. */
  @inline lengthOf(step: i32): f32 {
    const move = sub(v128.load(this.path + 16 * step, 16), v128.load(this.path + 16 * step));
    return sqrt(dot(move, move));
  }
}
export const electron = changetype<Carrier>(memory.data(16 + PATH_BYTES + WEIGHTS_ALONG_PATH_BYTES, 16));
export const hole = changetype<Carrier>(memory.data(16 + PATH_BYTES + WEIGHTS_ALONG_PATH_BYTES, 16));

@inline function lookUpWeights(crystal: usize, carrier: Carrier, step: i32): void {
  const place = v128.load(carrier.path + 16 * step), fractions = fractionsOf(place), to = carrier.weightsAt(step);
  const cell = <usize>load<u32>(crystal, CRYSTAL_FIELDS) + FIELDS_WEIGHTS + WEIGHTS_BYTES * cellOf(place);
  for (let at = 0; at < WEIGHTS_BYTES; at += 16) v128.store(to + at, interpolate(cell + at, WEIGHTS_BYTES, fractions));
}

/** Drifts the hole, and returns the segment that collects it. */
export function followHole(crystal: usize, start: v128): i32 {
  const steps = hole.steps = drift(crystal, start, true, hole.path);
  lookUpWeights(crystal, hole, steps);
  let segment = 0;
  for (let lane = 1; lane < SEGMENTS; lane++) if (hole.weight(steps, lane) > hole.weight(steps, segment)) segment = lane;
  return segment;
}

/** Adds a carrier's part to `current`. It ends on the electrode of `lane`, and loses the share `loss` in each mm. */
function addCarrier(crystal: usize, carrier: Carrier, sign: f32, lane: i32, loss: f32): void {
  const steps = carrier.steps, end = carrier.weightsAt(steps);
  for (let step = 0; step < steps; step++) lookUpWeights(crystal, carrier, step);
  for (let at = 0; at < WEIGHTS_BYTES; at += 16) v128.store(end + at, all(0));
  if (lane == CORE_LANE) for (let core = 0; core < 2; core++) store<i16>(end + 2 * (lane + core), -FULL_WEIGHT);
  else store<i16>(end + 2 * lane, FULL_WEIGHT);

  let charge = sign / <f32>STEPS_PER_WEIGHT;
  for (let step = 0; step < steps; step++) {
    const halfLeft: f32 = 1 - 0.5 * loss * carrier.lengthOf(step), from = carrier.weightsAt(step);
    charge *= halfLeft;
    for (let at = 0; at < WEIGHTS_BYTES; at += 16) {
      const change = i16x8.sub(v128.load(from + at, WEIGHTS_BYTES), v128.load(from + at));
      const to = current + LANES_BYTES * step + 2 * at;
      v128.store(to, add(v128.load(to), scale(firstFloats(change), charge)));
      v128.store(to, add(v128.load(to, 16), scale(lastFloats(change), charge)), 16);
    }
    charge *= halfLeft;
  }
}

/** How many steps of `current` the last interaction filled. */
@inline export function inducedSteps(): i32 { return max(electron.steps, hole.steps); }

/** Fills `current` for an interaction at `start`, and returns the segment that collects its charge. */
export function induce(crystal: usize, start: v128): i32 {
  const segment = followHole(crystal, start);
  electron.steps = drift(crystal, start, false, electron.path);
  memory.fill(current, 0, LANES_BYTES * inducedSteps());
  addCarrier(crystal, hole, 1, segment, load<f32>(crystal, CRYSTAL_HOLE_LOSS));
  addCarrier(crystal, electron, -1, CORE_LANE, load<f32>(crystal, CRYSTAL_ELECTRON_LOSS));
  return segment;
}
