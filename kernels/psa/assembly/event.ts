// The event at hand: its data:ccrystal frame, the hits in it, and the data:psa frame that they become.
import {
  CHANNEL_DEAD, CHANNEL_ENERGY, CHANNEL_STATUS, CHANNELS_START, CORE_HEAD_BYTES, CORE_TIME, FRAME_CRYSTAL, HIT_BYTES,
  HIT_CRYSTAL, HIT_ENERGY, HIT_POSITION, HIT_SEGMENT, HIT_STATUS, HIT_TIME, HIT_TRAPPING, KEY_EVENT_NUMBER, KEY_ID,
  KEY_LENGTH, PSA_CORE_ENERGY, PSA_CORE_TIME, PSA_HEAD_BYTES, PSA_HIT_COUNT, PSA_ID, PSA_STATUS, SEGMENT_HEAD_BYTES,
  SEGMENT_SAMPLE_COUNT, SEGMENTS,
} from "../../../runtime/adf/layout";

export const CORE = SEGMENTS;
/** Wider than what the samples can show, and narrow enough for squares and quotients to be safe. */
const LEAST_FITTED_KEV: f32 = 1, MOST_FITTED_KEV: f32 = 1e5;

let frame: usize = 0;
let channelBytes = 0;
export let sampleCount = 0;
/** The start of the signal by the core, in samples. */
export let coreTime: f32 = 0;
/** A bit for each segment. */
export let deadSegments: u64 = 0;
export let hitCount = 0;
/** Sorted by falling energy. */
const FIRED = memory.data(SEGMENTS);

@inline function headOf(channel: i32): usize { return frame + CHANNELS_START + channel * channelBytes; }
@inline function energyIn(segment: i32): f32 { return load<f32>(headOf(segment), CHANNEL_ENERGY); }

@inline export function traceOf(channel: i32): usize {
  return headOf(channel) + (channel == CORE ? CORE_HEAD_BYTES : SEGMENT_HEAD_BYTES);
}
@inline export function bitOf(segment: i32): u64 { return <u64>1 << segment; }
@inline export function segmentOf(hit: i32): i32 { return load<u8>(FIRED + hit); }
@inline export function measuredEnergyOf(hit: i32): f32 { return energyIn(segmentOf(hit)); }
@inline export function energyOf(hit: i32): f32 {
  return max(LEAST_FITTED_KEV, min(measuredEnergyOf(hit), MOST_FITTED_KEV));
}

/** Beyond its ends, a trace holds its first and last values. */
@inline export function sampleOf(trace: usize, index: i32): i16 {
  return load<i16>(trace + 2 * max(0, min(index, sampleCount - 1)));
}

export function openEvent(at: usize, threshold: f32, knownDead: u64): void {
  frame = at;
  sampleCount = load<u32>(at, CHANNELS_START + SEGMENT_SAMPLE_COUNT);
  channelBytes = SEGMENT_HEAD_BYTES + 2 * sampleCount;
  coreTime = load<f32>(headOf(CORE), CORE_TIME);

  let fired: u64 = 0, dead: u64 = 0;
  for (let segment = SEGMENTS - 1; segment >= 0; segment--) {
    const head = headOf(segment);
    fired = fired << 1 | <u64>(load<f32>(head, CHANNEL_ENERGY) > threshold);
    dead = dead << 1 | <u64>((load<u16>(head, CHANNEL_STATUS) & CHANNEL_DEAD) != 0);
  }
  deadSegments = dead | knownDead;
  for (hitCount = 0; fired; fired &= fired - 1) {
    const segment = <i32>ctz(fired);
    let rank = hitCount++;
    for (; rank > 0 && measuredEnergyOf(rank - 1) < energyIn(segment); rank--) {
      store<u8>(FIRED + rank, segmentOf(rank - 1));
    }
    store<u8>(FIRED + rank, segment);
  }
}

let result: usize = 0;
/** Where the next byte of output goes. */
export let resultEnd: usize = 0;

export function writeResultsAt(at: usize): void {
  resultEnd = at;
}

/** Starts the event's data:psa frame, with no hits yet, and returns its address. */
export function beginResult(status: i32): usize {
  result = resultEnd;
  resultEnd += PSA_HEAD_BYTES;
  store<u32>(result, PSA_HEAD_BYTES, KEY_LENGTH);
  store<u32>(result, PSA_ID, KEY_ID);
  // The event number, the timestamp, and the crystal's id and status.
  v128.store(result, v128.load(frame, KEY_EVENT_NUMBER), KEY_EVENT_NUMBER);
  const lowGain = traceOf(CORE) + 2 * sampleCount;
  store<f32>(result, load<f32>(headOf(CORE), CHANNEL_ENERGY), PSA_CORE_ENERGY);
  store<f32>(result, load<f32>(lowGain, CHANNEL_ENERGY), PSA_CORE_ENERGY + 4);
  store<f32>(result, coreTime, PSA_CORE_TIME);
  store<f32>(result, load<f32>(lowGain, CORE_TIME), PSA_CORE_TIME + 4);
  store<u16>(result, status, PSA_STATUS);
  store<u16>(result, 0, PSA_HIT_COUNT);
  return result;
}

export function writeHit(segment: i32, energy: f32, place: v128, time: f32, trapping: v128, status: i32): void {
  const hit = resultEnd;
  resultEnd += HIT_BYTES;
  store<u32>(result, resultEnd - result, KEY_LENGTH);
  store<u16>(result, load<u16>(result, PSA_HIT_COUNT) + 1, PSA_HIT_COUNT);
  store<u16>(hit, status, HIT_STATUS);
  store<u16>(hit, segment, HIT_SEGMENT);
  store<u16>(hit, load<u16>(frame, FRAME_CRYSTAL), HIT_CRYSTAL);
  v128.store(hit, place, HIT_POSITION);
  store<f32>(hit, energy, HIT_ENERGY);
  store<f32>(hit, time, HIT_TIME);
  v128.store(hit, trapping, HIT_TRAPPING);
}
