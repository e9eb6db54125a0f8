// The ways in which a stage gets its messages, apart from a source and the merge by time.
import { type Inlet, Signal } from "./channel.ts";
import { cutShortAt, isCutShort, isEnd, type Message, messageAt, START } from "./message.ts";

/** Ends with the endRun transition. */
export type Gather = AsyncGenerator<Message>;

/** One signal for all the inlets of a stage. */
export function listenTo(inlets: Inlet[]): Signal {
  const signal = new Signal();
  for (const inlet of inlets) inlet.signal = signal;
  return signal;
}

/** After a stream has been cut short, its senders may still be running, and must not be left waiting for credit. */
export async function discardForEver(inlets: Inlet[]): Promise<never> {
  for (const signal = listenTo(inlets);; await signal.wait()) {
    for (const inlet of inlets) while (inlet.take());
  }
}

/** Every input brings the same transitions in the same order. One copy goes on, when all have brought it. */
export class Alignment {
  /** By input; Infinity once it has ended. */
  #brought: number[];
  #passed = 0;
  #waiting: Message[] = [];
  #end?: Message;

  constructor(inputs: number) {
    this.#brought = Array(inputs).fill(0);
  }

  /** The first transition that some input has brought and that has not gone on. */
  get next(): Message | undefined {
    return this.#waiting[0];
  }

  get isDue(): boolean {
    return this.#waiting.length > 0 && this.#brought.every((count) => count > this.#passed);
  }

  /** The end of the run, once every input has brought it: the earliest that was cut short, if any was. */
  get end(): Message | undefined {
    return this.#brought.every((count) => count === Infinity) ? this.#end : undefined;
  }

  /** Where the first input to be cut short ends. */
  get horizon(): number {
    return this.#end && isCutShort(this.#end) ? this.#end.watermark : Infinity;
  }

  bring(input: number, message: Message): void {
    if (!isEnd(message)) {
      if (this.#brought[input]++ === this.#passed + this.#waiting.length) this.#waiting.push(message);
      return;
    }
    this.#brought[input] = Infinity;
    if (!this.#end || (isCutShort(message) && message.watermark <= this.horizon)) this.#end = message;
  }

  take(): Message {
    this.#passed++;
    return this.#waiting.shift()!;
  }
}

/** Takes from whichever input has something. With one input, messages pass unchanged. */
export async function* takeAny(inlets: Inlet[]): Gather {
  const signal = listenTo(inlets), alignment = new Alignment(inlets.length);
  while (!alignment.end) {
    if (!inlets.some(({ head }) => head)) await signal.wait();
    for (const [input, inlet] of inlets.entries()) {
      const message = inlet.take();
      if (message?.transition) alignment.bring(input, message);
      else if (message && inlets.length === 1) yield message;
      else if (message?.batch) yield messageAt(START, { batch: message.batch });
      while (alignment.isDue) yield alignment.take();
    }
  }
  yield alignment.end;
}

/** Puts what replicas made back in the order in which it was dealt. Of a transition or primer, one copy goes on. */
export async function* restoreOrder(inlets: Inlet[]): Gather {
  const signal = listenTo(inlets);
  for (let sequence = 0, watermark = -Infinity, primed = false;;) {
    const primer = inlets.find(({ head }) => head?.primer && head.sequence <= sequence)?.take();
    if (primer) {
      if (!primed) yield primer;
      primed = true;
      continue;
    }
    const due = inlets.filter(({ head }) => head?.sequence === sequence);
    const inlet = due.find(({ head }) => !head!.transition) ?? due.find(({ head }) => isCutShort(head!)) ??
      (due.length === inlets.length ? due[0] : undefined);
    if (!inlet) {
      await signal.wait();
      continue;
    }
    const message = inlet.take()!;
    // A replica that fails has not seen how far the others got.
    if (isEnd(message)) return yield isCutShort(message) ? cutShortAt(Math.max(watermark, message.watermark)) : message;
    if (message.transition) due.slice(1).forEach((other) => other.take());
    if (message.last) sequence++;
    watermark = Math.max(watermark, message.watermark);
    yield message;
  }
}
