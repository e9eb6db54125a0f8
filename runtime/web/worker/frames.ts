// Frames as the plain data that the page draws.
import type { Vector } from "../../../kernels/geometry/mod.ts";
import { type Frame, type PsaView, type TruthView } from "../../adf/mod.ts";
import { makeFrames } from "../../sdk/testing.ts";

export interface Point {
  crystal: number;
  segment: number;
  /** In mm, in the crystal's frame. */
  at: Vector;
  keV: number;
}

export interface FoundPoint extends Point {
  /** In mm, or NaN. */
  uncertainty: number;
  misfit: number;
  /** The start of the signal, in samples. */
  time: number;
}

export const listOf = <Item>(length: number, item: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => item(index));

export const distance = (a: Vector, b: Vector): number => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);

export const nearest = <Item extends { at: Vector }>(items: Item[], to: Vector): Item | undefined =>
  items.reduce((best, item) => distance(item.at, to) < distance(best.at, to) ? item : best, items[0]);

export const streamOf = (frames: Frame[]): Uint8Array =>
  makeFrames((out) => frames.forEach(({ data, offset }) => out.add(data, offset)));

export const hitsOf = (frame: PsaView): FoundPoint[] =>
  listOf(frame.hitCount, (index) => {
    const { segment, x, y, z, energy, uncertainty, misfit, time } = frame.hit(index);
    return { crystal: frame.crystal, segment, at: [x, y, z], keV: energy, uncertainty, misfit, time };
  });

/** By owner, then in their order. */
export const depositsOf = (frame: TruthView): (Point & { owner: number })[] =>
  listOf(frame.depositCount, (index) => {
    const { crystal, segment, x, y, z, energy, owner } = frame.deposit(index);
    return { crystal, segment, at: [x, y, z], keV: energy, owner };
  });
