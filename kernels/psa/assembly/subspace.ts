// Method subspace: fits the hits of one event, and their common start time, in a few numbers a segment.
import { HIT_MISFIT, HIT_UNCERTAINTY, MISFIT_STEP, UNCERTAINTY_STEP_MM } from "../../../runtime/adf/layout";
import { add, all, greater, lesser, scale, sub } from "../../common/assembly/lanes";
import {
  COMPONENTS, LINK_BYTES, LINK_MATRIX, LINK_MEAN, LINK_STRENGTH, PATCH_PLACE, PATCH_TRAPPING, POINT_PLACE,
  POINT_TRAPPING, RUN_BINS, RUNS, SEGMENT_BYTES, SEGMENT_CHANNELS, SEGMENT_HIGHEST, SEGMENT_LINKS, SEGMENT_LOWEST,
  SEGMENT_PROJECTION,
} from "../layout";
import { binTraces, blindness, gatherRuns, predictDeadBins } from "./bins";
import { expected, fitCoefficients, positionVariance, sharpen } from "./estimates";
import { coreTime, deadSegments, energyOf, hitCount, measuredEnergyOf, segmentOf, writeHit } from "./event";
import {
  HIT_CHI_SQUARE, HIT_COEFFICIENTS, HIT_DOUBT, HIT_KEV, HIT_MODEL, HIT_PLACE, HIT_SEEN, HIT_TARGET, kevOf, modelOf,
  stateOf,
} from "./hits";
import { findPair, majorPoint, minorPoint, minorShare } from "./pairs";
import { addProduct, storeShorts, UNIT } from "./vectors";
import { weighPatches } from "./weighing";

/** The variance that the other hits' coefficients are taken to have in the first pass, and its fall with each pass. */
const FIRST_WARINESS: f32 = 0.024, WARINESS_DECAY: f32 = 0.38;
/** The passes end once that adds less than this multiple of the noise. */
const SETTLED: f32 = 2.5, MOST_PASSES = 6;
/** Hits that share traces converge sooner if each steps past its estimate. The first step is a cautious one. */
const FIRST_OVERSHOOT: f32 = -0.15, OVERSHOOT: f32 = 0.4;
/** A hit's own signal in dead segments is doubted this much more than another hit's. */
const DEAD_DOUBT: f32 = 4;

/** In samples. The patches take up a smaller delay; for a greater one the traces are binned again. */
const TOLERATED_DELAY: f32 = 0.4, MOST_DELAY: f32 = 5, MOST_REALIGNMENTS = 3;
/** The patches' prior shrinks the delay that they give. */
const DELAY_GAIN: f32 = 1.35;

// The mean distance from the truth, as fitted to simulated crystals that differ from their basis.
const LONE_ERROR_PER_WIDTH: f32 = 1, SHARED_ERROR_PER_WIDTH: f32 = 1.3, ERROR_PER_BLINDNESS: f32 = 2;
const LEAST_ERROR_MM: f32 = 0.35, MAJOR_ERROR_MM: f32 = 2.5, MINOR_ERROR_MM: f32 = 4.5;

/** f32 [component]. */
const REMAINDER = memory.data(4 * COMPONENTS, 16);

/** Of one bin, in keV^2. */
let noiseVariance: f32 = 1;
let seeksPairs = false;
/** The segments whose traces the event's hits are fitted to. */
let fittedSegments: u64 = 0;

export function setSubspace(binVariance: f32, pairs: bool): void {
  noiseVariance = binVariance;
  seeksPairs = pairs;
}

@inline function hasDead(): bool { return (fittedSegments & deadSegments) != 0; }
@inline function squaredKev(state: usize): f32 { return kevOf(state) * kevOf(state); }
@inline function linkTo(state: usize, other: i32): usize {
  return modelOf(state) + SEGMENT_LINKS + LINK_BYTES * segmentOf(other);
}

/** Starts each hit at its segment's mean signal. */
function beginHits(model: usize): void {
  fittedSegments = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), segment = model + SEGMENT_BYTES * segmentOf(hit);
    store<u32>(state, segment, HIT_MODEL);
    store<f32>(state, energyOf(hit), HIT_KEV);
    for (let byte = 0; byte < 2 * COMPONENTS; byte += 16) v128.store(state + byte, i16x8.splat(0), HIT_COEFFICIENTS);
    fittedSegments |= load<u64>(segment, SEGMENT_CHANNELS);
  }
}

/** A hit's target is wrong by as much as the other hits are, and its own signal in dead segments. Returns the worst. */
function assessDoubts(): f32 {
  let worst: f32 = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit);
    let doubt: f32 = hasDead() ? DEAD_DOUBT * squaredKev(state) * blindness(modelOf(state)) : 0;
    for (let other = 0; other < hitCount; other++) {
      if (other != hit) doubt += squaredKev(stateOf(other)) * load<f32>(linkTo(state, other), LINK_STRENGTH);
    }
    store<f32>(state, doubt, HIT_DOUBT);
    worst = max(worst, doubt);
  }
  return worst;
}

function projectBins(): void {
  if (hasDead()) predictDeadBins(fittedSegments);
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), seen = state + HIT_SEEN, model = modelOf(state);
    for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) v128.store(seen + byte, all(0));
    for (let other = 0; other < hitCount; other++) {
      const mean = linkTo(state, other) + LINK_MEAN, energy = kevOf(stateOf(other));
      for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) {
        v128.store(seen + byte, sub(v128.load(seen + byte), scale(v128.load(mean + byte), energy)));
      }
    }
    addProduct(seen, 1 / UNIT, model + SEGMENT_PROJECTION, gatherRuns(model), RUNS * RUN_BINS);
  }
}

/** Takes the first `located` hits' fitted signals, but for its own, from what a hit sees. */
function setTarget(state: usize, located: i32): void {
  for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) v128.store(REMAINDER + byte, v128.load(state + byte, HIT_SEEN));
  for (let hit = 0; hit < located; hit++) {
    const other = stateOf(hit), link = linkTo(state, hit) + LINK_MATRIX;
    if (other == state) continue;
    addProduct(REMAINDER, -kevOf(other) / (UNIT * UNIT), link, other + HIT_COEFFICIENTS, COMPONENTS);
  }
  storeShorts(state + HIT_TARGET, REMAINDER, UNIT / kevOf(state));
}

@inline function confined(state: usize, place: v128): v128 {
  const model = modelOf(state);
  return lesser(v128.load(model, SEGMENT_HIGHEST), greater(v128.load(model, SEGMENT_LOWEST), place));
}

/** Locates each hit in turn, taking `wariness` x its doubt as more noise. Returns the delay that they ask for. */
function locateHits(wariness: f32, isFirst: bool, isLast: bool): f32 {
  let delays: f32 = 0, weights: f32 = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), located = isFirst ? hit : hitCount;
    const noise = (noiseVariance + wariness * load<f32>(state, HIT_DOUBT)) / squaredKev(state);
    setTarget(state, located);
    weighPatches(state, noise, located, isLast);
    const place = confined(state, expected(state, PATCH_PLACE));
    v128.store(state, place, HIT_PLACE);
    if (hitCount > 1 || hasDead()) fitCoefficients(state, isFirst ? FIRST_OVERSHOOT : OVERSHOOT);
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
  const worstDoubt = assessDoubts(), leastPasses = hitCount > 1 || hasDead() ? 2 : 1;
  let start = coreTime, delay: f32 = 0, wariness = FIRST_WARINESS;
  binTraces(fittedSegments, start);
  projectBins();
  for (let pass = 1, realignments = 0; true; pass++, wariness *= WARINESS_DECAY) {
    const isLast = pass >= MOST_PASSES || (pass >= leastPasses && wariness * worstDoubt <= SETTLED * noiseVariance);
    delay = locateHits(wariness, pass == 1, isLast);
    const realigns = abs(delay) > TOLERATED_DELAY && realignments++ < MOST_REALIGNMENTS;
    if (isLast && !realigns) break;
    if (realigns) {
      start = min(coreTime + MOST_DELAY, max(coreTime - MOST_DELAY, start + DELAY_GAIN * delay));
      binTraces(fittedSegments, start);
    }
    if (realigns || hasDead()) projectBins();
  }
  return start + delay;
}

@inline function inQuadrature(a: f32, b: f32): f32 { return sqrt(a * a + b * b); }

function uncertaintyOf(state: usize): f32 {
  let perWidth = hitCount > 1 ? SHARED_ERROR_PER_WIDTH : LONE_ERROR_PER_WIDTH;
  if (hasDead()) perWidth += ERROR_PER_BLINDNESS * blindness(modelOf(state));
  return inQuadrature(perWidth * sqrt(positionVariance(state)), LEAST_ERROR_MM);
}

@inline function inSteps(value: f32, step: f32): i32 {
  return value < 255 * step ? <i32>nearest(value / step) : 255;
}

@inline function ratingOf(state: usize, uncertainty: f32): i32 {
  const misfit = load<f32>(state, HIT_CHI_SQUARE) / <f32>COMPONENTS;
  return inSteps(uncertainty, <f32>UNCERTAINTY_STEP_MM) << 8 * HIT_UNCERTAINTY |
    inSteps(misfit, <f32>MISFIT_STEP) << 8 * HIT_MISFIT;
}

/** The pair and the patches give the centre of energy about equally well, so the pair is moved half way to `centre`. */
function writePair(hit: i32, centre: v128, start: f32, uncertainty: f32): void {
  const state = stateOf(hit), segment = segmentOf(hit), minorKev = minorShare * measuredEnergyOf(hit);
  const apart = sub(v128.load(minorPoint, POINT_PLACE), v128.load(majorPoint, POINT_PLACE));
  const major = scale(add(v128.load(majorPoint, POINT_PLACE), sub(centre, scale(apart, minorShare))), 0.5);
  writeHit(
    segment, measuredEnergyOf(hit) - minorKev, confined(state, major), start, v128.load(majorPoint, POINT_TRAPPING),
    ratingOf(state, inQuadrature(uncertainty, MAJOR_ERROR_MM)),
  );
  writeHit(
    segment, minorKev, confined(state, add(major, apart)), start, v128.load(minorPoint, POINT_TRAPPING),
    ratingOf(state, inQuadrature(uncertainty, MINOR_ERROR_MM)),
  );
}

export function searchSubspace(model: usize): void {
  beginHits(model);
  const start = fitEvent();
  for (let hit = 0; hit < hitCount; hit++) {
    const state = stateOf(hit), uncertainty = uncertaintyOf(state);
    // Before the sharpening, since an energy correction wants the plain mean.
    const trapping = expected(state, PATCH_TRAPPING);
    sharpen(state);
    const place = confined(state, expected(state, PATCH_PLACE));
    if (seeksPairs && findPair(state)) writePair(hit, place, start, uncertainty);
    else writeHit(segmentOf(hit), measuredEnergyOf(hit), place, start, trapping, ratingOf(state, uncertainty));
  }
}
