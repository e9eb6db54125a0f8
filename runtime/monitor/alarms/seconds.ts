// Counts each crystal's frames by the second of their timestamps, so that rates do not depend on the machine's load.
import { layout } from "../../adf/mod.ts";
import { TICKS_A_SECOND } from "../../sdk/units.ts";

export class Seconds {
  #all = new Map<number, Uint32Array>();
  #current = new Uint32Array();
  #from = Infinity;
  #to = -Infinity;

  /** The counts by crystal; the last is for those that do not exist. */
  at(timestamp: number): Uint32Array {
    if (timestamp >= this.#from && timestamp < this.#to) return this.#current;
    const second = Math.floor(timestamp / TICKS_A_SECOND);
    this.#from = second * TICKS_A_SECOND, this.#to = this.#from + TICKS_A_SECOND;
    if (!this.#all.has(second)) this.#all.set(second, new Uint32Array(layout.CRYSTALS + 1));
    return this.#current = this.#all.get(second) as Uint32Array<ArrayBuffer>;
  }

  take(): Map<number, Uint32Array> {
    const all = this.#all;
    this.#all = new Map(), this.#from = Infinity;
    return all;
  }
}
