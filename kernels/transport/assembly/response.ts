// What a detector and its pulse-shape analysis make of deposits: near ones merge into hits, and hits are smeared.
import {
  CRYSTALS, DEPOSIT_BYTES, DEPOSIT_CRYSTAL, DEPOSIT_ENERGY, DEPOSIT_ORDER, DEPOSIT_OWNER, DEPOSIT_SEGMENT, EVENT_PSA_ID,
  FRAME_CRYSTAL, HIT_BYTES, HIT_CRYSTAL, HIT_POSITION, HIT_SEGMENT, HIT_STATUS, HIT_TIME, HIT_TRAPPING, KEY_BYTES,
  KEY_EVENT_NUMBER, KEY_ID, KEY_LENGTH, KEY_TIMESTAMP, PSA_CORE_ENERGY, PSA_CORE_TIME, PSA_HEAD_BYTES, PSA_HIT_COUNT,
  PSA_ID, PSA_STATUS, SAMPLE_NS, TRUTH_TIME,
} from "../../../runtime/adf/layout";
import { dot, scale } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { gaussian, gaussians, SIGMA_PER_FWHM } from "../../common/assembly/random";
import { MAX_DEPOSITS, MAX_EMITTED, PACK_DISTANCE, PACK_SEGMENT } from "../layout";
import { depositCount, deposits, truthFrame } from "./truth";
import { lastOf, moved, withLast } from "./vectors";

/** An event:data:psa frame. */
export const eventFrame = reserve(KEY_BYTES + CRYSTALS * PSA_HEAD_BYTES + MAX_DEPOSITS * HIT_BYTES);
/** Its hits in the same order, laid out as deposits: each with the owner that gave it most. */
export const hits = reserve(MAX_DEPOSITS * DEPOSIT_BYTES);

// The deposits that are in no hit yet, and those of the hit being made, by address.
const loose = reserve(4 * MAX_DEPOSITS), packed = reserve(4 * MAX_DEPOSITS);
let looseCount = 0;
/** By owner: the energy that it gave the hit being made. */
const shares = reserve(4 * MAX_EMITTED);

let packing = PACK_SEGMENT, packingSquared: f32 = 0, threshold: f32 = 0, positionScale: f32 = 0, energyScale: f32 = 0;

export function setResponse(mode: i32, distance: f32, leastEnergy: f32, position: f32, energy: f32): void {
  packing = mode;
  packingSquared = distance * distance;
  threshold = leastEnergy;
  positionScale = position * SIGMA_PER_FWHM;
  energyScale = energy * SIGMA_PER_FWHM;
}

@inline function positionSigma(keV: f32): f32 {
  return positionScale * (2.7 + 6.2 * sqrt<f32>(100 / keV));
}

@inline function energySigma(keV: f32): f32 {
  return energyScale * sqrt<f32>(1 + 3.7e-3 * keV);
}

@inline function item(list: usize, index: i32): usize { return load<u32>(list + 4 * index); }
@inline function setItem(list: usize, index: i32, deposit: usize): void { store<u32>(list + 4 * index, deposit); }
@inline function energyOf(deposit: usize): f32 { return load<f32>(deposit, DEPOSIT_ENERGY); }
@inline function ownerOf(deposit: usize): u16 { return load<u16>(deposit, DEPOSIT_OWNER); }
@inline function shareAt(deposit: usize): usize { return shares + 4 * <usize>ownerOf(deposit); }
@inline function crystalOf(deposit: usize): u16 { return load<u16>(deposit, DEPOSIT_CRYSTAL); }
@inline function segmentOf(deposit: usize): u16 { return load<u16>(deposit, DEPOSIT_SEGMENT); }

/** The loose list falls by this, so that hits come out by crystal and segment, which tells nothing of their order. */
@inline function rankOf(deposit: usize): u64 {
  return (<u64>crystalOf(deposit) << 48) | (<u64>segmentOf(deposit) << 32) | reinterpret<u32>(energyOf(deposit));
}

/** Shell's sort: most decays have a handful of deposits, and a few have thousands. */
function sortDeposits(): void {
  looseCount = depositCount;
  for (let index = 0; index < looseCount; index++) setItem(loose, index, deposits + DEPOSIT_BYTES * index);
  let gap = 1;
  while (9 * gap < looseCount) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (let index = gap; index < looseCount; index++) {
      const deposit = item(loose, index), rank = rankOf(deposit);
      let slot = index;
      for (; slot >= gap && rankOf(item(loose, slot - gap)) < rank; slot -= gap) {
        setItem(loose, slot, item(loose, slot - gap));
      }
      setItem(loose, slot, deposit);
    }
  }
}

@inline function nextIsIn(crystal: u16): bool {
  return looseCount > 0 && crystalOf(item(loose, looseCount - 1)) == crystal;
}

/** Moves the last loose deposit, and all that belong with it, to `packed`. Returns how many they are. */
function gather(): i32 {
  const first = item(loose, --looseCount), crystal = crystalOf(first);
  let count = 0;
  setItem(packed, count++, first);
  while (packing == PACK_SEGMENT && nextIsIn(crystal) && segmentOf(item(loose, looseCount - 1)) == segmentOf(first)) {
    setItem(packed, count++, item(loose, --looseCount));
  }
  for (let member = 0; packing == PACK_DISTANCE && member < count; member++) {
    for (let index = looseCount - 1; index >= 0 && crystalOf(item(loose, index)) == crystal; index--) {
      const apart = f32x4.sub(v128.load(item(loose, index)), v128.load(item(packed, member)));
      if (dot(apart, apart) >= packingSquared) continue;
      setItem(packed, count++, item(loose, index));
      memory.copy(loose + 4 * index, loose + 4 * (index + 1), 4 * (--looseCount - index));
    }
  }
  return count;
}

/** The earliest packed deposit of the owner that gave most. */
function leadingDeposit(count: i32): usize {
  let leader = item(packed, 0);
  for (let member = 0; member < count; member++) store<f32>(shareAt(item(packed, member)), 0);
  for (let member = 0; member < count; member++) {
    const deposit = item(packed, member);
    store<f32>(shareAt(deposit), load<f32>(shareAt(deposit)) + energyOf(deposit));
  }
  for (let member = 1; member < count; member++) {
    const deposit = item(packed, member), lead = load<f32>(shareAt(deposit)) - load<f32>(shareAt(leader));
    if (lead > 0 || (lead == 0 && deposit < leader)) leader = deposit;
  }
  return leader;
}

/** Makes one hit of the packed deposits, at their energy-weighted mean. */
function merge(count: i32, hit: usize): void {
  const leader = leadingDeposit(count);
  let weighted = f32x4.splat(0), energy: f32 = 0, largest = leader;
  for (let member = 0; member < count; member++) {
    const deposit = item(packed, member);
    weighted = moved(weighted, v128.load(deposit), energyOf(deposit));
    energy += energyOf(deposit);
    if (energyOf(deposit) > energyOf(largest)) largest = deposit;
  }
  v128.store(hit, withLast(scale(weighted, 1 / energy), energy));
  store<u16>(hit, ownerOf(leader), DEPOSIT_OWNER);
  store<u16>(hit, load<u16>(leader, DEPOSIT_ORDER), DEPOSIT_ORDER);
  store<u16>(hit, crystalOf(largest), DEPOSIT_CRYSTAL);
  store<u16>(hit, segmentOf(largest), DEPOSIT_SEGMENT);
}

@inline function smear(hit: usize): void {
  const exact = v128.load(hit), energy = lastOf(exact);
  const sigmas = withLast(f32x4.splat(positionSigma(energy)), energySigma(energy));
  v128.store(hit, f32x4.add(exact, f32x4.mul(gaussians(), sigmas)));
}

@inline function writeKey(frame: usize, id: u32, end: usize): void {
  store<u32>(frame, end - frame, KEY_LENGTH);
  store<u32>(frame, id, KEY_ID);
  store<u32>(frame, load<u32>(truthFrame, KEY_EVENT_NUMBER), KEY_EVENT_NUMBER);
  store<u64>(frame, load<u64>(truthFrame, KEY_TIMESTAMP), KEY_TIMESTAMP);
}

@inline function writeHit(at: usize, hit: usize): void {
  store<u16>(at, 0, HIT_STATUS);
  store<u16>(at, segmentOf(hit), HIT_SEGMENT);
  store<u16>(at, crystalOf(hit), HIT_CRYSTAL);
  v128.store(at, v128.load(hit), HIT_POSITION);
  store<f32>(at, 0, HIT_TIME);
  v128.store(at, f32x4.splat(0), HIT_TRAPPING);
}

@inline function writeHead(frame: usize, end: usize, crystal: u16, coreEnergy: f32): void {
  writeKey(frame, PSA_ID, end);
  store<u32>(frame, crystal, FRAME_CRYSTAL);
  v128.store64_lane(frame, f32x4.splat(coreEnergy), 0, PSA_CORE_ENERGY);
  v128.store64_lane(frame, f32x4.splat(load<f32>(truthFrame, TRUTH_TIME) / <f32>SAMPLE_NS), 0, PSA_CORE_TIME);
  store<u16>(frame, 0, PSA_STATUS);
  store<u16>(frame, (end - frame - PSA_HEAD_BYTES) / HIT_BYTES, PSA_HIT_COUNT);
}

/** Fills `eventFrame` and `hits` for the decay at hand, and returns the number of hits. */
export function respond(): i32 {
  sortDeposits();
  let frame = eventFrame + KEY_BYTES, hitCount = 0;
  while (looseCount > 0) {
    const crystal = crystalOf(item(loose, looseCount - 1));
    let end = frame + PSA_HEAD_BYTES, total: f32 = 0;
    while (nextIsIn(crystal)) {
      const hit = hits + DEPOSIT_BYTES * hitCount;
      merge(gather(), hit);
      total += energyOf(hit);
      smear(hit);
      if (energyOf(hit) <= threshold) continue;
      writeHit(end, hit);
      end += HIT_BYTES;
      hitCount++;
    }
    if (end == frame + PSA_HEAD_BYTES) continue;
    writeHead(frame, end, crystal, total + gaussian() * energySigma(total));
    frame = end;
  }
  writeKey(eventFrame, EVENT_PSA_ID, frame);
  return hitCount;
}
