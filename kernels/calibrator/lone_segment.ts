// Picks the raw frames in which one segment took the whole charge.
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import type { TracesView } from "../../runtime/adf/mod.ts";

const LEAST_KEV = 250;
/** Noise, plus a share of the energy: crosstalk in the quiet segments, and trapping in the one that is hit. */
const NOISE_KEV = 5, CROSSTALK_SHARE = 0.002, TRAPPED_SHARE = 0.02;

export class LoneSegment {
  /** Of the last frame, in keV: the segments, then the core. */
  readonly energies = new Float64Array(SEGMENTS + 1);
  readonly dead: number[];

  /** A gain of 0 marks a dead segment. */
  constructor(readonly gains: number[]) {
    this.dead = gains.slice(0, SEGMENTS).flatMap((gain, segment) => gain > 0 ? [] : [segment]);
  }

  /** The segment, or -1. If none shows the charge, it was in the crystal's one dead segment. */
  find(frame: TracesView): number {
    const { energies, gains } = this, core = energies[SEGMENTS] = gains[SEGMENTS] * frame.coreEnergy;
    if (core < LEAST_KEV) return -1;
    let hit = -1;
    for (let segment = 0; segment < SEGMENTS; segment++) {
      const keV = energies[segment] = gains[segment] * frame.segment(segment).energy;
      if (keV < NOISE_KEV + CROSSTALK_SHARE * core) continue;
      if (hit >= 0 || Math.abs(keV - core) > NOISE_KEV + TRAPPED_SHARE * core) return -1;
      hit = segment;
    }
    if (hit >= 0 || this.dead.length !== 1) return hit;
    energies[this.dead[0]] = core;
    return this.dead[0];
  }
}
