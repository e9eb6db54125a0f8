// Channels with back-pressure: a batch needs a credit, which comes back when the receiver takes it.
import { setImmediate } from "node:timers";
import { Batch, type BatchPool, type PackedBatch } from "../adf/mod.ts";
import type { Message } from "./message.ts";

/** Lets one task sleep until another has news for it. */
export class Signal {
  #wake?: () => void;

  wait(): Promise<void> {
    return new Promise((resolve) => this.#wake = resolve);
  }

  notify(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}

const BUSY_MS = 5;
let lastBreath = 0;

/** Work that never waits would keep this thread from hearing of credits and commands. */
export async function breathe(): Promise<void> {
  if (performance.now() - lastBreath < BUSY_MS) return;
  await new Promise((resolve) => setImmediate(resolve));
  lastBreath = performance.now();
}

const FILL_MEMORY_MS = 1000;

/** The sending end. One task uses it. */
export class Outlet {
  signal: Signal = new Signal();
  credits: number;
  /** Frames that found a lossy channel full. */
  dropped = 0;
  #meanFill = 0;
  #filledAt = performance.now();

  constructor(private readonly capacity: number, private readonly deliver: (message: Message) => void) {
    this.credits = capacity;
  }

  /**
   * How full the channel has been of late. It is weighted by time: a timer's looks would mostly fall where the sender
   * pauses, which is when the channel is full.
   */
  sampleFill(): number {
    const now = performance.now(), weight = -Math.expm1((this.#filledAt - now) / FILL_MEMORY_MS);
    this.#filledAt = now;
    return this.#meanFill += weight * (1 - this.credits / this.capacity - this.#meanFill);
  }

  /** Waits for a credit if the message has a batch, which then belongs to the receiver. */
  async send(message: Message): Promise<void> {
    if (message.batch) {
      while (this.credits === 0) await this.signal.wait();
      this.sampleFill();
      this.credits--;
    }
    this.deliver(message);
  }

  grant(): void {
    this.sampleFill();
    this.credits++;
    this.signal.notify();
  }
}

const isBare = (message?: Message): boolean => message !== undefined && !message.batch && !message.transition;

/** The receiving end. One task uses it. */
export class Inlet {
  signal: Signal = new Signal();
  #queue: Message[] = [];

  /** Where sequence numbers do not matter, a bare watermark replaces the one before, so the queue stays short. */
  constructor(private readonly returnCredit: (batch: Batch) => void, private readonly keepsSequence: boolean) {}

  get head(): Message | undefined {
    return this.#queue[0];
  }

  deliver(message: Message): void {
    if (!this.keepsSequence && isBare(message) && isBare(this.#queue.at(-1))) this.#queue.pop();
    this.#queue.push(message);
    this.signal.notify();
  }

  take(): Message | undefined {
    const message = this.#queue.shift();
    if (message?.batch) this.returnCredit(message.batch);
    return message;
  }
}

/** Stands for every thread of another machine: one port leads to them all. */
export const ELSEWHERE = -1;

/** A message, or else a credit. */
export type Packet =
  | { channel: number; message: Omit<Message, "batch">; batch?: PackedBatch }
  | { channel: number; message?: undefined; batch?: PackedBatch };

const LONGEST_WAIT_MS = 2;

/** All the channels between this thread and one other. Buffers are transferred, and a spare returns with each credit. */
export class Link {
  /** Channels that are deep enough for their packets to wait for company. A message costs some 50 us. */
  readonly patient = new Set<number>();
  #inlets = new Map<number, Inlet>();
  #outlets = new Map<number, Outlet>();
  #outbox: Packet[] = [];
  #flushedAt = -Infinity;

  constructor(private readonly port: MessagePort, private readonly pool: BatchPool) {
    port.onmessage = ({ data }: MessageEvent<Packet[]>) => data.forEach((packet) => this.#receive(packet));
  }

  outlet(channel: number, credits: number): Outlet {
    const outlet = new Outlet(
      credits,
      ({ batch, ...message }) => this.#post({ channel, message, batch: batch?.pack() }),
    );
    this.#outlets.set(channel, outlet);
    return outlet;
  }

  inlet(channel: number, keepsSequence: boolean): Inlet {
    const spareFor = ({ bytes }: Batch): Batch | undefined =>
      bytes.length === this.pool.batchBytes ? this.pool.takeSpare() : undefined;
    const inlet = new Inlet((batch) => this.#post({ channel, batch: spareFor(batch)?.pack() }), keepsSequence);
    this.#inlets.set(channel, inlet);
    return inlet;
  }

  /** Packets made in one go, as by a split, cross in one message. On a patient channel, those of a short while do. */
  #post(packet: Packet): void {
    const isFirst = this.#outbox.push(packet) === 1, waitedMs = performance.now() - this.#flushedAt;
    if (!this.patient.has(packet.channel) || waitedMs > LONGEST_WAIT_MS) queueMicrotask(this.#flush);
    else if (isFirst) setImmediate(this.#flush);
  }

  #flush = (): void => {
    const packets = this.#outbox.splice(0);
    if (packets.length === 0) return;
    this.#flushedAt = performance.now();
    this.port.postMessage(packets, packets.flatMap(({ batch }) => batch ? [batch.buffer, batch.index] : []));
  };

  #receive({ channel, message, batch: packed }: Packet): void {
    const batch = packed && Batch.unpack(packed);
    if (message) return this.#inlets.get(channel)!.deliver({ ...message, batch });
    if (batch) this.pool.giveBack(batch);
    this.#outlets.get(channel)!.grant();
  }
}
