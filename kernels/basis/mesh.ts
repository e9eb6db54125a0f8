// A crystal's shape as the solver sees it, and the points of its basis.
import * as geometry from "../geometry/shapes.ts";
import * as layout from "./layout.ts";

const { GRID_HALF_WIDTH, GRID_LENGTH, ELECTRODE_PROBES, NODES } = layout;

// The dead layer around the bore conducts, so it is part of the core. The bore's tip is round.
const CORE_RADIUS = geometry.BORE_RADIUS + geometry.BORE_DEAD_LAYER;
const CORE_TIP_CENTRE = geometry.BORE_START + geometry.BORE_RADIUS;

const outerDepth = (shape: geometry.Shape, x: number, y: number, z: number): number =>
  Math.min(z, -geometry.distanceOutside(shape, x, y, z));

const coreDepth = (x: number, y: number, z: number): number =>
  Math.sqrt(x * x + y * y + Math.max(0, CORE_TIP_CENTRE - z) ** 2) - CORE_RADIUS;

/** Points spread evenly through the 1 mm cube around a node, along every axis. */
const PROBES = Array.from(
  { length: ELECTRODE_PROBES },
  (_, probe) =>
    [1, 3, 5].map((stride) => ((stride * probe + stride) % ELECTRODE_PROBES + 0.5) / ELECTRODE_PROBES - 0.5),
);

export function writeMesh(shape: geometry.Shape, memory: ArrayBufferLike, mesh: number): void {
  const outer = new Float32Array(memory, mesh + layout.MESH_OUTER_DEPTH, NODES);
  const core = new Float32Array(memory, mesh + layout.MESH_CORE_DEPTH, NODES);
  const electrodes = new Uint8Array(memory, mesh + layout.MESH_ELECTRODES, ELECTRODE_PROBES * NODES);
  electrodes.fill(layout.NO_ELECTRODE);
  for (let z = 0, node = 0; z < GRID_LENGTH; z++) {
    for (let y = -GRID_HALF_WIDTH; y <= GRID_HALF_WIDTH; y++) {
      for (let x = -GRID_HALF_WIDTH; x <= GRID_HALF_WIDTH; x++, node++) {
        const first = ELECTRODE_PROBES * node;
        outer[node] = outerDepth(shape, x, y, z);
        core[node] = coreDepth(x, y, z);
        if (core[node] <= 0) electrodes.fill(layout.CORE_LANE, first, first + ELECTRODE_PROBES);
        if (outer[node] > 0 || outer[node] < -layout.COARSE_MM) continue;
        for (let probe = 0; probe < ELECTRODE_PROBES; probe++) {
          const offset = PROBES[probe];
          electrodes[first + probe] = geometry.electrodeAt(shape, x + offset[0], y + offset[1], z + offset[2]);
        }
      }
    }
  }
}

// The grid is the collaboration's: off the axis, so that no point lies on a boundary between segments.
const BASIS_STEP_MM = 2, FIRST_ACROSS_MM = -39.75, FIRST_DEPTH_MM = 1.25;

/** The x, y and z of each point of the 2 mm grid that lies in the crystal. */
export function gridPoints(shape: geometry.Shape): Float32Array {
  const points: number[] = [];
  for (let z = FIRST_DEPTH_MM; z < geometry.CRYSTAL_LENGTH; z += BASIS_STEP_MM) {
    for (let y = FIRST_ACROSS_MM; y < GRID_HALF_WIDTH; y += BASIS_STEP_MM) {
      for (let x = FIRST_ACROSS_MM; x < GRID_HALF_WIDTH; x += BASIS_STEP_MM) {
        if (outerDepth(shape, x, y, z) > 0 && coreDepth(x, y, z) > 0) points.push(x, y, z);
      }
    }
  }
  return Float32Array.from(points);
}
