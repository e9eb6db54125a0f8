// Gamma-ray tracking: events of data:psa frames in, a data:gammas frame for each out.
import { readChunk, writeChunk } from "./events";
import { trackWithOft } from "./oft";

export { CRYSTAL_TABLE, setEmitter } from "./events";
export { setOftCuts } from "./oft";
export { OFT_LEG_TABLE, OFT_PAIR_TABLE, setOftErrors } from "./oft_merit";

/** Memory from here on is the wrapper's. */
export const FREE: usize = __heap_base;

/** Tracks the `count` events whose u32 `offsets` in `batch` are given. */
export function track(batch: usize, offsets: usize, count: i32, outcomes: usize, frames: usize): void {
  for (let next = 0; next < count;) {
    next = readChunk(batch, offsets, outcomes, next, count);
    trackWithOft();
    frames = writeChunk(frames);
  }
}
