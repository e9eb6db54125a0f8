// The tracking kernel with a teacher: after each chunk, its answers are held against the truth that the hits carry.
import { HIT_TRAPPING } from "../../../../runtime/adf/layout";
import { reserve } from "../../../common/assembly/memory";
import { seedRandom } from "../../../common/assembly/random";
import { TRUE_ENERGY, TRUE_ORDER, TRUE_OWNER } from "../../layout";
import { hitOf, realHit } from "../blocks";
import { Candidate, MOST_CANDIDATES } from "../candidates";
import { Hit, hitAt, readChunk } from "../events";
import { ELECTRON_KEV } from "../germanium";
import { trackByLikelihood } from "../likelihood";
import { linkAt, linkCount, linkNetwork } from "../links";
import { kept, orderNetwork } from "../ordering";
import { weighPartitions } from "../partition";
import { clusterNetwork, rated, singleNetwork } from "../rating";
import { Learner, sampled } from "./learner";

export {
  ATTENUATION_TABLE, CRYSTAL_TABLE, reserve, setEmitter, setLeastScore, setShell, weightBytesOf, weightsOf,
} from "../index";

const TRAINING_PURPOSE: u32 = 0x6c726e;
/** The true split is the one into the fewest pure candidates, so each of these costs a factor. */
const PURE_WEIGHT: f32 = 1e-4;
/** What a hard gamma ray's fragment of 511 keV counts for. More loses a true line there, and less makes a false one. */
const FRAGMENT_WEIGHT: f32 = 0.5;

const links = new Learner(linkNetwork), singles = new Learner(singleNetwork);
const clusters = new Learner(clusterNetwork), orders = new Learner(orderNetwork);
/** The probabilities that the tracker gave the candidates. */
const ANSWERS = reserve(4 * MOST_CANDIDATES);

@inline function ownerOf(hit: Hit): u16 { return load<u16>(hit.record, HIT_TRAPPING + TRUE_OWNER); }
@inline function orderOf(hit: Hit): u16 { return load<u16>(hit.record, HIT_TRAPPING + TRUE_ORDER); }

/** Whether all its hits come from one gamma ray. */
function isPure(candidate: Candidate): bool {
  const owner = ownerOf(hitAt(candidate.member(0)));
  for (let i = 1; i < <i32>candidate.size; i++) if (ownerOf(hitAt(candidate.member(i))) != owner) return false;
  return true;
}

/** The energy of the gamma ray that gave one of its hits. */
@inline function emittedFor(candidate: Candidate): f32 {
  return load<f32>(hitAt(candidate.member(0)).record, HIT_TRAPPING + TRUE_ENERGY);
}

/** Whether its hits add up to `keV`, to 3 keV + 0.2 %. */
function sumsTo(candidate: Candidate, keV: f32): bool {
  let energy: f32 = 0;
  for (let i = 0; i < <i32>candidate.size; i++) energy += hitAt(candidate.member(i)).energy;
  return abs(energy - keV) <= 3 + 0.002 * keV;
}

@inline function isPeak(candidate: Candidate): bool { return sumsTo(candidate, emittedFor(candidate)); }

/**
 * How much it teaches about escapes. The energy 511 keV should neither raise nor lower a score: photons from outside
 * the array would make it the mark of a whole gamma ray, and those of pair productions inside it that of a fragment.
 */
function escapeWeight(candidate: Candidate): f32 {
  const emitted = emittedFor(candidate);
  if (emitted == ELECTRON_KEV) return 0;
  return emitted > 2 * ELECTRON_KEV && sumsTo(candidate, ELECTRON_KEV) ? FRAGMENT_WEIGHT : 1;
}

function teachLinks(): void {
  for (let index = 0; index < linkCount; index++) {
    const link = linkAt(index), isTrue = ownerOf(hitAt(link.a)) == ownerOf(hitAt(link.b));
    const error = link.probability - <f32>isTrue, weight = sampled(abs(error));
    if (weight > 0) links.teach(index >> 2, index & 3, weight * error);
  }
}

/** A softmax over the sites of one lane, whose logits start at `block`. */
function teachOrder(block: i32, lane: i32, sites: i32): void {
  let first = 0, top: f32 = -Infinity, sum: f32 = 0;
  for (let i = 0; i < sites; i++) {
    if (orderOf(realHit(hitOf(lane, i))) < orderOf(realHit(hitOf(lane, first)))) first = i;
    top = max<f32>(top, orders.logit(block + i, lane));
  }
  for (let i = 0; i < sites; i++) sum += Mathf.exp(orders.logit(block + i, lane) - top);
  // All sites or none, so that what they have in common cancels.
  const weight = sampled(1 - Mathf.exp(orders.logit(block + first, lane) - top) / sum);
  for (let i = 0; i < sites && weight > 0; i++) {
    const probability = Mathf.exp(orders.logit(block + i, lane) - top) / sum;
    orders.teach(block + i, lane, weight * (probability - <f32>(i == first)));
  }
}

/** Only a gamma ray that is right has a true first hit. */
function teachOrders(): void {
  let block = 0;
  for (let sites = 2; sites <= kept.mostSites; sites++) {
    for (let index = 0; index < kept.count(sites); index += 4, block += sites) {
      kept.load(sites, index);
      for (let lane = 0; lane < 4 && index + lane < kept.count(sites); lane++) {
        if (isPeak(kept.at(sites, index + lane))) teachOrder(block, lane, sites);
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
      const candidate = rated.at(sites, index), truth = candidate.probability;
      const answer = load<f32>(ANSWERS + 4 * count++);
      const lesson = truth > 0.01 ? truth * escapeWeight(candidate) : 0;
      const escapeError = lesson > 0 ? lesson * (candidate.absorbed - <f32>isPeak(candidate)) : 0;
      const weight = sampled(abs(answer - truth) + abs(escapeError)), learner = sites == 1 ? singles : clusters;
      if (weight > 0) learner.teach(block + (index >> 2), index & 3, weight * (answer - truth), weight * escapeError);
    }
    // Singles have a network of their own.
    if (sites > 1) block += (rated.count(sites) + 3) >> 2;
  }
}

export function beginTraining(seed: u32): void {
  seedRandom(seed, TRAINING_PURPOSE, 0);
  links.begin();
  singles.begin();
  clusters.begin();
  orders.begin();
}

/** Takes the same events as the tracker's own `track`, and gathers gradients from them. */
export function track(batch: usize, offsets: usize, count: i32, outcomes: usize): void {
  for (let next = 0; next < count;) {
    next = readChunk(batch, offsets, outcomes, next, count);
    links.rewind();
    singles.rewind();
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
  singles.step(rate, settles);
  clusters.step(rate, settles);
  orders.step(rate, settles);
}
