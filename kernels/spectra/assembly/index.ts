// Finds the bins of the standard frames. The other actors' work pushes the spectra out of the cache between two
// batches, so bins are only listed at first; those of many batches are then counted in one short loop.
import {
  CCRYSTAL_ID, COMPOSITE_FORM, CRYSTAL_ID, CRYSTALS, EVENT_PSA_ID, FRAME_CRYSTAL, GAMMA_BYTES,
  GAMMA_ENERGY, GAMMAS_COUNT, GAMMAS_HEAD_BYTES, GAMMAS_ID, HIT_BYTES, HIT_POSITION, HIT_SEGMENT, KEY_BYTES, KEY_ID,
  KEY_LENGTH, KEY_TIMESTAMP, PSA_CORE_ENERGY, PSA_CORE_TIME, PSA_HEAD_BYTES, PSA_ID, SAMPLE_NS, SEGMENTS, TRUTH_ID,
} from "../../../runtime/adf/layout";
import {
  AXES_BINS, AXES_BINS_A_UNIT, AXES_FIRST, AXES_OUTSIDE, AXES_START, MET_COMPOSITES,
  MET_CRYSTALS, MET_GAMMAS, MET_OTHERS, STAGE_ENTERS_PLAIN_EVENTS, STAGE_EVENTS, STAGE_GAMMAS, STAGE_HITS,
  STAGE_HITS_STRIDE, STAGE_PERIOD, TABLE_AXES, TRACE_VALUES,
} from "../layout";

export { reserve } from "../../common/assembly/memory";

/** The end of the list, which holds the addresses of bins. */
let listEnd: usize = 0;

export function listed(): usize {
  return listEnd;
}

export function startList(at: usize): void {
  listEnd = at;
}

/** Bins from zero. Adding 1.5 x 2^23 leaves a whole number in a float's low bits; what is too large stays so. */
@inline function wholeBins(values: v128, binsAUnit: v128): v128 {
  const shift = f32x4.splat(12582912);
  return i32x4.sub(f32x4.add(f32x4.floor(f32x4.mul(values, binsAUnit)), shift), shift);
}

/** Four values on the four axes from `axes` on. */
@inline function placesOn(axes: usize, values: v128): v128 {
  return i32x4.sub(wholeBins(values, v128.load(axes, AXES_BINS_A_UNIT)), v128.load(axes, AXES_FIRST));
}

@inline function addressesOf(slab: v128, axes: usize, places: v128, inside: v128): v128 {
  const bins = v128.bitselect(places, v128.load(axes, AXES_OUTSIDE), inside);
  return i32x4.add(i32x4.add(slab, v128.load(axes, AXES_START)), bins);
}

@inline function binsOf(slab: v128, axes: usize, values: v128): v128 {
  const places = placesOn(axes, values);
  return addressesOf(slab, axes, places, i32x4.lt_u(places, v128.load(axes, AXES_BINS)));
}

@inline function energyAndTime(energy: usize, time: usize): v128 {
  return f32x4.mul(v128.load32_lane(time, v128.load32_zero(energy), 1), f32x4(1, <f32>SAMPLE_NS, 0, 0));
}

/** The axes are the segment, x, y and z. x and y make one spectrum, so the last lane is not a bin. */
@inline function binsOfHit(slab: v128, axes: usize, hit: usize): v128 {
  const values = f32x4.replace_lane(v128.load(hit, HIT_POSITION - 4), 0, load<i16>(hit, HIT_SEGMENT));
  const places = placesOn(axes, values), sizes = v128.load(axes, AXES_BINS), inside = i32x4.lt_u(places, sizes);
  const column = i32x4.mul(places, v128.load32_splat(axes, AXES_BINS + 8));
  const pair = i32x4.add(column, v128.shuffle<i32>(places, places, 2, 2, 2, 2));
  const bothInside = v128.and(inside, v128.shuffle<i32>(inside, inside, 0, 2, 1, 3));
  const bins = addressesOf(slab, axes, v128.shuffle<i32>(places, pair, 0, 5, 2, 3), bothInside);
  return v128.shuffle<i32>(bins, bins, 0, 1, 3, 3);
}

/** The axes are the core's energy and time, and then a hit's. Returns the list's new end. */
@inline function listHits(list: usize, at: usize, axes: usize, frame: usize, end: usize): usize {
  const slab = i32x4.splat(<i32>at);
  v128.store(list, binsOf(slab, axes, energyAndTime(frame + PSA_CORE_ENERGY, frame + PSA_CORE_TIME)));
  list += 8;
  // Two at a time, the first twice if it is the last: the loop's end is then seldom mispredicted.
  for (let hit = frame + PSA_HEAD_BYTES; hit < end; hit += 2 * HIT_BYTES) {
    v128.store(list, binsOfHit(slab, axes + 8, hit));
    const hasSecond = usize(hit + HIT_BYTES < end);
    v128.store(list, binsOfHit(slab, axes + 8, hit + hasSecond * HIT_BYTES), 12);
    list += 12 << hasSecond;
  }
  return list;
}

/** The axes are the energy, the corrected energy and the fold. */
@inline function listGammas(list: usize, at: usize, axes: usize, frame: usize, end: usize): usize {
  const slab = i32x4.splat(<i32>at);
  v128.store(list, binsOf(slab, axes + 8, f32x4.splat(load<u16>(frame, GAMMAS_COUNT))));
  list += 4;
  for (let gamma = frame + GAMMAS_HEAD_BYTES; gamma < end; gamma += GAMMA_BYTES, list += 8) {
    v128.store(list, binsOf(slab, axes, v128.load(gamma, GAMMA_ENERGY)));
  }
  return list;
}

/** The axes are the core's energy and time, and the segments' energy. Returns the list's new end. */
export function listTraces(slab: i32, axes: usize, values: usize): usize {
  const list = listEnd, segments = axes + 8, outside = v128.load32_splat(segments, AXES_OUTSIDE);
  let starts = i32x4.add(i32x4.splat(slab + load<i32>(segments, AXES_START)), i32x4(0, 1, 2, 3));
  for (let at: usize = 0; at < 4 * SEGMENTS; at += 16, starts = i32x4.add(starts, i32x4.splat(4))) {
    const bins = wholeBins(v128.load(values + at), v128.load32_splat(segments, AXES_BINS_A_UNIT));
    const places = i32x4.sub(bins, v128.load32_splat(segments, AXES_FIRST));
    v128.store(list + at, i32x4.add(starts, i32x4.mul(i32x4.min_u(places, outside), i32x4.splat(SEGMENTS))));
  }
  const core = values + 4 * SEGMENTS;
  v128.store(list, binsOf(i32x4.splat(slab), axes, energyAndTime(core, core + 4)), 4 * SEGMENTS);
  return listEnd = list + 4 * TRACE_VALUES;
}

@inline function tally(at: usize): void {
  store<u32>(at, load<u32>(at) + 1);
}

/**
 * Goes through whole frames up to the first of traces or of another period, and returns the bytes passed. It fills in
 * `met`, and puts in `others` the offsets of the frames of other types.
 */
export function listEvents(stage: usize, input: usize, length: i32, met: usize, others: usize): i32 {
  const hits = load<u32>(stage, STAGE_HITS), events = load<u32>(stage, STAGE_EVENTS);
  const gammas = load<u32>(stage, STAGE_GAMMAS), last = input + length, period = <u64>load<u32>(stage, STAGE_PERIOD);
  const from = period ? load<u64>(input, KEY_TIMESTAMP) / period * period : 0, span = period ? period - 1 : u64.MAX_VALUE;
  let list = listEnd, start = input, otherCount = 0;
  memory.fill(met, 0, MET_CRYSTALS + 4 * (CRYSTALS + 1));
  while (start + KEY_BYTES <= last) {
    const end = start + load<u32>(start, KEY_LENGTH), outer = load<u32>(start, KEY_ID);
    if (end > last || outer == <u32>CRYSTAL_ID || outer == <u32>CCRYSTAL_ID) break;
    if (load<u64>(start, KEY_TIMESTAMP) - from > span) break;
    const isComposite = outer >> 24 == COMPOSITE_FORM;
    let fold = 0, at = isComposite ? start + KEY_BYTES : start;
    while (at < end) {
      const id = load<u32>(at, KEY_ID);
      let next = at + load<u32>(at, KEY_LENGTH);
      if (id == <u32>PSA_ID) {
        const crystal = min<u32>(CRYSTALS, load<u16>(at, FRAME_CRYSTAL));
        fold++;
        tally(met + MET_CRYSTALS + 4 * crystal);
        const slab = hits + crystal * load<u32>(stage, STAGE_HITS_STRIDE);
        if (hits) list = listHits(list, slab, load<u32>(stage, STAGE_HITS + TABLE_AXES), at, next);
      } else if (id >> 24 == COMPOSITE_FORM) {
        if (id != <u32>EVENT_PSA_ID || load<u32>(stage, STAGE_ENTERS_PLAIN_EVENTS)) next = at + KEY_BYTES;
      } else if (id == <u32>GAMMAS_ID) {
        tally(met + MET_GAMMAS);
        if (gammas) list = listGammas(list, gammas, load<u32>(stage, STAGE_GAMMAS + TABLE_AXES), at, next);
      } else if (id != <u32>TRUTH_ID) store<u32>(others + 4 * otherCount++, at - input);
      at = next;
    }
    if (isComposite && events) {
      tally(met + MET_COMPOSITES);
      v128.store(list, binsOf(i32x4.splat(events), load<u32>(stage, STAGE_EVENTS + TABLE_AXES), f32x4.splat(<f32>fold)));
      list += 4;
    }
    start = end;
  }
  listEnd = list;
  store<u32>(met, otherCount, MET_OTHERS);
  return <i32>(start - input);
}

/** Adds one to each listed byte. The list is left with those that have gone round. */
export function count(list: usize): void {
  const end = listEnd;
  let carries = list;
  for (; list < end; list += 4) {
    const bin = load<u32>(list), sum = <u32>load<u8>(bin) + 1;
    store<u8>(bin, sum);
    if (sum == 256) {
      store<u32>(carries, bin);
      carries += 4;
    }
  }
  listEnd = carries;
}
