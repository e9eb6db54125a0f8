// Finds the first hit of each gamma ray that was kept, on which its Doppler correction rests.
import { KIND_COMPTON, KIND_PAIR, KIND_SINGLE } from "../../../runtime/adf/layout";
import { ORDER_INPUTS, ORDER_NARROW, ORDER_WIDE } from "../layout";
import { hitOf, Queues, realHit } from "./blocks";
import { Candidate } from "./candidates";
import { restOf, startAt, sumChains } from "./chains";
import { hitAt, MOST_HITS } from "./events";
import { ELECTRON_KEV } from "./germanium";
import { add, all, div, dots, greater, lesser, plus, scale, setVector, sub, vectorAt, where } from "../../common/assembly/lanes";
import { linear, logarithm, Network, put } from "./network";
import { MOST_SITES, siteAt } from "./sites";

/** Three sigma of the energy in the hits of two annihilation photons. */
const PAIR_TOLERANCE_KEV: f32 = 5;

export const orderNetwork = new Network(ORDER_INPUTS, ORDER_WIDE, ORDER_NARROW);
export const kept = new Queues(MOST_SITES, MOST_HITS);

/** The sums over all sites, weighted by nothing; `depth` is the least and `energy` the greatest. */
const SUMS = siteAt(MOST_SITES);
const CHOICE = memory.data(48, 16);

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
  const rest = restOf(whole & ~(1 << index)).energy;
  // From this site to the middle of the others.
  const dx = sub(scale(sub(SUMS.x, site.x), share), site.x), dy = sub(scale(sub(SUMS.y, site.y), share), site.y);
  const dz = sub(scale(sub(SUMS.z, site.z), share), site.z), apart = plus(dots(dx, dy, dz, dx, dy, dz), 10);
  at = put(at, logarithm(plus(div(start.likelihood, total), 1e-4)), logarithm(total));
  at = put(at, linear(scale(div(start.sharp, start.likelihood), 4)), logarithm(div(start.likelihood, start.blind)));
  at = put(at, logarithm(site.energy), logarithm(rest));
  at = put(at, logarithm(restOf(whole).energy), logarithm(all(<f32>sites)));
  at = put(at, linear(scale(site.depth, 0.0625)), linear(scale(sub(site.depth, SUMS.depth), 0.0625)));
  at = put(at, linear(scale(start.cosine, 2)), logarithm(plus(start.misfit, 1)));
  at = put(at, logarithm(start.variance), logarithm(plus(start.lengthSquared, 10)));
  at = put(at, logarithm(start.secondEnergy), logarithm(plus(start.versine, 0.01)));
  at = put(at, linear(scale(div(site.turn(dx, dy, dz), f32x4.sqrt(apart)), 2)), logarithm(apart));
  at = put(at, logarithm(plus(site.variance, 1)), logarithm(site.nearest));
  at = put(at, linear(scale(div(site.energy, SUMS.energy), 4)), linear(greater(sub(all(1), start.versine), all(-3))));
  const far = all(60), both = lesser(f32x4.abs(plus(rest, -2 * ELECTRON_KEV)), far), one = lesser(f32x4.abs(plus(rest, -ELECTRON_KEV)), far);
  put(at, logarithm(plus(both, 2)), logarithm(plus(one, 2)));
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
  setVector(CHOICE, 2, restOf((1 << sites) - 1).energy);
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
