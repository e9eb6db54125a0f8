// Gamma-ray tracking: events of data:psa frames in, a data:gammas frame for each out.
import { readChunk, writeChunk } from "./events";
import { trackByLikelihood } from "./likelihood";
import { linkNetwork } from "./links";
import { Network } from "./network";
import { trackWithOft } from "./oft";
import { orderNetwork } from "./ordering";
import { clusterNetwork, singleNetwork } from "./rating";

export { reserve } from "../../common/assembly/memory";
export { CRYSTAL_TABLE, setEmitter } from "./events";
export { ATTENUATION_TABLE } from "./germanium";
export { setLeastScore } from "./likelihood";
export { setOftCuts } from "./oft";
export { OFT_LEG_TABLE, OFT_PAIR_TABLE, setOftErrors } from "./oft_merit";
export { setShell } from "./sites";

/** In the order of a weights file. */
function networkAt(index: i32): Network {
  return index == 0 ? linkNetwork : index == 1 ? singleNetwork : index == 2 ? clusterNetwork : orderNetwork;
}

export function weightsOf(network: i32): usize {
  return networkAt(network).weights;
}

export function weightBytesOf(network: i32): i32 {
  return networkAt(network).weightBytes;
}

/** Tracks the `count` events whose u32 `offsets` in `batch` are given. */
export function track(batch: usize, offsets: usize, count: i32, outcomes: usize, frames: usize, withOft: bool): void {
  for (let next = 0; next < count;) {
    next = readChunk(batch, offsets, outcomes, next, count);
    if (withOft) trackWithOft();
    else trackByLikelihood();
    frames = writeChunk(frames);
  }
}
