// Method subspace: fits the hits of one event, and their common start time, in a few numbers a segment.
import { HIT_MISFIT, HIT_UNCERTAINTY, MISFIT_STEP, UNCERTAINTY_STEP_MM } from "../../../runtime/adf/layout";
import { add, all, greater, lesser, scale, sub } from "../../tracking/assembly/lanes";
import {
  BINS, COMPONENTS, LINK_BYTES, LINK_MATRIX, LINK_MEAN, LINK_STRENGTH, PATCH_PLACE, PATCH_TRAPPING, POINT_PLACE,
  POINT_TRAPPING, SEGMENT_BYTES, SEGMENT_CHANNEL_MASK, SEGMENT_CHANNELS, SEGMENT_HIGHEST, SEGMENT_LINKS, SEGMENT_LOWEST,
  SEGMENT_PROJECTION, SEGMENT_SLOT_STRENGTH, SLOTS,
} from "../layout";
import { binTraces, gatherBins, predictDeadBins, setCorrelation } from "./bins";
import { bitOf, coreTime, deadSegments, energyOf, hitCount, measuredEnergyOf, segmentOf, writeHit } from "./event";
import {
  HIT_CHI_SQUARE, HIT_COEFFICIENTS, HIT_DOUBT, HIT_KEV, HIT_MODEL, HIT_PLACE, HIT_SEEN, HIT_TARGET, stateOf, T,
} from "./hits";
import { findPair, majorPoint, minorPoint, minorShare } from "./pairs";
import { expected, fitCoefficients, positionVariance, weighPatches } from "./patches";
import { addProduct, storeShorts, UNIT } from "./vectors";

/** The start is sought this far from the core's time, in samples. */
const MOST_DELAY: f32 = 5;

/** f32 [component]. */
const REMAINDER = memory.data(4 * COMPONENTS, 16);

/** Of one bin, in keV^2. */
let noiseVariance: f32 = 1;
let seeksPairs = false;
/** The segments whose traces the event's hits are fitted to. */
let fittedSegments: u64 = 0;

export function setSubspace(binVariance: f32, correlation: f32, pairs: bool): void {
  noiseVariance = binVariance;
  seeksPairs = pairs;
  setCorrelation(correlation);
}

@inline function modelOf(hit: i32): usize { return load<u32>(stateOf(hit), HIT_MODEL); }
@inline function kevOf(hit: i32): f32 { return load<f32>(stateOf(hit), HIT_KEV); }
@inline function linkOf(hit: i32, other: i32): usize { return modelOf(hit) + SEGMENT_LINKS + LINK_BYTES * segmentOf(other); }

/** Starts each hit at its segment's mean signal. */
function beginHits(model: usize): void {
  fittedSegments = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), segment = model + SEGMENT_BYTES * segmentOf(hit);
    store<u32>(state, segment, HIT_MODEL);
    store<f32>(state, energyOf(hit), HIT_KEV);
    for (let byte = 0; byte < 2 * COMPONENTS; byte += 16) v128.store(state + byte, i16x8.splat(0), HIT_COEFFICIENTS);
    fittedSegments |= load<u64>(segment, SEGMENT_CHANNEL_MASK);
  }
}

/** A hit's target is wrong by as much as the other hits are, and its own signal in dead segments. Returns the worst. */
function assessDoubts(): f32 {
  let worst: f32 = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const model = modelOf(hit);
    let doubt: f32 = 0;
    for (let other = 0; other < hitCount; other++) {
      if (other != hit) doubt += kevOf(other) * kevOf(other) * load<f32>(linkOf(hit, other), LINK_STRENGTH);
    }
    for (let slot = 0; slot < SLOTS && (deadSegments & fittedSegments) != 0; slot++) {
      if (!(deadSegments & bitOf(load<u8>(model + slot, SEGMENT_CHANNELS)))) continue;
      doubt += T(16) * kevOf(hit) * kevOf(hit) * load<f32>(model + 4 * slot, SEGMENT_SLOT_STRENGTH);
    }
    store<f32>(stateOf(hit), doubt, HIT_DOUBT);
    worst = max(worst, doubt);
  }
  return worst;
}

function projectBins(): void {
  predictDeadBins(fittedSegments);
  for (let hit = 0; hit < hitCount; hit++) {
    const seen = stateOf(hit) + HIT_SEEN, model = modelOf(hit);
    for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) v128.store(seen + byte, all(0));
    for (let other = 0; other < hitCount; other++) {
      const mean = linkOf(hit, other) + LINK_MEAN, energy = kevOf(other);
      for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) {
        v128.store(seen + byte, sub(v128.load(seen + byte), scale(v128.load(mean + byte), energy)));
      }
    }
    addProduct(seen, 1 / UNIT, model + SEGMENT_PROJECTION, gatherBins(model), SLOTS * BINS);
  }
}

function aimAt(hit: i32, located: i32): void {
  const state = stateOf(hit);
  for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) v128.store(REMAINDER + byte, v128.load(state + byte, HIT_SEEN));
  for (let other = 0; other < located; other++) {
    if (other == hit) continue;
    const link = linkOf(hit, other) + LINK_MATRIX;
    addProduct(REMAINDER, -kevOf(other) / (UNIT * UNIT), link, stateOf(other) + HIT_COEFFICIENTS, COMPONENTS);
  }
  storeShorts(state + HIT_TARGET, REMAINDER, UNIT / kevOf(hit));
}

@inline function confined(model: usize, place: v128): v128 {
  return lesser(v128.load(model, SEGMENT_HIGHEST), greater(v128.load(model, SEGMENT_LOWEST), place));
}

/** Locates each hit in turn, taking `wariness` x its doubt as more noise. Returns the delay that they ask for. */
function locateHits(wariness: f32, isFirst: bool, isCoupled: bool): f32 {
  let delays: f32 = 0, weights: f32 = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), located = isFirst ? hit : hitCount, energy = kevOf(hit);
    const noise = (noiseVariance + wariness * load<f32>(state, HIT_DOUBT)) / (energy * energy);
    aimAt(hit, located);
    weighPatches(state, noise, located);
    const place = confined(modelOf(hit), expected(state, PATCH_PLACE));
    v128.store(state, place, HIT_PLACE);
    if (isCoupled) fitCoefficients(state, isFirst ? T(17) : T(3));
    delays += f32x4.extract_lane(place, 3) / noise;
    weights += 1 / noise;
  }
  return delays / weights;
}

/**
 * Hits that share traces are fitted by turns. Early passes distrust the others' solutions and so see only the broad
 * shape of a signal, which keeps one hit from taking up another's error. Returns the signal's start.
 */
function fitEvent(): f32 {
  const worstDoubt = assessDoubts(), hasDead = (fittedSegments & deadSegments) != 0;
  let start = coreTime, wariness = T(0);
  binTraces(fittedSegments, start);
  projectBins();
  let delay: f32 = 0;
  for (let pass = 1, realignments = 0; true; pass++, wariness *= T(1)) {
    delay = locateHits(wariness, pass == 1, hitCount > 1 || hasDead);
    const isSettled = (wariness * worstDoubt <= T(2) * noiseVariance && (pass > 1 || hitCount == 1)) || <f32>pass >= T(9);
    const isOffTime = abs(delay) > T(10) && <f32>realignments < T(11);
    if (isSettled && !isOffTime) break;
    if (isOffTime) {
      realignments++;
      start = min(coreTime + MOST_DELAY, max(coreTime - MOST_DELAY, start + T(12) * delay));
      binTraces(fittedSegments, start);
    }
    if (isOffTime || hasDead) projectBins();
  }
  return start + delay;
}

@inline function inSteps(value: f32, step: f32): i32 {
  return value < 255 * step ? <i32>nearest(value / step) : 255;
}

@inline function rating(uncertainty: f32, misfit: f32): i32 {
  return inSteps(uncertainty, <f32>UNCERTAINTY_STEP_MM) << 8 * HIT_UNCERTAINTY |
    inSteps(misfit, <f32>MISFIT_STEP) << 8 * HIT_MISFIT;
}

export function searchSubspace(model: usize): void {
  beginHits(model);
  const start = fitEvent();
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), segment = segmentOf(hit), energy = measuredEnergyOf(hit);
    const place = v128.load(state, HIT_PLACE), misfit = load<f32>(state, HIT_CHI_SQUARE) / <f32>COMPONENTS;
    const uncertainty = (hitCount > 1 ? T(13) : T(14)) * sqrt(positionVariance(state));
    if (!seeksPairs || !findPair(state)) {
      writeHit(segment, energy, place, start, expected(state, PATCH_TRAPPING), rating(uncertainty, misfit));
      continue;
    }
    // The pair gives the separation; their centre of energy is known better than either point.
    const apart = sub(v128.load(minorPoint, POINT_PLACE), v128.load(majorPoint, POINT_PLACE));
    const major = confined(modelOf(hit), sub(place, scale(apart, minorShare)));
    const minor = confined(modelOf(hit), add(place, scale(apart, 1 - minorShare)));
    const minorKev = minorShare * energy;
    writeHit(segment, energy - minorKev, major, start, v128.load(majorPoint, POINT_TRAPPING), rating(uncertainty * T(21) / (1 - minorShare), misfit));
    writeHit(segment, minorKev, minor, start, v128.load(minorPoint, POINT_TRAPPING), rating(uncertainty * T(21) / minorShare, misfit));
  }
}
