// The ways in which a stage hands its messages to its outputs.
import { type Account, type BatchPool, BatchWriter, crystalName, crystalOf, Frame, tally } from "../adf/mod.ts";
import { type Outlet, Signal } from "./channel.ts";
import { carrying, type Clocks, type Message, START } from "./message.ts";

/** Resolves when every output has taken the message. */
export type Scatter = (message: Message) => Promise<unknown>;

export interface Route {
  outlet: Outlet;
  lossy: boolean;
}

export function offer({ outlet, lossy }: Route, message: Message): Promise<void> {
  if (!lossy || outlet.credits > 0) return outlet.send(message);
  outlet.dropped += message.batch?.count ?? 0;
  return outlet.send({ ...message, batch: undefined });
}

const SPARSE = 8;

/** Every output gets every message. A full output does not keep it from the others. */
export function toAll(routes: Route[], pool: BatchPool, passesPrimer = false): Scatter {
  return (message) => {
    const { batch, primer } = message;
    if (primer && !passesPrimer) return Promise.resolve();
    // A buffer that is mostly empty stays here, warm in this core's cache, and a small copy travels.
    if (batch && SPARSE * batch.length < batch.bytes.length) {
      const sent = Promise.all(routes.map((route) => offer(route, { ...message, batch: batch.copy() })));
      return pool.giveBack(batch), sent;
    }
    const own = routes.map((_, index) => batch && index > 0 ? { ...message, batch: pool.copyOf(batch) } : message);
    return Promise.all(routes.map((route, index) => offer(route, own[index])));
  };
}

/** A batch goes to the replica with the most room. Transitions and primers go to all. */
export function dealTo(outlets: Outlet[]): Scatter {
  const signal = new Signal();
  for (const outlet of outlets) outlet.signal = signal;
  let sequence = 0, turn = 0;
  const roomiest = (): Outlet =>
    outlets.reduce((best, outlet) => outlet.credits > best.credits ? outlet : best, outlets[turn++ % outlets.length]);
  return async (message) => {
    const numbered = { ...message, sequence: message.primer ? sequence : sequence++, last: true };
    if (message.transition || message.primer) {
      for (const outlet of outlets) await outlet.send({ ...numbered, batch: message.batch?.copy() });
      return;
    }
    while (message.batch && outlets.every(({ credits }) => credits === 0)) await signal.wait();
    await roomiest().send(numbered);
  };
}

/** Gives each output the frames of its crystal. Frames that name no crystal go to the first. */
export class Split {
  /** Frames sent to each output. */
  readonly routed: number[];
  #writers: BatchWriter[];
  #outputOf: Map<number, number>;
  #frame = new Frame();
  #sent: Clocks = START;

  /** It `mayHold` frames until a batch is full only if neither another actor nor run control waits for its source. */
  constructor(
    private readonly routes: (Route & { crystal: number })[],
    private readonly pool: BatchPool,
    readonly account: Account,
    private readonly mayHold: boolean,
  ) {
    this.#writers = routes.map(() => new BatchWriter(pool));
    this.routed = routes.map(() => 0);
    this.#outputOf = new Map(routes.map(({ crystal }, output) => [crystal, output])).set(-1, 0);
  }

  scatter: Scatter = async (message) => {
    if (message.primer) return;
    const full = this.#sort(message), before = this.#sent;
    if (this.mayHold && !full && !message.transition && message.progress < Infinity) return;
    this.#sent = message;
    await Promise.all(this.routes.map(async (route, output) => {
      for (const part of carrying(this.#writers[output].take(), before, message)) await offer(route, part);
    }));
  };

  /** Returns whether some output has a whole batch. */
  #sort({ batch }: Message): boolean {
    if (!batch) return false;
    const { account } = this;
    account.in += batch.count;
    for (let frame = 0; frame < batch.count; frame++) {
      const crystal = crystalOf(batch.view(frame, this.#frame)), output = this.#outputOf.get(crystal);
      if (output === undefined) tally(account.rejected, `crystal ${crystalName(crystal)} is not in each`);
      else this.#writers[output].copyFrom(batch, frame), this.routed[output]++, account.passed++, account.out++;
    }
    this.pool.giveBack(batch);
    return this.#writers.some(({ full }) => full);
  }
}
