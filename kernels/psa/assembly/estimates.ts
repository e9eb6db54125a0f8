// What a hit's weighed patches say of it. Within a patch, everything is linear in the signal.
import { add, all, div, dot, mul, plus, scale, square, sub, wOf, xOf, yOf, zOf } from "../../common/assembly/lanes";
import { rounded } from "../../common/assembly/rounding";
import {
  FRACTION_BITS, PATCH_CENTRE, PATCH_EXPANSION, PATCH_LEVERS, PATCH_PLACE, PATCH_SPREAD, PATCH_VARIANCES, TILE_BYTES,
} from "../layout";
import { HIT_COEFFICIENTS, HIT_NOISE, HIT_PLACE, HIT_WEIGHED, HIT_WEIGHTS, patchOf, pullsOf, weightOf } from "./hits";
import { sumOfLanes, tile, UNIT } from "./vectors";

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

/** The weighted mean of PATCH_PLACE or PATCH_TRAPPING. */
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

/** With these pulls, the places that a patch gives spread as widely as its true ones. */
@inline function restoreSpread(pulls: usize, variances: v128, noise: f32): void {
  v128.store(pulls, mul(v128.load(pulls), f32x4.sqrt(div(plus(variances, noise), variances))));
}

/**
 * A posterior mean crowds noisy hits towards the middle of their segment and of their patch. Squaring the weights and
 * lengthening the pulls spreads them out again, and costs hardly any accuracy.
 */
export function sharpen(state: usize): void {
  const near = square(v128.load(state, HIT_WEIGHTS)), far = square(v128.load(state, HIT_WEIGHTS + 16));
  const share: f32 = 1 / sumOfLanes(add(near, far)), noise = load<f32>(state, HIT_NOISE);
  v128.store(state, scale(near, share), HIT_WEIGHTS);
  v128.store(state, scale(far, share), HIT_WEIGHTS + 16);
  for (let weighed = load<u32>(state, HIT_WEIGHED); weighed; weighed &= weighed - 1) {
    const candidate = <i32>ctz(weighed), patch = patchOf(state, candidate), pulls = pullsOf(state, candidate);
    restoreSpread(pulls, v128.load(patch, PATCH_VARIANCES), noise);
    restoreSpread(pulls + 16, v128.load(patch, PATCH_VARIANCES + 16), noise);
  }
}

@inline function inQ15(fraction: f32): v128 { return i16x8.splat(<i16>(fraction * 32767)); }

@inline function moveEight(coefficients: usize, centre: v128, low: v128, high: v128, overshoot: v128): void {
  const shift = i16x8.narrow_i32x4_s(i32x4.shr_s(low, FRACTION_BITS), i32x4.shr_s(high, FRACTION_BITS));
  const mean = i16x8.add_sat_s(centre, shift), step = i16x8.sub_sat_s(mean, v128.load(coefficients));
  v128.store(coefficients, i16x8.add_sat_s(mean, i16x8.q15mulr_sat_s(step, overshoot)));
}

/** Moves the hit's coefficients to their posterior mean, and on by `overshoot` (-1 to 1) x that step. */
export function fitCoefficients(state: usize, overshoot: f32): void {
  let first = i16x8.splat(0), second = first, third = first;
  let a = i32x4.splat(0), b = a, c = a, d = a, e = a, f = a;
  for (let weighed = load<u32>(state, HIT_WEIGHED); weighed; weighed &= weighed - 1) {
    const candidate = <i32>ctz(weighed), patch = patchOf(state, candidate), pulls = pullsOf(state, candidate);
    const weight = weightOf(state, candidate), share = inQ15(weight), axes = patch + PATCH_EXPANSION;
    first = i16x8.add_sat_s(first, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE), share));
    second = i16x8.add_sat_s(second, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE + 16), share));
    third = i16x8.add_sat_s(third, i16x8.q15mulr_sat_s(v128.load(patch, PATCH_CENTRE + 32), share));
    const shift = rounded(
      scale(mul(v128.load(pulls), v128.load(patch, PATCH_VARIANCES)), UNIT * weight),
      scale(mul(v128.load(pulls, 16), v128.load(patch, PATCH_VARIANCES + 16)), UNIT * weight),
    );
    a = i32x4.add(a, tile(axes, shift)), b = i32x4.add(b, tile(axes + TILE_BYTES, shift));
    c = i32x4.add(c, tile(axes + 2 * TILE_BYTES, shift)), d = i32x4.add(d, tile(axes + 3 * TILE_BYTES, shift));
    e = i32x4.add(e, tile(axes + 4 * TILE_BYTES, shift)), f = i32x4.add(f, tile(axes + 5 * TILE_BYTES, shift));
  }
  const further = inQ15(overshoot);
  moveEight(state + HIT_COEFFICIENTS, first, a, b, further);
  moveEight(state + HIT_COEFFICIENTS + 16, second, c, d, further);
  moveEight(state + HIT_COEFFICIENTS + 32, third, e, f, further);
}
