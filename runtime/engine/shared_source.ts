// Runs one of the copies of a producer that take turns at its input. The turns number the messages, as a dealer would.
import type { Batch } from "../adf/mod.ts";
import { type Driver, Fault } from "../sdk/driver.ts";
import { PrimerCollector } from "../sdk/primer.ts";
import type { Transition } from "../sdk/transition.ts";
import { Turns } from "../sdk/turns.ts";
import { breathe, Signal } from "./channel.ts";
import type { Gather } from "./gather.ts";
import { carrying, cutShortAt, latestOf, type Message, messageAt, START } from "./message.ts";
import type { Slot } from "./slot.ts";

/** It serves only runs whose transitions all come before the first frame or after the last. */
export class SharedSource {
  /** The greatest timestamp that this copy has given. */
  latest = -Infinity;
  cutShort = false;

  #marked: Message[] = [];
  #signal = new Signal();
  #stopAt = Infinity;
  #ended = false;
  /** The sequence numbers that are not those of turns. */
  #others = 0;

  /** `onEnd` is called once, when its last frame is on its way. */
  constructor(
    private readonly slot: Slot,
    private readonly turns: Turns,
    private readonly primed: boolean,
    private readonly onEnd: (latest: number) => void,
  ) {}

  async *messages(): Gather {
    try {
      yield* this.#transitionsUpTo("enable", 0);
      if (this.primed) yield* await this.#primer();
      yield* this.#frames();
      this.#end();
      yield* this.#transitionsUpTo("endRun", this.turns.taken + 1);
    } finally {
      this.turns.close();
      this.#end();
    }
  }

  stop(progress: number): void {
    this.#stopAt = Math.min(this.#stopAt, progress);
  }

  mark(transitions: Transition[], watermark: number): void {
    this.#marked.push(
      ...transitions.map((transition) => messageAt({ watermark, progress: watermark }, { transition })),
    );
    this.#signal.notify();
  }

  get watermark(): number {
    return this.latest;
  }

  get #driver(): Driver {
    return this.slot.driver as Driver;
  }

  #end(): void {
    if (!this.#ended) this.onEnd(this.latest);
    this.#ended = true;
  }

  async *#transitionsUpTo(last: Transition["kind"], turns: number): Gather {
    for (;;) {
      while (this.#marked.length === 0) await this.#signal.wait();
      const message = this.#marked.shift()!;
      await this.slot.pass(message.transition!);
      yield { ...message, sequence: turns + this.#others++ };
      if (message.transition!.kind === last) return;
    }
  }

  /** Every copy reads the first frames for itself, so all are primed alike. */
  async #primer(): Promise<Message[]> {
    const collector = new PrimerCollector(), ownTurns = new Turns();
    for (let more = true; more;) {
      const [batches, goesOn] = await this.#driver.preview(ownTurns);
      more = !batches.some((batch) => collector.add(batch)) && goesOn;
    }
    const batch = collector.take();
    return batch ? [messageAt(START, { batch, primer: true })] : [];
  }

  /** Faults rank by turn. How far the stream was good is known only where its order is restored. */
  #fail(fault: Fault): Promise<Batch[]> {
    fault.origin = { source: 0, position: this.turns.last };
    return this.slot.fail(fault, Infinity, this.latest);
  }

  async *#frames(): Gather {
    const { turns, slot } = this;
    let more = true;
    while (more && this.latest < this.#stopAt) {
      const before = { watermark: this.latest, progress: this.latest }, lastTurn = turns.last;
      const outcome = await this.#driver.produceInTurn(turns).catch((fault: Fault) => fault);
      const batches = outcome instanceof Fault ? await this.#fail(outcome) : slot.collect();
      const latest = this.latest = latestOf(batches, this.latest), sequence = this.#others + turns.last;
      if (slot.failed) return yield* carrying(batches, before, cutShortAt(latest, sequence));
      if (turns.last > lastTurn) {
        yield* carrying(batches, before, messageAt({ watermark: latest, progress: latest }, { sequence }));
      }
      more = outcome === true;
      await breathe();
    }
    if (!turns.close()) return;
    const sequence = this.#others + turns.taken;
    this.cutShort = more;
    yield more
      ? cutShortAt(this.latest, sequence)
      : messageAt({ watermark: Infinity, progress: Infinity }, { sequence });
  }
}
