// Pulse-shape analysis: data:ccrystal frames in, data:psa frames out.
import { PSA_STATUS_RATED } from "../../../runtime/adf/layout";
import { JOB_FRAME, JOB_MODEL, JOB_RESULT, JOB_WORDS, LEAST_SIGNAL_SAMPLES } from "../layout";
import { beginResult, coreTime, hitCount, openEvent, resultEnd, sampleCount, writeResultsAt } from "./event";
import { searchGrid, setGridSearch } from "./grid_search";
import { searchSubspace, setSubspace } from "./subspace";

export { multiply } from "./products";

/** The memory from here on is the caller's. */
export const FREE: usize = __heap_base;

let usesGrid = false;
let threshold: f32 = 0;
let knownDead: u64 = 0;

export function useSegments(leastKev: f32, dead: u64): void {
  threshold = leastKev;
  knownDead = dead;
}

export function useSubspace(binVariance: f32, pairs: bool): void {
  usesGrid = false;
  setSubspace(binVariance, pairs);
}

export function useGrid(everyPoint: bool, exponent: f32): void {
  usesGrid = true;
  setGridSearch(everyPoint, exponent);
}

/** Does `count` jobs, writing their frames from `results` on. Returns where those end. */
export function analyse(jobs: usize, count: i32, results: usize): usize {
  writeResultsAt(results);
  for (let job = jobs, end = jobs + 4 * JOB_WORDS * count; job < end; job += 4 * JOB_WORDS) {
    openEvent(load<u32>(job, 4 * JOB_FRAME), threshold, knownDead);
    const holdsSignal = coreTime >= 0 && coreTime <= <f32>(sampleCount - LEAST_SIGNAL_SAMPLES);
    if (hitCount > 0 && !holdsSignal) {
      store<u32>(job, 0, 4 * JOB_RESULT);
      continue;
    }
    store<u32>(job, beginResult(usesGrid ? 0 : PSA_STATUS_RATED), 4 * JOB_RESULT);
    if (hitCount == 0) continue;
    if (usesGrid) searchGrid(load<u32>(job, 4 * JOB_MODEL));
    else searchSubspace(load<u32>(job, 4 * JOB_MODEL));
  }
  return resultEnd;
}
