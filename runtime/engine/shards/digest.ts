// A digest tells the keeper of the borders when one input had frames: a u32 for each, in ticks from the key's timestamp.
import { Batch, Frame, layout } from "../../adf/mod.ts";

/** It never leaves the shards' own channels. */
const DIGEST_ID = 0xfa7a01ff;
/** It is known by its origin, which no frame of the data can have. */
const DIGEST_SOURCE = -2;
export const LONGEST_DIGEST_TICKS = 2 ** 32 - 1;

const view = new Frame();

export function digestOf(timestamp: number, steps: Uint32Array): Batch {
  const length = layout.KEY_BYTES + steps.byteLength, batch = Batch.sized(length, 1);
  view.moveTo(batch.data, 0).timestamp = timestamp;
  view.setU32(layout.KEY_LENGTH, length);
  view.setU32(layout.KEY_ID, DIGEST_ID);
  new Uint32Array(batch.bytes.buffer, layout.KEY_BYTES).set(steps);
  batch.commit(DIGEST_SOURCE, 0);
  return batch;
}

export const isDigest = (batch: Batch, frame: number): boolean => batch.source(frame) === DIGEST_SOURCE;

export const stepsOf = (batch: Batch, frame: number): Uint32Array =>
  new Uint32Array(batch.bytes.buffer.slice(batch.start(frame) + layout.KEY_BYTES, batch.start(frame + 1)));
