// Locates one hit. Its segment's signals are a mixture of Gaussian patches; within each, position is linear in signal.
import { minusLog } from "../../common/assembly/random";
import {
  add, all, div, dot, dots, exponential, greater, greatest, mul, plus, scale, square, storeByAxis, sub, wOf, xOf, yOf,
  zOf,
} from "../../tracking/assembly/lanes";
import {
  AXES, COMPONENTS, PATCH_BYTES, PATCH_CENTRE, PATCH_EXPANSION, PATCH_LEVERS, PATCH_PLACE, PATCH_PROJECTION, PATCH_REST,
  PATCH_SPREAD, PATCH_VARIANCES, PATCHES, SEGMENT_CENTRE_NORMS, SEGMENT_CENTRES, SEGMENT_PATCHES, TILE_BYTES,
} from "../layout";
import {
  CANDIDATES, HIT_CHI_SQUARE, HIT_COEFFICIENTS, HIT_MODEL, HIT_NOISE, HIT_PATCHES, HIT_PLACE, HIT_PULLS, HIT_STATE_BYTES,
  HIT_TARGET, HIT_WEIGHED, HIT_WEIGHTS, HITS, T,
} from "./hits";
import { addProduct, floats, lane0, productsOf, shorts, sumOfLanes, sumsOf, tile, UNIT } from "./vectors";

const GROUPS = PATCHES / 4;

/** [candidate]: the terms of its chi-square, and the factors of its determinant. */
const TERMS = memory.data(32 * CANDIDATES, 16);
/** Four vectors, each with one property of four candidates. */
const BY_AXIS = memory.data(64, 16);
/** f32 [component]. */
const FITTED = memory.data(4 * COMPONENTS, 16);
const SHIFT = memory.data(2 * AXES, 16);

@inline function patchOf(state: usize, candidate: i32): usize { return load<u32>(state + 4 * candidate, HIT_PATCHES); }
@inline function weightOf(state: usize, candidate: i32): f32 { return load<f32>(state + 4 * candidate, HIT_WEIGHTS); }
@inline function pullsOf(state: usize, candidate: i32): usize { return state + HIT_PULLS + 4 * AXES * candidate; }

@inline function addressesOf(model: usize, keys: v128): v128 {
  const patches = i32x4.add(i32x4.shl(v128.and(keys, i32x4.splat(GROUPS - 1)), 2), i32x4(0, 1, 2, 3));
  return i32x4.add(i32x4.mul(patches, i32x4.splat(PATCH_BYTES)), i32x4.splat(<i32>model + SEGMENT_PATCHES));
}

/** Takes the two nearest centres of each lane, which needs no branch. Neighbouring patches lie in different lanes. */
function chooseCandidates(state: usize): void {
  const model: usize = load<u32>(state, HIT_MODEL);
  const leading = v128.load(state, HIT_TARGET), following = v128.load(state, HIT_TARGET + 16);
  let best = i32x4.splat(i32.MAX_VALUE), second = best;
  for (let group = 0; group < GROUPS; group++) {
    const centres = model + SEGMENT_CENTRES + TILE_BYTES * group;
    const overlap = i32x4.add(tile(centres, leading), tile(centres + TILE_BYTES * GROUPS, following));
    // The norm's low bits hold the group, and the overlap's are cleared to keep it.
    const key = i32x4.sub(v128.load(model + 16 * group, SEGMENT_CENTRE_NORMS), v128.and(overlap, i32x4.splat(-GROUPS)));
    second = i32x4.min_s(second, i32x4.max_s(best, key));
    best = i32x4.min_s(best, key);
  }
  v128.store(state, addressesOf(model, best), HIT_PATCHES);
  v128.store(state, addressesOf(model, second), HIT_PATCHES + 16);
}

/** Measures the target's offset from each candidate, along its axes and across them. */
function measureOffsets(state: usize, noise: f32): void {
  for (let candidate = 0; candidate < CANDIDATES; candidate++) {
    const patch = patchOf(state, candidate), axes = patch + PATCH_PROJECTION;
    const a = i16x8.sub_sat_s(v128.load(state, HIT_TARGET), v128.load(patch, PATCH_CENTRE));
    const b = i16x8.sub_sat_s(v128.load(state, HIT_TARGET + 16), v128.load(patch, PATCH_CENTRE + 16));
    const c = i16x8.sub_sat_s(v128.load(state, HIT_TARGET + 32), v128.load(patch, PATCH_CENTRE + 32));
    const squares = add(
      floats(i32x4.dot_i16x8_s(a, a)),
      add(floats(i32x4.dot_i16x8_s(b, b)), floats(i32x4.dot_i16x8_s(c, c))),
    );
    const long = alongAxes(axes, a, b, c), short = alongAxes(axes + TILE_BYTES, a, b, c);
    const longVariance = plus(v128.load(patch, PATCH_VARIANCES), noise);
    const shortVariance = plus(v128.load(patch, PATCH_VARIANCES + 16), noise);
    const longPull = div(long, longVariance), shortPull = div(short, shortVariance);
    v128.store(pullsOf(state, candidate), longPull);
    v128.store(pullsOf(state, candidate), shortPull, 16);

    const precisionAcross = div(all(1), plus(v128.load32_splat(patch, PATCH_REST), noise));
    const across = sub(scale(squares, 1 / (UNIT * UNIT)), add(square(long), square(short)));
    const terms = add(add(mul(long, longPull), mul(short, shortPull)), mul(across, precisionAcross));
    v128.store(TERMS + 32 * candidate, terms);
    v128.store(TERMS + 32 * candidate, mul(mul(longVariance, shortVariance), square(precisionAcross)), 16);
  }
}

@inline function alongAxes(axes: usize, a: v128, b: v128, c: v128): v128 {
  const sum = i32x4.add(tile(axes, a), i32x4.add(tile(axes + 2 * TILE_BYTES, b), tile(axes + 4 * TILE_BYTES, c)));
  return scale(floats(sum), 1 / (UNIT * UNIT));
}

@inline function gather(state: usize, first: i32, field: usize): void {
  storeByAxis(
    BY_AXIS,
    16,
    v128.load(patchOf(state, first) + field),
    v128.load(patchOf(state, first + 1) + field),
    v128.load(patchOf(state, first + 2) + field),
    v128.load(patchOf(state, first + 3) + field),
  );
}

/** A scattered gamma ray is likeliest to interact again nearby: the density falls about as the distance cubed. */
@inline function nearness(state: usize, first: i32, located: i32): v128 {
  gather(state, first, PATCH_PLACE);
  let sum = all(1e-12);
  for (let other = HITS, end = HITS + HIT_STATE_BYTES * located; other < end; other += HIT_STATE_BYTES) {
    if (other == state) continue;
    const place = v128.load(other, HIT_PLACE);
    const x = sub(v128.load(BY_AXIS), xOf(place)), y = sub(v128.load(BY_AXIS, 16), yOf(place));
    const z = sub(v128.load(BY_AXIS, 32), zOf(place)), squared = plus(dots(x, y, z, x, y, z), T(4));
    sum = add(sum, div(all(1), mul(squared, f32x4.sqrt(squared))));
  }
  return sum;
}

@inline function chiSquares(first: i32): v128 {
  const at = TERMS + 32 * first;
  return greater(all(0), sumsOf(v128.load(at), v128.load(at, 32), v128.load(at, 64), v128.load(at, 96)));
}

/** The logarithm of prior / sqrt(determinant), for four candidates. */
@inline function logPriors(state: usize, first: i32, noise: f32, located: i32): v128 {
  const at = TERMS + 32 * first;
  let determinant = productsOf(v128.load(at, 16), v128.load(at, 48), v128.load(at, 80), v128.load(at, 112));
  let logPrior = scale(minusLog(determinant), 0.5);
  if (located > 1 || state != HITS) logPrior = sub(logPrior, scale(minusLog(nearness(state, first, located)), T(5)));
  gather(state, first, PATCH_REST);
  const across = scale(minusLog(plus(v128.load(BY_AXIS), noise)), 0.5 * <f32>COMPONENTS);
  return add(add(logPrior, across), v128.load(BY_AXIS, 16));
}

/**
 * Finds the probability of each candidate patch. `noise` is the variance of each of the target's coefficients, and the
 * first `located` hits of the event have a place.
 */
export function weighPatches(state: usize, noise: f32, located: i32): void {
  chooseCandidates(state);
  measureOffsets(state, noise);
  const nearChi = chiSquares(0), farChi = chiSquares(4);
  const least = -lane0(greatest(f32x4.neg(f32x4.pmin(nearChi, farChi))));
  // A signal that no patch fits is wrong in ways that the model lacks, so differences in chi-square count for less.
  const slope: f32 = -0.5 / max<f32>(T(6), least * T(7));
  const near = add(scale(nearChi, slope), logPriors(state, 0, noise, located));
  const far = add(scale(farChi, slope), logPriors(state, 4, noise, located));
  const top = greatest(greater(near, far)), faint = all(T(8));
  let nearWeights = exponential(sub(near, top)), farWeights = exponential(sub(far, top));
  const nearCounts = f32x4.gt(nearWeights, faint), farCounts = f32x4.gt(farWeights, faint);
  nearWeights = v128.and(nearWeights, nearCounts);
  farWeights = v128.and(farWeights, farCounts);
  const share: f32 = 1 / sumOfLanes(add(nearWeights, farWeights));
  v128.store(state, scale(nearWeights, share), HIT_WEIGHTS);
  v128.store(state, scale(farWeights, share), HIT_WEIGHTS + 16);
  store<u32>(state, i32x4.bitmask(nearCounts) | i32x4.bitmask(farCounts) << 4, HIT_WEIGHED);
  store<f32>(state, least, HIT_CHI_SQUARE);
  store<f32>(state, noise, HIT_NOISE);
}

@inline function fourTerms(covariances: usize, pulls: v128): v128 {
  return add(
    add(mul(v128.load(covariances), xOf(pulls)), mul(v128.load(covariances, 16), yOf(pulls))),
    add(mul(v128.load(covariances, 32), zOf(pulls)), mul(v128.load(covariances, 48), wOf(pulls))),
  );
}

/** What one candidate expects of PATCH_PLACE or PATCH_TRAPPING, given the target. */
@inline function regress(state: usize, candidate: i32, field: usize): v128 {
  const at = patchOf(state, candidate) + field, pulls = pullsOf(state, candidate);
  return add(v128.load(at), add(fourTerms(at + 16, v128.load(pulls)), fourTerms(at + 80, v128.load(pulls, 16))));
}

/** The posterior mean of PATCH_PLACE or PATCH_TRAPPING. */
export function expected(state: usize, field: usize): v128 {
  let sum = all(0);
  for (let weighed = load<u32>(state, HIT_WEIGHED); weighed; weighed &= weighed - 1) {
    const candidate = <i32>ctz(weighed);
    sum = add(sum, scale(regress(state, candidate, field), weightOf(state, candidate)));
  }
  return sum;
}

/** The posterior variance of the position, in mm^2: within the patches, and between them. */
export function positionVariance(state: usize): f32 {
  const noise = load<f32>(state, HIT_NOISE), place = v128.load(state, HIT_PLACE);
  let sum: f32 = 0;
  for (let weighed = load<u32>(state, HIT_WEIGHED); weighed; weighed &= weighed - 1) {
    const candidate = <i32>ctz(weighed), patch = patchOf(state, candidate);
    const offset = sub(regress(state, candidate, PATCH_PLACE), place);
    const explained = add(
      div(v128.load(patch, PATCH_LEVERS), plus(v128.load(patch, PATCH_VARIANCES), noise)),
      div(v128.load(patch, PATCH_LEVERS + 16), plus(v128.load(patch, PATCH_VARIANCES + 16), noise)),
    );
    sum += weightOf(state, candidate) * (load<f32>(patch, PATCH_SPREAD) - sumOfLanes(explained) + dot(offset, offset));
  }
  return max<f32>(sum, 0);
}

@inline function moveEight(state: usize, first: i32, centres: v128, stride: f32): void {
  const at = state + HIT_COEFFICIENTS + 2 * first;
  const oldLow = floats(v128.load16x4_s(at)), oldHigh = floats(v128.load16x4_s(at, 8));
  const low = add(v128.load(FITTED + 4 * first), floats(i32x4.extend_low_i16x8_s(centres)));
  const high = add(v128.load(FITTED + 4 * first, 16), floats(i32x4.extend_high_i16x8_s(centres)));
  v128.store(at, shorts(add(oldLow, scale(sub(low, oldLow), stride)), add(oldHigh, scale(sub(high, oldHigh), stride))));
}

/** Moves the hit's coefficients towards their posterior mean; a stride above 1 overshoots it. */
export function fitCoefficients(state: usize, stride: f32): void {
  let a = i16x8.splat(0), b = a, c = a;
  for (let byte = 0; byte < 4 * COMPONENTS; byte += 16) v128.store(FITTED + byte, all(0));
  for (let weighed = load<u32>(state, HIT_WEIGHED); weighed; weighed &= weighed - 1) {
    const candidate = <i32>ctz(weighed), patch = patchOf(state, candidate), pulls = pullsOf(state, candidate);
    const weight = weightOf(state, candidate), share = i16x8.splat(<i16>(weight * 32767));
    a = i16x8.add_sat_s(a, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE), share));
    b = i16x8.add_sat_s(b, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE + 16), share));
    c = i16x8.add_sat_s(c, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE + 32), share));
    const long = mul(v128.load(pulls), v128.load(patch, PATCH_VARIANCES));
    const short = mul(v128.load(pulls, 16), v128.load(patch, PATCH_VARIANCES + 16));
    v128.store(SHIFT, shorts(scale(long, UNIT), scale(short, UNIT)));
    addProduct(FITTED, weight / UNIT, patch + PATCH_EXPANSION, SHIFT, AXES);
  }
  moveEight(state, 0, a, stride);
  moveEight(state, 8, b, stride);
  moveEight(state, 16, c, stride);
}
