// The tracking kernel's typed wrapper.
import { GAMMA_BYTES, GAMMAS_HEAD_BYTES, HIT_BYTES } from "../../runtime/adf/layout.ts";
import type { Geometry } from "../geometry/placements.ts";
import type { Vector } from "../geometry/shapes.ts";
import { CRYSTAL_BYTES, OUTCOME_WORDS, TABLE_FIRST_BITS, TABLE_ROWS, TABLE_SHIFT } from "./layout.ts";
import { oftSections } from "./oft_sections.ts";

export const trackingKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

/** In keV and mm. */
export interface OftParameters {
  position_error: number;
  energy_error: number;
  track_cut: number;
  single_cut: number;
  isolation: number;
  inner_radius: number;
}

export interface TrackerSettings {
  geometry: Geometry;
  source: Vector;
  /** Of the emitter, as a fraction of the speed of light. */
  velocity: Vector;
  method: { oft: OftParameters };
}

interface Exports {
  memory: WebAssembly.Memory;
  FREE: WebAssembly.Global;
  CRYSTAL_TABLE: WebAssembly.Global;
  OFT_LEG_TABLE: WebAssembly.Global;
  OFT_PAIR_TABLE: WebAssembly.Global;
  setEmitter(...sourceAndVelocity: number[]): void;
  setOftCuts(track: number, single: number, isolation: number): void;
  setOftErrors(position: number, energy: number, innerRadius: number): void;
  track(batch: number, offsets: number, count: number, outcomes: number, frames: number): void;
}

const PAGE_BYTES = 1 << 16;
const aligned = (address: number): number => (address + 63) & ~63;

const TABLE_ENERGIES = new Float32Array(
  Int32Array.from({ length: TABLE_ROWS }, (_, row) => TABLE_FIRST_BITS + (row << TABLE_SHIFT)).buffer,
);

export class Tracker {
  /** Holds the data:gammas frames of the last call. */
  data: DataView;
  #kernel: Exports;

  constructor(module: WebAssembly.Module, { geometry, source, velocity, method }: TrackerSettings) {
    const kernel = this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
    this.data = new DataView(kernel.memory.buffer);
    kernel.setEmitter(...source, ...velocity);
    geometry.forEach((placement, id) => {
      if (!placement) return;
      const axes = [0, 1, 2].flatMap((axis) => [...placement.rotation.map((row) => row[axis]), 0]);
      this.#put(kernel.CRYSTAL_TABLE.value + CRYSTAL_BYTES * id, [...axes, ...placement.translation]);
    });
    this.#useOft(method.oft);
  }

  /** Tracks the events at `offsets` in `batch`. Returns an outcome for each, as layout.ts describes it. */
  track(batch: Uint8Array, offsets: Uint32Array): Int32Array {
    const { memory, FREE } = this.#kernel, count = offsets.length;
    const batchAt = aligned(FREE.value), offsetsAt = aligned(batchAt + batch.length);
    const outcomesAt = offsetsAt + 4 * count, framesAt = aligned(outcomesAt + 4 * OUTCOME_WORDS * count);
    const end = framesAt + GAMMAS_HEAD_BYTES * count + GAMMA_BYTES * Math.ceil(batch.length / HIT_BYTES);
    if (end > memory.buffer.byteLength) {
      memory.grow(Math.ceil((end - memory.buffer.byteLength) / PAGE_BYTES));
      this.data = new DataView(memory.buffer);
    }
    new Uint8Array(memory.buffer).set(batch, batchAt);
    new Uint32Array(memory.buffer, offsetsAt).set(offsets);
    this.#kernel.track(batchAt, offsetsAt, count, outcomesAt, framesAt);
    return new Int32Array(memory.buffer, outcomesAt, OUTCOME_WORDS * count);
  }

  #put(address: number, values: ArrayLike<number>): void {
    new Float32Array(this.#kernel.memory.buffer, address).set(values);
  }

  #useOft(parameters: OftParameters): void {
    const kernel = this.#kernel, rows = Array.from(TABLE_ENERGIES, oftSections);
    this.#put(kernel.OFT_LEG_TABLE.value, rows.flatMap(({ compton, photo }) => [...compton, ...photo]));
    this.#put(kernel.OFT_PAIR_TABLE.value, rows.flatMap(({ pair, total }) => [...pair, total, 0]));
    kernel.setOftCuts(parameters.track_cut, parameters.single_cut, parameters.isolation);
    kernel.setOftErrors(parameters.position_error, parameters.energy_error, parameters.inner_radius);
  }
}
