// The simulator's crystals and electronics, for interactions that are chosen and not drawn at random.
import { OPTIONS, type Settings } from "../../../actors/simulator/options.ts";
import { type Readout, traceReadout } from "../../../actors/simulator/readout.ts";
import { A180 } from "../../../kernels/geometry/mod.ts";
import { Transport, transportKernel } from "../../../kernels/transport/mod.ts";
import { specsOf, type Written } from "../../sdk/options.ts";
import { readOptions, type Surroundings } from "../../sdk/read_options.ts";
import { settingOf } from "../../sdk/setting.ts";
import { makeFrames } from "../../sdk/testing.ts";
import { loadKernel } from "../stand_ins/kernels.ts";
import { depositsOf, type Point } from "./frames.ts";

/** 10 ms, in which a preamplifier forgets the last pulse. */
const PAUSE_TICKS = 1e6;

export type Placed = Pick<Point, "at" | "keV">;

export class Detector {
  #timestamp = 0;

  private constructor(readonly crystal: number, readonly transport: Transport, readonly readout: Readout) {}

  /** `detector` is the simulator's option. */
  static async make(crystal: number, detector: Written): Promise<Detector> {
    const array = A180.map((placement, id) => id === crystal ? placement : undefined);
    const written = settingOf({ detector }, "the lab", ".");
    const settings = readOptions(specsOf(OPTIONS), written, "simulator", {} as Surroundings) as Settings;
    const transport = new Transport((await loadKernel(transportKernel)).module, array);
    return new Detector(crystal, transport, await traceReadout(array, settings, () => {}));
  }

  /** The raw frames of `repeats` pulses that differ by their noise, and the segments that collected the charge. */
  pulse(points: Placed[], repeats = 1): { raw: Uint8Array; deposits: Point[] } {
    const { transport, readout } = this, keV = points.reduce((sum, { keV }) => sum + keV, 0);
    transport.begin(0, 0);
    transport.recordEmitted([0, 0, 1], keV, keV);
    for (const { at, keV } of points) transport.recordDeposit(this.crystal, 0, at, keV);
    const decay = transport.finish();
    decay.time = 0;
    const raw = makeFrames((out) => {
      for (let repeat = 0; repeat < repeats; repeat++) {
        decay.timestamp = this.#timestamp += PAUSE_TICKS;
        readout.see(decay, repeat, out);
        readout.finish(out, () => {});
      }
    });
    return { raw, deposits: depositsOf(decay) };
  }
}
