// The kernel that computes the points of a basis.
import {
  BASIS_SAMPLES, BASIS_T0_SAMPLE, CORE_LANE, LANES, LANES_BYTES, MOST_STEPS, SAMPLE_PHASE, STEPS_PER_CHARGE,
  STEPS_PER_WEIGHT,
} from "../layout";
import { Carrier, drift, electron, hole } from "./drift";
import { placeAt } from "./grid";
import { collectingSegment, current, induce, inducedSteps } from "./induce";
import { addToPulse, clearPulse, respond, RESPONSE_BYTES, responses } from "./preamplifier";
import { rounded } from "../../common/assembly/rounding";

export { current };

const phases = memory.data(LANES_BYTES, 16);

export function allocate(bytes: usize): usize { return heap.alloc(bytes); }

export function segmentAt(crystal: usize, x: f32, y: f32, z: f32): i32 {
  drift(crystal, placeAt(x, y, z));
  return collectingSegment(crystal);
}

/** Writes a point's 37 traces from `steps` of `current`. */
export function shapeSignal(crystal: usize, steps: i32, segment: i32, signal: usize): void {
  for (let lane = 0; lane < LANES; lane++) store<f32>(phases + 4 * lane, <f32>SAMPLE_PHASE);
  clearPulse();
  addToPulse(crystal, steps, segment, <f32>STEPS_PER_CHARGE);
  respond(crystal, phases, BASIS_SAMPLES - BASIS_T0_SAMPLE);
  for (let lane = 0; lane <= CORE_LANE; lane++) {
    const from = responses + RESPONSE_BYTES * lane, to = signal + 2 * (BASIS_SAMPLES * lane + BASIS_T0_SAMPLE);
    for (let k = 0; k < BASIS_SAMPLES - BASIS_T0_SAMPLE; k += 8) {
      v128.store(to + 2 * k, rounded(v128.load(from + 4 * k), v128.load(from + 4 * k, 16)));
    }
  }
}

/** Minus the integral, along the carrier's path, of the signal that it has still to induce in a lane. In mm. */
function sensitivity(carrier: Carrier, sign: f32, lane: i32): f32 {
  let sum: f32 = 0;
  for (let step = 0; step < carrier.steps; step++) {
    const here: f32 = 0.5 * (<f32>carrier.weight(step, lane) + <f32>carrier.weight(step + 1, lane));
    sum += (<f32>carrier.weight(carrier.steps, lane) - here) * carrier.lengthOf(step);
  }
  return -sign * sum / <f32>STEPS_PER_WEIGHT;
}

/** Writes one point's traces and trapping terms. Returns whether its electron reached the core. */
export function computePoint(crystal: usize, x: f32, y: f32, z: f32, signal: usize, trapping: usize): bool {
  const segment = induce(crystal, placeAt(x, y, z));
  shapeSignal(crystal, inducedSteps(), segment, signal);
  v128.store(trapping, f32x4(
    sensitivity(electron, -1, CORE_LANE), sensitivity(hole, 1, CORE_LANE),
    sensitivity(electron, -1, segment), sensitivity(hole, 1, segment),
  ));
  return electron.steps < MOST_STEPS;
}
