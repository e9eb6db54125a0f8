// Deals the frames of one input to the shards, by slice of time.
import { Batch, type BatchPool } from "../../adf/mod.ts";
import type { Slicing } from "../../topology/sharding.ts";
import { type Clocks, isEnd, type Message, messageAt, START } from "../message.ts";
import type { Route, Scatter } from "../scatter.ts";
import { digestOf, LONGEST_DIGEST_TICKS } from "./digest.ts";
import { Router, shardOf, Share } from "./router.ts";

const BORDERS = 0, FIRST_SHARD = 1;

/**
 * Its first output is the keeper of the borders, and the others are the shards. A frame within a window after a border
 * may belong to the last event of the slice before, so it goes to the keeper; so does a digest of the others' times.
 */
export class Slicer extends Router {
  #shares = this.routes.map(() => new Share());
  #steps = new Uint32Array();
  /** Frames without a time, which go with the next that has one. */
  #held?: Batch;
  /** A frame that is earlier than this is out of order. */
  #latest = -Infinity;
  #sent: Clocks = START;

  constructor(routes: Route[], pool: BatchPool, private readonly slicing: Slicing & { offset: number }) {
    super(routes, pool);
  }

  scatter: Scatter = async (message) => {
    if (message.primer) return;
    this.account.in += message.batch?.count ?? 0;
    const batch = message.batch && this.#takeTimed(message.batch);
    let parts: (Batch | undefined)[] = [];
    for (let frame = 0; batch && frame < batch.count;) {
      // Frames that are out of order follow a watermark that makes a shard treat them as one builder would.
      if (frame > 0) await this.send(this.#interim(), parts);
      [frame, parts] = this.#sortNext(batch, frame);
    }
    if (batch) this.account.passed += batch.count, this.pool.giveBack(batch);
    if (this.#held && (message.watermark === Infinity || isEnd(message))) {
      await this.send(this.#interim(), parts);
      this.account.passed += this.#held.count;
      parts = [undefined, this.#held], this.#held = undefined;
    }
    this.#latest = Math.max(this.#latest, message.watermark);
    await this.send(this.#sent = message, parts);
  };

  #interim(): Message {
    return messageAt({ watermark: this.#latest, progress: this.#sent.progress });
  }

  /** The held frames and this batch, up to the last frame that has a time. */
  #takeTimed(given: Batch): Batch {
    const batch = this.#held ? Batch.join([this.#held, given]) : given;
    let end = batch.count;
    while (end > 0 && !batch.isTimed(end - 1)) batch.anchor(--end, undefined);
    this.#held = end < batch.count ? batch.slice(end, batch.count) : undefined;
    batch.truncate(end);
    return batch;
  }

  #isInOrder(timestamp: number): boolean {
    return timestamp >= this.#latest && timestamp <= Number.MAX_SAFE_INTEGER;
  }

  /** Takes frames for as long as they are in order, or for as long as they are not. Returns where it stopped. */
  #sortNext(batch: Batch, first: number): [end: number, parts: (Batch | undefined)[]] {
    let timed = first;
    while (!batch.isTimed(timed)) timed++;
    const start = batch.timestamp(timed);
    if (this.#isInOrder(start)) return this.#sort(batch, first, start);
    let end = timed + 1;
    while (end < batch.count && batch.isTimed(end) && !this.#isInOrder(batch.timestamp(end))) end++;
    return [end, [undefined, batch.slice(first, end)]];
  }

  #sort(batch: Batch, first: number, start: number): [end: number, parts: (Batch | undefined)[]] {
    const { slice, window, offset, least } = this.slicing, shares = this.#shares;
    if (this.#steps.length < batch.count) this.#steps = new Uint32Array(2 * batch.count);
    const steps = this.#steps, last = Math.min(start + LONGEST_DIGEST_TICKS, Number.MAX_SAFE_INTEGER);
    // The frames from `run` up to `end` go to `output`, as will any more that are earlier than `until`.
    let run = first, end = first, output = BORDERS, until = -Infinity, count = 0, latest = start;
    for (let frame = first; frame < batch.count; frame++) {
      if (!batch.isTimed(frame)) continue;
      const timestamp = batch.timestamp(frame);
      if (timestamp < latest || timestamp > last) break;
      if (timestamp >= until) {
        shares[output].add(run, run = end);
        const time = timestamp + offset, past = time % slice;
        output = past < window ? BORDERS : FIRST_SHARD + shardOf((time - past) / slice, shares.length - FIRST_SHARD);
        until = timestamp - past + (past < window ? window : slice);
      }
      for (; end < frame; end++) batch.anchor(end, timestamp + offset + least);
      if (output !== BORDERS) steps[count++] = timestamp - start;
      end = frame + 1, latest = timestamp;
    }
    shares[output].add(run, end);
    this.#latest = latest;
    const digest = count > 0 ? digestOf(start, steps.subarray(0, count)) : undefined;
    if (digest) this.account.created++;
    return [end, shares.map((share, output) => share.take(batch, this.pool, output === BORDERS ? digest : undefined))];
  }
}
