// Finds the first hit of each gamma ray that was kept, on which its Doppler correction rests.
import { KIND_COMPTON, KIND_PAIR, KIND_SINGLE } from "../../../runtime/adf/layout";
import {
  add, all, div, dots, greater, lesser, plus, scale, setVector, sub, vectorAt, where,
} from "../../common/assembly/lanes";
import { hitOf, Queues, realHit } from "./blocks";
import { Candidate } from "./candidates";
import { photonOf, startAt, sumChains } from "./chains";
import { hitAt, MOST_HITS } from "./events";
import { ELECTRON_KEV } from "./germanium";
import { energyGap, fraction, logAbove, logDepth, logSquaredLength, millimetres } from "./inputs";
import { linear, logarithm, Network, put } from "./network";
import { MOST_SITES, siteAt } from "./sites";

/** Three sigma of the energy in the hits of two annihilation photons. */
const PAIR_TOLERANCE_KEV: f32 = 5;

export const orderNetwork = new Network(28, 48, 16);
export const kept = new Queues(MOST_SITES, MOST_HITS);

/** The sum of the sites' positions, with their least depth and their greatest energy. */
const SUMS = siteAt(MOST_SITES);
/** For each lane the first site, then the second, then the energy. */
const CHOICE = memory.data(48, 16);

/** Fills SUMS, and returns the likelihood of all chains. */
@inline function sumSites(sites: i32): v128 {
  let total = all(0), x = total, y = total, z = total, energy = total, depth = siteAt(0).depth;
  for (let i = 0; i < sites; i++) {
    const site = siteAt(i);
    total = add(total, startAt(i).likelihood);
    x = add(x, site.x);
    y = add(y, site.y);
    z = add(z, site.z);
    energy = greater(energy, site.energy);
    depth = lesser(depth, site.depth);
  }
  SUMS.x = x;
  SUMS.y = y;
  SUMS.z = z;
  SUMS.energy = energy;
  SUMS.depth = depth;
  return total;
}

@inline function describeStart(at: usize, index: i32, sites: i32, total: v128): void {
  const site = siteAt(index), start = startAt(index), whole = (1 << sites) - 1, share: f32 = 1 / <f32>(sites - 1);
  const onward = photonOf(whole & ~(1 << index)), rest = onward.energy;
  // From this site to the middle of the others.
  const dx = sub(scale(sub(SUMS.x, site.x), share), site.x), dy = sub(scale(sub(SUMS.y, site.y), share), site.y);
  const dz = sub(scale(sub(SUMS.z, site.z), share), site.z), apart = plus(dots(dx, dy, dz, dx, dy, dz), 10);
  at = put(at, logAbove(div(start.likelihood, total), 1e-4), logarithm(total));
  at = put(at, fraction(div(start.sharp, start.likelihood)), logarithm(div(start.likelihood, start.blind)));
  at = put(at, logarithm(site.energy), logarithm(rest));
  at = put(at, logarithm(photonOf(whole).energy), logarithm(all(<f32>sites)));
  at = put(at, millimetres(site.depth), millimetres(sub(site.depth, SUMS.depth)));
  at = put(at, logDepth(site.depth), millimetres(site.offAxis));
  at = put(at, fraction(start.cosine), logAbove(start.misfit, 1));
  at = put(at, logarithm(start.variance), logSquaredLength(start.lengthSquared));
  at = put(at, logarithm(start.secondEnergy), fraction(div(site.energy, SUMS.energy)));
  at = put(at, logAbove(start.versine, 0.01), linear(lesser(start.versine, all(4))));
  at = put(at, fraction(div(site.turn(dx, dy, dz), f32x4.sqrt(apart))), logarithm(apart));
  at = put(at, logAbove(site.variance, 1), logarithm(site.nearest));
  at = put(at, logDepth(start.secondDepth), logAbove(onward.freePaths(f32x4.sqrt(start.lengthSquared)), 0.5));
  // A pair production leaves the others two annihilation photons, or one if its own segment took the other.
  put(at, energyGap(plus(rest, -2 * ELECTRON_KEV)), energyGap(plus(rest, -ELECTRON_KEV)));
}

@inline function report(candidate: Candidate, lane: i32): void {
  const first = realHit(hitOf(lane, load<i32>(CHOICE + 4 * lane)));
  const second = realHit(hitOf(lane, load<i32>(CHOICE + 4 * lane, 16))), energy = load<f32>(CHOICE + 4 * lane, 32);
  const isPair = abs(energy - first.energy - 2 * ELECTRON_KEV) < PAIR_TOLERANCE_KEV;
  first.startGamma(candidate.size, isPair ? KIND_PAIR : KIND_COMPTON, second, energy, candidate.score);
}

function orderBlock(sites: i32, index: i32): void {
  kept.load(sites, index);
  sumChains(sites);
  const total = sumSites(sites);
  let best = all(-Infinity), first = i32x4.splat(0), second = first;
  for (let i = 0; i < sites; i++) {
    describeStart(orderNetwork.block, i, sites, total);
    const logit = vectorAt(orderNetwork.evaluate(), 0), isBest = f32x4.gt(logit, best);
    best = greater(best, logit);
    first = where(isBest, i32x4.splat(i), first);
    second = where(isBest, startAt(i).second, second);
  }
  setVector(CHOICE, 0, first);
  setVector(CHOICE, 1, second);
  setVector(CHOICE, 2, photonOf((1 << sites) - 1).energy);
  for (let lane = 0; lane < 4; lane++) report(kept.at(sites, index + lane), lane);
}

export function orderKept(): void {
  for (let index = 0; index < kept.count(1); index++) {
    const candidate = kept.at(1, index), hit = hitAt(candidate.member(0));
    hit.startGamma(1, KIND_SINGLE, hit, hit.energy, candidate.score);
  }
  for (let sites = 2; sites <= MOST_SITES; sites++) {
    for (let index = 0; index < kept.count(sites); index += 4) orderBlock(sites, index);
  }
}
