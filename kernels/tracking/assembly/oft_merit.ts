// OFT's figure of merit for one cluster: the best order of its hits as Compton scatterings, or a pair production.
// Weights are kept as logarithms, so none is above zero and a branch ends once it cannot reach the best so far.
import { KIND_COMPTON, KIND_PAIR } from "../../../runtime/adf/layout";
import {
  add, all, div, dots, greater, mul, plus, scale, square, storeByAxis, sub, wOf, xOf, yOf, zOf,
} from "../../common/assembly/lanes";
import { Hit, TINY_MM2 } from "./events";
import { ELECTRON_KEV, lookUp, shellPath, TABLE_BYTES } from "./germanium";

export const CLUSTER_HITS = 10;
const ORDERED_HITS = 7;
const EARLY_VERTEX_CUT: f32 = -5.2983174; // ln 0.005, at the first three vertices
const FOURTH_VERTEX_CUT: f32 = -7.6009025; // ln 0.0005
/** Only hits that lie on top of each other need as many; all 604,800 orders of ten would then have to be tried. */
const MOST_STEPS = 4000;

/** Compton's ln share of the attenuation and its attenuation per mm, then the same two for photoabsorption. */
export const OFT_LEG_TABLE = memory.data(TABLE_BYTES, 16);
/** The same two for pair production, then the total attenuation. */
export const OFT_PAIR_TABLE = memory.data(TABLE_BYTES, 16);

@unmanaged export class Cluster {
  size: i32;
  energy: f32;
  /** The logarithm of the figure of merit. */
  merit: f32;
  kind: i32;
  first: Hit;
  second: Hit;
}

let positionError: f32 = 0, energyError: f32 = 0, innerRadius: f32 = 0;

export function setOftErrors(position: f32, energy: f32, radius: f32): void {
  positionError = position;
  energyError = energy;
  innerRadius = radius;
}

/** The germanium between the source and a hit. */
export function depthOf(hit: Hit): f32 {
  const point = hit.point, back = f32x4.neg(hit.ray);
  const x = xOf(point), y = yOf(point), z = zOf(point);
  return f32x4.extract_lane(shellPath(x, y, z, xOf(back), yOf(back), zOf(back), all(hit.range), innerRadius), 0);
}

// The cluster's hits axis by axis, and for each hit the legs to all the others. A row has a float for each hit.
const ROW = 48;
const X = 0, Y = ROW, Z = 2 * ROW, ENERGY = 3 * ROW, INVERSE_LENGTH = 3 * ROW, GERMANIUM = 4 * ROW, LEG_BYTES = 5 * ROW;
const POINTS = memory.data(4 * ROW, 16);
const LEGS = memory.data(LEG_BYTES * CLUSTER_HITS, 16);
const GAINS = memory.data(ROW * ORDERED_HITS, 16);
/** The caller lists the cluster's hits here. */
export const MEMBERS = memory.data(ROW, 16);

@inline function member(index: i32): Hit { return load<Hit>(MEMBERS + 4 * index); }
@inline function energyOf(index: i32): f32 { return load<f32>(POINTS + 4 * index, ENERGY); }

let size = 0, steps = 0, best: f32 = 0, first = 0, second = 0, bestFirst = 0, bestSecond = 0;

function layLegs(): void {
  for (let index = size; index & 3; index++) store<Hit>(MEMBERS + 4 * index, member(0));
  for (let i = 0; i < size; i += 4) {
    storeByAxis(POINTS + 4 * i, ROW, member(i).point, member(i + 1).point, member(i + 2).point, member(i + 3).point);
  }
  for (let from = 0; from < size; from++) {
    const point = member(from).point, x = xOf(point), y = yOf(point), z = zOf(point);
    for (let to = 0; to < 4 * size; to += 16) {
      const others = POINTS + to, legs = LEGS + LEG_BYTES * from + to;
      const dx = sub(v128.load(others, X), x), dy = sub(v128.load(others, Y), y), dz = sub(v128.load(others, Z), z);
      const length = f32x4.sqrt(plus(dots(dx, dy, dz, dx, dy, dz), TINY_MM2)), inverse = div(all(1), length);
      const u = mul(dx, inverse), v = mul(dy, inverse), w = mul(dz, inverse);
      v128.store(legs, u, X);
      v128.store(legs, v, Y);
      v128.store(legs, w, Z);
      v128.store(legs, inverse, INVERSE_LENGTH);
      v128.store(legs, shellPath(x, y, z, u, v, w, length, innerRadius), GERMANIUM);
    }
  }
}

/** The logarithm of the agreement between the energy `after` a vertex and the angles of four legs that leave it. */
@inline function agreement(arrival: v128, legs: usize, before: f32, after: f32, vertex: i32): v128 {
  const one = all(1), inverseIn = wOf(arrival), inverseOut = v128.load(legs, INVERSE_LENGTH);
  const u = v128.load(legs, X), v = v128.load(legs, Y), w = v128.load(legs, Z);
  const cosine = dots(xOf(arrival), yOf(arrival), zOf(arrival), u, v, w);
  const expected = div(all(before), add(one, scale(sub(one, cosine), before * (1 / ELECTRON_KEV))));
  const leverage = add(square(inverseIn), mul(inverseOut, add(inverseOut, mul(cosine, inverseIn))));
  const sineSquared = greater(sub(one, square(cosine)), all(0));
  const cosineVariance = scale(mul(sineSquared, leverage), 2 * positionError * positionError);
  const slope = scale(square(expected), 1 / ELECTRON_KEV);
  const variance = plus(mul(square(slope), cosineVariance), <f32>(size + vertex) * energyError * energyError);
  return div(scale(square(plus(expected, -after)), vertex == 1 ? -2 : -1), variance);
}

/** Tries each of the `free` hits after hit `here`. `arrival` holds the leg's direction and inverse length. */
function extend(here: i32, arrival: v128, energy: f32, vertex: i32, free: i32, weight: f32): void {
  if (++steps > MOST_STEPS) return;
  const left = energy - energyOf(here), row = lookUp(OFT_LEG_TABLE, left);
  const absorbs = vertex + 1 == size && size < ORDERED_HITS, isLast = vertex + 1 == min<i32>(size, ORDERED_HITS);
  const share = absorbs ? zOf(row) : xOf(row), attenuation = absorbs ? wOf(row) : yOf(row);
  const cut = all(vertex < 4 ? EARLY_VERTEX_CUT : vertex == 4 ? FOURTH_VERTEX_CUT : -Infinity);
  const legs = LEGS + LEG_BYTES * here, weights = GAINS + ROW * vertex;
  let passing = 0;
  for (let to = 0; to < size; to += 4) {
    const fit = agreement(arrival, legs + 4 * to, energy, left, vertex);
    const total = add(plus(fit, weight), sub(share, mul(attenuation, v128.load(legs + 4 * to, GERMANIUM))));
    v128.store(weights + 4 * to, total);
    passing |= i32x4.bitmask(v128.and(f32x4.ge(fit, cut), f32x4.gt(total, all(best)))) << to;
  }
  for (passing &= free; passing; passing &= passing - 1) {
    const next = ctz(passing), total = load<f32>(weights + 4 * next), leg = legs + 4 * next;
    if (total <= best) continue;
    if (vertex == 1) second = next;
    if (isLast) {
      best = total;
      bestFirst = first;
      bestSecond = second;
    } else {
      const onward = f32x4(load<f32>(leg, X), load<f32>(leg, Y), load<f32>(leg, Z), load<f32>(leg, INVERSE_LENGTH));
      extend(next, onward, left, vertex + 1, free & ~(1 << next), total);
    }
  }
}

function scoreAsCompton(cluster: Cluster): void {
  const root: f32 = 2 * <f32>min<i32>(size, ORDERED_HITS) - 1, row = lookUp(OFT_LEG_TABLE, cluster.energy);
  best = cluster.merit * root;
  bestFirst = -1;
  steps = 0;
  layLegs();
  for (first = 0; first < size; first++) {
    const hit = member(first), entry = f32x4.extract_lane(row, 0) - f32x4.extract_lane(row, 1) * hit.depth;
    const arrival = f32x4.replace_lane(hit.ray, 3, 1 / hit.range);
    extend(first, arrival, cluster.energy, 1, ((1 << size) - 1) & ~(1 << first), 2 * entry);
  }
  if (bestFirst < 0) return;
  cluster.merit = best / root;
  cluster.kind = KIND_COMPTON;
  cluster.first = member(bestFirst);
  cluster.second = member(bestSecond);
}

/** A pair leaves all but two electron masses in its first hit. */
function scoreAsPair(cluster: Cluster): void {
  if (cluster.energy < 2 * ELECTRON_KEV - sqrt(<f32>size) * energyError) return;
  const vertexEnergy = cluster.energy - 2 * ELECTRON_KEV, tolerance = sqrt(<f32>(size + 1)) * energyError;
  let index = size - 1;
  while (index >= 0 && abs(energyOf(index) - vertexEnergy) > tolerance) index--;
  if (index < 0) return;
  const row = lookUp(OFT_PAIR_TABLE, cluster.energy);
  const merit = f32x4.extract_lane(row, 0) - f32x4.extract_lane(row, 1) * member(index).depth;
  if (merit <= cluster.merit) return;
  cluster.merit = merit;
  cluster.kind = KIND_PAIR;
  cluster.first = member(index);
  cluster.second = member(index == 0 ? 1 : 0);
}

/** Scores the cluster in MEMBERS. Its kind stays zero unless its merit is above `least`. */
export function scoreCluster(cluster: Cluster, least: f32): void {
  size = cluster.size;
  cluster.merit = least;
  cluster.kind = 0;
  scoreAsCompton(cluster);
  scoreAsPair(cluster);
}

/** The logarithm of the figure of merit of a lone photoabsorption. */
export function singleMerit(hit: Hit): f32 {
  const share = f32x4.extract_lane(lookUp(OFT_LEG_TABLE, hit.energy), 2);
  return 0.5 * (share - f32x4.extract_lane(lookUp(OFT_PAIR_TABLE, hit.energy), 2) * hit.depth);
}
