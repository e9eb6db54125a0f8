// The energies of one frame: gains, crosstalk, thresholds, and the recovery of a dead segment.
import { CHANNEL_ENERGY, CORES, SEGMENTS } from "../../../runtime/adf/layout";
import { GAINS, INVERSE_CROSSTALK, RECOVERED_SEGMENT, THRESHOLDS } from "../layout";
import { headOf } from "./channels";

/** Trapping and gain errors leave the segments' sum short of the core by up to this share, with no segment missing. */
const SUM_TOLERANCE: f32 = 0.01;
const COLUMN_BYTES = 4 * SEGMENTS;

const measured = memory.data(COLUMN_BYTES, 16);
/** f32 by channel, in keV; zero for a segment without net charge. */
export const energies = memory.data(4 * (SEGMENTS + CORES), 16);

@inline export function energyOf(channel: i32): f32 {
  return load<f32>(energies + 4 * channel);
}

@inline function thresholdOf(constants: usize, segment: i32): f32 {
  return load<f32>(constants + 4 * segment, THRESHOLDS);
}

/** energy[seen] = sum over hit of xinv[hit][seen] x measured[hit], twelve segments at a time. */
function undoCrosstalk(constants: usize): void {
  for (let seen: usize = 0; seen < <usize>COLUMN_BYTES; seen += 48) {
    let first = f32x4.splat(0), second = first, third = first;
    for (let hit = 0; hit < SEGMENTS; hit++) {
      const energy = v128.load32_splat(measured + 4 * hit), column = constants + COLUMN_BYTES * hit + seen;
      first = f32x4.add(first, f32x4.mul(energy, v128.load(column, INVERSE_CROSSTALK)));
      second = f32x4.add(second, f32x4.mul(energy, v128.load(column, INVERSE_CROSSTALK + 16)));
      third = f32x4.add(third, f32x4.mul(energy, v128.load(column, INVERSE_CROSSTALK + 32)));
    }
    v128.store(energies + seen, first);
    v128.store(energies + seen, second, 16);
    v128.store(energies + seen, third, 32);
  }
}

/**
 * Gives the dead segment the reading that makes the fired segments add up to the core, crosstalk included.
 * The quiet ones stay out of the sum, to which they would add only noise.
 */
function recover(constants: usize, dead: i32): void {
  const column = constants + INVERSE_CROSSTALK + COLUMN_BYTES * dead, core = energyOf(SEGMENTS);
  let missing = core, response: f32 = 0;
  for (let segment = 0; segment < SEGMENTS; segment++) {
    if (segment != dead && energyOf(segment) <= thresholdOf(constants, segment)) continue;
    missing -= energyOf(segment);
    response += load<f32>(column + 4 * segment);
  }
  if (missing <= thresholdOf(constants, dead) + SUM_TOLERANCE * core) return store<f32>(energies + 4 * dead, 0);
  for (let segment = 0; segment < SEGMENTS; segment++) {
    store<f32>(energies + 4 * segment, energyOf(segment) + missing / response * load<f32>(column + 4 * segment));
  }
}

/** Fills `energies`, and returns a bit for each segment that fired. */
export function calibrateEnergies(constants: usize, raw: usize, samples: i32): u64 {
  for (let channel = 0; channel < SEGMENTS + CORES; channel++) {
    const counts = load<f32>(raw + headOf(channel, samples), CHANNEL_ENERGY);
    const keV = counts * load<f32>(constants + 4 * channel, GAINS);
    store<f32>((channel < SEGMENTS ? measured : energies) + 4 * channel, keV);
  }
  undoCrosstalk(constants);
  const dead = load<i32>(constants, RECOVERED_SEGMENT);
  if (dead >= 0) recover(constants, dead);
  let fired: u64 = 0;
  for (let segment = 0; segment < SEGMENTS; segment += 4) {
    const four = v128.load(energies + 4 * segment);
    const above = f32x4.gt(four, v128.load(constants + 4 * segment, THRESHOLDS));
    v128.store(energies + 4 * segment, v128.and(four, above));
    fired |= <u64>i32x4.bitmask(above) << segment;
  }
  return fired;
}
