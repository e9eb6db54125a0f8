// The legs between the sites of a block, and the scattering angles that their positions give.
import { add, all, div, dots, mul, plus, scale, square, sub } from "../../common/assembly/lanes";
import { Leg, MOST_SITES, siteAt } from "./sites";

/** A hit may be the mean of several interactions, so it errs by more than the PSA does. */
const VARIANCE_FACTOR: f32 = 1.3, VARIANCE_FLOOR_MM2: f32 = 2;
/** The motion of bound electrons blurs the cosine however good the positions are. */
const LEAST_VARIANCE: f32 = 0.04 * 0.04;
/** The variance of a cosine that says nothing. */
const GREATEST_VARIANCE: f32 = 4;

/** Stands for the source where a site is expected. */
export const SOURCE = MOST_SITES;
const PLACES = MOST_SITES + 1;

@unmanaged export class Angle {
  cosine: v128;
  variance: v128;
  /** The variance to the power 3/2. */
  norm: v128;

  /** `blur` is the variance that position errors give the angle. */
  @inline set(cosine: v128, blur: v128): void {
    const trust = div(all(1), plus(blur, 1)), doubt = mul(blur, trust), sineSquared = sub(all(1), square(cosine));
    const variance = plus(mul(doubt, add(mul(sineSquared, trust), scale(doubt, GREATEST_VARIANCE))), LEAST_VARIANCE);
    this.cosine = mul(cosine, trust);
    this.variance = variance;
    this.norm = mul(variance, f32x4.sqrt(variance));
  }
}

const LEG_BYTES = 96, ANGLE_BYTES = 48;
const LEGS = memory.data(LEG_BYTES * PLACES * PLACES, 64);
const ANGLES = memory.data(ANGLE_BYTES * PLACES * PLACES * PLACES, 64);

@inline export function legBetween(from: i32, to: i32): Leg {
  return changetype<Leg>(LEGS + LEG_BYTES * (PLACES * from + to));
}

@inline export function angleAt(from: i32, site: i32, to: i32): Angle {
  return changetype<Angle>(ANGLES + ANGLE_BYTES * (PLACES * (PLACES * site + from) + to));
}

@inline function spreadOf(site: i32): v128 {
  return plus(scale(siteAt(site).variance, VARIANCE_FACTOR), VARIANCE_FLOOR_MM2);
}

@inline function measureLegs(count: i32): void {
  for (let a = 1; a < count; a++) {
    for (let b = 0; b < a; b++) {
      const leg = legBetween(a, b), back = legBetween(b, a);
      leg.join(siteAt(a), siteAt(b));
      back.x = f32x4.neg(leg.x);
      back.y = f32x4.neg(leg.y);
      back.z = f32x4.neg(leg.z);
      back.inverseLength = leg.inverseLength;
      back.lengthSquared = leg.lengthSquared;
      back.germanium = leg.germanium;
    }
  }
}

/** With spreads w and legs r, s, the blur on the way a-b-c is (wa + wb) / r^2 + (wb + wc) / s^2 + 2 wb cos / rs. */
export function measureAngles(count: i32): void {
  measureLegs(count);
  for (let site = 0; site < count; site++) {
    const own = spreadOf(site), others = ((1 << count) - 1) & ~(1 << site);
    for (let tos = others; tos; tos &= tos - 1) {
      const to = ctz(tos), out = legBetween(site, to);
      const blurOut = mul(add(own, spreadOf(to)), square(out.inverseLength));
      angleAt(SOURCE, site, to).set(siteAt(site).turn(out.x, out.y, out.z), blurOut);
      for (let froms = tos & (tos - 1); froms; froms &= froms - 1) {
        const from = ctz(froms), into = legBetween(from, site);
        const cosine = dots(into.x, into.y, into.z, out.x, out.y, out.z);
        const shared = mul(mul(add(own, own), cosine), mul(into.inverseLength, out.inverseLength));
        const blurIn = mul(add(own, spreadOf(from)), square(into.inverseLength));
        const angle = angleAt(from, site, to), reverse = angleAt(to, site, from);
        angle.set(cosine, add(add(blurIn, blurOut), shared));
        reverse.cosine = angle.cosine;
        reverse.variance = angle.variance;
        reverse.norm = angle.norm;
      }
    }
  }
}
