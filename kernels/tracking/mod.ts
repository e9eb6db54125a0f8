// The tracking kernel's typed wrapper.
import { InputError } from "../../runtime/adf/error.ts";
import { GAMMA_BYTES, GAMMAS_HEAD_BYTES, HIT_BYTES } from "../../runtime/adf/layout.ts";
import { aligned } from "../common/memory.ts";
import type { Vector } from "../geometry/mod.ts";
import { OUTCOME_WORDS } from "./layout.ts";
import { oftSections } from "./oft_sections.ts";
import { type ArrayTable, attenuationRow, byEnergy } from "./tables.ts";
import { NETWORKS, type Weights } from "./weights.ts";

export { type ArrayTable, arrayTable } from "./tables.ts";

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

type Table = "CRYSTAL_TABLE" | "ATTENUATION_TABLE" | "OFT_LEG_TABLE" | "OFT_PAIR_TABLE";

interface Exports extends Record<Table, WebAssembly.Global> {
  memory: WebAssembly.Memory;
  reserve(bytes: number): number;
  setEmitter(...sourceAndVelocity: number[]): void;
  setShell(innerRadius: number, coverage: number): void;
  setOftCuts(track: number, single: number, isolation: number): void;
  setOftErrors(position: number, energy: number, innerRadius: number): void;
  setLeastScore(score: number): void;
  weightsOf(network: number): number;
  weightBytesOf(network: number): number;
  track(batch: number, offsets: number, count: number, outcomes: number, frames: number, withOft: boolean): void;
}

/** Give it an array and a method before the first events. The emitter starts at rest at the centre. */
export class Tracker<More = unknown> {
  /** Holds the data:gammas frames of the last call. */
  data: DataView;
  protected readonly kernel: Exports & More;
  #withOft = false;
  #room = { at: 0, bytes: 0 };

  constructor(module: WebAssembly.Module) {
    this.kernel = new WebAssembly.Instance(module).exports as Exports & More;
    this.data = new DataView(this.kernel.memory.buffer);
  }

  setArray({ crystals, innerRadius, coverage }: ArrayTable): void {
    this.#fill("CRYSTAL_TABLE", crystals);
    this.kernel.setShell(innerRadius, coverage);
  }

  /** For events that hold no data:recoil frame. The velocity is a fraction of the speed of light. */
  setEmitter(source: Vector, velocity: Vector): void {
    this.kernel.setEmitter(...source, ...velocity);
  }

  useOft(parameters: OftParameters): void {
    this.#withOft = true;
    this.#fill("OFT_LEG_TABLE", byEnergy((keV) => [...oftSections(keV).compton, ...oftSections(keV).photo]));
    this.#fill("OFT_PAIR_TABLE", byEnergy((keV) => [...oftSections(keV).pair, oftSections(keV).total, 0]));
    this.kernel.setOftCuts(parameters.track_cut, parameters.single_cut, parameters.isolation);
    this.kernel.setOftErrors(parameters.position_error, parameters.energy_error, parameters.inner_radius);
  }

  useLikelihood(weights: Weights, leastScore: number): void {
    this.#withOft = false;
    this.#fill("ATTENUATION_TABLE", byEnergy(attenuationRow));
    weights.forEach((bytes, network) => {
      const room = this.weightsOf(network);
      if (bytes.length !== room.length) {
        throw new InputError(`weights: network "${NETWORKS[network]}" has ${bytes.length} bytes, not ${room.length}`);
      }
      room.set(bytes);
    });
    this.kernel.setLeastScore(leastScore);
  }

  /** Tracks the events at `offsets` in `batch`. Returns an outcome for each, as layout.ts describes it. */
  track(batch: Uint8Array, offsets: Uint32Array): Int32Array {
    const count = offsets.length, listBytes = aligned(offsets.byteLength);
    const frameBytes = GAMMAS_HEAD_BYTES * count + GAMMA_BYTES * Math.ceil(batch.length / HIT_BYTES);
    const batchAt = this.#roomFor(aligned(batch.length) + (1 + OUTCOME_WORDS) * listBytes + frameBytes);
    const offsetsAt = batchAt + aligned(batch.length), outcomesAt = offsetsAt + listBytes, { buffer } = this.data;
    new Uint8Array(buffer).set(batch, batchAt);
    new Uint32Array(buffer, offsetsAt).set(offsets);
    this.kernel.track(batchAt, offsetsAt, count, outcomesAt, outcomesAt + OUTCOME_WORDS * listBytes, this.#withOft);
    return new Int32Array(buffer, outcomesAt, OUTCOME_WORDS * count);
  }

  protected weightsOf(network: number): Uint8Array {
    return new Uint8Array(this.data.buffer, this.kernel.weightsOf(network), this.kernel.weightBytesOf(network));
  }

  #roomFor(bytes: number): number {
    if (bytes > this.#room.bytes) {
      this.#room = { at: this.kernel.reserve(2 * bytes), bytes: 2 * bytes };
      this.data = new DataView(this.kernel.memory.buffer);
    }
    return this.#room.at;
  }

  #fill(table: Table, values: ArrayLike<number>): void {
    new Float32Array(this.data.buffer, this.kernel[table].value).set(values);
  }
}
