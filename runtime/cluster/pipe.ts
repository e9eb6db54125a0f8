// Messages of any size between two parties, in order and once each, whatever becomes of the server meanwhile.
//
// NATS keeps a publisher's order, but drops what is on its way when a connection ends. So pieces are numbered and kept
// until the other end has them. A gap can only be a loss: the receiver then asks for all from there on, once an epoch.
import type { Msg, Subscription } from "@nats-io/transport-node";
import type { Connection } from "./connection.ts";

const BEAT_MS = 250;
/** The server takes new memory for each larger one, which costs a fifth of the rate. */
const MOST_PIECE_BYTES = 31 << 10;
const ACKNOWLEDGE_BYTES = 256 << 10;
export const LEAST_WINDOW_BYTES = 4 * ACKNOWLEDGE_BYTES;
/** So many beats in a row that the server knows no taker for mean that the other end has died. */
const UNTAKEN_BEATS = 4;
const NO_RESPONDERS = 503;
const NO_EPOCH = -1;

export interface PipeSettings {
  /** The subject that the two ends' names are added to. */
  prefix: string;
  here: string;
  there: string;
  /** The most that may be on its way. A server drops a client for which it has to hold too much. */
  windowBytes?: number;
  /** The message is the pieces, end to end. */
  receive(pieces: Uint8Array[]): void;
  /** Without it, the pipe waits for ever. */
  watch?: { patienceMs: number; onLost(reason: string): void };
}

export class Pipe {
  #inbox: string;
  #outbox: string;
  #subscription: Subscription;
  #timer = setInterval(() => this.#tick(), BEAT_MS);
  #closed = false;

  /** From the first that has not been acknowledged. */
  #kept: { bytes: Uint8Array; last: boolean }[] = [];
  #acknowledged = 0;
  #sent = 0;
  #bytesOnTheirWay = 0;
  #epoch = 0;

  #pieces: Uint8Array[] = [];
  #received = 0;
  #unacknowledgedBytes = 0;
  #askedEpoch = NO_EPOCH;
  /** Counted, not timed, so that a stall of this process is not taken for the other's silence. */
  #silentBeats = 0;
  #untakenBeats = 0;

  constructor(private readonly connection: Connection, private readonly settings: PipeSettings) {
    const { prefix, here, there } = settings;
    this.#inbox = `${prefix}.${here}.${there}`, this.#outbox = `${prefix}.${there}.${here}`;
    this.#subscription = connection.nats.subscribe(this.#inbox, {
      callback: (error, message) => void (error || this.#closed || this.#hear(message)),
    });
  }

  /** The bytes must not be changed afterwards. */
  send(bytes: Uint8Array): void {
    if (this.#closed) return;
    const size = Math.min(MOST_PIECE_BYTES, this.connection.nats.info?.max_payload ?? Infinity);
    for (let at = 0; at < bytes.length; at += size) {
      this.#kept.push({ bytes: bytes.subarray(at, at + size), last: at + size >= bytes.length });
    }
    this.#transmit();
  }

  close(): void {
    this.#closed = true, this.#kept = [];
    clearInterval(this.#timer);
    this.#subscription.unsubscribe();
  }

  #publish(bytes: Uint8Array, reply: string): void {
    const { nats } = this.connection;
    if (!nats.isClosed()) nats.publish(this.#outbox, bytes, { reply });
  }

  /** A piece's numbers stand in its reply subject, as JetStream's do: a header would cost a copy of the payload. */
  #transmit(): void {
    const { windowBytes = LEAST_WINDOW_BYTES } = this.settings;
    for (let piece; this.#bytesOnTheirWay < windowBytes && (piece = this.#kept[this.#sent - this.#acknowledged]);) {
      this.#publish(piece.bytes, `${this.#epoch}.${this.#sent++}.${+piece.last}`);
      this.#bytesOnTheirWay += piece.bytes.length;
    }
  }

  /** The server answers to the reply subject if nobody takes it. */
  #beat(lossyEpoch = NO_EPOCH): void {
    this.#unacknowledgedBytes = 0;
    this.#publish(
      new TextEncoder().encode(`${this.#epoch} ${this.#sent} ${this.#received} ${lossyEpoch}`),
      this.#inbox,
    );
  }

  #tick(): void {
    const { watch } = this.settings;
    if (watch && ++this.#silentBeats * BEAT_MS > watch.patienceMs) {
      this.#lose(`it has been out of reach for ${watch.patienceMs / 1000} s`);
    } else this.#beat();
  }

  #lose(reason: string): void {
    this.close();
    this.settings.watch!.onLost(reason);
  }

  #hear(message: Msg): void {
    if (message.headers?.code === NO_RESPONDERS) {
      const isGone = this.settings.watch && this.connection.isSettled && ++this.#untakenBeats >= UNTAKEN_BEATS;
      return void (isGone && this.#lose("it has left the NATS server"));
    }
    this.#silentBeats = this.#untakenBeats = 0;
    if (message.reply === this.#outbox) this.#hearBeat(message.string().split(" ").map(Number));
    else this.#hearPiece(message.data, String(message.reply).split(".").map(Number));
  }

  #hearBeat([epoch, sent, received, lossyEpoch]: number[]): void {
    for (; this.#acknowledged < received && this.#kept.length > 0; this.#acknowledged++) {
      const { bytes } = this.#kept.shift()!;
      if (this.#acknowledged < this.#sent) this.#bytesOnTheirWay -= bytes.length;
      else this.#sent++;
    }
    if (lossyEpoch === this.#epoch) this.#epoch++, this.#sent = this.#acknowledged, this.#bytesOnTheirWay = 0;
    this.#transmit();
    // An answer to a request would go on for ever if both ends had a loss.
    if (sent > this.#received && (lossyEpoch === NO_EPOCH || epoch !== this.#askedEpoch)) {
      this.#beat(this.#askedEpoch = epoch);
    }
  }

  #hearPiece(bytes: Uint8Array, [epoch, number, last]: number[]): void {
    if (number > this.#received && epoch !== this.#askedEpoch) this.#beat(this.#askedEpoch = epoch);
    if (number !== this.#received) return;
    this.#received++;
    this.#pieces.push(bytes);
    if ((this.#unacknowledgedBytes += bytes.length) >= ACKNOWLEDGE_BYTES) this.#beat();
    if (last) this.settings.receive(this.#pieces.splice(0));
  }
}
