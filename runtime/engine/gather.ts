// The ways in which a stage gets its messages, apart from the merge by time.
import { setImmediate } from "node:timers/promises";
import type { ActorHandle, Fault } from "../sdk/driver.ts";
import { type Inlet, Signal } from "./channel.ts";
import { beginRun, type Clocks, endRun, isCutShort, isEnd, type Message, messageAt, START } from "./message.ts";
import { type Complain, latestOf } from "./steps.ts";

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

const BUSY_MS = 10;
let lastBreath = 0;

/** Work that never waits would keep this thread from hearing of credits and stops. */
export async function breathe(): Promise<void> {
  if (performance.now() - lastBreath < BUSY_MS) return;
  await setImmediate();
  lastBreath = performance.now();
}

/** `stopAt` gives the progress at which producers are to stop early. */
export async function* produce(driver: ActorHandle, stopAt: () => number, complain: Complain): Gather {
  let clocks: Clocks = START, more = true, failed = false;
  const attempt = (hook: () => Promise<unknown>): Promise<unknown> =>
    hook().catch((fault: Fault) => (failed = true, complain(fault, clocks.progress)));
  function* collected(): Generator<Message> {
    for (const batch of driver.collect()) {
      const latest = latestOf([batch], clocks.progress);
      yield messageAt(clocks = { watermark: latest, progress: latest }, { batch });
    }
  }
  yield beginRun();
  await attempt(() => driver.beginRun());
  while (more && !failed && clocks.progress < stopAt()) {
    await attempt(async () => more = await driver.produce());
    yield* collected();
    await breathe();
  }
  await attempt(() => driver.endRun());
  yield* collected();
  yield endRun(clocks.watermark, !failed && (!more || driver.state.endless === true));
}

/** Takes from whichever input has something. With one input, messages pass unchanged. */
export async function* takeAny(inlets: Inlet[]): Gather {
  const signal = listenTo(inlets), open = new Set(inlets), ends: Message[] = [];
  let begun = false;
  while (open.size > 0) {
    if (![...open].some(({ head }) => head)) await signal.wait();
    for (const inlet of open) {
      const message = inlet.take();
      if (!message) continue;
      if (isEnd(message)) open.delete(inlet), ends.push(message);
      if (inlets.length === 1) yield message;
      else if (message.batch) yield messageAt(START, { batch: message.batch });
      else if (!begun && message.transition) begun = true, yield beginRun();
    }
  }
  if (inlets.length > 1) yield endRun(Math.max(...ends.map(({ watermark }) => watermark)), !ends.some(isCutShort));
}

/** Puts what replicas made back in the order in which it was dealt. Of a transition, one copy goes on. */
export async function* restoreOrder(inlets: Inlet[]): Gather {
  const signal = listenTo(inlets);
  for (let sequence = 0, watermark = -Infinity;;) {
    const due = inlets.filter(({ head }) => head?.sequence === sequence);
    const inlet = due.find(({ head }) => !head!.transition) ?? due.find(({ head }) => isCutShort(head!)) ??
      (due.length === inlets.length ? due[0] : undefined);
    if (!inlet) {
      await signal.wait();
      continue;
    }
    const message = inlet.take()!, { transition } = message;
    // A replica that fails has not seen how far the others got.
    if (transition?.kind === "endRun") return yield endRun(Math.max(watermark, message.watermark), transition.whole);
    if (transition) due.slice(1).forEach((other) => other.take());
    if (message.last) sequence++;
    watermark = Math.max(watermark, message.watermark);
    yield message;
  }
}
