// The steps of a stage. Each turns one message into any number, in order.
import type { Batch } from "../adf/mod.ts";
import { PrimerCollector } from "../sdk/primer.ts";
import {
  carrying,
  type Clocks,
  cutShortAt,
  isEnd,
  latestOf,
  type Message,
  messageAt,
  START,
  takeUntil,
} from "./message.ts";
import type { Slot } from "./slot.ts";

export interface Step {
  handle(message: Message): Message[] | Promise<Message[]>;
}

export class ActorStep implements Step {
  #sent: Clocks = START;
  #ended = false;
  /** Transitions that wait for frames which the actor still holds. */
  #overtaken: Message[] = [];

  constructor(private readonly slot: Slot, private readonly isBuilder: boolean) {}

  handle(message: Message): Promise<Message[]> {
    return this.slot.inTurn(async () => {
      const { slot } = this, { seen } = slot;
      if (this.#ended) return [];
      if (slot.failed) return this.#withoutActor(message, []);
      if (message.late && this.isBuilder) return slot.bypass(message.batch!, "passed"), [message];
      try {
        if (message.primer) return await this.#rehearse(message);
        const final = await this.#call(message);
        return this.#send(slot.collect(), final);
      } catch (error) {
        const last = await slot.fail(error, message.progress, message.watermark);
        return this.#withoutActor({ ...message, batch: undefined, primer: false }, last, slot.seen > seen);
      }
    });
  }

  /** Returns the message to send after the actor's frames. */
  async #call(message: Message): Promise<Message> {
    const { slot } = this, { driver } = slot, { transition } = message;
    let { batch } = message;
    if (batch && slot.masked) slot.bypass(batch, "dropped"), batch = undefined;
    if (batch && slot.needsPrimer) slot.needsPrimer = false, await this.#rehearse({ ...message, batch: batch.copy() });
    const watermark = isEnd(message) ? Infinity : await slot.timed(() => driver.process(batch, message.watermark));
    if (!transition) return { ...message, watermark };
    await slot.pass(transition);
    if (isEnd(message) || driver.stateless || (watermark >= message.watermark && this.#overtaken.length === 0)) {
      return message;
    }
    this.#overtaken.push(message);
    return { ...message, watermark, transition: undefined };
  }

  async #rehearse(message: Message): Promise<Message[]> {
    if (!this.slot.driver.stateless) return [];
    const batch = await this.slot.driver.rehearse(message.batch!);
    return batch.count > 0 ? [{ ...message, batch }] : [];
  }

  /** An isolated actor's stream goes on with time and transitions alone. Any other ends. */
  async #withoutActor(message: Message, batches: Batch[], acknowledged = false): Promise<Message[]> {
    const { slot } = this, { batch, transition } = message;
    if (!slot.isolates) {
      return this.#send(batches, cutShortAt(latestOf(batches, this.#sent.watermark), message.sequence));
    }
    if (message.primer) return [];
    if (batch) slot.bypass(batch, "dropped");
    if (transition && !acknowledged) await slot.pass(transition);
    return this.#send(batches, message);
  }

  #send(batches: Batch[], final: Message): Message[] {
    const messages: Message[] = [], overtaken = this.#overtaken;
    while (overtaken.length > 0 && (final.transition || overtaken[0].watermark <= final.watermark)) {
      const next = overtaken.shift()!, earlier = takeUntil(batches, (timestamp) => timestamp >= next.watermark);
      messages.push(...carrying(earlier, this.#sent, next));
    }
    messages.push(...carrying(batches, this.#sent, final));
    if (final.last) this.#sent = final;
    this.#ended = isEnd(final);
    return messages;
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
      if (message.batch || message.transition) this.#held.push({ ...message, batch: message.batch?.copy() });
      // Merges downstream must learn how far the source has read, or they would hold it back for ever.
      return [messageAt({ watermark: -Infinity, progress: message.progress })];
    }
    const batch = collector.take();
    this.#collector = undefined;
    return [...batch ? [messageAt(START, { batch, primer: true })] : [], ...this.#held.splice(0), message];
  }
}
