// Puts candidates side by side, four of a size to a block, so that each lane follows the same path through the physics.
import { add, dot, scale, sub } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { Candidate, MOST_MEMBERS } from "./candidates";
import { Hit, HIT_RECORD_BYTES, hitAt } from "./events";
import { MOST_SITES, siteAt } from "./sites";

/** For each lane, the hits that fill its sites. */
const LANES = memory.data(4 * 4 * MOST_MEMBERS, 16);
const MERGED = memory.data(4 * HIT_RECORD_BYTES * MOST_MEMBERS, 16);

@inline export function hitOf(lane: i32, site: i32): Hit { return load<Hit>(LANES + 16 * site + 4 * lane); }
@inline function setHit(lane: i32, site: i32, hit: Hit): void { store<Hit>(LANES + 16 * site + 4 * lane, hit); }

/** Makes `to` the mean of two hits. It has no frame, and its `second` is the real hit that stands for it. */
@inline function merge(to: Hit, strong: Hit, weak: Hit): void {
  const energy = strong.energy + weak.energy, share = weak.energy / energy;
  for (let at = 0; at < offsetof<Hit>("frame"); at += 16) {
    const a = v128.load(changetype<usize>(strong) + at), b = v128.load(changetype<usize>(weak) + at);
    v128.store(changetype<usize>(to) + at, add(a, scale(sub(b, a), share)));
  }
  store<f32>(changetype<usize>(to), energy, 12);
  to.frame = 0;
  to.second = realHit(strong);
}

@inline export function realHit(hit: Hit): Hit {
  return hit.frame ? hit : hit.second;
}

/** The orders of many hits are too many, so the closest merge, just as they would in a larger segment. */
function mergeClosest(lane: i32, size: i32, sites: i32): void {
  for (; size > sites; size--) {
    let least = u64.MAX_VALUE;
    for (let i = 1; i < size; i++) {
      for (let j = 0; j < i; j++) {
        const apart = sub(hitOf(lane, i).point, hitOf(lane, j).point);
        const key = (<u64>reinterpret<u32>(dot(apart, apart)) << 32) | <u64>(i << 8 | j);
        least = select(key, least, key < least);
      }
    }
    const i = <i32>least >> 8, j = <i32>least & 0xff, a = hitOf(lane, i), b = hitOf(lane, j);
    const merged = changetype<Hit>(MERGED + HIT_RECORD_BYTES * (4 * (size - 1) + lane));
    merge(merged, select(a, b, a.energy > b.energy), select(b, a, a.energy > b.energy));
    setHit(lane, j, merged);
    setHit(lane, i, hitOf(lane, size - 1));
  }
}

/** A list of candidates for each number of sites. */
@unmanaged export class Queues {
  lists: usize;
  counts: usize = reserve(4 * (MOST_SITES + 1));

  constructor(readonly mostSites: i32, readonly capacity: i32) {
    this.lists = reserve(4 * (capacity + 4) * mostSites);
  }

  @inline count(sites: i32): i32 { return load<i32>(this.counts + 4 * sites); }
  @inline slot(sites: i32, index: i32): usize { return this.lists + 4 * ((sites - 1) * (this.capacity + 4) + index); }
  @inline at(sites: i32, index: i32): Candidate { return load<Candidate>(this.slot(sites, index)); }

  @inline clear(): void {
    for (let sites = 1; sites <= this.mostSites; sites++) store<i32>(this.counts + 4 * sites, 0);
  }

  /** The slots after it hold it too, which fills the spare lanes of a last block. */
  @inline push(candidate: Candidate): void {
    const sites = min<i32>(candidate.size, this.mostSites), count = this.count(sites);
    v128.store(this.slot(sites, count), i32x4.splat(changetype<i32>(candidate)));
    store<i32>(this.counts + 4 * sites, count + 1);
  }

  /** Fills the sites with the four candidates from `index` on. */
  load(sites: i32, index: i32): void {
    for (let lane = 0; lane < 4; lane++) {
      const candidate = this.at(sites, index + lane), size = <i32>candidate.size;
      for (let i = 0; i < size; i++) setHit(lane, i, hitAt(candidate.member(i)));
      if (size > sites) mergeClosest(lane, size, sites);
    }
    for (let i = 0; i < sites; i++) siteAt(i).fill(hitOf(0, i), hitOf(1, i), hitOf(2, i), hitOf(3, i));
  }
}
