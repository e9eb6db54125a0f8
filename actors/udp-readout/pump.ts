// Keeps a receiver going between the actor's hooks, since the kernel holds only milliseconds of data.
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { Inbox } from "../../runtime/storage/net/inbox.ts";
import type { UdpSocket } from "../../runtime/storage/net/udp_socket.ts";
import type { Receiver } from "./receiver.ts";

const IDLE_MS = 10;
/** A longer pause is ours, and is not held against the board. */
const MOST_STEP_MS = 5 * IDLE_MS;
/** While few datagrams come and the socket has room for many, they gather for a millisecond or two. */
const FEW = 64;
export const AMPLE_CAPACITY = 400;

export class Pump {
  /** Resolves when the receiver is done. */
  readonly done: Promise<void>;
  running = true;
  #leave: "no" | "asked" | "told" = "no";

  constructor(private readonly receiver: Receiver, private readonly socket: UdpSocket, readonly inbox: Inbox) {
    this.done = this.#run().finally(() => this.running = false);
    this.done.catch(() => {});
  }

  finish(): Promise<void> {
    this.#leave = "asked";
    return this.done;
  }

  async #run(): Promise<void> {
    const { receiver, socket, inbox } = this;
    for (let listenedMs = 0, last = performance.now(); !receiver.isDone;) {
      // The kernel drops what comes meanwhile, and the board is asked for it later.
      while (inbox.isFull && this.#leave === "no") await sleep(1), last = performance.now();
      const now = performance.now(), count = receiver.turn(listenedMs += Math.min(now - last, MOST_STEP_MS));
      last = now;
      if (this.#leave === "asked") receiver.leave(), this.#leave = "told";
      if (count === Infinity) await setImmediate();
      else if (count > 0 && count < FEW && socket.capacity >= AMPLE_CAPACITY) await sleep(1);
      else await socket.readable(count > 0 ? 1 : IDLE_MS);
    }
  }
}
