// The kernel that computes a crystal's fields, one group of four lanes at a time.
import { add, all, mul, scale, sub, xOf } from "../../common/assembly/lanes";
import {
  COARSE_MM, CORE_LANE, ELECTRIC_BYTES, GRID_LENGTH, GRID_PLANE, GRID_WIDTH, MESH_CORE_DEPTH, MESH_OUTER_DEPTH, NODES,
  STEPS_PER_BIAS_FIELD, STEPS_PER_CHARGE_FIELD, STEPS_PER_DEPTH, STEPS_PER_WEIGHT,
} from "../layout";
import { depthAt, mesh, potentialAt, pull, solve, stepBack } from "./relax";
import { rounded } from "../../common/assembly/rounding";

export { mesh };
/** 4 x i16 a node. */
export const weights = heap.alloc(8 * NODES);
export const electric = heap.alloc(ELECTRIC_BYTES * NODES);

/** Closer to an electrode than this, a node's difference from it is mostly rounding. */
const LEAST_DEPTH_MM: f32 = 0.1;

/** The weighting potentials of four segments. */
export function solveSegments(first: i32): void {
  solve(first, all(0), all(0));
  for (let node = 0; node < NODES; node++) {
    const steps = scale(potentialAt(node), <f32>STEPS_PER_WEIGHT);
    v128.store64_lane(weights + 8 * node, rounded(steps, steps), 0);
  }
}

/** Minus the slope of the potentials along one axis, from the parabola through the node and the ends of its links. */
@inline function fall(node: i32, before: i32, after: i32): v128 {
  const depth = depthAt(node), here = potentialAt(node);
  const armBefore = depth / pull(depth, before), armAfter = depth / pull(depth, after);
  const fallBefore = scale(sub(potentialAt(before), here), armAfter / armBefore);
  const fallAfter = scale(sub(here, potentialAt(after)), armBefore / armAfter);
  return scale(add(fallBefore, fallAfter), 1 / (armBefore + armAfter));
}

function computeElectric(node: i32): void {
  const x = fall(node, node - 1, node + 1), y = fall(node, node - GRID_WIDTH, node + GRID_WIDTH);
  const z = fall(node, node - GRID_PLANE, node + stepBack(node / GRID_PLANE, 1));
  const xy = v128.shuffle<f32>(x, y, 0, 4, 1, 5);
  const ofBias = scale(v128.shuffle<f32>(xy, z, 0, 1, 4, 4), <f32>STEPS_PER_BIAS_FIELD);
  const ofCharge = scale(v128.shuffle<f32>(xy, z, 2, 3, 5, 5), <f32>STEPS_PER_CHARGE_FIELD);
  v128.store(electric + ELECTRIC_BYTES * node, rounded(ofBias, ofCharge));
}

/** Interpolation near the surface needs a field just beyond it: the mean of the neighbours inside. */
function extendElectric(node: i32): void {
  const x = node % GRID_WIDTH, y = node / GRID_WIDTH % GRID_WIDTH, z = node / GRID_PLANE;
  let ofBias = all(0), ofCharge = all(0), count: f32 = 0;
  for (let k = max(z - 1, 0); k <= min(z + 1, GRID_LENGTH - 1); k++) {
    for (let j = max(y - 1, 0); j <= min(y + 1, GRID_WIDTH - 1); j++) {
      for (let i = max(x - 1, 0); i <= min(x + 1, GRID_WIDTH - 1); i++) {
        const neighbour = k * GRID_PLANE + j * GRID_WIDTH + i;
        if (depthAt(neighbour) < LEAST_DEPTH_MM) continue;
        const at = electric + ELECTRIC_BYTES * neighbour;
        ofBias = add(ofBias, f32x4.convert_i32x4_s(v128.load16x4_s(at)));
        ofCharge = add(ofCharge, f32x4.convert_i32x4_s(v128.load16x4_s(at, 8)));
        count += 1;
      }
    }
  }
  const share: f32 = 1 / max<f32>(count, 1);
  v128.store(electric + ELECTRIC_BYTES * node, rounded(scale(ofBias, share), scale(ofCharge, share)));
}

@inline function depthSteps(at: usize): i16 { return <i16>nearest(load<f32>(at) * <f32>STEPS_PER_DEPTH); }

/**
 * The core's weighting potential W and the potential P of the space charge, from `front` to `rear` in V/mm².
 * At a bias V the potential is V W + P. Returns the least V that no point exceeds.
 */
export function solveCore(front: f32, rear: f32): f32 {
  solve(CORE_LANE, f32x4(0, front, 0, 0), f32x4(0, rear, 0, 0));
  let depletion: f32 = 0;
  for (let node = 0; node < NODES; node++) {
    const potential = potentialAt(node);
    const steps = mul(xOf(potential), scale(f32x4(-1, -1, 0, 0), <f32>STEPS_PER_WEIGHT));
    v128.store64_lane(weights + 8 * node, rounded(steps, steps), 0);
    if (depthAt(node) < LEAST_DEPTH_MM) continue;
    computeElectric(node);
    depletion = max(depletion, f32x4.extract_lane(potential, 1) / (1 - f32x4.extract_lane(potential, 0)));
  }
  for (let node = 0; node < NODES; node++) {
    if (depthAt(node) < LEAST_DEPTH_MM && depthAt(node) > -<f32>COARSE_MM) extendElectric(node);
    store<i16>(electric + ELECTRIC_BYTES * node, depthSteps(mesh + MESH_OUTER_DEPTH + 4 * node), 6);
    store<i16>(electric + ELECTRIC_BYTES * node, depthSteps(mesh + MESH_CORE_DEPTH + 4 * node), 14);
  }
  return depletion;
}
