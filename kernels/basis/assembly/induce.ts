// The charge that one interaction induces. By Shockley and Ramo, an electrode's signal is its weighting potential at
// the hole less that at the electron.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { add, all, scale } from "../../common/assembly/lanes";
import {
  CORE_LANE, CRYSTAL_ELECTRON_LOSS, CRYSTAL_HOLE_LOSS, FIELDS_WEIGHTS, LANES_BYTES, MOST_STEPS, STEPS_PER_WEIGHT,
  WEIGHTS_BYTES,
} from "../layout";
import { Carrier, drift, electron, hole } from "./drift";
import { cellOf, fetchCell, fieldsOf, firstFloats, fractionsOf, interpolate, lastFloats } from "./grid";

const FULL_WEIGHT = <i16>STEPS_PER_WEIGHT;

/** [step][lane]: the charge that arrives in each sample, for an interaction of unit energy. */
export const current = memory.data(LANES_BYTES * MOST_STEPS, 16);

@inline function weightsCell(crystal: usize, place: v128): usize {
  return fieldsOf(crystal) + FIELDS_WEIGHTS + WEIGHTS_BYTES * cellOf(place);
}

function fetchWeights(crystal: usize, carrier: Carrier): void {
  for (let step = 0; step <= carrier.steps; step++) fetchCell(weightsCell(crystal, carrier.place(step)), WEIGHTS_BYTES);
}

@inline function lookUpWeights(crystal: usize, carrier: Carrier, step: i32): void {
  const place = carrier.place(step), cell = weightsCell(crystal, place), fractions = fractionsOf(place);
  const to = carrier.weightsAt(step);
  for (let at = 0; at < WEIGHTS_BYTES; at += 16) v128.store(to + at, interpolate(cell + at, WEIGHTS_BYTES, fractions));
}

/** The segment on which the hole has ended. */
export function collectingSegment(crystal: usize): i32 {
  const end = hole.steps;
  lookUpWeights(crystal, hole, end);
  let segment = 0;
  for (let lane = 1; lane < SEGMENTS; lane++) if (hole.weight(end, lane) > hole.weight(end, segment)) segment = lane;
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
  drift(crystal, start);
  fetchWeights(crystal, hole);
  fetchWeights(crystal, electron);
  const segment = collectingSegment(crystal);
  memory.fill(current, 0, LANES_BYTES * inducedSteps());
  addCarrier(crystal, hole, 1, segment, load<f32>(crystal, CRYSTAL_HOLE_LOSS));
  addCarrier(crystal, electron, -1, CORE_LANE, load<f32>(crystal, CRYSTAL_ELECTRON_LOSS));
  return segment;
}
