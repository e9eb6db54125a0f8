// Method likelihood, stage by stage. Each stage takes a whole chunk of events.
import { reserve } from "../../common/assembly/memory";
import { Candidate, candidateAt, candidateCount, findCandidates, MOST_CANDIDATES } from "./candidates";
import { hitCount, MOST_HITS } from "./events";
import { linkHits } from "./links";
import { kept, orderKept } from "./ordering";
import { weighPartitions } from "./partition";
import { rateCandidates } from "./rating";
import { roughKeyOf, sortRoughKeys } from "./sort";

const KEYS = reserve(8 * MOST_CANDIDATES);
const CLAIMED = reserve(MOST_HITS);

let leastScore: f32 = 0;

export function setLeastScore(score: f32): void {
  leastScore = score;
}

@inline function claim(candidate: Candidate): bool {
  let claimed = 0;
  for (let i = 0; i < <i32>candidate.size; i++) claimed |= load<u8>(CLAIMED + candidate.member(i));
  if (claimed) return false;
  for (let i = 0; i < <i32>candidate.size; i++) store<u8>(CLAIMED + candidate.member(i), 1);
  return true;
}

/** By falling score, each that shares no hit with one before it. */
function keepLikeliest(): void {
  let count = 0;
  for (let index = 0; index < candidateCount; index++) {
    const score = candidateAt(index).score;
    store<u32>(KEYS + 4 * count, roughKeyOf(score, index));
    count += <i32>(score >= leastScore);
  }
  const sorted = sortRoughKeys(KEYS, count);
  memory.fill(CLAIMED, 0, hitCount);
  kept.clear();
  for (let rank = 0; rank < count; rank++) {
    const candidate = candidateAt(load<i32>(sorted + 4 * rank));
    if (claim(candidate)) kept.push(candidate);
  }
}

export function trackByLikelihood(): void {
  linkHits();
  findCandidates();
  rateCandidates();
  weighPartitions();
  keepLikeliest();
  orderKept();
}
