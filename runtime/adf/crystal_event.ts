// What the frames of one crystal have in common, and how crystals are named.
import { Frame } from "./frame.ts";
import * as layout from "./layout.ts";

const SHAPES = "ABC";

/** "00A" is 0, "00B" is 1, "59C" is 179. Undefined for any other text. */
export function crystalId(name: string): number | undefined {
  const match = /^([0-5]\d)([ABC])$/.exec(name.toUpperCase());
  return match ? SHAPES.length * Number(match[1]) + SHAPES.indexOf(match[2]) : undefined;
}

export const crystalShape = (id: number): string => SHAPES[id % SHAPES.length];
export const crystalName = (id: number): string =>
  String(Math.floor(id / SHAPES.length)).padStart(2, "0") + crystalShape(id);

/** The crystal that a frame comes from, or -1 if its type names none. */
export function crystalOf(frame: Frame): number {
  const id = frame.id;
  const named = id === layout.PSA_ID || id === layout.CCRYSTAL_ID || id === layout.CRYSTAL_ID;
  return named ? frame.u16(layout.FRAME_CRYSTAL) : -1;
}

export class CrystalEvent extends Frame {
  get crystal(): number {
    return this.u16(layout.FRAME_CRYSTAL);
  }
  set crystal(value: number) {
    this.setU16(layout.FRAME_CRYSTAL, value);
  }

  get crystalStatus(): number {
    return this.u16(layout.FRAME_CRYSTAL_STATUS);
  }
  set crystalStatus(value: number) {
    this.setU16(layout.FRAME_CRYSTAL_STATUS, value);
  }
}
