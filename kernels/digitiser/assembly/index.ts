// One pulse of one crystal at a time: `beginPulse`, `deposit` for each interaction, then `writeFrame` if it triggers or
// `addToFrame` if an earlier frame is still being taken, and last `endPulse`. Times are in samples.
import {
  CHANNEL_ENERGY, CHANNELS_START, CORE_HEAD_BYTES, CORES, SEGMENT_HEAD_BYTES, SEGMENTS,
} from "../../../runtime/adf/layout";
import { placeAt } from "../../basis/assembly/grid";
import { induce, inducedSteps } from "../../basis/assembly/induce";
import {
  addToPulse, amplitudes, clearPulse, fade, respond, RESPONSE_BYTES, responses,
} from "../../basis/assembly/preamplifier";
import { rounded } from "../../common/assembly/rounding";
import { CORE_LANE, CRYSTAL_BYTES, CRYSTAL_DECAY, LANES_BYTES, SAMPLE_PHASE } from "../../basis/layout";
import { gaussian, gaussians, seedRandom, SIGMA_PER_FWHM } from "../../common/assembly/random";
import { add, all, lesser, mul, scale, sub } from "../../common/assembly/lanes";
import {
  CHANNEL_BASELINE, CHANNEL_COUNTS_PER_KEV, CHANNEL_DELAY, CHANNEL_LAST_PULSE, CHANNEL_TAIL, ENERGY_FILTER_SAMPLES,
  LAST_PULSE_TIME, RAW_SAMPLES,
} from "../layout";
import { stretchOfNoise } from "./noise";

export { setNoise } from "./noise";

const DIGITISER_PURPOSE: u32 = 0x64696769;
// An energy's FWHM is sqrt(1.2² + 0.00289 E) keV, which is 2.3 keV at 1332 keV. The second part comes from the number
// of carriers, so it is the same in a segment and in the core.
const FILTER_NOISE_KEV: f32 = 1.2 * SIGMA_PER_FWHM;
const CARRIER_VARIANCE_KEV: f32 = 2.89e-3 * SIGMA_PER_FWHM * SIGMA_PER_FWHM;
/** After this many time constants a tail is gone. */
const LONGEST_TAIL: f32 = 10;

// f32 a lane: the first sample of the frame that the pulse reaches, how far past its start that is, and scratch rows.
const firstSamples = memory.data(LANES_BYTES, 16), phases = memory.data(LANES_BYTES, 16);
const tails = memory.data(LANES_BYTES, 16), energies = memory.data(LANES_BYTES, 16);

let crystal: usize = 0, electronics: usize = 0, sinceLastPulse: f32 = 0;

export function allocate(bytes: usize): usize { return heap.alloc(bytes); }

/** Returns a standard normal number, for the trigger's jitter. */
export function beginPulse(record: usize, time: f64, seed: u32, decay: f64, id: u32): f32 {
  crystal = record;
  electronics = record + CRYSTAL_BYTES;
  sinceLastPulse = <f32>(time - load<f64>(electronics, LAST_PULSE_TIME));
  store<f64>(electronics, time, LAST_PULSE_TIME);
  seedRandom(seed, DIGITISER_PURPOSE, <u64>decay << 8 | id);
  clearPulse();
  return gaussian();
}

/** Returns the segment that collects the charge. */
export function deposit(x: f32, y: f32, z: f32, energy: f32): i32 {
  const segment = induce(crystal, placeAt(x, y, z));
  addToPulse(crystal, inducedSteps(), segment, energy + gaussian() * sqrt(CARRIER_VARIANCE_KEV * energy));
  return segment;
}

/** In keV. */
export function coreAmplitude(): f32 { return load<f32>(amplitudes, 4 * CORE_LANE); }

/** What is left, this long after the last pulse, of all earlier ones. */
@inline function tailAfter(samples: f32, at: usize): v128 {
  const decayed = lesser(scale(v128.load(crystal + CRYSTAL_DECAY + at), samples), all(LONGEST_TAIL));
  return mul(v128.load(electronics + CHANNEL_TAIL + at), fade(decayed));
}

/** The share of one pulse that the energy filter counts with another, this long before or after it. */
@inline function overlap(samples: f32): f32 { return max<f32>(0, 1 - samples / <f32>ENERGY_FILTER_SAMPLES); }

/** Computes each channel's response to a pulse that starts at this sample of the core's trace. */
function respondFrom(start: f32): void {
  let earliest = all(<f32>RAW_SAMPLES);
  for (let at = 0; at < LANES_BYTES; at += 16) {
    const own = add(v128.load(electronics + CHANNEL_DELAY + at), all(start - <f32>SAMPLE_PHASE));
    const first = f32x4.ceil(own);
    v128.store(firstSamples + at, first);
    v128.store(phases + at, sub(first, own));
    earliest = lesser(earliest, first);
  }
  earliest = lesser(earliest, v128.shuffle<f32>(earliest, earliest, 2, 3, 0, 1));
  respond(crystal, phases, RAW_SAMPLES - <i32>min(f32x4.extract_lane(earliest, 0), f32x4.extract_lane(earliest, 1)));
}

/** The address of a channel's response at the frame's first sample. */
@inline function responseOf(channel: i32): usize {
  return responses + RESPONSE_BYTES * channel - 4 * <i32>load<f32>(firstSamples + 4 * channel);
}

@inline function headBytes(channel: i32): i32 { return channel < SEGMENTS ? SEGMENT_HEAD_BYTES : CORE_HEAD_BYTES; }
@inline function constantOf(channel: i32, row: i32): f32 { return load<f32>(electronics + row + 4 * channel); }

/** Fills in the energies and samples of a frame whose heads are in place. The pulse starts at sample `start`. */
export function writeFrame(frame: usize, start: f32): void {
  respondFrom(start);
  for (let at = 0; at < LANES_BYTES; at += 16) {
    const earlier = scale(v128.load(electronics + CHANNEL_LAST_PULSE + at), overlap(sinceLastPulse));
    v128.store(energies + at, add(add(v128.load(amplitudes + at), earlier), scale(gaussians(), FILTER_NOISE_KEV)));
    v128.store(tails + at, tailAfter(sinceLastPulse - start, at));
  }
  for (let channel = 0, at = frame + CHANNELS_START; channel < SEGMENTS + CORES; channel++, at += 2 * RAW_SAMPLES) {
    const gain = constantOf(channel, CHANNEL_COUNTS_PER_KEV), response = responseOf(channel);
    const noise = stretchOfNoise(), less = stretchOfNoise();
    store<f32>(at, gain * load<f32>(energies + 4 * channel), CHANNEL_ENERGY);
    at += headBytes(channel);
    // A trace spans a fiftieth of a time constant, so a tail falls in a straight line.
    const tail = gain * load<f32>(tails + 4 * channel), fall = tail * load<f32>(crystal + CRYSTAL_DECAY + 4 * channel);
    let level = sub(all(constantOf(channel, CHANNEL_BASELINE) + tail), scale(f32x4(0, 1, 2, 3), fall));
    for (let k = 0; k < 4 * RAW_SAMPLES; k += 16, level = sub(level, all(4 * fall))) {
      const signal = add(scale(v128.load(response + k), gain), level);
      const counts = add(signal, sub(v128.load(noise + k), v128.load(less + k)));
      v128.store64_lane(at + (k >> 1), rounded(counts, counts), 0);
    }
  }
}

/** Piles the pulse on a frame whose own pulse came `delay` earlier. It starts at sample `start`, in it or not. */
export function addToFrame(frame: usize, start: f32, delay: f32): void {
  const isInTrace = start < <f32>RAW_SAMPLES;
  if (isInTrace) respondFrom(start);
  for (let channel = 0, at = frame + CHANNELS_START; channel < SEGMENTS + CORES; channel++, at += 2 * RAW_SAMPLES) {
    const gain = constantOf(channel, CHANNEL_COUNTS_PER_KEV), response = responseOf(channel);
    const added = gain * overlap(delay) * load<f32>(amplitudes + 4 * channel);
    store<f32>(at, load<f32>(at, CHANNEL_ENERGY) + added, CHANNEL_ENERGY);
    at += headBytes(channel);
    for (let k = 0; isInTrace && k < 4 * RAW_SAMPLES; k += 16) {
      const counts = scale(v128.load(response + k), gain);
      v128.store64_lane(at + (k >> 1), i16x8.add_sat_s(v128.load64_zero(at + (k >> 1)), rounded(counts, counts)), 0);
    }
  }
}

export function endPulse(): void {
  for (let at = 0; at < LANES_BYTES; at += 16) {
    v128.store(electronics + CHANNEL_TAIL + at, add(tailAfter(sinceLastPulse, at), v128.load(amplitudes + at)));
    v128.store(electronics + CHANNEL_LAST_PULSE + at, v128.load(amplitudes + at));
  }
}
