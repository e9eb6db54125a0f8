// The likelihood that the sites are one fully absorbed gamma ray, summed over every order of them.
// What follows a leg depends only on the set of sites still to come, so the sum takes 2^n n^3 steps and not n!.
// The model's shapes are fitted to simulated first hits; the networks learn what it leaves out.
import { add, all, div, greater, lesser, mul, plus, scale, square, sub, where } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { Angle, angleAt, legBetween, measureAngles, SOURCE } from "./angles";
import { ELECTRON_KEV, Photon, versine } from "./germanium";
import { MOST_SITES, siteAt } from "./sites";

/** Keeps likelihoods positive, and their products clear of subnormal numbers. */
const TINY: f32 = 1e-18;
/** Hits that are nearer than a segment's size mostly merge, which flattens the 1 / L^2 of a leg. */
const SEGMENT_MM2: f32 = 660;
const DIMMING_SLOPE: f32 = 0.31;
// One scattering cannot lose more than the Compton edge, at a versine of 2.
const EDGE_START: f32 = 1.8, EDGE_STEEPNESS: f32 = 3.6;
// Several scatterings in one segment can, and they keep to the angle only loosely once the versine is past LOOSE_ONSET.
const LOOSE_ONSET: f32 = 0.21, LOOSE_REACH: f32 = 4.8, LOOSE_LEAST_COSINE: f32 = -0.2;
const LOOSE_SHARE: f32 = 0.5, LOOSE_VARIANCE: f32 = 1.4, LOOSE_FLOOR: f32 = 0.02;

/** What is known of the chains that start at one site. */
@unmanaged export class Start {
  likelihood: v128;
  /** The part of it in which the site is a single Compton scattering. */
  sharp: v128;
  /** What it would be if any angle did. */
  blind: v128;
  /** 1 - cos theta, by the energies. */
  versine: v128;
  // Of the likeliest second site: its index, the angle turned towards it, the leg, its energy and its depth.
  second: v128;
  cosine: v128;
  variance: v128;
  lengthSquared: v128;
  secondEnergy: v128;
  secondDepth: v128;

  /** The square of the angle's error, in sigmas. */
  @inline get misfit(): v128 {
    return div(square(sub(this.cosine, greater(sub(all(1), this.versine), all(-1)))), this.variance);
  }
}

/** What an energy loss says of the angle: one peak for a single scattering, and a loose one for several. */
@unmanaged export class Loss {
  versine: v128;
  cosine: v128;
  single: v128;
  several: v128;
  looseCosine: v128;
  looseVariance: v128;
  looseNorm: v128;

  @inline set(before: Photon, after: Photon): void {
    const one = all(1), turn = versine(after.inverseEnergy, before.inverseEnergy), straight = sub(one, turn);
    const cosine = greater(straight, all(-1));
    // Klein-Nishina, by energy: (E'/E + E/E' - sin^2 theta) / E^2
    const ratios = add(mul(after.energy, before.inverseEnergy), mul(before.energy, after.inverseEnergy));
    const rate = mul(add(sub(ratios, one), square(cosine)), square(scale(before.inverseEnergy, ELECTRON_KEV)));
    const pastEdge = greater(scale(plus(turn, -EDGE_START), EDGE_STEEPNESS), all(0));
    const looseness = div(turn, plus(turn, LOOSE_ONSET)), share = plus(scale(looseness, LOOSE_SHARE), LOOSE_FLOOR);
    const several = div(mul(rate, share), add(square(scale(turn, 1 / LOOSE_REACH)), one));
    const variance = plus(scale(square(looseness), LOOSE_VARIANCE), LOOSE_FLOOR);
    this.versine = turn;
    this.cosine = cosine;
    this.single = div(rate, add(square(square(pastEdge)), one));
    this.several = several;
    this.looseCosine = greater(straight, all(LOOSE_LEAST_COSINE));
    this.looseVariance = variance;
    this.looseNorm = mul(several, mul(variance, f32x4.sqrt(variance)));
  }

  // Both peaks are Student's t with three degrees of freedom, whose tails allow for a PSA's worst errors.

  @inline sharp(angle: Angle): v128 {
    return div(mul(this.single, angle.norm), square(add(angle.variance, square(sub(angle.cosine, this.cosine)))));
  }

  @inline loose(angle: Angle): v128 {
    return div(this.looseNorm, square(add(this.looseVariance, square(sub(angle.cosine, this.looseCosine)))));
  }
}

/** The likelihood of a leg and of all that follows it. */
@unmanaged export class Tail {
  likelihood: v128;
  blind: v128;
}

const START_BYTES = 160, PHOTON_BYTES = 64, TAIL_BYTES = 32;
const STARTS = memory.data(START_BYTES * MOST_SITES, 64);
const PHOTONS = memory.data(PHOTON_BYTES << MOST_SITES, 64);
const LOSS = changetype<Loss>(memory.data(112, 16));
const TAILS = reserve(TAIL_BYTES * MOST_SITES * MOST_SITES << MOST_SITES);

@inline export function startAt(site: i32): Start { return changetype<Start>(STARTS + START_BYTES * site); }

/** The gamma ray that leaves its energy in a set of sites, given as a bit for each. */
@inline export function photonOf(set: i32): Photon { return changetype<Photon>(PHOTONS + PHOTON_BYTES * set); }

/** The tails that leave site `from` for each site of a set. */
@inline function tailsOf(set: i32, from: i32, count: i32): usize {
  return TAILS + TAIL_BYTES * count * (set * count + from);
}

@inline function tailTo(tails: usize, to: i32): Tail { return changetype<Tail>(tails + TAIL_BYTES * to); }

/** Stands for e^x. Its longer tail allows for errors in the positions, and for gaps between crystals. */
@inline function dimming(freePaths: v128): v128 {
  return square(square(plus(scale(freePaths, DIMMING_SLOPE), 1)));
}

@inline function fly(set: i32, from: i32, site: i32, count: i32, likelihood: v128, blind: v128): void {
  const leg = legBetween(from, site), tail = tailTo(tailsOf(set, from, count), site);
  const spread = plus(scale(leg.lengthSquared, 1 / SEGMENT_MM2), 1);
  const flight = div(all(1), mul(spread, dimming(photonOf(set).freePaths(leg.germanium))));
  tail.likelihood = mul(flight, likelihood);
  tail.blind = mul(flight, blind);
}

@inline function blindOnward(onward: i32, tails: usize): v128 {
  let sum = all(TINY);
  for (let tos = onward; tos; tos &= tos - 1) sum = add(sum, tailTo(tails, ctz(tos)).blind);
  return mul(sum, add(LOSS.single, LOSS.several));
}

/** Makes the tails that reach `site` from outside a set, and scatter there to the rest of it. */
@inline function scatter(set: i32, site: i32, count: i32): void {
  const onward = set & ~(1 << site), tails = tailsOf(onward, site, count);
  LOSS.set(photonOf(set), photonOf(onward));
  const blind = blindOnward(onward, tails);
  for (let froms = ((1 << count) - 1) & ~set; froms; froms &= froms - 1) {
    let sum = all(TINY);
    for (let tos = onward; tos; tos &= tos - 1) {
      const angle = angleAt(ctz(froms), site, ctz(tos));
      sum = add(sum, mul(add(LOSS.sharp(angle), LOSS.loose(angle)), tailTo(tails, ctz(tos)).likelihood));
    }
    fly(set, ctz(froms), site, count, sum, blind);
  }
}

@inline function begin(site: i32, count: i32): void {
  const whole = (1 << count) - 1, onward = whole & ~(1 << site), tails = tailsOf(onward, site, count);
  const start = startAt(site), entry = div(all(1), dimming(photonOf(whole).freePaths(siteAt(site).depth)));
  LOSS.set(photonOf(whole), photonOf(onward));
  let sharpSum = all(0), sum = sharpSum, best = sharpSum;
  let second = sum, cosine = sum, variance = sum, lengthSquared = sum, energy = sum, depth = sum;
  for (let tos = onward; tos; tos &= tos - 1) {
    const to = ctz(tos), angle = angleAt(SOURCE, site, to), tail = tailTo(tails, to).likelihood;
    const sharp = mul(LOSS.sharp(angle), tail), term = add(sharp, mul(LOSS.loose(angle), tail));
    // Compared as integers, a first term always wins, so `second` is a site even if the terms have overflowed.
    const isWorse = i32x4.lt_u(term, best);
    sharpSum = add(sharpSum, sharp);
    sum = add(sum, term);
    best = greater(best, term);
    second = where(isWorse, second, i32x4.splat(to));
    cosine = where(isWorse, cosine, angle.cosine);
    variance = where(isWorse, variance, angle.variance);
    lengthSquared = where(isWorse, lengthSquared, legBetween(site, to).lengthSquared);
    energy = where(isWorse, energy, siteAt(to).energy);
    depth = where(isWorse, depth, siteAt(to).depth);
  }
  start.likelihood = plus(mul(sum, entry), TINY);
  start.sharp = mul(sharpSum, entry);
  start.blind = plus(mul(blindOnward(onward, tails), entry), TINY);
  start.versine = LOSS.versine;
  start.second = second;
  start.cosine = cosine;
  start.variance = variance;
  start.lengthSquared = lengthSquared;
  start.secondEnergy = energy;
  start.secondDepth = depth;
}

/** Fills a Start for each of the first `count` sites, which are two or more, and a Photon for each set of them. */
export function sumChains(count: i32): void {
  const whole = (1 << count) - 1;
  measureAngles(count);
  for (let set = 1; set <= whole; set++) {
    photonOf(set).setEnergy(add(photonOf(set & (set - 1)).energy, siteAt(ctz(set)).energy));
  }
  for (let last = 0; last < count; last++) {
    const set = 1 << last, ending = photonOf(set).ending;
    for (let froms = whole & ~set; froms; froms &= froms - 1) fly(set, ctz(froms), last, count, ending, ending);
  }
  for (let set = 3; set < whole; set++) {
    if (set & (set - 1)) for (let sites = set; sites; sites &= sites - 1) scatter(set, ctz(sites), count);
  }
  for (let site = 0; site < count; site++) begin(site, count);
}

/** The least distance of the energy of any set of the sites from `keV`. */
@inline export function closestSum(count: i32, keV: f32): v128 {
  let least = all(Infinity);
  for (let set = 1; set < 1 << count; set++) least = lesser(least, f32x4.abs(plus(photonOf(set).energy, -keV)));
  return least;
}
