// A segment's signals are a mixture of Gaussian patches. This finds how probable each patch is for one hit.
import { minusLog } from "../../common/assembly/random";
import {
  add, all, div, dots, exponential, greater, greatest, lesser, mul, plus, scale, square, storeByAxis, sub, vectorAt,
  wOf, xOf, yOf, zOf,
} from "../../common/assembly/lanes";
import {
  COMPONENTS, PATCH_BYTES, PATCH_CENTRE, PATCH_PLACE, PATCH_PROJECTION, PATCH_REST, PATCH_VARIANCES, PATCHES,
  SEGMENT_CENTRE_NORMS, SEGMENT_CENTRES, SEGMENT_PATCHES, TILE_BYTES,
} from "../layout";
import {
  CANDIDATES, HIT_CHI_SQUARE, HIT_NOISE, HIT_PATCHES, HIT_PLACE, HIT_STATE_BYTES, HIT_TARGET, HIT_WEIGHED, HIT_WEIGHTS,
  HITS, modelOf, patchOf, pullsOf,
} from "./hits";
import { floats, lane0, productsOf, sumOfLanes, sumsOf, tile, tileOfPairs, UNIT } from "./vectors";

/** Chi-squares are divided by this share of the least of them, if that is more than LEAST_TEMPERATURE. */
const TEMPERATURE_PER_CHI_SQUARE: f32 = 0.075, LEAST_TEMPERATURE: f32 = 1.3;
/** A patch with less than this share of the best one's weight is not worth its time. */
const FAINT: f32 = 0.05;
/** Nearer than about this, in mm, another hit makes a place no likelier. */
const NEAR_MM: f32 = 3;
/** Above 1, since the hits' own errors wash the attraction out. */
const NEARNESS_POWER: f32 = 1.5;

const GROUPS = PATCHES / 4;

/** [candidate]: a vector of the terms of its chi-square, and one of the factors of its determinant. */
const TERMS = memory.data(32 * CANDIDATES, 16);
/** Four vectors, each with one property of four candidates. */
const GATHERED = memory.data(64, 16);

@inline function addressesOf(model: usize, keys: v128): v128 {
  const patches = i32x4.add(i32x4.shl(v128.and(keys, i32x4.splat(GROUPS - 1)), 2), i32x4(0, 1, 2, 3));
  return i32x4.add(i32x4.mul(patches, i32x4.splat(PATCH_BYTES)), i32x4.splat(<i32>model + SEGMENT_PATCHES));
}

/** Takes the two nearest centres of each lane, which needs no branch. Neighbouring patches lie in different lanes. */
function chooseCandidates(state: usize): void {
  const model = modelOf(state), leading = v128.load(state, HIT_TARGET);
  const a = xOf(leading), b = yOf(leading), c = zOf(leading), d = wOf(leading), highBits = i32x4.splat(-GROUPS);
  let best = i32x4.splat(i32.MAX_VALUE), second = best;
  for (let group = 0; group < GROUPS; group++) {
    const overlap = tileOfPairs(model + SEGMENT_CENTRES + TILE_BYTES * group, a, b, c, d);
    // The norm's low bits hold the group, and the overlap's are cleared to keep it.
    const key = i32x4.sub(v128.load(model + 16 * group, SEGMENT_CENTRE_NORMS), v128.and(overlap, highBits));
    second = i32x4.min_s(second, i32x4.max_s(best, key));
    best = i32x4.min_s(best, key);
  }
  v128.store(state, addressesOf(model, best), HIT_PATCHES);
  v128.store(state, addressesOf(model, second), HIT_PATCHES + 16);
}

@inline function alongAxes(axes: usize, a: v128, b: v128, c: v128): v128 {
  const sum = i32x4.add(tile(axes, a), i32x4.add(tile(axes + 2 * TILE_BYTES, b), tile(axes + 4 * TILE_BYTES, c)));
  return scale(floats(sum), 1 / (UNIT * UNIT));
}

@inline function squares(a: v128): v128 { return floats(i32x4.dot_i16x8_s(a, a)); }

/** Measures the target's offset from the first `count` candidates, along their axes and across them. */
function measureOffsets(state: usize, noise: f32, count: i32): void {
  for (let candidate = 0; candidate < count; candidate++) {
    const patch = patchOf(state, candidate), axes = patch + PATCH_PROJECTION;
    const a = i16x8.sub_sat_s(v128.load(state, HIT_TARGET), v128.load(patch, PATCH_CENTRE));
    const b = i16x8.sub_sat_s(v128.load(state, HIT_TARGET + 16), v128.load(patch, PATCH_CENTRE + 16));
    const c = i16x8.sub_sat_s(v128.load(state, HIT_TARGET + 32), v128.load(patch, PATCH_CENTRE + 32));
    const long = alongAxes(axes, a, b, c), short = alongAxes(axes + TILE_BYTES, a, b, c);
    const longVariance = plus(v128.load(patch, PATCH_VARIANCES), noise);
    const shortVariance = plus(v128.load(patch, PATCH_VARIANCES + 16), noise);
    const longPull = div(long, longVariance), shortPull = div(short, shortVariance);
    v128.store(pullsOf(state, candidate), longPull);
    v128.store(pullsOf(state, candidate), shortPull, 16);

    const whole = scale(add(squares(a), add(squares(b), squares(c))), 1 / (UNIT * UNIT));
    const across = sub(whole, add(square(long), square(short)));
    const precisionAcross = div(all(1), plus(v128.load32_splat(patch, PATCH_REST), noise));
    const terms = TERMS + 32 * candidate;
    v128.store(terms, add(add(mul(long, longPull), mul(short, shortPull)), mul(across, precisionAcross)));
    v128.store(terms, mul(mul(longVariance, shortVariance), square(precisionAcross)), 16);
  }
}

@inline function gather(state: usize, first: i32, field: usize): void {
  storeByAxis(
    GATHERED, 16,
    v128.load(patchOf(state, first) + field), v128.load(patchOf(state, first + 1) + field),
    v128.load(patchOf(state, first + 2) + field), v128.load(patchOf(state, first + 3) + field),
  );
}

/** A scattered gamma ray is likeliest to interact again nearby: the density falls about as the distance cubed. */
@inline function nearness(state: usize, first: i32, located: i32): v128 {
  gather(state, first, PATCH_PLACE);
  let sum = all(1e-12);
  for (let other = HITS, end = HITS + HIT_STATE_BYTES * located; other < end; other += HIT_STATE_BYTES) {
    if (other == state) continue;
    const place = v128.load(other, HIT_PLACE);
    const x = sub(vectorAt(GATHERED, 0), xOf(place)), y = sub(vectorAt(GATHERED, 1), yOf(place));
    const z = sub(vectorAt(GATHERED, 2), zOf(place)), squared = plus(dots(x, y, z, x, y, z), NEAR_MM * NEAR_MM);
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
  const stretch = productsOf(v128.load(at, 16), v128.load(at, 48), v128.load(at, 80), v128.load(at, 112));
  let logPrior = scale(minusLog(stretch), 0.5);
  if (located > 1 || state != HITS) {
    logPrior = sub(logPrior, scale(minusLog(nearness(state, first, located)), NEARNESS_POWER));
  }
  // PATCH_LOG_SHARE follows it.
  gather(state, first, PATCH_REST);
  const across = scale(minusLog(plus(vectorAt(GATHERED, 0), noise)), 0.5 * <f32>COMPONENTS);
  return add(add(logPrior, across), vectorAt(GATHERED, 1));
}

/**
 * `noise` is the variance of each of the target's coefficients, and the first `located` hits of the event have a place.
 * Unless `isThorough`, only the nearer half of the candidates is weighed.
 */
export function weighPatches(state: usize, noise: f32, located: i32, isThorough: bool): void {
  chooseCandidates(state);
  measureOffsets(state, noise, isThorough ? CANDIDATES : CANDIDATES / 2);
  const nearChi = chiSquares(0), farChi = isThorough ? chiSquares(4) : nearChi;
  const least = -lane0(greatest(f32x4.neg(lesser(nearChi, farChi))));
  // A signal that no patch fits is wrong in ways that the model lacks, so differences in chi-square count for less.
  const slope: f32 = -0.5 / max(LEAST_TEMPERATURE, TEMPERATURE_PER_CHI_SQUARE * least);
  const near = add(scale(nearChi, slope), logPriors(state, 0, noise, located));
  const far = isThorough ? add(scale(farChi, slope), logPriors(state, 4, noise, located)) : all(-Infinity);

  const top = greatest(greater(near, far));
  let nearWeights = exponential(sub(near, top)), farWeights = exponential(sub(far, top));
  const nearCounts = f32x4.gt(nearWeights, all(FAINT)), farCounts = f32x4.gt(farWeights, all(FAINT));
  nearWeights = v128.and(nearWeights, nearCounts);
  farWeights = v128.and(farWeights, farCounts);
  const share: f32 = 1 / sumOfLanes(add(nearWeights, farWeights));
  v128.store(state, scale(nearWeights, share), HIT_WEIGHTS);
  v128.store(state, scale(farWeights, share), HIT_WEIGHTS + 16);
  store<u32>(state, i32x4.bitmask(nearCounts) | i32x4.bitmask(farCounts) << 4, HIT_WEIGHED);
  store<f32>(state, least, HIT_CHI_SQUARE);
  store<f32>(state, noise, HIT_NOISE);
}
