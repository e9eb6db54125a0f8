// The tracking kernel with a teacher: after each chunk, its answers are held against the truth that the hits carry.
import { HIT_TRAPPING } from "../../../../runtime/adf/layout";
import { seedRandom } from "../../../common/assembly/random";
import { TRUE_ENERGY, TRUE_ORDER, TRUE_OWNER } from "../../layout";
import { hitOf, realHit } from "../blocks";
import { Candidate, MOST_CANDIDATES } from "../candidates";
import { Hit, hitAt, readChunk } from "../events";
import { trackByLikelihood } from "../likelihood";
import { linkAt, linkCount, linkNetwork } from "../links";
import { reserve } from "../memory";
import { kept, orderNetwork } from "../ordering";
import { weighPartitions } from "../partition";
import { clusterNetwork, rated } from "../rating";
import { Learner } from "./learner";

export {
  ATTENUATION_TABLE, CRYSTAL_TABLE, P, reserve, setEmitter, setLeastScore, setShell, weightBytesOf, weightsOf,
} from "../index";

const TRAINING_PURPOSE: u32 = 0x6c726e;
/** The true split is the one into the fewest pure candidates, so each of these costs a factor. */
const PURE_WEIGHT: f32 = 1e-4;

const links = new Learner(linkNetwork), clusters = new Learner(clusterNetwork), orders = new Learner(orderNetwork);
const ANSWERS = reserve(4 * MOST_CANDIDATES);
export const STATS = memory.data(256, 16);
@inline function note(i: i32, v: f64): void { store<f64>(STATS + 8 * i, load<f64>(STATS + 8 * i) + v); }

@inline function ownerOf(hit: Hit): u16 { return load<u16>(hit.record, HIT_TRAPPING + TRUE_OWNER); }
@inline function orderOf(hit: Hit): u16 { return load<u16>(hit.record, HIT_TRAPPING + TRUE_ORDER); }

/** Whether all its hits come from one gamma ray. */
function isPure(candidate: Candidate): bool {
  const owner = ownerOf(hitAt(candidate.member(0)));
  for (let i = 1; i < <i32>candidate.size; i++) if (ownerOf(hitAt(candidate.member(i))) != owner) return false;
  return true;
}

/** Whether it has the energy of the gamma ray that gave one of its hits, to 3 keV + 0.2 %. */
function isPeak(candidate: Candidate): bool {
  const emitted = load<f32>(hitAt(candidate.member(0)).record, HIT_TRAPPING + TRUE_ENERGY);
  let energy: f32 = 0;
  for (let i = 0; i < <i32>candidate.size; i++) energy += hitAt(candidate.member(i)).energy;
  return abs(energy - emitted) <= 3 + 0.002 * emitted;
}

function teachLinks(): void {
  for (let index = 0; index < linkCount; index++) {
    const link = linkAt(index), isTrue = ownerOf(hitAt(link.a)) == ownerOf(hitAt(link.b));
    links.teach(index >> 2, index & 3, link.probability - <f32>isTrue);
    note(0, 1); note(1, (link.probability - <f32>isTrue) ** 2);
  }
}

/** Softmax over the sites of each gamma ray that was kept and is right. */
function teachOrders(): void {
  let block = 0;
  for (let sites = 2; sites <= kept.mostSites; sites++) {
    for (let index = 0; index < kept.count(sites); index += 4, block += sites) {
      kept.load(sites, index);
      for (let lane = 0; lane < 4 && index + lane < kept.count(sites); lane++) {
        if (!isPeak(kept.at(sites, index + lane))) continue;
        let first = 0, best = 0, sum: f32 = 0;
        for (let i = 0; i < sites; i++) {
          if (orderOf(realHit(hitOf(lane, i))) < orderOf(realHit(hitOf(lane, first)))) first = i;
          if (orders.logit(block + i, lane) > orders.logit(block + best, lane)) best = i;
        }
        const top = orders.logit(block + best, lane);
        for (let i = 0; i < sites; i++) sum += Mathf.exp(orders.logit(block + i, lane) - top);
        for (let i = 0; i < sites; i++) {
          orders.teach(block + i, lane, Mathf.exp(orders.logit(block + i, lane) - top) / sum - <f32>(i == first));
        }
        note(2, 1); note(3, <f64>(best == first)); note(4, Mathf.log(sum) + top - orders.logit(block + first, lane));
      }
    }
  }
}

/** The gradient of the true split's log-probability by a candidate's logit is its probability less its true one. */
function teachClusters(): void {
  let block = 0, count = 0;
  for (let sites = 1; sites <= rated.mostSites; sites++) {
    for (let index = 0; index < rated.count(sites); index++) {
      const candidate = rated.at(sites, index);
      store<f32>(ANSWERS + 4 * count++, candidate.probability);
      candidate.weight = isPure(candidate) ? PURE_WEIGHT : 0;
    }
  }
  weighPartitions();
  count = 0;
  for (let sites = 1; sites <= rated.mostSites; sites++) {
    for (let index = 0; index < rated.count(sites); index++) {
      const candidate = rated.at(sites, index), truth = candidate.probability, answer = load<f32>(ANSWERS + 4 * count++);
      const escapeError = truth > 0.01 ? truth * (candidate.absorbed - <f32>isPeak(candidate)) : 0;
      clusters.teach(block + (index >> 2), index & 3, answer - truth, escapeError);
      const y = truth > 0.5 && isPeak(candidate), s = answer * candidate.absorbed;
      note(5, 1); note(6, <f64>y); note(7, 2 * s * <f64>y - s * s);
    }
    block += (rated.count(sites) + 3) >> 2;
  }
}

export function beginTraining(seed: u32): void {
  seedRandom(seed, TRAINING_PURPOSE, 0);
  links.begin();
  clusters.begin();
  orders.begin();
}

/** Takes the same events as the tracker's own `track`, and gathers gradients from them. */
export function track(batch: usize, offsets: usize, count: i32, outcomes: usize): void {
  for (let next = 0; next < count;) {
    next = readChunk(batch, offsets, outcomes, next, count);
    links.rewind();
    clusters.rewind();
    orders.rewind();
    trackByLikelihood();
    teachLinks();
    teachOrders();
    teachClusters();
  }
}

/** Moves the weights along the gradients gathered. Once the training `settles`, the inputs' scales stay as they are. */
export function learn(rate: f32, settles: bool): void {
  links.step(rate, settles);
  clusters.step(rate, settles);
  orders.step(rate, settles);
}
