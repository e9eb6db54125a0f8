// data:gammas: the tracked gamma rays of one event.
import type { FieldType } from "./field.ts";
import { Frame, Part } from "./frame.ts";
import { defineFrameType, type FrameType, type Quantity, stored } from "./frame_type.ts";
import * as layout from "./layout.ts";

const { GAMMA_BYTES, GAMMAS_CURRENT_VERSION, GAMMAS_HEAD_BYTES } = layout;

/** An interaction: its place in mm, and its energy. A tracked gamma ray has them in the world. */
export class Interaction extends Part {
  get x(): number {
    return this.frame.f32(this.start);
  }
  set x(value: number) {
    this.frame.setF32(this.start, value);
  }

  get y(): number {
    return this.frame.f32(this.start + 4);
  }
  set y(value: number) {
    this.frame.setF32(this.start + 4, value);
  }

  get z(): number {
    return this.frame.f32(this.start + 8);
  }
  set z(value: number) {
    this.frame.setF32(this.start + 8, value);
  }

  get energy(): number {
    return this.frame.f32(this.start + 12);
  }
  set energy(value: number) {
    this.frame.setF32(this.start + 12, value);
  }
}

export class Gamma extends Part {
  #first = new Interaction(this.frame);
  #second = new Interaction(this.frame);

  get energy(): number {
    return this.frame.f32(this.start + layout.GAMMA_ENERGY);
  }
  set energy(value: number) {
    this.frame.setF32(this.start + layout.GAMMA_ENERGY, value);
  }

  /** The energy in the emitter's rest frame. */
  get correctedEnergy(): number {
    return this.frame.f32(this.start + layout.GAMMA_CORRECTED_ENERGY);
  }
  set correctedEnergy(value: number) {
    this.frame.setF32(this.start + layout.GAMMA_CORRECTED_ENERGY, value);
  }

  /** The tracker's figure of merit or probability. */
  get score(): number {
    return this.frame.f32(this.start + layout.GAMMA_SCORE);
  }
  set score(value: number) {
    this.frame.setF32(this.start + layout.GAMMA_SCORE, value);
  }

  /** In ns from the frame's timestamp. */
  get time(): number {
    return this.frame.f32(this.start + layout.GAMMA_TIME);
  }
  set time(value: number) {
    this.frame.setF32(this.start + layout.GAMMA_TIME, value);
  }

  get hitCount(): number {
    return this.frame.u16(this.start + layout.GAMMA_HIT_COUNT);
  }
  set hitCount(value: number) {
    this.frame.setU16(this.start + layout.GAMMA_HIT_COUNT, value);
  }

  /** 1 single, 2 Compton, 3 pair. */
  get kind(): number {
    return this.frame.u16(this.start + layout.GAMMA_KIND);
  }
  set kind(value: number) {
    this.frame.setU16(this.start + layout.GAMMA_KIND, value);
  }

  /** Of the first hit, like `segment`. */
  get crystal(): number {
    return this.frame.u16(this.start + layout.GAMMA_CRYSTAL);
  }
  set crystal(value: number) {
    this.frame.setU16(this.start + layout.GAMMA_CRYSTAL, value);
  }

  get segment(): number {
    return this.frame.u16(this.start + layout.GAMMA_SEGMENT);
  }
  set segment(value: number) {
    this.frame.setU16(this.start + layout.GAMMA_SEGMENT, value);
  }

  get first(): Interaction {
    return this.#first.startAt(this.start + layout.GAMMA_FIRST_HIT);
  }

  /** All zeros for a single. */
  get second(): Interaction {
    return this.#second.startAt(this.start + layout.GAMMA_SECOND_HIT);
  }
}

export class GammasView extends Frame {
  #gamma = new Gamma(this);

  get gammaCount(): number {
    return this.u16(layout.GAMMAS_COUNT);
  }

  gamma(index: number): Gamma {
    return this.#gamma.startAt(GAMMAS_HEAD_BYTES + GAMMA_BYTES * index);
  }
}

const length = (count: number): number => GAMMAS_HEAD_BYTES + GAMMA_BYTES * count;

function check(frame: GammasView): string | undefined {
  if (frame.length < GAMMAS_HEAD_BYTES) return `its ${frame.length} bytes are fewer than the ${length(0)} of its head`;
  const version = frame.u16(layout.GAMMAS_VERSION);
  if (version !== GAMMAS_CURRENT_VERSION) {
    return `its version is ${version}, and this release reads ${GAMMAS_CURRENT_VERSION}`;
  }
  const count = frame.gammaCount;
  if (frame.length !== length(count)) {
    return `its length is ${frame.length} bytes, but its gamma count of ${count} needs ${length(count)}`;
  }
  for (let index = 0; index < count; index++) {
    const energy = frame.gamma(index).energy;
    if (!Number.isFinite(energy)) return `the energy of gamma ray ${index} is ${energy}`;
  }
}

function describe(frame: GammasView): object {
  const point = ({ x, y, z, energy }: Interaction): object => ({ x, y, z, energy });
  return {
    gammas: Array.from({ length: frame.gammaCount }, (_, index) => {
      const { energy, correctedEnergy, score, time, hitCount, kind, crystal, segment, first, second } = frame.gamma(
        index,
      );
      return {
        energy,
        correctedEnergy,
        score,
        time,
        hitCount,
        kind,
        crystal,
        segment,
        first: point(first),
        second: point(second),
      };
    }),
  };
}

const count = (frame: GammasView): number => frame.gammaCount;
const inGammas = (type: FieldType, at: number, unit?: string): Quantity<GammasView> =>
  stored(type, GAMMAS_HEAD_BYTES + at, unit, { count, stride: GAMMA_BYTES });

/** Its size is the number of gamma rays. */
export const gammas: FrameType<GammasView> = defineFrameType({
  name: "data:gammas",
  id: layout.GAMMAS_ID,
  version: `${GAMMAS_CURRENT_VERSION}.0`,
  View: GammasView,
  length,
  initialise(frame, size) {
    frame.setU16(layout.GAMMAS_COUNT, size);
    frame.setU16(layout.GAMMAS_VERSION, GAMMAS_CURRENT_VERSION);
  },
  check,
  describe,
  quantities: {
    "gamma.fold": stored("u16", layout.GAMMAS_COUNT),
    "gamma.energy": inGammas("f32", layout.GAMMA_ENERGY, "keV"),
    "gamma.corrected_energy": inGammas("f32", layout.GAMMA_CORRECTED_ENERGY, "keV"),
    "gamma.score": inGammas("f32", layout.GAMMA_SCORE),
    "gamma.time": inGammas("f32", layout.GAMMA_TIME, "ns"),
    "gamma.hits": inGammas("u16", layout.GAMMA_HIT_COUNT),
    "gamma.kind": inGammas("u16", layout.GAMMA_KIND),
    "gamma.crystal": inGammas("u16", layout.GAMMA_CRYSTAL),
    "gamma.x": inGammas("f32", layout.GAMMA_FIRST_HIT, "mm"),
    "gamma.y": inGammas("f32", layout.GAMMA_FIRST_HIT + 4, "mm"),
    "gamma.z": inGammas("f32", layout.GAMMA_FIRST_HIT + 8, "mm"),
    "gamma.first_energy": inGammas("f32", layout.GAMMA_FIRST_HIT + 12, "keV"),
    "gamma.second_x": inGammas("f32", layout.GAMMA_SECOND_HIT, "mm"),
    "gamma.second_y": inGammas("f32", layout.GAMMA_SECOND_HIT + 4, "mm"),
    "gamma.second_z": inGammas("f32", layout.GAMMA_SECOND_HIT + 8, "mm"),
    "gamma.second_energy": inGammas("f32", layout.GAMMA_SECOND_HIT + 12, "keV"),
  },
});
