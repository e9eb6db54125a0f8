// Frames in and out. Events are tracked a chunk at a time, so that small ones can share vectors and caches.
import {
  COMPOSITE_FORM, CRYSTALS, FRAME_CRYSTAL, GAMMA_BYTES, GAMMA_CORRECTED_ENERGY, GAMMA_CRYSTAL, GAMMA_ENERGY,
  GAMMA_FIRST_HIT, GAMMA_HIT_COUNT, GAMMA_KIND, GAMMA_SCORE, GAMMA_SECOND_HIT, GAMMA_SEGMENT, GAMMA_TIME, GAMMAS_COUNT,
  GAMMAS_CURRENT_VERSION, GAMMAS_HEAD_BYTES, GAMMAS_ID, GAMMAS_VERSION, HIT_BYTES, HIT_POSITION, HIT_SEGMENT, KEY_BYTES,
  KEY_EVENT_NUMBER, KEY_ID, KEY_LENGTH, KEY_TIMESTAMP, PSA_CORE_TIME, PSA_HEAD_BYTES, PSA_ID, RECOIL_ID,
  RECOIL_POSITION, RECOIL_VELOCITY, SAMPLE_NS, TICK_NS,
} from "../../../runtime/adf/layout";
import { add, all, div, dot, mul, sub, xOf, yOf, zOf } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import {
  CRYSTAL_AXES, CRYSTAL_BYTES, CRYSTAL_FACE, IMPOSSIBLE_HIT, IMPOSSIBLE_RECOIL, MAX_EVENT_HITS, MAX_HIT_KEV,
  MAX_HIT_OFFSET_MM, OUTCOME_WORDS, TOO_MANY_HITS, TRACKED, TRACKED_WITH_RECOIL, UNKNOWN_CRYSTAL,
} from "../layout";

const CHUNK_HITS = 192;
const CHUNK_EVENTS = 96;
export const MOST_HITS = CHUNK_HITS + MAX_EVENT_HITS;
/** Keeps the direction of a hit at the source, or on top of another, finite. */
export const TINY_MM2: f32 = 0.0001;

@unmanaged export class Hit {
  /** In the world; the last lane is the energy. */
  point: v128;
  /** The unit vector from the source; the last lane is the distance from the crystal's axis. */
  ray: v128;
  /** The depth, the variance of each coordinate, the germanium around it, and its z in the crystal. */
  traits: v128;
  /** The squared distances to its nearest and furthest neighbour, the event's hit count, and the sum of its links. */
  crowd: v128;
  /** Where it was read. */
  frame: usize;
  record: usize;
  event: Event;
  // The gamma ray that starts here, if `hitCount` is not zero.
  hitCount: i32;
  kind: i32;
  second: Hit;
  gammaEnergy: f32;
  score: f32;

  @inline get energy(): f32 {
    return load<f32>(changetype<usize>(this), 12);
  }

  /** The germanium between the source and here, in mm. */
  @inline get depth(): f32 {
    return load<f32>(changetype<usize>(this), offsetof<Hit>("traits"));
  }
  @inline set depth(depth: f32) {
    store<f32>(changetype<usize>(this), depth, offsetof<Hit>("traits"));
  }

  /** From the source. */
  @inline get range(): f32 {
    const path = sub(this.point, this.event.source);
    return sqrt<f32>(dot(path, path) + TINY_MM2);
  }

  @inline get crystal(): usize {
    return crystalAt(load<u16>(this.frame, FRAME_CRYSTAL));
  }

  @inline startGamma(hitCount: i32, kind: i32, second: Hit, energy: f32, score: f32): void {
    this.hitCount = hitCount;
    this.kind = kind;
    this.second = second;
    this.gammaEnergy = energy;
    this.score = score;
  }
}

@unmanaged export class Event {
  source: v128;
  velocity: v128;
  /** How hard its spectrum is: the mean energy of a gamma ray, and the share of them that stop at the surface. */
  hardness: v128;
  frame: usize;
  outcome: usize;
  firstHit: i32;
  hitCount: i32;
}

export const HIT_RECORD_BYTES = 96;
const EVENT_BYTES = 64;
const HITS = reserve(HIT_RECORD_BYTES * (MOST_HITS + 4));
const EVENTS = memory.data(EVENT_BYTES * CHUNK_EVENTS, 64);
export const CRYSTAL_TABLE = memory.data(CRYSTAL_BYTES * CRYSTALS, 64);

@inline export function hitAt(index: i32): Hit { return changetype<Hit>(HITS + HIT_RECORD_BYTES * index); }
@inline export function eventAt(index: i32): Event { return changetype<Event>(EVENTS + EVENT_BYTES * index); }
@inline function crystalAt(id: i32): usize { return CRYSTAL_TABLE + CRYSTAL_BYTES * id; }

export let eventCount = 0;
export let hitCount = 0;
let usualSource = all(0), usualVelocity = all(0);

export function setEmitter(x: f32, y: f32, z: f32, betaX: f32, betaY: f32, betaZ: f32): void {
  usualSource = f32x4(x, y, z, 0);
  usualVelocity = f32x4(betaX, betaY, betaZ, 0);
}

@inline function loadVector(at: usize): v128 {
  return v128.load_lane<f32>(at + 8, v128.load64_zero(at), 2);
}

/** Adds the hits of a data:psa frame to the chunk, or gives the reason why it cannot. */
@inline function readHits(frame: usize, lastHit: i32): i32 {
  const id = load<u16>(frame, FRAME_CRYSTAL), crystal = crystalAt(id);
  if (id >= <u16>CRYSTALS || !v128.any_true(v128.load(crystal, CRYSTAL_AXES))) return UNKNOWN_CRYSTAL;
  const end = frame + load<u32>(frame, KEY_LENGTH);
  for (let record = frame + PSA_HEAD_BYTES; record < end; record += HIT_BYTES) {
    const local = v128.load(record, HIT_POSITION), energy = f32x4.extract_lane(local, 3);
    // Noise and corrections leave hits with no energy, which say nothing about any gamma ray.
    if (energy <= 0) continue;
    const limits = f32x4(<f32>MAX_HIT_OFFSET_MM, <f32>MAX_HIT_OFFSET_MM, <f32>MAX_HIT_OFFSET_MM, <f32>MAX_HIT_KEV);
    if (!i32x4.all_true(f32x4.le(f32x4.abs(local), limits))) return IMPOSSIBLE_HIT;
    if (hitCount == lastHit) return TOO_MANY_HITS;
    const across = add(mul(xOf(local), v128.load(crystal)), mul(yOf(local), v128.load(crystal, 16)));
    const along = add(mul(zOf(local), v128.load(crystal, 32)), v128.load(crystal, CRYSTAL_FACE));
    const hit = hitAt(hitCount++), world = add(across, along);
    hit.point = v128.shuffle<f32>(world, local, 0, 1, 2, 7);
    hit.traits = v128.shuffle<f32>(world, local, 3, 3, 3, 6);
    hit.frame = frame;
    hit.record = record;
    hit.hitCount = 0;
  }
  return TRACKED;
}

@inline function aimRays(event: Event): void {
  for (let index = event.firstHit; index < hitCount; index++) {
    const hit = hitAt(index);
    hit.event = event;
    hit.ray = div(sub(hit.point, event.source), all(hit.range));
  }
}

@inline function readRecoil(frame: usize, event: Event): i32 {
  const velocity = loadVector(frame + RECOIL_VELOCITY), shift = loadVector(frame + RECOIL_POSITION);
  event.source = add(usualSource, shift);
  event.velocity = velocity;
  return dot(velocity, velocity) < 1 && isFinite(dot(shift, shift)) ? TRACKED_WITH_RECOIL : IMPOSSIBLE_RECOIL;
}

function readEvent(batch: usize, frame: usize, outcome: usize): void {
  const event = eventAt(eventCount), firstHit = hitCount, end = frame + load<u32>(frame, KEY_LENGTH);
  let verdict = TRACKED;
  event.source = usualSource;
  event.velocity = usualVelocity;
  for (let at = frame; at < end;) {
    const id = load<u32>(at, KEY_ID);
    if (id == <u32>PSA_ID) verdict = max<i32>(verdict, readHits(at, firstHit + MAX_EVENT_HITS));
    else if (id == <u32>RECOIL_ID && verdict == TRACKED) verdict = readRecoil(at, event);
    if (verdict > TRACKED_WITH_RECOIL) {
      store<i32>(outcome, verdict);
      store<u32>(outcome, at - batch, 4);
      hitCount = firstHit;
      return;
    }
    at += id >> 24 == <u32>COMPOSITE_FORM ? KEY_BYTES : load<u32>(at, KEY_LENGTH);
  }
  store<i32>(outcome, verdict);
  event.frame = frame;
  event.outcome = outcome;
  event.firstHit = firstHit;
  event.hitCount = hitCount - firstHit;
  aimRays(event);
  eventCount++;
}

/** Starts a new chunk with the events from `next` on, and returns the first one that it has no room for. */
export function readChunk(batch: usize, offsets: usize, outcomes: usize, next: i32, count: i32): i32 {
  eventCount = hitCount = 0;
  for (; next < count && hitCount < CHUNK_HITS && eventCount < CHUNK_EVENTS; next++) {
    readEvent(batch, batch + load<u32>(offsets + 4 * next), outcomes + 4 * OUTCOME_WORDS * next);
  }
  return next;
}

/** The start of the crystal's signal, in ns from the event's timestamp. */
@inline function crystalTime(frame: usize, event: Event): f32 {
  const ticks = load<i64>(frame, KEY_TIMESTAMP) - load<i64>(event.frame, KEY_TIMESTAMP);
  const start = load<f32>(frame, PSA_CORE_TIME) * <f32>SAMPLE_NS;
  return <f32>ticks * <f32>TICK_NS + (isFinite(start) ? start : 0);
}

/** E_rest = E (1 - beta cos psi) / sqrt(1 - beta^2) */
@inline function dopplerFactor(ray: v128, velocity: v128): f32 {
  if (!v128.any_true(velocity)) return 1;
  return (1 - dot(ray, velocity)) / sqrt<f32>(1 - dot(velocity, velocity));
}

@inline function writeGamma(at: usize, hit: Hit, event: Event): void {
  store<f32>(at, hit.gammaEnergy, GAMMA_ENERGY);
  store<f32>(at, hit.gammaEnergy * dopplerFactor(hit.ray, event.velocity), GAMMA_CORRECTED_ENERGY);
  store<f32>(at, hit.score, GAMMA_SCORE);
  store<f32>(at, crystalTime(hit.frame, event), GAMMA_TIME);
  v128.store(at, hit.point, GAMMA_FIRST_HIT);
  v128.store(at, v128.and(hit.second.point, i32x4.splat(-<i32>(hit.hitCount > 1))), GAMMA_SECOND_HIT);
  store<u16>(at, hit.hitCount, GAMMA_HIT_COUNT);
  store<u16>(at, hit.kind, GAMMA_KIND);
  store<u16>(at, load<u16>(hit.frame, FRAME_CRYSTAL), GAMMA_CRYSTAL);
  store<u16>(at, load<u16>(hit.record, HIT_SEGMENT), GAMMA_SEGMENT);
}

/** Writes a data:gammas frame for each event of the chunk, from `frame` on, and returns where they end. */
export function writeChunk(frame: usize): usize {
  for (let index = 0; index < eventCount; index++) {
    const event = eventAt(index);
    let end = frame + GAMMAS_HEAD_BYTES, gammas = 0;
    for (let hit = event.firstHit, last = hit + event.hitCount; hit < last; hit++) {
      if (hitAt(hit).hitCount == 0) continue;
      writeGamma(end, hitAt(hit), event);
      end += GAMMA_BYTES;
      gammas++;
    }
    store<u32>(frame, end - frame, KEY_LENGTH);
    store<u32>(frame, <u32>GAMMAS_ID, KEY_ID);
    store<u32>(frame, load<u32>(event.frame, KEY_EVENT_NUMBER), KEY_EVENT_NUMBER);
    store<u64>(frame, load<u64>(event.frame, KEY_TIMESTAMP), KEY_TIMESTAMP);
    store<u16>(frame, gammas, GAMMAS_COUNT);
    store<u16>(frame, GAMMAS_CURRENT_VERSION, GAMMAS_VERSION);
    store<u32>(event.outcome, frame, 4);
    frame = end;
  }
  return frame;
}
