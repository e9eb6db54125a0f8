import { defineActor } from "agaflow";

export default defineActor({
  summary: "Blocks its thread for good at its first batch.",
  role: "consumer",
  blocks: true,
  start: () => ({ batch: () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) }),
});
