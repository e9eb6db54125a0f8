// Calibrates raw crystal frames.
import { CHANNEL_DEAD, SAMPLE_NS, SEGMENTS } from "../../runtime/adf/layout.ts";
import type { Frame } from "../../runtime/adf/mod.ts";
import type { Channel, Crosstalk } from "../calibration/mod.ts";
import * as layout from "./layout.ts";

export { PILED_UP } from "./layout.ts";

export const preprocessKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

export interface CrystalConstants {
  /** Segments 0-35, then the cores. A segment with a gain of zero is dead. */
  channels: Omit<Channel, "riseTime">[];
  inverseCrosstalk: Crosstalk;
  /** The dead segment that is given the energy which the core has and the others lack. */
  recoveredSegment?: number;
  /** A multiple of 8. */
  baselineSamples: number;
  subtractsBaseline: boolean;
  findsStart: boolean;
  /** In keV; Infinity finds no pile-up. */
  pileUpTolerance: number;
}

interface Exports {
  memory: WebAssembly.Memory;
  reserve(bytes: number): number;
  preprocess(constants: number, raw: number, calibrated: number): number;
}

/** It keeps nothing from one frame to the next, so all actors of a thread can share one. */
export class Preprocessor {
  /** The last frame calibrated lies at `offset` in `data`. */
  data!: DataView;
  offset = 0;
  #kernel: Exports;
  #bytes!: Uint8Array;
  #raw = 0;
  #capacity = 0;

  constructor(module: WebAssembly.Module) {
    this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
  }

  /** Returns the number that stands for these constants in `calibrate`. */
  addCrystal(crystal: CrystalConstants): number {
    const start = this.#reserve(layout.CONSTANTS_BYTES), { data } = this;
    const setFloat = (at: number, value: number): void => data.setFloat32(start + at, value, true);
    const setInteger = (at: number, value: number): void => data.setInt32(start + at, value, true);
    crystal.channels.forEach(({ gain, threshold, decayNs, shiftNs }, channel) => {
      const at = 4 * channel, isSegment = channel < SEGMENTS, dead = isSegment && gain === 0;
      const delay = isSegment ? -shiftNs / SAMPLE_NS : 0, lag = Math.floor(delay), decay = 4 * SAMPLE_NS / decayNs;
      // A lane's integral stops four samples short; half of that step goes into the gain.
      const weight = gain * (1 + decay / 2);
      setFloat(layout.GAINS + at, gain);
      setFloat(layout.THRESHOLDS + at, dead && channel !== crystal.recoveredSegment ? Infinity : threshold);
      setInteger(layout.LAGS + at, lag);
      setFloat(layout.NEAR_WEIGHTS + at, weight * (1 + lag - delay));
      setFloat(layout.FAR_WEIGHTS + at, weight * (delay - lag));
      setFloat(layout.DECAYS + at, decay);
      setInteger(layout.STATUSES + at, dead ? CHANNEL_DEAD : 0);
    });
    setInteger(layout.RECOVERED_SEGMENT, crystal.recoveredSegment ?? -1);
    setInteger(layout.BASELINE_SAMPLES, crystal.baselineSamples);
    setInteger(layout.SUBTRACTS_BASELINE, Number(crystal.subtractsBaseline));
    setInteger(layout.FINDS_START, Number(crystal.findsStart));
    setFloat(layout.PILE_UP_TOLERANCE, crystal.pileUpTolerance);
    new Float32Array(data.buffer, start + layout.INVERSE_CROSSTALK).set(crystal.inverseCrosstalk);
    return start;
  }

  /**
   * Takes a sound frame whose traces are longer than the baseline. One frame fills the fastest cache, so they go
   * singly. Returns the number of fired segments, plus `PILED_UP` if that applies.
   */
  calibrate(constants: number, frame: Frame): number {
    if (frame.length > this.#capacity) {
      this.#capacity = Math.max(frame.length, 2 * this.#capacity);
      const room = (): number => this.#reserve(this.#capacity + 2 * layout.MARGIN_BYTES) + layout.MARGIN_BYTES;
      [this.#raw, this.offset] = [room(), room()];
    }
    this.#bytes.set(frame.bytes, this.#raw);
    return this.#kernel.preprocess(constants, this.#raw, this.offset);
  }

  #reserve(bytes: number): number {
    const start = this.#kernel.reserve(bytes), { buffer } = this.#kernel.memory;
    this.data = new DataView(buffer);
    this.#bytes = new Uint8Array(buffer);
    return start;
  }
}
