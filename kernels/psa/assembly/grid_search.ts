// The classic searches: each hit in turn takes the grid point whose signal best matches what the others leave over.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { add, scale } from "../../common/assembly/lanes";
import { rounded } from "../../common/assembly/rounding";
import {
  CELL_BYTES, CELL_NEIGHBOUR_COUNT, CELL_NEIGHBOURS, CELL_POINT, COMPARED_LEAD_SAMPLES, COMPARED_SAMPLES, GRID_BYTES,
  GRID_CELL_COUNT, GRID_CELLS, GRID_POINT_BYTES, GRID_POINT_COUNT, GRID_POINT_PLACE, GRID_POINT_SIGNAL,
  GRID_POINT_TRAPPING, GRID_POINTS, STEPS_PER_CHARGE,
} from "../layout";
import {
  bitOf, CORE, coreTime, deadSegments, energyOf, hitCount, measuredEnergyOf, sampleOf, segmentOf, traceOf, writeHit,
} from "./event";
import { sumOfLanes } from "./vectors";

const PASSES = 4;
/** The adaptive search gives a third or later hit below this the lattice only. */
const LATTICE_ONLY_KEV: f32 = 50;
const SLICES = 6, SECTORS = 6;
const CHANNELS = SEGMENTS + 1, MOST_COMPARED = 10, TRACE_BYTES = 2 * COMPARED_SAMPLES;

/** f32 [channel][sample], keV: the traces less every hit's present signal. */
const RESIDUAL = memory.data(4 * CHANNELS * COMPARED_SAMPLES, 16);
/** i16 [compared channel][sample]: what the hit at hand must explain, in the basis's units. */
const TARGET = memory.data(MOST_COMPARED * TRACE_BYTES, 16);
const COMPARED = memory.data(MOST_COMPARED);
/** u32 [hit]: its present point. */
const SOLUTIONS = memory.data(4 * SEGMENTS, 4);

let exhaustive = false;
let exponent: f32 = 1;
let comparedCount = 0;
let bestPoint: usize = 0;
let bestMismatch: f32 = 0;

export function setGridSearch(everyPoint: bool, power: f32): void {
  exhaustive = everyPoint;
  exponent = power;
}

function alignTraces(): void {
  const whole = <i32>coreTime, first = whole - COMPARED_LEAD_SAMPLES, fraction = coreTime - <f32>whole;
  for (let channel = 0, to = RESIDUAL; channel < CHANNELS; channel++) {
    const trace = traceOf(channel);
    let early = <f32>sampleOf(trace, first);
    for (let sample = 1; sample <= COMPARED_SAMPLES; sample++, to += 4) {
      const late = <f32>sampleOf(trace, first + sample);
      store<f32>(to, early + fraction * (late - early));
      early = late;
    }
  }
}

function addSignal(point: usize, energy: f32): void {
  for (let sample = 0; sample < CHANNELS * COMPARED_SAMPLES; sample += 4) {
    const signal = f32x4.convert_i32x4_s(v128.load16x4_s(point + 2 * sample, GRID_POINT_SIGNAL));
    const at = RESIDUAL + 4 * sample;
    v128.store(at, add(v128.load(at), scale(signal, energy / <f32>STEPS_PER_CHARGE)));
  }
}

function compare(channel: i32, energy: f32): void {
  if (deadSegments & bitOf(channel)) return;
  const from = RESIDUAL + 2 * TRACE_BYTES * channel, to = TARGET + TRACE_BYTES * comparedCount;
  for (let byte = 0; byte < TRACE_BYTES; byte += 8) {
    const steps = scale(v128.load(from + 2 * byte), <f32>STEPS_PER_CHARGE / energy);
    v128.store64_lane(to + byte, rounded(steps, steps), 0);
  }
  store<u8>(COMPARED + comparedCount++, channel);
}

/** The hit's segment and the core come first, since they rule out most points. */
function chooseChannels(segment: i32, energy: f32, fired: u64): void {
  comparedCount = 0;
  compare(segment, energy);
  compare(CORE, energy);
  const sector = segment / SLICES, slice = segment % SLICES;
  for (let turn = -1; turn <= 1; turn++) {
    for (let near = max(0, slice - 1); near <= min(SLICES - 1, slice + 1); near++) {
      const neighbour = SLICES * ((sector + turn + SECTORS) % SECTORS) + near;
      if (!(fired & bitOf(neighbour))) compare(neighbour, energy);
    }
  }
}

@inline function raised(gaps: v128): v128 {
  const gap = f32x4.convert_i32x4_s(gaps);
  if (exponent == 2) return f32x4.mul(gap, gap);
  return exponent == 0.5 ? f32x4.sqrt(gap) : f32x4.sqrt(f32x4.sqrt(gap));
}

@inline function gapsAt(target: usize, signal: usize): v128 {
  return i16x8.abs(i16x8.sub_sat_s(v128.load(target), v128.load(signal)));
}

/** The sum of |target - signal|^exponent over one trace. */
@inline function mismatch(target: usize, signal: usize): f32 {
  let sum = i32x4.splat(0);
  if (exponent == 1) {
    for (let byte = 0; byte < TRACE_BYTES; byte += 16) {
      sum = i32x4.add(sum, i32x4.extadd_pairwise_i16x8_u(gapsAt(target + byte, signal + byte)));
    }
    return sumOfLanes(f32x4.convert_i32x4_s(sum));
  }
  for (let byte = 0; byte < TRACE_BYTES; byte += 16) {
    const gaps = gapsAt(target + byte, signal + byte);
    sum = add(sum, add(raised(i32x4.extend_low_i16x8_u(gaps)), raised(i32x4.extend_high_i16x8_u(gaps))));
  }
  return sumOfLanes(sum);
}

/** Returns whether the point is the best so far. */
function tryPoint(point: usize): bool {
  let sum: f32 = 0;
  for (let slot = 0; slot < comparedCount && sum < bestMismatch; slot++) {
    sum += mismatch(TARGET + TRACE_BYTES * slot, point + GRID_POINT_SIGNAL + TRACE_BYTES * load<u8>(COMPARED + slot));
  }
  if (sum >= bestMismatch) return false;
  bestMismatch = sum;
  bestPoint = point;
  return true;
}

function searchEveryPoint(grid: usize): void {
  const first = load<u32>(grid, GRID_POINTS), count = load<i32>(grid, GRID_POINT_COUNT);
  for (let point = 0; point < count; point++) tryPoint(first + GRID_POINT_BYTES * point);
}

function searchAdaptively(grid: usize, latticeOnly: bool): void {
  const cells = load<u32>(grid, GRID_CELLS), end = cells + CELL_BYTES * load<u32>(grid, GRID_CELL_COUNT);
  let best = cells;
  for (let cell = cells; cell < end; cell += CELL_BYTES) {
    if (tryPoint(load<u32>(cell, CELL_POINT))) best = cell;
  }
  if (latticeOnly) return;
  const neighbours = load<u32>(best, CELL_NEIGHBOURS), count = load<i32>(best, CELL_NEIGHBOUR_COUNT);
  for (let index = 0; index < count; index++) tryPoint(load<u32>(neighbours + 4 * index));
}

export function searchGrid(model: usize): void {
  alignTraces();
  let fired: u64 = 0;
  for (let hit = 0; hit < hitCount; hit++) {
    const middleCell = load<u32>(model + GRID_BYTES * segmentOf(hit), GRID_CELLS);
    const middle = load<u32>(middleCell, CELL_POINT);
    store<u32>(SOLUTIONS + 4 * hit, middle);
    addSignal(middle, -energyOf(hit));
    fired |= bitOf(segmentOf(hit));
  }
  // Once every hit has been searched for since another last moved, further passes would find the same.
  for (let step = 0, settled = 0; step < PASSES * hitCount && settled < hitCount; step++) {
    const hit = step % hitCount, energy = energyOf(hit), grid = model + GRID_BYTES * segmentOf(hit);
    const present: usize = load<u32>(SOLUTIONS + 4 * hit);
    addSignal(present, energy);
    chooseChannels(segmentOf(hit), energy, fired);
    bestMismatch = Infinity;
    if (exhaustive) searchEveryPoint(grid);
    else searchAdaptively(grid, hit >= 2 && energy < LATTICE_ONLY_KEV);
    addSignal(bestPoint, -energy);
    store<u32>(SOLUTIONS + 4 * hit, bestPoint);
    settled = bestPoint == present ? settled + 1 : 1;
  }
  for (let hit = 0; hit < hitCount; hit++) {
    const point = load<u32>(SOLUTIONS + 4 * hit), trapping = v128.load(point, GRID_POINT_TRAPPING);
    writeHit(segmentOf(hit), measuredEnergyOf(hit), v128.load(point, GRID_POINT_PLACE), coreTime, trapping, 0);
  }
}
