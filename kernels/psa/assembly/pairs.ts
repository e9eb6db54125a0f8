// Tests whether a segment's signal is that of two interactions, by fitting it with mixtures of two basis points.
import { add, all, div, greater, lesser, mul, scale, square, sub, where } from "../../common/assembly/lanes";
import { PAIR_POINTS, POINT_BYTES, POINT_COEFFICIENTS, POINT_PLACE, SEGMENT_POINTS } from "../layout";
import { HIT_NOISE, HIT_TARGET, kevOf, modelOf } from "./hits";
import { floats, sumOfLanes, sumsOf, UNIT } from "./vectors";

/** Two interactions are told apart only if they are this far apart, and the weaker has this much. */
const LEAST_SEPARATION_MM: f32 = 10, LEAST_KEV: f32 = 30, LEAST_SHARE: f32 = 0.15;
/** A pair must cut the misfit to this share, and by a margin: a false split harms more than a true one helps. */
const MISFIT_RATIO: f32 = 0.4, MARGIN_CHI_SQUARE: f32 = 15;
/** All pairs of this many evenly spread points are tried, to find where to start. */
const COARSE_POINTS = 64;
const REFINEMENTS = 3;

/** The misfits of four partners, then their shares. */
const TRIED = memory.data(32, 16);

/** The best pair so far, with the share of the energy that the second point takes. */
export let majorPoint: usize = 0;
export let minorPoint: usize = 0;
export let minorShare: f32 = 0;
let leastMisfit: f32 = 0;

@inline function gap(a: usize, b: usize, part: i32): v128 {
  return i16x8.sub_sat_s(v128.load(a + 16 * part), v128.load(b + 16 * part));
}

/** The terms of (a - origin) . (b - origin), over the components. */
@inline function overlap(a: usize, b: usize, origin: usize): v128 {
  return floats(i32x4.add(
    i32x4.dot_i16x8_s(gap(a, origin, 0), gap(b, origin, 0)),
    i32x4.add(
      i32x4.dot_i16x8_s(gap(a, origin, 1), gap(b, origin, 1)),
      i32x4.dot_i16x8_s(gap(a, origin, 2), gap(b, origin, 2)),
    ),
  ));
}

@inline function separation(a: usize, b: usize): v128 {
  return square(sub(v128.load(a, POINT_PLACE), v128.load(b, POINT_PLACE)));
}

/** Tries `anchor` with each of `count` points that are `apart` from it, or else with those that are not. */
function tryPartners(target: usize, anchor: usize, points: usize, count: i32, apart: bool, leastShare: f32): void {
  const alone = all(sumOfLanes(overlap(target, target, anchor))), wanted = i32x4.splat(apart ? -1 : 0);
  for (let a = points, end = points + POINT_BYTES * count; a < end; a += 4 * POINT_BYTES) {
    const b = a + POINT_BYTES, c = b + POINT_BYTES, d = c + POINT_BYTES;
    const along = sumsOf(
      overlap(target, a, anchor), overlap(target, b, anchor), overlap(target, c, anchor), overlap(target, d, anchor),
    );
    const lengths = sumsOf(overlap(a, a, anchor), overlap(b, b, anchor), overlap(c, c, anchor), overlap(d, d, anchor));
    const distances = sumsOf(
      separation(a, anchor), separation(b, anchor), separation(c, anchor), separation(d, anchor),
    );
    // |target - anchor - share (point - anchor)|^2 is least at share = along / length.
    const shares = lesser(all(1 - leastShare), greater(all(leastShare), div(along, lengths)));
    const misfits = add(alone, mul(shares, sub(mul(shares, lengths), scale(along, 2))));
    const fits = i32x4.eq(f32x4.ge(distances, all(LEAST_SEPARATION_MM * LEAST_SEPARATION_MM)), wanted);
    if (!v128.any_true(v128.and(fits, f32x4.lt(misfits, all(leastMisfit))))) continue;
    v128.store(TRIED, where(fits, misfits, all(Infinity)));
    v128.store(TRIED, shares, 16);
    for (let lane = 0; lane < 4; lane++) {
      if (load<f32>(TRIED + 4 * lane) >= leastMisfit) continue;
      leastMisfit = load<f32>(TRIED + 4 * lane);
      majorPoint = anchor;
      minorPoint = a + POINT_BYTES * lane;
      minorShare = load<f32>(TRIED + 4 * lane, 16);
    }
  }
}

function swapPoints(): void {
  const major = majorPoint;
  majorPoint = minorPoint;
  minorPoint = major;
  minorShare = 1 - minorShare;
}

/** One interaction lies between basis points, so it is fitted by the nearest and a neighbour of that. */
function misfitOfOne(target: usize, points: usize): f32 {
  let nearest = points;
  leastMisfit = Infinity;
  for (let point = points, end = points + POINT_BYTES * PAIR_POINTS; point < end; point += POINT_BYTES) {
    const misfit = sumOfLanes(overlap(target, target, point));
    if (misfit < leastMisfit) leastMisfit = misfit, nearest = point;
  }
  tryPartners(target, nearest, points, PAIR_POINTS, false, 0);
  return leastMisfit;
}

/** Returns whether two interactions explain the hit clearly better than one; if so, they are the best pair. */
export function findPair(state: usize): bool {
  const leastShare = max(LEAST_SHARE, LEAST_KEV / kevOf(state));
  if (leastShare >= 0.5) return false;
  const target = state + HIT_TARGET, points = modelOf(state) + SEGMENT_POINTS + POINT_COEFFICIENTS;
  const margin = MARGIN_CHI_SQUARE * load<f32>(state, HIT_NOISE) * UNIT * UNIT;
  const limit = MISFIT_RATIO * misfitOfOne(target, points) - margin;
  if (!(limit > 0)) return false;

  leastMisfit = Infinity;
  for (let anchor = 0; anchor < COARSE_POINTS; anchor++) {
    tryPartners(target, points + POINT_BYTES * anchor, points, anchor, true, leastShare);
  }
  if (leastMisfit == Infinity) return false;
  for (let round = 0; round < REFINEMENTS; round++) {
    swapPoints();
    tryPartners(target, majorPoint, points, PAIR_POINTS, true, leastShare);
  }
  if (minorShare > 0.5) swapPoints();
  return leastMisfit < limit;
}
