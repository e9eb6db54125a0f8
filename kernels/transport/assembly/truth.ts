// The record of the decay at hand. Deposits are gathered apart, since they follow the gamma rays in the frame.
import {
  DEPOSIT_BYTES, DEPOSIT_CRYSTAL, DEPOSIT_ORDER, DEPOSIT_OWNER, DEPOSIT_POSITION, DEPOSIT_SEGMENT, EMITTED_BYTES,
  EMITTED_DIRECTION, EMITTED_REST_ENERGY, KEY_ID, KEY_LENGTH, TRUTH_DEPOSIT_COUNT, TRUTH_EMITTED_COUNT,
  TRUTH_HEAD_BYTES, TRUTH_ID,
} from "../../../runtime/adf/layout";
import { reserve } from "../../common/assembly/memory";
import { MAX_DEPOSITS, MAX_EMITTED } from "../layout";
import { withLast } from "./vectors";

export const truthFrame = reserve(TRUTH_HEAD_BYTES + MAX_EMITTED * EMITTED_BYTES + MAX_DEPOSITS * DEPOSIT_BYTES);
export const deposits = reserve(MAX_DEPOSITS * DEPOSIT_BYTES);

export let depositCount = 0;
let emittedCount = 0, order = 0;

export function clearTruth(): void {
  emittedCount = depositCount = 0;
}

export function noteEmitted(direction: v128, energy: f32, restEnergy: f32): void {
  if (emittedCount == MAX_EMITTED) unreachable();
  const at = truthFrame + TRUTH_HEAD_BYTES + EMITTED_BYTES * emittedCount++;
  v128.store(at, withLast(direction, energy), EMITTED_DIRECTION);
  store<f32>(at, restEnergy, EMITTED_REST_ENERGY);
  order = 0;
}

/** Adds a deposit of the last gamma ray emitted. */
export function noteDeposit(crystal: i32, segment: i32, local: v128, energy: f32): void {
  if (depositCount == MAX_DEPOSITS) unreachable();
  const at = deposits + DEPOSIT_BYTES * depositCount++;
  v128.store(at, withLast(local, energy), DEPOSIT_POSITION);
  store<u16>(at, emittedCount - 1, DEPOSIT_OWNER);
  store<u16>(at, order++, DEPOSIT_ORDER);
  store<u16>(at, crystal, DEPOSIT_CRYSTAL);
  store<u16>(at, segment, DEPOSIT_SEGMENT);
}

/** Makes `truthFrame` whole, but for its event number and times. */
export function finishTruth(): void {
  const before = TRUTH_HEAD_BYTES + EMITTED_BYTES * emittedCount;
  memory.copy(truthFrame + before, deposits, DEPOSIT_BYTES * depositCount);
  store<u32>(truthFrame, before + DEPOSIT_BYTES * depositCount, KEY_LENGTH);
  store<u32>(truthFrame, TRUTH_ID, KEY_ID);
  store<u16>(truthFrame, emittedCount, TRUTH_EMITTED_COUNT);
  store<u16>(truthFrame, depositCount, TRUTH_DEPOSIT_COUNT);
}
