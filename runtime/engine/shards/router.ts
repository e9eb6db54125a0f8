// What the nodes that serve a sharded builder have in common. docs/sharding.md explains the scheme.
import { type Account, Batch, type BatchPool, emptyAccount } from "../../adf/mod.ts";
import type { Message } from "../message.ts";
import { offer, type Route, type Scatter } from "../scatter.ts";

/** 2^32 over the golden ratio. Its multiples spread evenly, so a pulsed beam favours no shard. */
const GOLDEN = 0x9e3779b9;

export const shardOf = (slice: number, shards: number): number =>
  Math.floor((Math.imul(slice, GOLDEN) >>> 0) * shards / 2 ** 32);

/** The frames of a batch that go to one output, as runs. */
export class Share {
  #ends: number[] = [];

  add(first: number, end: number): void {
    if (this.#ends.at(-1) === first) this.#ends[this.#ends.length - 1] = end;
    else if (end > first) this.#ends.push(first, end);
  }

  /** A copy of them, after those of `prefix`; undefined if there are none. It starts afresh. */
  take(batch: Batch, pool: BatchPool, prefix?: Batch): Batch | undefined {
    const ends = this.#ends;
    if (ends.length === 0) return prefix;
    let bytes = prefix?.length ?? 0, count = prefix?.count ?? 0;
    for (let run = 0; run < ends.length; run += 2) {
      bytes += batch.start(ends[run + 1]) - batch.start(ends[run]), count += ends[run + 1] - ends[run];
    }
    const part = 2 * bytes > pool.batchBytes ? pool.take(bytes) : Batch.sized(bytes, count);
    if (prefix) part.extend(prefix, 0, prefix.count);
    for (let run = 0; run < ends.length; run += 2) part.extend(batch, ends[run], ends[run + 1]);
    ends.length = 0;
    return part;
  }
}

export abstract class Router {
  readonly account: Account = emptyAccount();
  /** Frames sent to each output. */
  readonly routed: number[];
  abstract scatter: Scatter;

  constructor(protected readonly routes: Route[], protected readonly pool: BatchPool) {
    this.routed = routes.map(() => 0);
  }

  /** Every output gets the message, each with its own frames. */
  protected send(message: Message, batches: (Batch | undefined)[]): Promise<unknown> {
    return Promise.all(this.routes.map((route, output) => {
      const batch = batches[output], count = batch?.count ?? 0;
      this.routed[output] += count, this.account.out += count;
      return offer(route, { ...message, batch });
    }));
  }
}
