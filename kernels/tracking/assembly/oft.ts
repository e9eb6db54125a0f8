// The Orsay Forward Tracking algorithm: cone clusters at many opening angles, kept in the order of their merit.
import { KIND_SINGLE } from "../../../runtime/adf/layout";
import { all, dot, dots, greater, greatest, storeByAxis, sub, where, xOf, yOf, zOf } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { MAX_EVENT_HITS } from "../layout";
import { Event, eventAt, eventCount, Hit, hitAt } from "./events";
import { Cluster, CLUSTER_HITS, depthOf, MEMBERS, scoreCluster, singleMerit } from "./oft_merit";
import { indexAt, keyOf, sortKeys } from "./sort";

const OPENING_STEP: f32 = 0.05; // rad
const OPENINGS = 64;
/** Hits times opening angles, which bounds the clusters, is greatest for the largest event, with its one angle. */
const MOST_CLUSTERS = 2 * MAX_EVENT_HITS;

@unmanaged export class Cone extends Cluster {
  /** The cone before this one with the same seed, or zero. */
  sibling: usize;
  fingerprint: u32;
  /** The ranks of its hits by polar angle follow, as u16. */
  @inline member(index: i32): i32 {
    return load<u16>(changetype<usize>(this) + offsetof<Cone>() + 2 * index);
  }
}

const CONE_BYTES = 64;
const CONES = reserve(CONE_BYTES * (MOST_CLUSTERS + 1));
const KEYS = reserve(16 * MOST_CLUSTERS);
const COSINES = memory.data(4 * (OPENINGS + 1), 16);

// The event's hits by rising polar angle.
const COLUMN = 4 * (MAX_EVENT_HITS + 8);
const RAYS = reserve(4 * COLUMN);
const RANKED = reserve(COLUMN);
const LAST_CONE = reserve(COLUMN);
/** The last opening angle at which a hit was taken into a cone, or CLAIMED. */
const STATE = reserve(COLUMN);
const WAS_ALONE = reserve(MAX_EVENT_HITS + 4);
const CLAIMED = i32.MAX_VALUE;

@inline function ranked(rank: i32): Hit { return load<Hit>(RANKED + 4 * rank); }
@inline function coneAt(index: i32): Cone { return changetype<Cone>(CONES + CONE_BYTES * index); }
@inline function stateOf(rank: i32): i32 { return load<i32>(STATE + 4 * rank); }

let trackCut: f32 = 0, singleCut: f32 = 0, isolation: f32 = 0;
let count = 0, coneCount = 0, passedCount = 0;
/** Of the pairs of hits that an opening angle left apart, the closest. No angle below theirs changes a cone. */
let closestApart = all(0);

export function setOftCuts(track: f32, single: f32, distance: f32): void {
  trackCut = Mathf.log(track);
  singleCut = Mathf.log(single);
  isolation = distance;
  for (let step = 0; step <= OPENINGS; step++) {
    store<f32>(COSINES + 4 * step, Mathf.cos(min<f32>(<f32>step * OPENING_STEP, Mathf.PI)));
  }
}

function rankHits(event: Event): void {
  for (let index = 0; index < count; index++) {
    const hit = hitAt(event.firstHit + index);
    hit.depth = depthOf(hit);
    store<i64>(KEYS + 8 * index, keyOf(-f32x4.extract_lane(hit.ray, 2), event.firstHit + index));
  }
  sortKeys(KEYS, count);
  for (let rank = 0; rank < count + 4; rank++) {
    store<Hit>(RANKED + 4 * rank, hitAt(indexAt(KEYS, rank < count ? rank : 0)));
    store<i32>(STATE + 4 * rank, rank < count ? 0 : CLAIMED);
    store<usize>(LAST_CONE + 4 * rank, 0);
    store<bool>(WAS_ALONE + rank, false);
  }
  for (let i = 0; i < count; i += 4) {
    storeByAxis(RAYS + 4 * i, COLUMN, ranked(i).ray, ranked(i + 1).ray, ranked(i + 2).ray, ranked(i + 3).ray);
  }
}

/** The first free hit after `newest` that lies within the opening angle of it, or -1. */
@inline function nextInCone(newest: i32, step: i32): i32 {
  const ray = ranked(newest).ray, x = xOf(ray), y = yOf(ray), z = zOf(ray);
  const least = v128.load32_splat(COSINES + 4 * step), steps = i32x4.splat(step);
  let closest = closestApart, next = -1;
  for (let rank = newest + 1; rank < count; rank += 4) {
    const rays = RAYS + 4 * rank, isFree = i32x4.lt_s(v128.load(STATE + 4 * rank), steps);
    const cosine = dots(x, y, z, v128.load(rays), v128.load(rays, COLUMN), v128.load(rays, 2 * COLUMN));
    const isWithin = f32x4.ge(cosine, least), found = i32x4.bitmask(v128.and(isFree, isWithin));
    closest = greater(closest, where(v128.andnot(isFree, isWithin), cosine, all(-1)));
    if (found) {
      next = rank + ctz(found);
      break;
    }
  }
  closestApart = closest;
  return next;
}

function growCone(seed: i32, step: i32): void {
  const cone = coneAt(coneCount);
  let size = 0, fingerprint: u32 = 0;
  for (let rank = seed; rank >= 0; rank = size < CLUSTER_HITS ? nextInCone(rank, step) : -1) {
    store<i32>(STATE + 4 * rank, step);
    store<u16>(changetype<usize>(cone) + 2 * size++, rank, offsetof<Cone>());
    fingerprint = rotl<u32>(fingerprint + rank + 1, 13) * 0x9e3779b1;
  }
  if (size == 1) return store<bool>(WAS_ALONE + seed, true);
  cone.sibling = load<usize>(LAST_CONE + 4 * seed);
  for (let other = cone.sibling; other; other = changetype<Cone>(other).sibling) {
    if (changetype<Cone>(other).fingerprint == fingerprint) return;
  }
  store<Cone>(LAST_CONE + 4 * seed, cone);
  cone.fingerprint = fingerprint;
  cone.size = size;
  cone.energy = 0;
  for (let index = 0; index < size; index++) {
    const hit = ranked(cone.member(index));
    store<Hit>(MEMBERS + 4 * index, hit);
    cone.energy += hit.energy;
  }
  scoreCluster(cone, trackCut);
  if (cone.kind) store<i64>(KEYS + 8 * passedCount++, keyOf(-cone.merit, coneCount));
  coneCount++;
}

function findCones(): void {
  // The widest opening angle is the first whose cosine is not above this.
  const widest: f32 = 1 - <f32>2 / Mathf.pow(<f32>(count + 2) / 3, 0.9);
  coneCount = passedCount = 0;
  let closest: f32 = 1;
  for (let step = 1; step == 1 || load<f32>(COSINES + 4 * (step - 1)) > widest; step++) {
    if (load<f32>(COSINES + 4 * step) > closest) continue;
    closestApart = all(-1);
    for (let seed = 0; seed < count; seed++) if (stateOf(seed) < step) growCone(seed, step);
    closest = f32x4.extract_lane(greatest(closestApart), 0);
    if (closest == -1) return;
  }
}

function claim(cone: Cone): bool {
  for (let index = 0; index < cone.size; index++) if (stateOf(cone.member(index)) == CLAIMED) return false;
  for (let index = 0; index < cone.size; index++) store<i32>(STATE + 4 * cone.member(index), CLAIMED);
  return true;
}

function isIsolated(hit: Hit): bool {
  for (let rank = 0; rank < count; rank++) {
    const apart = sub(ranked(rank).point, hit.point);
    if (dot(apart, apart) <= isolation * isolation && ranked(rank) != hit) return false;
  }
  return true;
}

function trackEvent(event: Event): void {
  count = event.hitCount;
  rankHits(event);
  findCones();
  sortKeys(KEYS, passedCount);
  for (let rank = 0; rank < passedCount; rank++) {
    const cone = coneAt(indexAt(KEYS, rank));
    if (claim(cone)) cone.first.startGamma(cone.size, cone.kind, cone.second, cone.energy, Mathf.exp(cone.merit));
  }
  for (let rank = 0; rank < count; rank++) {
    if (stateOf(rank) == CLAIMED || !load<bool>(WAS_ALONE + rank)) continue;
    const hit = ranked(rank), merit = singleMerit(hit);
    if (merit > singleCut && isIsolated(hit)) hit.startGamma(1, KIND_SINGLE, hit, hit.energy, Mathf.exp(merit));
  }
}

export function trackWithOft(): void {
  for (let index = 0; index < eventCount; index++) if (eventAt(index).hitCount > 0) trackEvent(eventAt(index));
}
