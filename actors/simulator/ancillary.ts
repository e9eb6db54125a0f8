// A particle detector beside the array. It measures the excitation energy, which is all that the decay emitted.
import { defineFrameType, type FrameType, layout, MESSAGE_IDS, TimeHeap, type TruthView } from "agaflow";
import type { Sink } from "./backlog.ts";

const PAYLOAD_BYTES = 4; // f32, keV

export const ancillary: FrameType = defineFrameType({
  name: "data:ranc0",
  id: MESSAGE_IDS.get("data:ranc0")!,
  version: "65000.0",
});

export class Ancillary {
  /** Frames that wait out the delay: each one's timestamp, with its energy as the rank. */
  #waiting = new TimeHeap();
  #delayTicks: number;

  constructor(delayNs: number) {
    this.#delayTicks = Math.round(delayNs / layout.TICK_NS);
  }

  see(decay: TruthView, extraNs = 0): void {
    let energy = 0;
    for (let index = 0; index < decay.emittedCount; index++) energy += decay.emitted(index).restEnergy;
    this.#waiting.push(decay.timestamp + this.#delayTicks + Math.round(extraNs / layout.TICK_NS), energy);
  }

  /** Gives out the frames that are due by a timestamp. */
  release(timestamp: number, out: Sink): void {
    for (const waiting = this.#waiting; waiting.size > 0 && waiting.time <= timestamp; waiting.pop()) {
      const frame = out.create(ancillary, PAYLOAD_BYTES);
      frame.timestamp = waiting.time;
      frame.setF32(layout.KEY_BYTES, waiting.rank);
    }
  }
}
