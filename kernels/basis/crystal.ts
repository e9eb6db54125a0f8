// What decides a crystal's signals, and its record in a kernel's memory.
import { SAMPLE_NS, SEGMENTS } from "../../runtime/adf/layout.ts";
import * as layout from "./layout.ts";
import { ELECTRONS, HOLES, velocityTable } from "./velocity.ts";

/** Net donors, in 10^10 per cm^3. They vary linearly from the front face to the back. */
export interface Impurity {
  front: number;
  back: number;
}

export interface Operation {
  /** On the core, in volts. */
  bias: number;
  kelvin: number;
  /** The time constant of the preamplifiers' first-order rise. */
  riseNs: number;
  /** As in `xdir`: element [36 x hit + seen]. */
  crosstalk?: ArrayLike<number>;
}

export const NOMINAL_IMPURITY: Impurity = { front: 1.26, back: 0.441 };
export const NOMINAL_OPERATION: Operation = { bias: 5000, kelvin: 90, riseNs: 35 };

/** How a simulated crystal differs from one that a basis describes. */
export interface Flaws {
  impurityFactor: number;
  /** By channel. */
  riseFactors: number[];
  decayNs: number[];
  electronPathMm: number;
  holePathMm: number;
}

/** Writes the record of a crystal whose fields are at the address `fields`. */
export function writeCrystal(
  memory: ArrayBufferLike,
  at: number,
  fields: number,
  operation: Operation,
  flaws?: Flaws,
): void {
  const record = new Float32Array(memory, at, layout.CRYSTAL_BYTES / 4);
  const set = (offset: number, values: ArrayLike<number>): void => record.set(values, offset / 4);
  const byLane = (value: (lane: number) => number): number[] =>
    Array.from({ length: layout.LANES }, (_, i) => value(i));
  new Uint32Array(memory, at + layout.CRYSTAL_FIELDS, 1)[0] = fields;
  set(layout.CRYSTAL_BIAS, [operation.bias]);
  set(layout.CRYSTAL_IMPURITY, [flaws?.impurityFactor ?? 1]);
  set(layout.CRYSTAL_ELECTRON_LOSS, [1 / (flaws?.electronPathMm ?? Infinity)]);
  set(layout.CRYSTAL_HOLE_LOSS, [1 / (flaws?.holePathMm ?? Infinity)]);
  set(layout.CRYSTAL_RISE, byLane((lane) => SAMPLE_NS / (operation.riseNs * (flaws?.riseFactors[lane] ?? 1))));
  set(layout.CRYSTAL_DECAY, byLane((lane) => SAMPLE_NS / (flaws?.decayNs[lane] ?? Infinity)));
  set(layout.CRYSTAL_ELECTRONS, velocityTable(ELECTRONS, operation.kelvin));
  set(layout.CRYSTAL_HOLES, velocityTable(HOLES, operation.kelvin));
  const { crosstalk } = operation;
  for (let hit = 0; crosstalk && hit < SEGMENTS; hit++) {
    const row = byLane((seen) => seen < SEGMENTS ? crosstalk[SEGMENTS * hit + seen] - Number(seen === hit) : 0);
    set(layout.CRYSTAL_CROSSTALK + layout.LANES_BYTES * hit, row);
  }
}
