// Rates each candidate: how well it does as all that one gamma ray left, and whether anything escaped.
import { CLUSTER_INPUTS, CLUSTER_NARROW, CLUSTER_WIDE } from "../layout";
import { Queues } from "./blocks";
import { Candidate, candidateAt, candidateCount, MOST_CANDIDATES } from "./candidates";
import { closestSum, restOf, startAt, sumChains } from "./chains";
import { hitAt } from "./events";
import { ELECTRON_KEV } from "./germanium";
import {
  add, all, div, dots, exponential, greater, lesser, mul, plus, scale, sigmoid, storeByAxis, sub, vectorAt, where,
} from "../../common/assembly/lanes";
import { indicator, linear, logarithm, Network, put } from "./network";
import { coverage, MOST_SITES, siteAt } from "./sites";

const RATED_SITES = 5;

export const clusterNetwork = new Network(CLUSTER_INPUTS, CLUSTER_WIDE, CLUSTER_NARROW);
export const rated = new Queues(RATED_SITES, MOST_CANDIDATES);

const LINKS = memory.data(64, 16);

/** Sums over the orders, and the likeliest first vertex. */
@inline function describeChains(at: usize, sites: i32): usize {
  const whole = restOf((1 << sites) - 1);
  let total = all(0), sharp = all(0), blind = all(0), best = all(-1), energy = best, depth = best, cosine = best;
  let misfit = best, variance = best, lengthSquared = best, secondEnergy = best, versine = best;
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
  at = put(at, linear(scale(div(sharp, total), 4)), linear(scale(div(best, total), 4)));
  at = put(at, logarithm(whole.energy), logarithm(energy));
  at = put(at, linear(scale(depth, 0.0625)), logarithm(plus(mul(greater(depth, all(0)), whole.attenuation), 0.5)));
  at = put(at, linear(scale(cosine, 2)), logarithm(plus(misfit, 1)));
  at = put(at, logarithm(variance), logarithm(plus(lengthSquared, 10)));
  at = put(at, logarithm(secondEnergy), logarithm(plus(versine, 0.01)));
  // The photons of an annihilation, one or both.
  return put(at, logarithm(plus(closestSum(sites, ELECTRON_KEV), 2)), logarithm(plus(closestSum(sites, 2 * ELECTRON_KEV), 2)));
}

/** Where the hits lie and how they share the energy, in whatever order. */
@inline function describeShape(at: usize, sites: i32): usize {
  const first = siteAt(0), share: f32 = 1 / <f32>sites;
  let least = first.energy, most = least, shallowest = first.depth, highest = first.height, cover = first.cover;
  let height = first.height, furthest = first.furthest, linkSum = first.linkSum;
  for (let i = 1; i < sites; i++) {
    const site = siteAt(i);
    least = lesser(least, site.energy);
    most = greater(most, site.energy);
    shallowest = lesser(shallowest, site.depth);
    highest = greater(highest, site.height);
    cover = lesser(cover, site.cover);
    height = add(height, site.height);
    furthest = lesser(furthest, site.furthest);
    linkSum = add(linkSum, site.linkSum);
  }
  at = put(at, logarithm(least), logarithm(plus(sub(restOf((1 << sites) - 1).energy, most), 5)));
  at = put(at, logarithm(plus(greater(shallowest, all(0)), 2)), linear(scale(highest, 0.0625)));
  at = put(at, linear(scale(height, 0.0625 * share)), linear(scale(cover, 4)));
  return put(at, logarithm(furthest), linear(scale(linkSum, share)));
}

/** The links that hold it together, and the hits around it. */
@inline function describeSurroundings(at: usize, sites: i32, a: Candidate, b: Candidate, c: Candidate, d: Candidate): void {
  const outsider = siteAt(MOST_SITES), size = f32x4.convert_i32x4_s(i32x4(a.size, b.size, c.size, d.size));
  const hits = siteAt(0).eventHits;
  storeByAxis(LINKS, 16, a.links, b.links, c.links, d.links);
  outsider.fill(hitAt(a.outsider), hitAt(b.outsider), hitAt(c.outsider), hitAt(d.outsider));
  const cut = vectorAt(LINKS, 3), hasOutsider = f32x4.gt(cut, all(0));
  let gap = all(1e6);
  for (let i = 0; i < sites; i++) {
    const dx = sub(siteAt(i).x, outsider.x), dy = sub(siteAt(i).y, outsider.y), dz = sub(siteAt(i).z, outsider.z);
    gap = lesser(gap, dots(dx, dy, dz, dx, dy, dz));
  }
  at = put(at, linear(size), indicator(f32x4.eq(size, all(1))));
  at = put(at, indicator(f32x4.eq(size, all(2))), indicator(f32x4.eq(size, all(3))));
  at = put(at, logarithm(plus(vectorAt(LINKS, 0), 1e-6)), logarithm(vectorAt(LINKS, 1)));
  at = put(at, logarithm(plus(vectorAt(LINKS, 2), 0.01)), logarithm(plus(cut, 0.01)));
  at = put(at, logarithm(where(hasOutsider, outsider.energy, all(256))), linear(v128.and(hasOutsider, scale(outsider.depth, 0.0625))));
  at = put(at, logarithm(where(hasOutsider, plus(gap, 10), all(1e5))), linear(v128.and(hasOutsider, outsider.linkSum)));
  at = put(at, logarithm(hits), logarithm(plus(sub(hits, size), 0.5)));
  put(at, logarithm(all(coverage)), logarithm(plus(restOf((1 << sites) - 1).ending, 1e-4)));
}

export function rateCandidates(): void {
  rated.clear();
  for (let index = 0; index < candidateCount; index++) rated.push(candidateAt(index));
  for (let sites = 1; sites <= RATED_SITES; sites++) {
    for (let index = 0; index < rated.count(sites); index += 4) {
      const a = rated.at(sites, index), b = rated.at(sites, index + 1);
      const c = rated.at(sites, index + 2), d = rated.at(sites, index + 3);
      rated.load(sites, index);
      sumChains(sites);
      describeSurroundings(describeShape(describeChains(clusterNetwork.block, sites), sites), sites, a, b, c, d);
      const logits = clusterNetwork.evaluate();
      const weights = exponential(vectorAt(logits, 0)), absorbed = sigmoid(vectorAt(logits, 1));
      const low = v128.shuffle<f32>(weights, absorbed, 0, 4, 1, 5), high = v128.shuffle<f32>(weights, absorbed, 2, 6, 3, 7);
      v128.store64_lane(changetype<usize>(a), low, 0, offsetof<Candidate>("weight"));
      v128.store64_lane(changetype<usize>(b), low, 1, offsetof<Candidate>("weight"));
      v128.store64_lane(changetype<usize>(c), high, 0, offsetof<Candidate>("weight"));
      v128.store64_lane(changetype<usize>(d), high, 1, offsetof<Candidate>("weight"));
    }
  }
}
