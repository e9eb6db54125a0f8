// Rates each candidate: how well it does as all that one gamma ray left, and whether anything escaped.
import {
  add, all, div, dots, exponential, greater, lesser, mul, plus, scale, sigmoid, storeByAxis, sub, vectorAt, where,
} from "../../common/assembly/lanes";
import { Queues } from "./blocks";
import { Candidate, candidateAt, candidateCount, MOST_CANDIDATES } from "./candidates";
import { closestSum, photonOf, startAt, sumChains } from "./chains";
import { hitAt } from "./events";
import { ELECTRON_KEV } from "./germanium";
import { energyGap, fraction, logAbove, logDepth, logSquaredLength, millimetres } from "./inputs";
import { indicator, linear, logarithm, Network, put } from "./network";
import { coverage, MOST_SITES, siteAt } from "./sites";

const RATED_SITES = 4;
/** What stands in for the hit beyond a cut, where no link was cut. */
const NO_OUTSIDER_KEV: f32 = 256, NO_OUTSIDER_MM2: f32 = 1e5;

export const singleNetwork = new Network(20, 24, 8);
export const clusterNetwork = new Network(44, 40, 16);
export const rated = new Queues(RATED_SITES, MOST_CANDIDATES);

/** What four candidates bring besides their hits: their `links`, their events' `hardness`, and their sizes. */
@unmanaged export class Setting {
  chance: v128;
  heldProduct: v128;
  weakestHeld: v128;
  strongestCut: v128;
  meanEnergy: v128;
  softShare: v128;
  spare: v128;
  size: v128;

  @inline fill(a: Candidate, b: Candidate, c: Candidate, d: Candidate): void {
    const at = changetype<usize>(this);
    storeByAxis(at, 16, a.links, b.links, c.links, d.links);
    storeByAxis(at + 64, 16, hardnessOf(a), hardnessOf(b), hardnessOf(c), hardnessOf(d));
    this.size = f32x4.convert_i32x4_s(i32x4(a.size, b.size, c.size, d.size));
    siteAt(MOST_SITES).fill(hitAt(a.outsider), hitAt(b.outsider), hitAt(c.outsider), hitAt(d.outsider));
  }
}

const SETTING = changetype<Setting>(memory.data(128, 16));

@inline function hardnessOf(candidate: Candidate): v128 {
  return hitAt(candidate.member(0)).event.hardness;
}

/** The hits around it, the event and the array. */
function describeSurroundings(at: usize, sites: i32): usize {
  const outsider = siteAt(MOST_SITES), hasOutsider = f32x4.gt(SETTING.strongestCut, all(0)), hits = siteAt(0).eventHits;
  let gap = all(Infinity), furthest = gap;
  for (let i = 0; i < sites; i++) {
    const site = siteAt(i), dx = sub(site.x, outsider.x), dy = sub(site.y, outsider.y), dz = sub(site.z, outsider.z);
    gap = lesser(gap, dots(dx, dy, dz, dx, dy, dz));
    furthest = lesser(furthest, site.furthest);
  }
  at = put(at, logAbove(SETTING.chance, 1e-5), logAbove(SETTING.strongestCut, 0.01));
  at = put(at, logarithm(where(hasOutsider, outsider.energy, all(NO_OUTSIDER_KEV))), logarithm(furthest));
  at = put(at, millimetres(v128.and(hasOutsider, outsider.depth)), linear(v128.and(hasOutsider, outsider.linkSum)));
  at = put(at, logSquaredLength(where(hasOutsider, gap, all(NO_OUTSIDER_MM2))), logarithm(all(coverage)));
  at = put(at, logarithm(hits), logAbove(sub(hits, SETTING.size), 0.5));
  return put(at, logarithm(SETTING.meanEnergy), logarithm(SETTING.softShare));
}

@inline function describeSingle(at: usize): void {
  const site = siteAt(0), photon = photonOf(1);
  photon.setEnergy(site.energy);
  at = put(at, logarithm(site.energy), energyGap(plus(site.energy, -ELECTRON_KEV)));
  at = put(at, millimetres(site.depth), logDepth(site.depth));
  at = put(at, logAbove(photon.freePaths(site.depth), 0.5), logAbove(site.variance, 1));
  put(at, millimetres(site.offAxis), fraction(site.cover));
}

/** Sums over the orders, and the likeliest first vertex. */
@inline function describeChains(at: usize, sites: i32): usize {
  const whole = photonOf((1 << sites) - 1);
  let total = all(0), sharp = total, blind = total, best = total, energy = total, depth = total, cosine = total;
  let misfit = total, variance = total, lengthSquared = total, secondEnergy = total, versine = total;
  for (let i = 0; i < sites; i++) {
    const start = startAt(i), isBest = f32x4.gt(start.likelihood, best);
    total = add(total, start.likelihood);
    sharp = add(sharp, start.sharp);
    blind = add(blind, start.blind);
    best = greater(best, start.likelihood);
    energy = where(isBest, siteAt(i).energy, energy);
    depth = where(isBest, siteAt(i).depth, depth);
    cosine = where(isBest, start.cosine, cosine);
    misfit = where(isBest, start.misfit, misfit);
    variance = where(isBest, start.variance, variance);
    lengthSquared = where(isBest, start.lengthSquared, lengthSquared);
    secondEnergy = where(isBest, start.secondEnergy, secondEnergy);
    versine = where(isBest, start.versine, versine);
  }
  at = put(at, logarithm(total), logarithm(div(total, blind)));
  at = put(at, fraction(div(sharp, total)), fraction(div(best, total)));
  at = put(at, logarithm(whole.energy), logarithm(energy));
  at = put(at, millimetres(depth), logAbove(whole.freePaths(depth), 0.5));
  at = put(at, fraction(cosine), logAbove(misfit, 1));
  at = put(at, logarithm(variance), logSquaredLength(lengthSquared));
  at = put(at, logarithm(secondEnergy), logAbove(versine, 0.01));
  // The photons of an annihilation, one or both.
  return put(at, energyGap(closestSum(sites, ELECTRON_KEV)), energyGap(closestSum(sites, 2 * ELECTRON_KEV)));
}

/** Where the hits lie, how they share the energy and how they are linked, in whatever order. */
@inline function describeShape(at: usize, sites: i32): void {
  const whole = photonOf((1 << sites) - 1), size = SETTING.size, share: f32 = 1 / <f32>sites;
  let least = all(Infinity), shallowest = least, cover = least, most = all(0), highest = most, outermost = most;
  let height = most, heightByEnergy = most, offAxisByEnergy = most, variance = most, linkSum = most;
  for (let i = 0; i < sites; i++) {
    const site = siteAt(i);
    least = lesser(least, site.energy);
    most = greater(most, site.energy);
    shallowest = lesser(shallowest, site.depth);
    highest = greater(highest, site.height);
    outermost = greater(outermost, site.offAxis);
    cover = lesser(cover, site.cover);
    height = add(height, site.height);
    heightByEnergy = add(heightByEnergy, mul(site.height, site.energy));
    offAxisByEnergy = add(offAxisByEnergy, mul(site.offAxis, site.energy));
    variance = add(variance, site.variance);
    linkSum = add(linkSum, site.linkSum);
  }
  at = put(at, logarithm(least), logAbove(sub(whole.energy, most), 5));
  at = put(at, logDepth(shallowest), millimetres(highest));
  at = put(at, millimetres(scale(height, share)), millimetres(mul(heightByEnergy, whole.inverseEnergy)));
  at = put(at, millimetres(outermost), millimetres(mul(offAxisByEnergy, whole.inverseEnergy)));
  at = put(at, fraction(cover), logAbove(variance, 1));
  at = put(at, linear(size), linear(scale(linkSum, share)));
  at = put(at, indicator(f32x4.eq(size, all(2))), indicator(f32x4.eq(size, all(3))));
  put(at, logarithm(SETTING.heldProduct), logAbove(SETTING.weakestHeld, 0.01));
}

/** Returns the address of the logits for the block in the sites. */
@inline function rate(sites: i32): usize {
  if (sites == 1) {
    describeSingle(describeSurroundings(singleNetwork.block, 1));
    return singleNetwork.evaluate();
  }
  sumChains(sites);
  describeShape(describeChains(describeSurroundings(clusterNetwork.block, sites), sites), sites);
  return clusterNetwork.evaluate();
}

export function rateCandidates(): void {
  rated.clear();
  for (let index = 0; index < candidateCount; index++) rated.push(candidateAt(index));
  for (let sites = 1; sites <= RATED_SITES; sites++) {
    for (let index = 0; index < rated.count(sites); index += 4) {
      const a = rated.at(sites, index), b = rated.at(sites, index + 1);
      const c = rated.at(sites, index + 2), d = rated.at(sites, index + 3);
      rated.load(sites, index);
      SETTING.fill(a, b, c, d);
      const logits = rate(sites), weights = exponential(vectorAt(logits, 0)), absorbed = sigmoid(vectorAt(logits, 1));
      a.setRating(f32x4.extract_lane(weights, 0), f32x4.extract_lane(absorbed, 0));
      b.setRating(f32x4.extract_lane(weights, 1), f32x4.extract_lane(absorbed, 1));
      c.setRating(f32x4.extract_lane(weights, 2), f32x4.extract_lane(absorbed, 2));
      d.setRating(f32x4.extract_lane(weights, 3), f32x4.extract_lane(absorbed, 3));
    }
  }
}
