// A data:crystal frame becomes a data:ccrystal frame of the same length.
import {
  CCRYSTAL_ID, CHANNEL_ENERGY, CHANNEL_STATUS, CHANNELS_START, CORE_TIME, CORES, KEY_ID, SEGMENT_SAMPLE_COUNT, SEGMENTS,
} from "../../../runtime/adf/layout";
import { BASELINE_SAMPLES, FINDS_START, PILE_UP_TOLERANCE, PILED_UP, STATUSES } from "../layout";
import { headOf, meanOf, traceOf } from "./channels";
import { calibrateEnergies, energyOf } from "./energies";
import { findStart } from "./timing";
import { calibrateTrace } from "./traces";

/** How far a whole pulse's height may differ from the long filter's energy, as a share of it. */
const HEIGHT_TOLERANCE: f32 = 0.05;

export { reserve } from "../../common/assembly/memory";

/** A second pulse makes a step in the baseline, or leaves the trace's height and the long filter's energy apart. */
function isPiledUp(constants: usize, core: usize, samples: i32): bool {
  const tolerance = load<f32>(constants, PILE_UP_TOLERANCE), energy = energyOf(SEGMENTS);
  const first = meanOf(core, 8), before = meanOf(core + 2 * (load<i32>(constants, BASELINE_SAMPLES) - 8), 8);
  const height = meanOf(core + 2 * (samples - 8), 8) - before;
  return abs(before - first) > tolerance || abs(height - energy) > tolerance + HEIGHT_TOLERANCE * energy;
}

/** Spoils `raw`. Returns the number of fired segments, plus PILED_UP if that applies. */
export function preprocess(constants: usize, raw: usize, calibrated: usize): i32 {
  const samples = load<i32>(raw, CHANNELS_START + SEGMENT_SAMPLE_COUNT);
  const fired = calibrateEnergies(constants, raw, samples);
  v128.store(calibrated, v128.load(raw));
  v128.store(calibrated, v128.load(raw, CHANNELS_START - 16), CHANNELS_START - 16);
  store<u32>(calibrated, CCRYSTAL_ID, KEY_ID);
  for (let channel = 0; channel < SEGMENTS + CORES; channel++) {
    const head = headOf(channel, samples), trace = traceOf(channel, samples), to = calibrated + head;
    v128.store(to, v128.load(raw + head));
    const status = load<u16>(raw + head, CHANNEL_STATUS) | load<u16>(constants + 4 * channel, STATUSES);
    store<u16>(to, status, CHANNEL_STATUS);
    store<f32>(to, energyOf(channel), CHANNEL_ENERGY);
    const charged = channel >= SEGMENTS || energyOf(channel) > 0;
    calibrateTrace(constants, channel, charged, raw + trace, calibrated + trace, samples);
  }
  const start = load<i32>(constants, FINDS_START) ? findStart(calibrated, samples, fired) : <f32>NaN;
  for (let core = SEGMENTS; core < SEGMENTS + CORES && !isNaN(start); core++) {
    store<f32>(calibrated + headOf(core, samples), start, CORE_TIME);
  }
  return <i32>popcnt(fired) | (isPiledUp(constants, calibrated + traceOf(SEGMENTS, samples), samples) ? PILED_UP : 0);
}
