// Carries the channels between this machine's threads and other machines'. Credits go from end to end, as between threads.
import { holdsCompressed, type TraceCodec } from "../../kernels/compression/mod.ts";
import { Batch, BatchPool } from "../adf/mod.ts";
import type { Packet } from "../engine/channel.ts";
import type { Message } from "../engine/message.ts";
import type { Placement, Stage } from "../engine/placement.ts";
import { receiverOf, senderOf } from "../engine/wiring.ts";
import type { Connection } from "./connection.ts";
import { LEAST_WINDOW_BYTES, Pipe } from "./pipe.ts";
import { Backup, type Checkpoint, Intake } from "./redo.ts";
import { decode, encode } from "./wire.ts";

/** For all that send to one machine. A server's default is to stall at 32 MB for a client, and to drop it at 64. */
const WINDOW_BYTES = 24e6;

/** A message, the news that a replica's work is `done` up to a sequence number, or else a credit. */
interface Parcel {
  channel: number;
  message?: Omit<Message, "batch">;
  done?: number;
  compressed?: boolean;
}

export interface Route {
  /** The subject under which the run's pipes are. */
  prefix: string;
  machine: number;
  /** By machine. One that has been replaced has a new address. */
  addresses: string[];
}

export class Relay {
  #pool: BatchPool;
  #pipes = new Map<number, Pipe>();
  /** By thread. */
  #ports = new Map<number, { port: MessagePort; outbox: Packet[] }>();
  /** By channel. */
  #backups = new Map<number, Backup>();
  #intakes = new Map<number, Intake>();

  constructor(
    private readonly connection: Connection,
    private readonly placement: Placement,
    private readonly route: Route,
    private readonly fail: (error: unknown) => void,
    private readonly codec?: TraceCodec,
  ) {
    this.#pool = new BatchPool(placement.batchBytes);
    const { machine } = route;
    for (const channel of placement.channels.keys()) {
      const [from, to] = this.#endsOf(channel);
      if (from.machine === machine && to.replaceable) this.#backups.set(channel, new Backup());
      if (to.machine === machine && from.replaceable) this.#intakes.set(channel, new Intake());
    }
    for (const peer of this.#peersOf(machine)) this.#open(peer, route.addresses[peer]);
  }

  /** Returns the thread's end. */
  portFor(thread: number): MessagePort {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }: MessageEvent<Packet[]>) => this.#guard(() => data.forEach(this.#fromThread));
    this.#ports.set(thread, { port: port1, outbox: [] });
    return port2;
  }

  /** Hears no more from a machine. Returns, by the channel that leads to each, how far its replicas had got. */
  cut(machine: number): [channel: number, checkpoint: Checkpoint][] {
    this.#pipes.get(machine)?.close();
    return [...this.#intakes].flatMap(([channel, intake]): [number, Checkpoint][] => {
      const [replica] = this.#endsOf(channel);
      return replica.machine === machine ? [[replica.inputs[0], intake.cut()]] : [];
    });
  }

  /** Goes on with the machine's successor, from the checkpoints. */
  resume(machine: number, address: string, checkpoints: Map<number, Checkpoint>): void {
    if (this.#pipes.has(machine)) this.#open(machine, address);
    for (const [channel, backup] of this.#backups) {
      const [dealer, replica] = this.#endsOf(channel);
      if (replica.machine !== machine) continue;
      const { messages, credits } = backup.rewind(checkpoints.get(channel)!.done);
      for (const bytes of messages) this.#pipes.get(machine)!.send(bytes);
      for (let credit = 0; credit < credits; credit++) this.#toThread(dealer, { channel });
    }
  }

  close(): void {
    for (const pipe of this.#pipes.values()) pipe.close();
    for (const { port } of this.#ports.values()) port.close();
  }

  #endsOf(channel: number): [Stage, Stage] {
    return [senderOf(this.placement, channel), receiverOf(this.placement, channel)];
  }

  /** The machines that it shares a channel with, or a replica. */
  #peersOf(machine: number): number[] {
    const pairs = this.placement.channels.flatMap((_, channel) => {
      const [from, to] = this.#endsOf(channel);
      return [[from, to], ...from.replaceable ? [[this.#endsOf(from.inputs[0])[0], to]] : []];
    }).map((ends) => ends.map((stage) => stage.machine));
    return [...new Set(pairs.filter((pair) => pair.includes(machine)).flat())].filter((peer) => peer !== machine);
  }

  #open(peer: number, there: string): void {
    const { prefix, addresses, machine } = this.route;
    const windowBytes = Math.max(LEAST_WINDOW_BYTES, WINDOW_BYTES / this.#peersOf(peer).length);
    const receive = (pieces: Uint8Array[]): void => this.#guard(() => this.#fromMachine(pieces));
    this.#pipes.set(peer, new Pipe(this.connection, { prefix, here: addresses[machine], there, windowBytes, receive }));
  }

  #guard(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error);
    }
  }

  #toMachine({ machine }: Stage, parcel: Parcel, batch?: Batch): Uint8Array {
    const bytes = encode(parcel, batch);
    this.#pipes.get(machine)!.send(bytes);
    return bytes;
  }

  /** Packets that came in one go cross in one message. */
  #toThread({ thread }: Stage, packet: Packet): void {
    const { port, outbox } = this.#ports.get(thread)!;
    if (outbox.push(packet) > 1) return;
    queueMicrotask(() => {
      const packets = outbox.splice(0);
      port.postMessage(packets, packets.flatMap(({ batch }) => batch ? [batch.buffer, batch.index] : []));
    });
  }

  /** Frames that are compressed already would not come out as they went in. */
  #compress(batch: Batch): Batch | undefined {
    return this.codec && !holdsCompressed(batch.data, batch.length)
      ? this.codec.compress(batch, this.#pool)
      : undefined;
  }

  #fromThread = ({ channel, message, batch: packed }: Packet): void => {
    const [from, to] = this.#endsOf(channel), batch = packed && Batch.unpack(packed);
    if (message) {
      const small = batch && this.#compress(batch);
      const bytes = this.#toMachine(to, { channel, message, compressed: small !== undefined }, small ?? batch);
      this.#backups.get(channel)?.keep({ ...message, batch }, bytes);
      if (small) this.#pool.giveBack(small);
    } else if (this.#intakes.get(channel)?.takeCredit() ?? true) this.#toMachine(from, { channel });
    if (batch) this.#pool.giveBack(batch);
  };

  #fromMachine(pieces: Uint8Array[]): void {
    const { value: { channel, message, done, compressed }, batch } = decode<Parcel>(pieces, this.#pool);
    const [from, to] = this.#endsOf(channel), backup = this.#backups.get(channel), intake = this.#intakes.get(channel);
    if (done !== undefined) return backup!.forget(done);
    if (!message) {
      if (backup?.takeCredit() ?? true) this.#toThread(from, { channel, batch: this.#pool.takeSpare()?.pack() });
      return;
    }
    if (intake && !intake.admit({ ...message, batch })) return void (batch && this.#toMachine(from, { channel }));
    if (intake && message.last) this.#tellDealer(from.inputs[0], intake.done);
    const plain = compressed ? this.codec!.expand(batch!, this.#pool) : batch;
    if (compressed) this.#pool.giveBack(batch!);
    this.#toThread(to, { channel, message: { ...message, accounts: undefined }, batch: plain?.pack() });
  }

  #tellDealer(channel: number, done: number): void {
    if (this.#backups.has(channel)) this.#backups.get(channel)!.forget(done);
    else this.#toMachine(this.#endsOf(channel)[0], { channel, done });
  }
}
