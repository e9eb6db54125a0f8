// Links each hit to its nearest neighbours, and rates the chance that the two belong to one gamma ray.
import {
  HIT_POSITION, HIT_UNCERTAINTY, PSA_STATUS, PSA_STATUS_RATED, UNCERTAINTY_STEP_MM,
} from "../../../runtime/adf/layout";
import {
  add, all, div, dot, dots, lesser, plus, sigmoid, square, storeByAxis, sub, vectorAt,
} from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { Event, eventAt, eventCount, Hit, HIT_RECORD_BYTES, hitAt, hitCount, MOST_HITS } from "./events";
import { versine } from "./germanium";
import { fraction, logAbove, logDepth, logSquaredLength, millimetres } from "./inputs";
import { logarithm, Network, put } from "./network";
import { coverage, Leg, Site, siteAt } from "./sites";

/** They fill one vector. */
const NEIGHBOURS = 4;
/** A neighbour is one word: its squared distance as a float, with its index in the chunk in the lowest bits. */
const INDEX_MASK = 0x7fff;
const NO_NEIGHBOUR = 0x7f000000;
const FAR_MM2: f32 = 1e6;
/** The networks have seen no larger events, so they take a larger one for one of this size. */
const MOST_FAMILIAR_HITS = 200;

/** For a Gaussian error in space, the mean distance is sqrt(8 / pi) sigma. */
const SIGMA_PER_STEP_MM = <f32>UNCERTAINTY_STEP_MM / 1.596;
/** The flattest angle at which a ray is taken to cross a crystal's front face. */
const LEAST_COSINE: f32 = 0.3;

/** A hit below both of these, and with no links, is most likely a soft gamma ray. */
const SOFT_KEV: f32 = 250;
const SHALLOW_MM: f32 = 12;

export const linkNetwork = new Network(18, 16, 8);

/** Hit `a` has more energy than `b`. */
@unmanaged export class Link {
  a: u16;
  b: u16;
  probability: f32;
}

export const MOST_LINKS = NEIGHBOURS * MOST_HITS + 4;
const LINKS = reserve(offsetof<Link>() * MOST_LINKS);
const NEAREST = reserve(4 * NEIGHBOURS * (MOST_HITS + 4));
const LEG = changetype<Leg>(memory.data(128, 16));

export let linkCount = 0;
@inline export function linkAt(index: i32): Link { return changetype<Link>(LINKS + offsetof<Link>() * index); }

/** The error of each coordinate in mm: the PSA's own rating, or else what is usual for the energy. */
@inline function positionError(hit: Hit): f32 {
  const usual: f32 = 1.15 + <f32>26.3 / sqrt<f32>(max<f32>(hit.energy, 5));
  const rated = <f32>load<u8>(hit.record, HIT_UNCERTAINTY) * SIGMA_PER_STEP_MM;
  return load<u16>(hit.frame, PSA_STATUS) == PSA_STATUS_RATED ? rated : usual;
}

function surveyHits(): void {
  for (let index = 0; index < hitCount; index++) {
    const hit = hitAt(index), traits = hit.traits, error = positionError(hit);
    const cosine = dot(hit.ray, v128.load(hit.crystal, 32));
    const depth = f32x4.extract_lane(traits, 3) / (cosine > LEAST_COSINE ? cosine : LEAST_COSINE);
    const x = load<f32>(hit.record, HIT_POSITION), y = load<f32>(hit.record, HIT_POSITION + 4);
    hit.ray = f32x4.replace_lane(hit.ray, 3, sqrt<f32>(x * x + y * y));
    hit.traits = f32x4.replace_lane(f32x4.replace_lane(traits, 0, depth), 1, error * error);
  }
}

@inline function distanceIn(keys: v128): v128 {
  return plus(lesser(v128.andnot(keys, i32x4.splat(INDEX_MASK)), all(FAR_MM2)), 10);
}

/** Finds the nearest neighbours of four hits at a time. Spare lanes fall on the next event, which comes later. */
@inline function findNeighbours(event: Event): void {
  const first = event.firstHit, end = first + event.hitCount, site = siteAt(0), indexMask = i32x4.splat(INDEX_MASK);
  for (let index = first; index < end; index += 4) {
    const at = changetype<usize>(site), own = i32x4.add(i32x4.splat(index), i32x4(0, 1, 2, 3));
    storeByAxis(at, 16, hitAt(index).point, hitAt(index + 1).point, hitAt(index + 2).point, hitAt(index + 3).point);
    const x = site.x, y = site.y, z = site.z, none = i32x4.splat(NO_NEIGHBOUR);
    let a = none, b = none, c = none, d = none;
    for (let other = first; other < end; other++) {
      const point = changetype<usize>(hitAt(other)), name = i32x4.splat(other);
      const dx = sub(x, v128.load32_splat(point)), dy = sub(y, v128.load32_splat(point, 4));
      const dz = sub(z, v128.load32_splat(point, 8)), squared = v128.andnot(dots(dx, dy, dz, dx, dy, dz), indexMask);
      const key = i32x4.max_u(v128.or(squared, name), i32x4.eq(name, own));
      d = i32x4.min_u(d, i32x4.max_u(c, key));
      c = i32x4.min_u(c, i32x4.max_u(b, key));
      b = i32x4.min_u(b, i32x4.max_u(a, key));
      a = i32x4.min_u(a, key);
    }
    storeByAxis(NEAREST + 16 * index, 16, a, b, c, d);
    const hits = all(<f32>min<i32>(event.hitCount, MOST_FAMILIAR_HITS));
    const crowds = changetype<usize>(hitAt(index)) + offsetof<Hit>("crowd");
    storeByAxis(crowds, HIT_RECORD_BYTES, distanceIn(a), distanceIn(d), hits, all(0));
  }
}

/** Lists each pair once, also if each is the other's neighbour. */
@inline function listLinks(event: Event): void {
  const neighbours = min<i32>(NEIGHBOURS, event.hitCount - 1);
  let count = linkCount;
  for (let own = event.firstHit, end = own + event.hitCount; own < end; own++) {
    const energy = hitAt(own).energy;
    for (let rank = 0; rank < neighbours; rank++) {
      const key = load<i32>(NEAREST + 16 * own + 4 * rank), other = key & INDEX_MASK;
      const isMutual = (key ^ other ^ own) <= load<i32>(NEAREST + 16 * other, 4 * (NEIGHBOURS - 1));
      const leader = select(own, other, energy > hitAt(other).energy), link = linkAt(count);
      link.a = <u16>leader;
      link.b = <u16>(own ^ other ^ leader);
      count += <i32>(own < other) | <i32>!isMutual;
    }
  }
  linkCount = count;
}

/** How far the angle at `first` is from the one that Compton's formula gives, were these two hits all there is. */
@inline function mismatch(cosine: v128, inverseRest: v128, inverseTotal: v128): v128 {
  return plus(square(sub(sub(all(1), cosine), versine(inverseRest, inverseTotal))), 0.01);
}

@inline function describeLinks(at: usize, a: Site, b: Site): void {
  LEG.join(a, b);
  const one = all(1), turnAtA = a.turn(LEG.x, LEG.y, LEG.z), turnAtB = f32x4.neg(b.turn(LEG.x, LEG.y, LEG.z));
  const inverseTotal = div(one, add(a.energy, b.energy));
  at = put(at, logSquaredLength(LEG.lengthSquared), logAbove(LEG.germanium, 3));
  at = put(at, logarithm(a.energy), logarithm(b.energy));
  at = put(at, millimetres(a.depth), millimetres(b.depth));
  at = put(at, logDepth(a.depth), logDepth(b.depth));
  at = put(at, logarithm(a.nearest), logarithm(b.nearest));
  at = put(at, logarithm(a.furthest), logarithm(b.furthest));
  at = put(at, logarithm(a.eventHits), logarithm(all(coverage)));
  at = put(at, fraction(turnAtA), fraction(add(a.cover, b.cover)));
  const fromA = mismatch(turnAtA, div(one, b.energy), inverseTotal);
  put(at, logarithm(fromA), logarithm(mismatch(turnAtB, div(one, a.energy), inverseTotal)));
}

@inline function addToLinkSum(index: i32, probability: f32): void {
  const at = changetype<usize>(hitAt(index)) + offsetof<Hit>("crowd") + 12;
  store<f32>(at, load<f32>(at) + probability);
}

function rateLinks(): void {
  for (let index = linkCount; index & 3; index++) store<u32>(changetype<usize>(linkAt(index)), 0);
  for (let index = 0; index < linkCount; index += 4) {
    const p = linkAt(index), q = linkAt(index + 1), r = linkAt(index + 2), s = linkAt(index + 3);
    siteAt(0).fill(hitAt(p.a), hitAt(q.a), hitAt(r.a), hitAt(s.a));
    siteAt(1).fill(hitAt(p.b), hitAt(q.b), hitAt(r.b), hitAt(s.b));
    describeLinks(linkNetwork.block, siteAt(0), siteAt(1));
    const probabilities = sigmoid(vectorAt(linkNetwork.evaluate(), 0));
    p.probability = f32x4.extract_lane(probabilities, 0);
    q.probability = f32x4.extract_lane(probabilities, 1);
    r.probability = f32x4.extract_lane(probabilities, 2);
    s.probability = f32x4.extract_lane(probabilities, 3);
  }
  for (let index = 0; index < linkCount; index++) {
    const link = linkAt(index);
    addToLinkSum(link.a, link.probability);
    addToLinkSum(link.b, link.probability);
  }
}

/** A hit with links that add up to s stands for about 1 / (1 + s) of a gamma ray. */
@inline function gaugeSpectrum(event: Event): void {
  let energy: f32 = 0, gammas: f32 = 0.01, soft: f32 = 0.3;
  for (let index = event.firstHit, end = index + event.hitCount; index < end; index++) {
    const hit = hitAt(index), share: f32 = 1 / (1 + f32x4.extract_lane(hit.crowd, 3));
    const hard = hit.energy * (1 / SOFT_KEV), deep = max<f32>(hit.depth, 0) * (1 / SHALLOW_MM);
    energy += hit.energy;
    gammas += share;
    soft += share * share / ((1 + hard * hard * hard) * (1 + deep * deep));
  }
  event.hardness = div(f32x4(energy, soft, 0, 0), all(gammas));
}

export function linkHits(): void {
  surveyHits();
  linkCount = 0;
  for (let index = 0; index < eventCount; index++) {
    findNeighbours(eventAt(index));
    listLinks(eventAt(index));
  }
  rateLinks();
  for (let index = 0; index < eventCount; index++) gaugeSpectrum(eventAt(index));
}
