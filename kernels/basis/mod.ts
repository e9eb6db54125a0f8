// The two steps that make a basis: a crystal's fields, then the signals of charges that drift in them.
// Both are cut into jobs whose results do not depend on who runs them, or in what order.
import { SAMPLE_NS } from "../../runtime/adf/layout.ts";
import type { Shape, Vector } from "../geometry/shapes.ts";
import { type Impurity, type Operation, writeCrystal } from "./crystal.ts";
import { type Basis, BASIS_CHANNELS, TRAPPING_TERMS } from "./file.ts";
import * as layout from "./layout.ts";
import { writeMesh } from "./mesh.ts";

export const FIELD_KERNEL = { entry: new URL("./assembly/field_solver.ts", import.meta.url) };
export const SIGNAL_KERNEL = { entry: new URL("./assembly/signal_solver.ts", import.meta.url) };

const ELEMENTARY_CHARGE = 1.602177e-19, GERMANIUM_PERMITTIVITY = 16 * 8.854188e-15; // C, F/mm
/** Space charge over permittivity, in V/mm^2, for 10^10 donors per cm^3. */
const CURVATURE_PER_IMPURITY = 1e7 * ELEMENTARY_CHARGE / GERMANIUM_PERMITTIVITY;

/** Of one point. */
export const SIGNAL_VALUES = BASIS_CHANNELS * layout.BASIS_SAMPLES;

type FieldExports = {
  memory: WebAssembly.Memory;
  mesh: WebAssembly.Global;
  weights: WebAssembly.Global;
  electric: WebAssembly.Global;
  solveSegments(first: number): void;
  solveCore(front: number, rear: number): number;
};

export class FieldSolver {
  #kernel: FieldExports;

  constructor(module: WebAssembly.Module, shape: Shape, readonly impurity: Impurity) {
    this.#kernel = new WebAssembly.Instance(module).exports as FieldExports;
    writeMesh(shape, this.#kernel.memory.buffer, this.#kernel.mesh.value);
  }

  /** Writes its part of `fields`, which are whole once each of the LANE_GROUPS has been solved. */
  solve(group: number, fields: ArrayBufferLike): void {
    const kernel = this.#kernel, memory = kernel.memory.buffer, { front, back } = this.impurity;
    if (4 * group === layout.CORE_LANE) {
      const depletion = kernel.solveCore(CURVATURE_PER_IMPURITY * front, CURVATURE_PER_IMPURITY * back);
      new Float32Array(fields, layout.FIELDS_DEPLETION, 1)[0] = depletion;
      const electric = new Uint8Array(memory, kernel.electric.value, layout.ELECTRIC_BYTES * layout.NODES);
      new Uint8Array(fields).set(electric, layout.FIELDS_ELECTRIC);
    } else kernel.solveSegments(4 * group);
    const from = new BigInt64Array(memory, kernel.weights.value), to = new BigInt64Array(fields, layout.FIELDS_WEIGHTS);
    for (let node = 0; node < layout.NODES; node++) to[layout.LANE_GROUPS * node + group] = from[node];
  }
}

/** Rounded up to 10 V. */
export const depletionVoltage = (fields: ArrayBufferLike): number =>
  10 * Math.ceil(new Float32Array(fields, layout.FIELDS_DEPLETION, 1)[0] / 10);

/** A basis of these points in order of segment, with its signals still zero. `order` gives each one's old index. */
export function sortedBasis(position: Float32Array, segment: Uint8Array): { basis: Basis; order: Uint32Array } {
  const points = segment.length;
  const order = Uint32Array.from(segment.keys()).sort((a, b) => segment[a] - segment[b] || a - b);
  const basis = {
    points,
    samples: layout.BASIS_SAMPLES,
    position: position.map((_, index) => position[3 * order[Math.floor(index / 3)] + index % 3]),
    segment: segment.toSorted(),
    signal: new Int16Array(SIGNAL_VALUES * points),
    scale: 1 / layout.STEPS_PER_CHARGE,
    stepNs: SAMPLE_NS,
    t0Sample: layout.BASIS_T0_SAMPLE,
  };
  return { basis, order };
}

type SignalExports = {
  memory: WebAssembly.Memory;
  current: WebAssembly.Global;
  allocate(bytes: number): number;
  segmentAt(crystal: number, x: number, y: number, z: number): number;
  shapeSignal(crystal: number, steps: number, segment: number, signal: number): void;
  computePoint(crystal: number, x: number, y: number, z: number, signal: number, trapping: number): number;
};

function pointOf(position: Float32Array, point: number): Vector {
  return [position[3 * point], position[3 * point + 1], position[3 * point + 2]];
}

/** Some points of a basis. */
export interface SolvedPoints extends Required<Pick<Basis, "signal" | "trapping">> {
  /** How many of their electrons never reach the core. */
  stranded: number;
}

export class SignalSolver {
  #kernel: SignalExports;
  #crystal: number;
  #trapping: Float32Array;
  #signal: Int16Array;
  /** [step][lane]: the charge that arrives in each sample, for `respond`. */
  readonly current: Float32Array;

  /** Only `respond` works without fields. */
  constructor(module: WebAssembly.Module, operation: Operation, fields: ArrayBufferLike = new ArrayBuffer()) {
    const kernel = this.#kernel = new WebAssembly.Instance(module).exports as SignalExports;
    const sizes = [layout.CRYSTAL_BYTES, 4 * TRAPPING_TERMS, 2 * SIGNAL_VALUES, fields.byteLength];
    const [crystal, trapping, signal, fieldsAt] = sizes.map((bytes) => kernel.allocate(bytes));
    const memory = kernel.memory.buffer;
    new Uint8Array(memory).set(new Uint8Array(fields), fieldsAt);
    writeCrystal(memory, this.#crystal = crystal, fieldsAt, operation);
    this.#trapping = new Float32Array(memory, trapping, TRAPPING_TERMS);
    this.#signal = new Int16Array(memory, signal, SIGNAL_VALUES);
    this.current = new Float32Array(memory, kernel.current.value, layout.MOST_STEPS * layout.LANES);
  }

  /** The segment that collects the charge from each point. */
  segmentsOf(position: Float32Array): Uint8Array {
    const segments = new Uint8Array(position.length / 3);
    return segments.map((_, point) => this.#kernel.segmentAt(this.#crystal, ...pointOf(position, point)));
  }

  compute(position: Float32Array): SolvedPoints {
    const points = position.length / 3, results = [this.#signal.byteOffset, this.#trapping.byteOffset] as const;
    const signal = new Int16Array(SIGNAL_VALUES * points), trapping = new Float32Array(TRAPPING_TERMS * points);
    let stranded = 0;
    for (let point = 0; point < points; point++) {
      if (!this.#kernel.computePoint(this.#crystal, ...pointOf(position, point), ...results)) stranded++;
      signal.set(this.#signal, SIGNAL_VALUES * point);
      trapping.set(this.#trapping, TRAPPING_TERMS * point);
    }
    return { signal, trapping, stranded };
  }

  /** A point's signals: `steps` of `current` through crosstalk and the preamplifier. They hold until the next call. */
  respond(segment: number, steps: number): Int16Array {
    this.#kernel.shapeSignal(this.#crystal, steps, segment, this.#signal.byteOffset);
    return this.#signal;
  }
}
