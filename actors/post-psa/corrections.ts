// The corrections that need no more than the frame and a constant or two. Each changes the frame in place.
import { layout, type PsaView } from "agaflow";
import type { Recalibration } from "../../kernels/calibration/mod.ts";
import { scramble } from "../../kernels/common/random.ts";

export function recalibrateCore(frame: PsaView, { offset, gain }: Recalibration): void {
  frame.coreEnergy = offset + gain * frame.coreEnergy;
}

const segmentEnergies = new Float64Array(layout.SEGMENTS);

/** An offset belongs to a segment, so the hits in it share it. */
export function recalibrateSegments(frame: PsaView, segments: Recalibration[]): void {
  const count = frame.hitCount;
  for (let index = 0; index < count; index++) segmentEnergies[frame.hit(index).segment] = 0;
  for (let index = 0; index < count; index++) segmentEnergies[frame.hit(index).segment] += frame.hit(index).energy;
  for (let index = 0; index < count; index++) {
    const hit = frame.hit(index), { offset, gain } = segments[hit.segment], whole = segmentEnergies[hit.segment];
    if (whole > 0) hit.energy *= gain + offset / whole;
  }
}

export function forceToCore(frame: PsaView): void {
  const count = frame.hitCount;
  let sum = 0;
  for (let index = 0; index < count; index++) sum += frame.hit(index).energy;
  if (sum <= 0 || frame.coreEnergy <= 0) return;
  for (let index = 0; index < count; index++) frame.hit(index).energy *= frame.coreEnergy / sum;
}

export function shiftTimes(frame: PsaView, ns: number): void {
  frame.coreTime += ns / layout.SAMPLE_NS;
  frame.lowGainCoreTime += ns / layout.SAMPLE_NS;
}

export function renumber(frame: PsaView, crystal: number): void {
  frame.crystal = crystal;
  for (let index = 0, count = frame.hitCount; index < count; index++) frame.hit(index).crystal = crystal;
}

const GOLDEN_STEP = 0x9e3779b9;
const fold = (key: number, word: number): number => scramble((key ^ word) + GOLDEN_STEP | 0);
const centred = (bits: number): number => (bits + 0.5) / 2 ** 32 - 0.5;

/** Moves each hit to a random place in the cube around it. The numbers depend on the seed and the frame alone. */
export function smear(frame: PsaView, cellMm: number, seed: number): void {
  let key = fold(fold(fold(seed, frame.crystal), frame.eventNumber), frame.u32(layout.KEY_TIMESTAMP));
  key = fold(key, frame.u32(layout.PSA_CORE_ENERGY));
  for (let index = 0, count = frame.hitCount; index < count; index++) {
    const hit = frame.hit(index);
    hit.x += cellMm * centred(fold(key, 3 * index));
    hit.y += cellMm * centred(fold(key, 3 * index + 1));
    hit.z += cellMm * centred(fold(key, 3 * index + 2));
  }
}
