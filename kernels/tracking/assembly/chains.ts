// The likelihood that the sites are one fully absorbed gamma ray, summed over every order of them.
// What follows a leg depends only on the set of sites still to come, so the sum takes 2^n n^3 steps and not n!.
import { TABLE_FIRST_BITS, TABLE_ROWS, TABLE_SHIFT } from "../layout";
import { ELECTRON_KEV, TABLE_BYTES } from "./germanium";
import {
  add, all, div, dots, greater, lesser, mul, plus, scale, square, sub, where,
} from "../../common/assembly/lanes";
import { reserve } from "./memory";
import { Leg, MOST_SITES, siteAt, versine } from "./sites";

export const P = memory.data(256, 16);
@inline function p(i: i32): f32 { return load<f32>(P + 4 * i); }

/** Per mm: the attenuation, then the rate at which a gamma ray ends within one segment. */
export const ATTENUATION_TABLE = memory.data(TABLE_BYTES, 16);

/** What is known of the chains that start at one site. */
@unmanaged export class Start {
  likelihood: v128;
  /** The part of it in which the site is a single Compton scattering. */
  sharp: v128;
  /** What it would be if any angle did. */
  blind: v128;
  // The likeliest second site: its index, the angle turned towards it, and the square of that angle's error in sigmas.
  second: v128;
  cosine: v128;
  misfit: v128;
  variance: v128;
  lengthSquared: v128;
  secondEnergy: v128;
  versine: v128;
}

/** A scattering angle as the positions give it. */
@unmanaged export class Angle {
  cosine: v128;
  variance: v128;
  /** Normalises a Student's t with three degrees of freedom. */
  norm: v128;
}

/** The gamma ray that leaves its energy in a set of sites. */
@unmanaged export class Rest {
  energy: v128;
  inverseEnergy: v128;
  attenuation: v128;
  ending: v128;
}

const SOURCE = MOST_SITES;
const STARTS = reserve(offsetof<Start>() * MOST_SITES);
const RESTS = reserve(offsetof<Rest>() << MOST_SITES);
const LEGS = reserve(offsetof<Leg>() * 64);
const ANGLES = reserve(offsetof<Angle>() * 512);
/** By set, site before and site reached: the likelihood of that leg and of all after it; then the same, blind. */
const TAILS = reserve(32 * 64 << MOST_SITES);

@inline export function startAt(site: i32): Start { return changetype<Start>(STARTS + offsetof<Start>() * site); }
@inline export function restOf(set: i32): Rest { return changetype<Rest>(RESTS + offsetof<Rest>() * set); }

/** Of the two legs between a pair of sites, the one that leaves the higher. */
@inline export function legBetween(a: i32, b: i32): Leg {
  return changetype<Leg>(LEGS + offsetof<Leg>() * (8 * a + b));
}

@inline function angleAt(from: i32, site: i32, to: i32): Angle {
  return changetype<Angle>(ANGLES + offsetof<Angle>() * (64 * site + 8 * from + to));
}

@inline function tailAt(set: i32, from: i32, to: i32, count: i32): usize {
  return TAILS + 32 * ((set * count + from) * count + to);
}

/** `blur` is the variance that position errors give the angle. When it is large, the angle says nothing. */
@inline function setAngle(angle: Angle, cosine: v128, blur: v128): void {
  const trust = div(all(1), plus(blur, 1)), doubt = mul(blur, trust), sineSquared = sub(all(1), square(cosine));
  const variance = plus(mul(doubt, add(mul(sineSquared, trust), scale(doubt, p(0)))), p(1));
  angle.cosine = mul(cosine, trust);
  angle.variance = variance;
  angle.norm = mul(variance, f32x4.sqrt(variance));
}

@inline function spreadOf(site: i32): v128 {
  return plus(scale(siteAt(site).variance, p(2)), p(3));
}

function measureLegs(count: i32): void {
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

function measureAngles(count: i32): void {
  for (let site = 0; site < count; site++) {
    const own = spreadOf(site);
    for (let to = 0; to < count; to++) {
      if (to == site) continue;
      const out = legBetween(site, to), blurOut = mul(add(own, spreadOf(to)), square(out.inverseLength));
      setAngle(angleAt(SOURCE, site, to), siteAt(site).turn(out.x, out.y, out.z), blurOut);
      for (let from = 0; from < to; from++) {
        if (from == site) continue;
        const into = legBetween(from, site), cosine = dots(into.x, into.y, into.z, out.x, out.y, out.z);
        const shared = mul(mul(add(own, own), cosine), mul(into.inverseLength, out.inverseLength));
        const blurIn = mul(add(own, spreadOf(from)), square(into.inverseLength));
        const angle = angleAt(from, site, to), reverse = angleAt(to, site, from);
        setAngle(angle, cosine, add(add(blurIn, blurOut), shared));
        reverse.cosine = angle.cosine;
        reverse.variance = angle.variance;
        reverse.norm = angle.norm;
      }
    }
  }
}

@inline function sumUp(set: i32): Rest {
  const rest = restOf(set), energy = add(restOf(set & (set - 1)).energy, siteAt(ctz(set)).energy);
  const steps = i32x4.shr_s(i32x4.sub(energy, i32x4.splat(TABLE_FIRST_BITS - (1 << (TABLE_SHIFT - 1)))), TABLE_SHIFT);
  const rows = i32x4.shl(i32x4.min_s(i32x4.max_s(steps, i32x4.splat(0)), i32x4.splat(TABLE_ROWS - 1)), 4);
  const a = v128.load64_zero(ATTENUATION_TABLE + i32x4.extract_lane(rows, 0));
  const c = v128.load64_zero(ATTENUATION_TABLE + i32x4.extract_lane(rows, 2));
  const ab = v128.load_lane<u64>(ATTENUATION_TABLE + i32x4.extract_lane(rows, 1), a, 1);
  const cd = v128.load_lane<u64>(ATTENUATION_TABLE + i32x4.extract_lane(rows, 3), c, 1);
  rest.energy = energy;
  rest.inverseEnergy = div(all(1), plus(energy, 1));
  rest.attenuation = v128.shuffle<f32>(ab, cd, 0, 2, 4, 6);
  rest.ending = v128.shuffle<f32>(ab, cd, 1, 3, 5, 7);
  return rest;
}

/** 1 / (1 + x / 4)^4 stands for e^-x. Its longer tail allows for errors in the positions and for gaps. */
@inline function dimming(lengths: v128): v128 {
  return square(square(plus(scale(lengths, p(4)), 1)));
}

/** Leaves the likelihood of each chain that goes on from a `site` to the other sites of a set, for each way into it. */
@inline function scatter(set: i32, site: i32, froms: i32, count: i32): void {
  const onward = set & ~(1 << site), before = restOf(set), after = restOf(onward), one = all(1);
  const turn = versine(after.inverseEnergy, before.inverseEnergy), cosine = greater(sub(one, turn), all(-1));
  // Klein-Nishina, by energy: (E'/E + E/E' - sin^2 theta) / E^2
  const ratios = add(mul(after.energy, before.inverseEnergy), mul(before.energy, after.inverseEnergy));
  const rate = mul(add(sub(ratios, one), square(cosine)), square(scale(before.inverseEnergy, ELECTRON_KEV)));
  const single = div(rate, plus(square(square(greater(scale(plus(turn, -p(5)), p(6)), all(0)))), 1));
  // Two or more scatterings in one segment lose any energy, and keep to the angle only loosely.
  const looseness = div(turn, plus(turn, p(7))), looseVariance = plus(scale(square(looseness), p(8)), p(9));
  const several = div(mul(rate, plus(scale(looseness, p(10)), p(11))), plus(square(scale(turn, p(12))), 1));
  const looseCosine = greater(sub(one, scale(turn, p(13))), all(-p(14)));
  const looseNorm = mul(several, mul(looseVariance, f32x4.sqrt(looseVariance)));
  const tails = tailAt(onward, site, 0, count);
  let blind = all(0);
  for (let tos = onward; tos; tos &= tos - 1) blind = add(blind, v128.load(tails + 32 * ctz(tos), 16));
  blind = mul(blind, add(single, several));

  if (froms == 0) {
    const start = startAt(site), entry = div(one, dimming(mul(before.attenuation, greater(siteAt(site).depth, all(0)))));
    let sharpSum = all(0), sum = all(0), best = all(-1);
    for (let tos = onward; tos; tos &= tos - 1) {
      const to = ctz(tos), angle = angleAt(SOURCE, site, to), tail = v128.load(tails + 32 * to);
      const miss = square(sub(angle.cosine, cosine));
      const sharp = div(mul(mul(single, angle.norm), tail), square(add(angle.variance, miss)));
      const term = add(sharp, div(mul(looseNorm, tail), square(add(looseVariance, square(sub(angle.cosine, looseCosine))))));
      const isBest = f32x4.gt(term, best);
      sharpSum = add(sharpSum, sharp);
      sum = add(sum, term);
      best = greater(best, term);
      start.second = where(isBest, i32x4.splat(to), start.second);
      start.cosine = where(isBest, angle.cosine, start.cosine);
      start.misfit = where(isBest, div(miss, angle.variance), start.misfit);
      start.variance = where(isBest, angle.variance, start.variance);
      start.lengthSquared = where(isBest, legBetween(site, to).lengthSquared, start.lengthSquared);
      start.secondEnergy = where(isBest, siteAt(to).energy, start.secondEnergy);
    }
    start.likelihood = plus(mul(sum, entry), 1e-18);
    start.sharp = plus(mul(sharpSum, entry), 1e-18);
    start.blind = plus(mul(blind, entry), 1e-18);
    start.versine = turn;
    return;
  }
  for (; froms; froms &= froms - 1) {
    const from = ctz(froms);
    let sum = all(1e-18);
    for (let tos = onward; tos; tos &= tos - 1) {
      const to = ctz(tos), angle = angleAt(from, site, to);
      const sharp = div(mul(single, angle.norm), square(add(angle.variance, square(sub(angle.cosine, cosine)))));
      const loose = div(looseNorm, square(add(looseVariance, square(sub(angle.cosine, looseCosine)))));
      sum = add(sum, mul(add(sharp, loose), v128.load(tails + 32 * to)));
    }
    arrive(set, from, site, count, sum, blind);
  }
}

@inline function arrive(set: i32, from: i32, site: i32, count: i32, likelihood: v128, blind: v128): void {
  const leg = legBetween(from, site), tail = tailAt(set, from, site, count);
  const flight = div(all(300), mul(plus(leg.lengthSquared, p(15)), dimming(mul(restOf(set).attenuation, greater(plus(leg.germanium, -p(16)), all(0))))));
  v128.store(tail, mul(flight, likelihood));
  v128.store(tail, mul(flight, blind), 16);
}

/** Fills a Start for each of the first `count` sites, and a Rest for each set of them. */
export function sumChains(count: i32): void {
  const whole = (1 << count) - 1;
  for (let set = 1; set <= whole; set++) sumUp(set);
  if (count == 1) {
    const start = startAt(0), rest = restOf(1), one = all(1);
    const entry = div(rest.ending, dimming(mul(rest.attenuation, greater(siteAt(0).depth, all(0)))));
    start.likelihood = start.sharp = start.blind = plus(entry, 1e-18);
    start.second = start.cosine = start.misfit = all(0);
    start.variance = start.lengthSquared = start.secondEnergy = start.versine = one;
    return;
  }
  measureLegs(count);
  measureAngles(count);
  for (let set = 1; set <= whole; set++) {
    if (set & (set - 1)) {
      for (let sites = set; sites; sites &= sites - 1) scatter(set, ctz(sites), whole & ~set, count);
    } else {
      const ending = restOf(set).ending;
      for (let froms = whole & ~set; froms; froms &= froms - 1) arrive(set, ctz(froms), ctz(set), count, ending, ending);
    }
  }
}

/** The least distance of the energy of any set of the sites from `keV`. */
@inline export function closestSum(count: i32, keV: f32): v128 {
  let least = all(100);
  for (let set = 1; set < 1 << count; set++) least = lesser(least, f32x4.abs(plus(restOf(set).energy, -keV)));
  return least;
}
