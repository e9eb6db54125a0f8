// The probability of each candidate among all the ways to split the hits into candidates, a split weighing the product
// of its parts. On a forest the sum over splits is exact, in one pass from the leaves and one back.
import { reserve } from "../../common/assembly/memory";
import { candidateAt, candidateCount, MOST_CANDIDATES } from "./candidates";
import { hitCount, MOST_HITS } from "./events";

/** For each hit: the weight of all splits of its subtree, over that of all splits of its children's subtrees. */
const GAINS = reserve(8 * MOST_HITS);
/** For each hit: the probability that it is the first member of its part. */
const TOPS = reserve(8 * MOST_HITS);
/** Each candidate's term in its first member's gain. */
const TERMS = reserve(8 * MOST_CANDIDATES);

export function weighPartitions(): void {
  for (let hit = 0; hit < hitCount; hit++) {
    store<f64>(GAINS + 8 * hit, 0);
    store<f64>(TOPS + 8 * hit, 1);
  }
  for (let index = 0; index < candidateCount; index++) {
    const candidate = candidateAt(index), gain = GAINS + 8 * candidate.member(0);
    let lost: f64 = 1;
    for (let i = 1; i < <i32>candidate.size; i++) lost *= load<f64>(GAINS + 8 * candidate.member(i));
    const term = <f64>candidate.weight / lost;
    store<f64>(TERMS + 8 * index, term);
    store<f64>(gain, load<f64>(gain) + term);
  }
  for (let index = candidateCount - 1; index >= 0; index--) {
    const candidate = candidateAt(index), top = 8 * candidate.member(0);
    const probability = load<f64>(TOPS + top) * (load<f64>(TERMS + 8 * index) / load<f64>(GAINS + top));
    candidate.probability = <f32>probability;
    for (let i = 1; i < <i32>candidate.size; i++) {
      const at = TOPS + 8 * candidate.member(i);
      store<f64>(at, load<f64>(at) - probability);
    }
  }
}
