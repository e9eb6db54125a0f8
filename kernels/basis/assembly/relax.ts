// Solves Laplace's or Poisson's equation for four potentials at once, by successive over-relaxation.
import { add, all, mul, scale, sub } from "../../common/assembly/lanes";
import {
  COARSE_MM, ELECTRODE_PROBES, GRID_LENGTH, GRID_PLANE, GRID_WIDTH, MESH_CORE_DEPTH, MESH_ELECTRODES, MESH_OUTER_DEPTH,
  NODES,
} from "../layout";

/** The slowest error to fade is half a wave between the core and the outside. */
const SLOWEST_WAVE_PER_MM: f32 = 0.105;
const COARSE_SWEEPS = 50, FINE_SWEEPS = 50, SMOOTHING_SWEEPS = 3;

export const mesh = heap.alloc(MESH_ELECTRODES + ELECTRODE_PROBES * NODES);
const depths = heap.alloc(4 * NODES), potentials = heap.alloc(16 * NODES);

/** How far a node is from the nearest electrode; zero or less if it is not in the crystal. */
@inline export function depthAt(node: i32): f32 { return load<f32>(depths + 4 * node); }
@inline export function potentialAt(node: i32): v128 { return v128.load(potentials + 16 * node); }
@inline function setPotential(node: i32, value: v128): void { v128.store(potentials + 16 * node, value); }

/** The step to the next node along z. No field crosses the passivated back face, so it acts as a mirror. */
@inline export function stepBack(z: i32, mm: i32): i32 { return (z == GRID_LENGTH - 1 ? -mm : mm) * GRID_PLANE; }

/** Nodes outside the crystal hold the share of their surroundings that each lane's electrode covers. */
function setBoundary(firstElectrode: i32): void {
  const electrodes = i32x4.add(i32x4.splat(firstElectrode), i32x4(0, 1, 2, 3));
  for (let node = 0; node < NODES; node++) {
    const depth = min(load<f32>(mesh + MESH_OUTER_DEPTH + 4 * node), load<f32>(mesh + MESH_CORE_DEPTH + 4 * node));
    store<f32>(depths + 4 * node, depth);
    let covered = i32x4.splat(0);
    for (let probe = 0; depth <= 0 && probe < ELECTRODE_PROBES; probe++) {
      const electrode = load<u8>(mesh + MESH_ELECTRODES + ELECTRODE_PROBES * node + probe);
      covered = i32x4.sub(covered, i32x4.eq(electrodes, i32x4.splat(electrode)));
    }
    setPotential(node, scale(f32x4.convert_i32x4_s(covered), <f32>1 / <f32>ELECTRODE_PROBES));
  }
}

/** An electrode that cuts a link at a fraction t of its length pulls 1 / t times as hard. This is depth / t. */
@inline export function pull(depth: f32, neighbour: i32): f32 { return depth - min<f32>(depthAt(neighbour), 0); }

function balanceNearElectrode(node: i32, mm: i32, back: i32, charge: v128): v128 {
  const depth = depthAt(node);
  let sum = scale(charge, depth), total: f32 = 0;
  for (let axis = 0, step = mm; axis < 3; axis++, step *= GRID_WIDTH) {
    const before = node - step, after = node + (axis == 2 ? back : step);
    const pullBefore = pull(depth, before), pullAfter = pull(depth, after);
    sum = add(sum, add(scale(potentialAt(before), pullBefore), scale(potentialAt(after), pullAfter)));
    total += pullBefore + pullAfter;
  }
  return scale(sum, 1 / total);
}

/** One pass over the nodes that are `mm` apart. The space charge runs from `front` to `rear`, in V/mm². */
function sweep(mm: i32, overshoot: f32, front: v128, rear: v128): void {
  const kept = all(1 - overshoot), sixth = all(overshoot / 6), row = mm * GRID_WIDTH, plane = mm * GRID_PLANE;
  for (let z = mm; z < GRID_LENGTH; z += mm) {
    const charge = scale(add(front, scale(sub(rear, front), <f32>z / <f32>(GRID_LENGTH - 1))), <f32>(mm * mm));
    const back = stepBack(z, mm);
    for (let y = mm; y < GRID_WIDTH - mm; y += mm) {
      const first = z * GRID_PLANE + y * GRID_WIDTH;
      let last = potentialAt(first);
      for (let node = first + mm; node < first + GRID_WIDTH - mm; node += mm) {
        const depth = depthAt(node), old = potentialAt(node);
        if (depth > <f32>mm) {
          const across = add(potentialAt(node - row), potentialAt(node + row));
          const along = add(potentialAt(node - plane), potentialAt(node + back));
          const others = add(add(across, along), add(potentialAt(node + mm), charge));
          // The node just computed comes in last, so that the rest need not wait for it.
          last = add(add(mul(old, kept), mul(others, sixth)), mul(last, sixth));
          setPotential(node, last);
        } else if (depth > 0) {
          last = add(mul(old, kept), scale(balanceNearElectrode(node, mm, back, charge), overshoot));
          setPotential(node, last);
        } else last = old;
      }
    }
  }
}

function converge(mm: i32, sweeps: i32, front: v128, rear: v128): void {
  const overshoot: f32 = 2 / (1 + SLOWEST_WAVE_PER_MM * <f32>mm / Mathf.sqrt(3));
  for (let pass = 0; pass < sweeps + SMOOTHING_SWEEPS; pass++) sweep(mm, pass < sweeps ? overshoot : 1, front, rear);
}

/** Gives the nodes between those of the coarse grid the mean of the coarse nodes around them. */
function refine(): void {
  for (let node = 0; node < NODES; node++) {
    if (depthAt(node) <= 0) continue;
    const dx = node % GRID_WIDTH & 1, dy = (node / GRID_WIDTH % GRID_WIDTH & 1) * GRID_WIDTH;
    const dz = (node / GRID_PLANE & 1) * GRID_PLANE;
    let sum = all(0);
    for (let corner = 0; corner < 8; corner++) {
      sum = add(sum, potentialAt(node + (corner & 1 ? dx : -dx) + (corner & 2 ? dy : -dy) + (corner & 4 ? dz : -dz)));
    }
    setPotential(node, scale(sum, 0.125));
  }
}

/** Each lane has one electrode at 1 and the others at 0, and its own space charge. */
export function solve(firstElectrode: i32, front: v128, rear: v128): void {
  setBoundary(firstElectrode);
  converge(COARSE_MM, COARSE_SWEEPS, front, rear);
  refine();
  converge(1, FINE_SWEEPS, front, rear);
}
