// data:psa: the interactions found in one crystal.
import { CrystalEvent } from "./crystal_event.ts";
import type { FieldType } from "./field.ts";
import { Part } from "./frame.ts";
import { defineFrameType, type FrameType, type Quantity, stored } from "./frame_type.ts";
import * as layout from "./layout.ts";

const { HIT_BYTES, PSA_HEAD_BYTES } = layout;
const FLOAT_BYTES = 4;

export class Hit extends Part {
  get status(): number {
    return this.frame.u16(this.start + layout.HIT_STATUS);
  }
  set status(value: number) {
    this.frame.setU16(this.start + layout.HIT_STATUS, value);
  }

  get segment(): number {
    return this.frame.i16(this.start + layout.HIT_SEGMENT);
  }
  set segment(value: number) {
    this.frame.setU16(this.start + layout.HIT_SEGMENT, value);
  }

  get crystal(): number {
    return this.frame.i16(this.start + layout.HIT_CRYSTAL);
  }
  set crystal(value: number) {
    this.frame.setU16(this.start + layout.HIT_CRYSTAL, value);
  }

  /** In mm, in the crystal's frame. */
  get x(): number {
    return this.frame.f32(this.start + layout.HIT_POSITION);
  }
  set x(value: number) {
    this.frame.setF32(this.start + layout.HIT_POSITION, value);
  }

  get y(): number {
    return this.frame.f32(this.start + layout.HIT_POSITION + FLOAT_BYTES);
  }
  set y(value: number) {
    this.frame.setF32(this.start + layout.HIT_POSITION + FLOAT_BYTES, value);
  }

  get z(): number {
    return this.frame.f32(this.start + layout.HIT_POSITION + 2 * FLOAT_BYTES);
  }
  set z(value: number) {
    this.frame.setF32(this.start + layout.HIT_POSITION + 2 * FLOAT_BYTES, value);
  }

  get energy(): number {
    return this.frame.f32(this.start + layout.HIT_ENERGY);
  }
  set energy(value: number) {
    this.frame.setF32(this.start + layout.HIT_ENERGY, value);
  }

  get time(): number {
    return this.frame.f32(this.start + layout.HIT_TIME);
  }
  set time(value: number) {
    this.frame.setF32(this.start + layout.HIT_TIME, value);
  }

  /** Trapping sensitivities 0-3: core electron, core hole, segment electron, segment hole. */
  trapping(term: number): number {
    return this.frame.f32(this.start + layout.HIT_TRAPPING + FLOAT_BYTES * term);
  }
  setTrapping(term: number, value: number): void {
    this.frame.setF32(this.start + layout.HIT_TRAPPING + FLOAT_BYTES * term, value);
  }

  /** The expected distance from the true position in mm, or NaN if the PSA gave none. */
  get uncertainty(): number {
    return this.#rating(layout.HIT_UNCERTAINTY) * layout.UNCERTAINTY_STEP_MM;
  }

  /** Chi-square per degree of freedom, or NaN if the PSA gave none. */
  get misfit(): number {
    return this.#rating(layout.HIT_MISFIT) * layout.MISFIT_STEP;
  }

  #rating(at: number): number {
    return this.frame.u16(layout.PSA_STATUS) === layout.PSA_STATUS_RATED ? this.frame.u8(this.start + at) : NaN;
  }
}

export class PsaView extends CrystalEvent {
  #hit = new Hit(this);

  get coreEnergy(): number {
    return this.f32(layout.PSA_CORE_ENERGY);
  }
  set coreEnergy(value: number) {
    this.setF32(layout.PSA_CORE_ENERGY, value);
  }

  get lowGainCoreEnergy(): number {
    return this.f32(layout.PSA_CORE_ENERGY + FLOAT_BYTES);
  }
  set lowGainCoreEnergy(value: number) {
    this.setF32(layout.PSA_CORE_ENERGY + FLOAT_BYTES, value);
  }

  /** The start of the signal, in samples. */
  get coreTime(): number {
    return this.f32(layout.PSA_CORE_TIME);
  }
  set coreTime(value: number) {
    this.setF32(layout.PSA_CORE_TIME, value);
  }

  get lowGainCoreTime(): number {
    return this.f32(layout.PSA_CORE_TIME + FLOAT_BYTES);
  }
  set lowGainCoreTime(value: number) {
    this.setF32(layout.PSA_CORE_TIME + FLOAT_BYTES, value);
  }

  get psaStatus(): number {
    return this.u16(layout.PSA_STATUS);
  }
  set psaStatus(value: number) {
    this.setU16(layout.PSA_STATUS, value);
  }

  get hitCount(): number {
    return this.u16(layout.PSA_HIT_COUNT);
  }

  hit(index: number): Hit {
    return this.#hit.startAt(PSA_HEAD_BYTES + HIT_BYTES * index);
  }
}

const length = (hits: number): number => PSA_HEAD_BYTES + HIT_BYTES * hits;

function check(frame: PsaView): string | undefined {
  if (frame.length < PSA_HEAD_BYTES) {
    return `its ${frame.length} bytes are fewer than the ${PSA_HEAD_BYTES} of its head`;
  }
  const hits = frame.hitCount;
  if (frame.length !== length(hits)) {
    return `its length is ${frame.length} bytes, but its hit count of ${hits} needs ${length(hits)}`;
  }
  if (!Number.isFinite(frame.coreEnergy)) return `the core's energy is ${frame.coreEnergy}`;
  for (let index = 0; index < hits; index++) {
    const hit = frame.hit(index);
    if (!Number.isFinite(hit.energy)) return `the energy of hit ${index} is ${hit.energy}`;
    if (!Number.isFinite(hit.x + hit.y + hit.z)) return `the position of hit ${index} is ${hit.x}, ${hit.y}, ${hit.z}`;
  }
}

function describe(frame: PsaView): object {
  const { crystal, crystalStatus, coreEnergy, lowGainCoreEnergy, coreTime, lowGainCoreTime, psaStatus } = frame;
  const hits = Array.from({ length: frame.hitCount }, (_, index) => {
    const hit = frame.hit(index);
    const { status, segment, crystal, x, y, z, energy, time, uncertainty, misfit } = hit;
    const trapping = [0, 1, 2, 3].map((term) => hit.trapping(term));
    const rating = psaStatus === layout.PSA_STATUS_RATED && { uncertainty, misfit };
    return { status, segment, crystal, x, y, z, energy, time, trapping, ...rating };
  });
  return { crystal, crystalStatus, coreEnergy, lowGainCoreEnergy, coreTime, lowGainCoreTime, psaStatus, hits };
}

const count = (frame: PsaView): number => frame.hitCount;
const ofHits = (read: (hit: Hit) => number, unit?: string): Quantity<PsaView> => ({
  unit,
  count,
  value: (frame, index) => read(frame.hit(index)),
});
const inHits = (type: FieldType, at: number, unit?: string): Quantity<PsaView> =>
  stored(type, PSA_HEAD_BYTES + at, unit, { count, stride: HIT_BYTES });

/** Its size is the number of hits. */
export const psa: FrameType<PsaView> = defineFrameType({
  name: "data:psa",
  id: layout.PSA_ID,
  version: "0.0",
  View: PsaView,
  length,
  initialise: (frame, hits) => frame.setU16(layout.PSA_HIT_COUNT, hits),
  check,
  describe,
  quantities: {
    "crystal.id": stored("u16", layout.FRAME_CRYSTAL),
    "core.energy": stored("f32", layout.PSA_CORE_ENERGY, "keV"),
    "core.low_gain_energy": stored("f32", layout.PSA_CORE_ENERGY + FLOAT_BYTES, "keV"),
    "core.time": { type: "f64", unit: "ns", value: (frame) => frame.coreTime * layout.SAMPLE_NS },
    "crystal.hits": stored("u16", layout.PSA_HIT_COUNT),
    "hit.crystal": { type: "u16", count, value: (frame) => frame.crystal },
    "hit.segment": inHits("i16", layout.HIT_SEGMENT),
    "hit.energy": inHits("f32", layout.HIT_ENERGY, "keV"),
    "hit.time": inHits("f32", layout.HIT_TIME),
    "hit.x": inHits("f32", layout.HIT_POSITION, "mm"),
    "hit.y": inHits("f32", layout.HIT_POSITION + FLOAT_BYTES, "mm"),
    "hit.z": inHits("f32", layout.HIT_POSITION + 2 * FLOAT_BYTES, "mm"),
    "hit.uncertainty": ofHits((hit) => hit.uncertainty, "mm"),
    "hit.misfit": ofHits((hit) => hit.misfit),
  },
});
