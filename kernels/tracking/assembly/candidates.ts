// Candidate gamma rays. The likeliest links that close no loop make a forest, and a candidate is any connected piece
// of it that its links, held or cut each by its own probability, give a fair chance.
import { greater, mul } from "../../common/assembly/lanes";
import { reserve } from "../../common/assembly/memory";
import { hitCount, MOST_HITS } from "./events";
import { linkAt, linkCount, MOST_LINKS } from "./links";
import { roughKeyOf, sortRoughKeys } from "./sort";

export const MOST_MEMBERS = 16;
const PIECES_A_HIT = 80;
/** The chances of the pieces around one hit add up to one, which bounds their number. */
const LEAST_CHANCE: f32 = 1 / <f32>PIECES_A_HIT;
export const MOST_CANDIDATES = (PIECES_A_HIT + 1) * MOST_HITS;

@unmanaged export class Candidate {
  /** The indices of its hits, as u16. The first is the one nearest to the root of its tree. */
  members: v128;
  moreMembers: v128;
  /** Its chance by the links alone, the product of its own links, 1 - the weakest of them, and its strongest cut. */
  links: v128;
  size: u16;
  /** The hit beyond the strongest cut. */
  outsider: u16;
  /** How well it does as all that one gamma ray left. Only products over whole partitions can be compared. */
  weight: f32;
  /** The probability that nothing escaped, if it is all that one gamma ray left. */
  absorbed: f32;
  /** The probability that it is all that one gamma ray left. */
  probability: f32;

  @inline member(index: i32): i32 {
    return load<u16>(changetype<usize>(this) + 2 * index);
  }

  @inline setRating(weight: f32, absorbed: f32): void {
    this.weight = weight;
    this.absorbed = absorbed;
  }

  /** The probability that it is one whole gamma ray. */
  @inline get score(): f32 {
    return this.probability * this.absorbed;
  }

  @inline get chance(): f32 {
    return f32x4.extract_lane(this.links, 0);
  }
}

/** A hit in the forest. */
@unmanaged export class Node {
  /** Leads towards the hit that stands for its tree, while the forest grows. */
  group: i32;
  degree: i32;
  /** The exclusive or of the indices of its links, which is its parent's once all its children are gone. */
  links: i32;
  /** The pieces that have it on top, so far. */
  pieces: usize;
  piecesEnd: usize;
}

const PIECE_BYTES = 64;
const NODES = reserve(offsetof<Node>() * MOST_HITS);
const PIECES = reserve(PIECE_BYTES * (MOST_CANDIDATES + MOST_HITS + 2));
const CANDIDATES = reserve(4 * (MOST_CANDIDATES + 1));
const KEYS = reserve(8 * MOST_LINKS);

/** Those with the same first member are together, and come before any that hold that hit's parent. */
export let candidateCount = 0;
let free: usize = 0;

@inline export function candidateAt(index: i32): Candidate { return load<Candidate>(CANDIDATES + 4 * index); }
@inline function nodeAt(hit: i32): Node { return changetype<Node>(NODES + offsetof<Node>() * hit); }

function plantHits(): void {
  for (let hit = 0; hit < hitCount; hit++) {
    const node = nodeAt(hit), piece = changetype<Candidate>(PIECES + PIECE_BYTES * hit);
    node.group = hit;
    node.degree = node.links = 0;
    node.pieces = changetype<usize>(piece);
    node.piecesEnd = node.pieces + PIECE_BYTES;
    piece.members = i16x8.splat(<i16>hit);
    piece.links = f32x4(1, 1, 0, 0);
    piece.size = 1;
    piece.outsider = <u16>hit;
  }
  free = PIECES + PIECE_BYTES * hitCount;
}

@inline function groupOf(hit: i32): i32 {
  for (let next = nodeAt(hit).group; next != hit; next = nodeAt(hit).group) {
    hit = nodeAt(hit).group = nodeAt(next).group;
  }
  return hit;
}

/** Kruskal's algorithm. */
function growForest(): void {
  let count = 0;
  for (let index = 0; index < linkCount; index++) {
    const probability = linkAt(index).probability;
    store<u32>(KEYS + 4 * count, roughKeyOf(probability, index));
    count += <i32>(probability >= LEAST_CHANCE);
  }
  const sorted = sortRoughKeys(KEYS, count);
  for (let rank = 0; rank < count; rank++) {
    const index = load<i32>(sorted + 4 * rank), link = linkAt(index), a = nodeAt(link.a), b = nodeAt(link.b);
    const groupA = groupOf(link.a), groupB = groupOf(link.b), joins = <i32>(groupA != groupB);
    nodeAt(groupB).group = groupA;
    a.degree += joins;
    b.degree += joins;
    a.links ^= index & -joins;
    b.links ^= index & -joins;
  }
}

/** Makes `to` the piece `from` with its link to `outsider` cut. */
@inline function cut(to: Candidate, from: Candidate, outsider: i32, probability: f32): void {
  const links = from.links;
  to.outsider = <u16>select<i32>(outsider, from.outsider, probability > f32x4.extract_lane(links, 3));
  to.links = greater(mul(links, f32x4(1 - probability, 1, 1, 1)), f32x4(0, 0, 0, probability));
}

/** Makes `to` the pieces `upper` and `lower` together. `link` is laid out like their `links`. */
@inline function hold(to: Candidate, upper: Candidate, lower: Candidate, link: v128): void {
  const a = upper.links, b = lower.links, tail = changetype<usize>(to) + 2 * <usize>upper.size;
  to.members = upper.members;
  to.moreMembers = upper.moreMembers;
  v128.store(tail, lower.members);
  v128.store(tail, lower.moreMembers, 16);
  to.links = v128.shuffle<f32>(mul(mul(a, b), link), greater(greater(a, b), link), 0, 1, 6, 7);
  to.size = upper.size + lower.size;
  to.outsider = select(upper.outsider, lower.outsider, f32x4.extract_lane(a, 3) >= f32x4.extract_lane(b, 3));
}

/** Gives a parent the pieces that come of cutting or holding the link to its child. Its lone hit stays the first. */
@inline function adopt(parent: Node, child: Node, childHit: i32, probability: f32): void {
  const start = free, link = f32x4(probability, probability, 1 - probability, 0);
  let next = start;
  for (let at = parent.pieces; at < parent.piecesEnd; at += PIECE_BYTES) {
    const upper = changetype<Candidate>(at), kept = changetype<Candidate>(next);
    kept.members = upper.members;
    kept.moreMembers = upper.moreMembers;
    kept.size = upper.size;
    cut(kept, upper, childHit, probability);
    next += PIECE_BYTES * (<i32>(kept.chance >= LEAST_CHANCE) | <i32>(upper.size == 1));
    for (let below = child.pieces; below < child.piecesEnd; below += PIECE_BYTES) {
      const joined = changetype<Candidate>(next);
      hold(joined, upper, changetype<Candidate>(below), link);
      next += PIECE_BYTES * (<i32>(joined.chance >= LEAST_CHANCE) & <i32>(joined.size <= <u16>MOST_MEMBERS));
    }
  }
  parent.pieces = start;
  parent.piecesEnd = free = next;
}

/** A node's pieces become candidates, with the link to its parent cut. Lone hits always do, so partitions exist. */
@inline function harvest(node: Node, parentHit: i32, probability: f32): void {
  let count = candidateCount;
  for (let at = node.pieces; at < node.piecesEnd; at += PIECE_BYTES) {
    const piece = changetype<Candidate>(at);
    cut(piece, piece, parentHit, probability);
    store<Candidate>(CANDIDATES + 4 * count, piece);
    count += <i32>(piece.chance >= LEAST_CHANCE) | <i32>(piece.size == 1);
  }
  candidateCount = count;
}

/** Takes the forest apart from its leaves. A parent that the loop has passed is taken as soon as it becomes one. */
export function findCandidates(): void {
  plantHits();
  growForest();
  candidateCount = 0;
  for (let start = 0; start < hitCount; start++) {
    for (let hit = start; hit <= start && nodeAt(hit).degree <= 1;) {
      const node = nodeAt(hit);
      if (node.degree == 0) {
        harvest(node, hit, 0);
        break;
      }
      const link = linkAt(node.links), parentHit = <i32>(link.a ^ link.b) ^ hit, parent = nodeAt(parentHit);
      adopt(parent, node, hit, link.probability);
      harvest(node, parentHit, link.probability);
      parent.degree--;
      parent.links ^= node.links;
      hit = parentHit;
    }
  }
}
