import { InputError } from "../../adf/error.ts";
import type { RunInfo } from "../../sdk/transition.ts";

/**
 * A run ends when its sources have. If a sender's reader is among those, the sender cannot wait for that, and must end
 * its stream as soon as its input has.
 */
export class EarlyEnd {
  isDue = false;
  #applies: boolean;

  constructor({ actors }: RunInfo, reader: string) {
    this.#applies = actors.some(({ use, options }) => use === reader && !options.endless);
  }

  /** The sender's `Hooks.advance`. */
  advance = (watermark: number): number => (this.isDue ||= this.#applies && watermark === Infinity, watermark);

  refuseMore(): void {
    if (this.isDue) throw new InputError("frames came after the end of the stream: put the reader in a run of its own");
  }
}
