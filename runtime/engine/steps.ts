// The steps of a stage. Each turns one message into any number, in order.
import type { Batch } from "../adf/mod.ts";
import { type ActorHandle, Fault } from "../sdk/driver.ts";
import { PrimerCollector } from "../sdk/primer.ts";
import { carrying, type Clocks, endRun, isEnd, type Message, messageAt, START } from "./message.ts";

export interface Step {
  handle(message: Message): Message[] | Promise<Message[]>;
}

/** Tells the run of a fault. `progress` is how far the sources had read by then. */
export type Complain = (fault: Fault, progress: number) => void;

export const latestOf = (batches: Batch[], atLeast: number): number =>
  batches.reduce((latest, batch) => Math.max(latest, batch.latest()), atLeast);

export class ActorStep implements Step {
  #sent: Clocks = START;
  #ended = false;

  constructor(private readonly driver: ActorHandle, private readonly complain: Complain) {}

  async handle(message: Message): Promise<Message[]> {
    if (this.#ended) return [];
    try {
      if (message.primer) return await this.#rehearse(message);
      const final = await this.#call(message), messages = carrying(this.driver.collect(), this.#sent, final);
      if (final.last) this.#sent = final;
      return messages;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.complain(error, message.progress);
      return await this.#giveUp(message);
    }
  }

  async #call(message: Message): Promise<Message> {
    const { driver } = this, { batch, transition } = message;
    if (!transition) return { ...message, watermark: await driver.process(batch, message.watermark) };
    if (isEnd(message)) this.#ended = true, await driver.endRun();
    else await driver.beginRun();
    return message;
  }

  async #rehearse(message: Message): Promise<Message[]> {
    if (!this.driver.stateless) return [];
    const batch = await this.driver.rehearse(message.batch!);
    return batch.count > 0 ? [{ ...message, batch }] : [];
  }

  /** What was good goes on, with whatever the actor still holds, and then the stream ends. */
  async #giveUp(message: Message): Promise<Message[]> {
    const batches = this.driver.collect();
    // A second fault would only repeat the first.
    if (!this.#ended) await this.driver.endRun().catch(() => {});
    this.#ended = true;
    batches.push(...this.driver.collect());
    return carrying(batches, this.#sent, endRun(latestOf(batches, this.#sent.watermark), false, message.sequence));
  }
}

/** Holds the start of a stream back until its first frames have gone ahead of it, for `Hooks.prime`. */
export class PrimerStep implements Step {
  #collector?: PrimerCollector = new PrimerCollector();
  #held: Message[] = [];

  handle(message: Message): Message[] {
    const collector = this.#collector;
    if (message.primer) return [];
    if (!collector || (this.#held.length === 0 && !message.batch)) return [message];
    const complete = (message.batch && collector.add(message.batch)) || message.watermark > collector.deadline;
    if (!complete && !isEnd(message)) {
      if (collector.deadline === Infinity) return [message];
      if (message.batch) this.#held.push({ ...message, batch: message.batch.copy() });
      // Merges downstream must learn how far the source has read, or they would hold it back for ever.
      return [messageAt({ watermark: -Infinity, progress: message.progress })];
    }
    const batch = collector.take();
    this.#collector = undefined;
    return [...batch ? [messageAt(START, { batch, primer: true })] : [], ...this.#held.splice(0), message];
  }
}
