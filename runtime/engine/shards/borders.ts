// The keeper of the borders. Where an event ends depends on where the one before it did, and in dense data that chain
// has no end. So the keeper follows it through every slice, from the timestamps alone.
import type { Batch, BatchPool } from "../../adf/mod.ts";
import type { Slicing } from "../../topology/sharding.ts";
import type { Route, Scatter } from "../scatter.ts";
import { isDigest, stepsOf } from "./digest.ts";
import { Router, shardOf, Share } from "./router.ts";

/** The times of some frames of one input. Those before `next` are past. */
interface Digest {
  start: number;
  steps: Uint32Array;
  next: number;
}

/** The ticks of one slice at which it has frames, as bits. */
class Ticks {
  #words: Int32Array;

  constructor(slice: number) {
    this.#words = new Int32Array((slice >> 5) + 1);
  }

  add(tick: number): void {
    this.#words[tick >> 5] |= 1 << tick;
  }

  /** Builds the events, and returns the last tick that the last of them takes; -1 if none. It starts afresh. */
  takeDeadline(window: number): number {
    const words = this.#words;
    let deadline = -1;
    for (let tick = 0; tick >> 5 < words.length;) {
      const ahead = words[tick >> 5] >>> tick;
      if (ahead === 0) tick = (tick | 31) + 1;
      else deadline = tick + 31 - Math.clz32(ahead & -ahead) + window, tick = deadline + 1;
    }
    words.fill(0);
    return deadline;
  }
}

/** It gets digests, and the frames within a window after a border, merged by time. Its outputs are the shards. */
export class Borders extends Router {
  #shares = this.routes.map(() => new Share());
  #digests: Digest[] = [];
  #keptDigests = 0;
  #ticks: Ticks;
  /** The latest border that frames have come for, and the last time that the slice before it takes. */
  #border = -Infinity;
  #deadline = -Infinity;
  /** Those of these frames that have gone to the slice after it, in ticks from the border. */
  #firstTicks: number[] = [];

  constructor(routes: Route[], pool: BatchPool, private readonly slicing: Slicing) {
    super(routes, pool);
    this.#ticks = new Ticks(slicing.slice);
  }

  scatter: Scatter = (message) => {
    const { batch } = message;
    if (!batch) return this.send(message, []);
    this.account.in += batch.count;
    for (let frame = 0; frame < batch.count; frame++) this.#take(batch, frame);
    const parts = this.#shares.map((share) => share.take(batch, this.pool));
    this.pool.giveBack(batch);
    return this.send(message, parts);
  };

  #take(batch: Batch, frame: number): void {
    const { slice, least } = this.slicing, anchor = batch.anchorOf(frame);
    const time = anchor === undefined ? batch.timestamp(frame) : anchor - least;
    if (isDigest(batch, frame)) return this.#note({ start: time, steps: stepsOf(batch, frame), next: 0 });
    const past = time % slice, border = time - past;
    if (border !== this.#border) this.#cross(border);
    const staysBehind = time <= this.#deadline;
    if (!staysBehind && past !== this.#firstTicks.at(-1)) this.#firstTicks.push(past);
    this.#shares[shardOf(border / slice - Number(staysBehind), this.#shares.length)].add(frame, frame + 1);
    this.account.passed++;
  }

  #note(digest: Digest): void {
    this.account.consumed++;
    if (this.#digests.push(digest) < 2 * this.#keptDigests) return;
    // Sparse data may bring no frame for many borders.
    this.#forgetBefore(digest.start - 2 * this.slicing.slice);
  }

  #forgetBefore(time: number): void {
    this.#digests = this.#digests.filter(({ start, steps }) => start + steps[steps.length - 1] >= time);
    this.#keptDigests = this.#digests.length;
  }

  /** Every digest that reaches into the slice before this border has come, since it starts earlier. */
  #cross(border: number): void {
    const { slice, window } = this.slicing, ticks = this.#ticks, before = border - slice;
    if (this.#border === before) { for (const tick of this.#firstTicks) ticks.add(tick); }
    for (const digest of this.#digests) {
      const { steps } = digest, shift = digest.start - before;
      let { next } = digest;
      for (let tick; next < steps.length && (tick = steps[next] + shift) < slice; next++) {
        if (tick >= 0) ticks.add(tick);
      }
      digest.next = next;
    }
    this.#border = border;
    this.#deadline = before + ticks.takeDeadline(window);
    this.#firstTicks.length = 0;
    this.#forgetBefore(border);
  }
}
