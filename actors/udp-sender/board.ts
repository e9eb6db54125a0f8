// A board's side of the protocol: it numbers its datagrams, keeps them, and sends them as the readout has room or asks.
import { type Batch, InputError } from "agaflow";
import type { Address } from "../../runtime/storage/net/address.ts";
import { Datagram, HEADER_BYTES, Kind, MOST_PAYLOAD_BYTES } from "../../runtime/storage/net/datagram.ts";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";
import { MOST_AT_ONCE, type UdpSocket } from "../../runtime/storage/net/udp_socket.ts";
import type { Faults } from "./faults.ts";

const STATUS_MS = 20;
/** Nothing is kept back for a readout that has been silent this long: its successor must not be given stale data. */
const READOUT_SILENCE_MS = 1000;
const MOST_RESERVED = 8000;

export class Board {
  /** What the readout has last said: nothing yet, that it listens, or that it has stopped. */
  readout: "unheard" | "listening" | "gone" = "unheard";
  /** Once all is sent, its status says that the stream is over. */
  ending = false;

  #stream = crypto.getRandomValues(new Uint32Array(1))[0];
  /** Numbers of datagrams: the first that is still kept, that is unconfirmed, that is unsent, and that is not made yet. */
  #oldest = 0;
  #confirmed = 0;
  #sent = 0;
  #made = 0;
  /** The first that the readout has no room for. */
  #limit = 0;
  /** Each at its number modulo the span, with the number of its first frame. */
  #kept: Datagram[] = [];
  #firstFrames: number[] = [];
  #frames = 0;
  #spare: Datagram[];
  #status = new Datagram();
  #spokeAt = -Infinity;
  #heardAt = Infinity;
  #replies = Array.from({ length: 4 }, () => new Datagram());

  /** It keeps up to `span` datagrams. */
  constructor(
    private readonly socket: UdpSocket,
    private readonly to: Address,
    private readonly span: number,
    private readonly faults: Faults,
    private readonly incidents: Incidents,
  ) {
    this.#spare = Datagram.reserve(Math.min(span, MOST_RESERVED));
  }

  get unconfirmed(): number {
    return this.#made - this.#confirmed;
  }

  /** Takes a few datagrams' worth of the batch's frames from `first` towards `end`. Returns the first that is left. */
  take(batch: Batch, first: number, end: number): number {
    for (let made = 0; first < end && made < MOST_AT_ONCE; made++) {
      const start = batch.start(first);
      let last = first;
      while (last < end && batch.start(last + 1) - start <= MOST_PAYLOAD_BYTES) last++;
      if (last === first) {
        const size = `a frame of ${batch.start(first + 1) - start} bytes`;
        throw new InputError(`${size} is over a datagram's limit of ${MOST_PAYLOAD_BYTES}. Send it with tcp-writer.`);
      }
      this.#keep(batch.bytes.subarray(start, batch.start(last)), last - first);
      first = last;
    }
    return first;
  }

  /** Answers the readout, sends what it has room for, and keeps it told while there is nothing to send. */
  serve(): void {
    for (let count; (count = this.socket.receive(this.#replies)) > 0;) {
      for (let index = 0; index < count; index++) this.#answer(this.#replies[index]);
    }
    const now = performance.now(), isAbandoned = this.readout === "gone" || now - this.#heardAt > READOUT_SILENCE_MS;
    for (const end = isAbandoned ? this.#made : Math.min(this.#made, this.#limit); this.#sent < end;) {
      const datagrams = [];
      while (this.#sent < end && datagrams.length < MOST_AT_ONCE) datagrams.push(this.#seal(this.#sent++));
      this.#transmit(datagrams, true), this.#spokeAt = now;
    }
    if (now - this.#spokeAt >= STATUS_MS) this.announce();
  }

  announce(): void {
    const sequence = this.#sent, kind = this.ending && sequence === this.#made ? Kind.end : Kind.status;
    const header = { kind, stream: this.#stream, sequence, frame: this.#framesBefore(sequence), oldest: this.#oldest };
    this.#transmit([this.#status.seal(header)], false), this.#spokeAt = performance.now();
  }

  #keep(frames: Uint8Array, count: number): void {
    // A board cannot make the beam wait: when its memory is full, the oldest data goes.
    this.#forget(this.#made + 1 - this.span);
    const place = this.#made++ % this.span, datagram = this.#kept[place] = this.#spare.pop() ?? new Datagram();
    datagram.bytes.set(frames, HEADER_BYTES), datagram.length = HEADER_BYTES + frames.length;
    this.#firstFrames[place] = this.#frames, this.#frames += count;
  }

  #framesBefore(sequence: number): number {
    return sequence < this.#made ? this.#firstFrames[sequence % this.span] : this.#frames;
  }

  #seal(sequence: number): Datagram {
    const datagram = this.#kept[sequence % this.span], frame = this.#framesBefore(sequence);
    const count = this.#framesBefore(sequence + 1) - frame;
    const header = { kind: Kind.data, stream: this.#stream, sequence, count, frame, oldest: this.#oldest };
    return datagram.seal(header, datagram.length - HEADER_BYTES);
  }

  #forget(before: number): void {
    while (this.#oldest < before) this.#spare.push(this.#kept[this.#oldest++ % this.span]);
    this.#sent = Math.max(this.#sent, before);
  }

  #answer(reply: Datagram): void {
    if (!reply.isSound || reply.kind < Kind.request || reply.stream !== this.#stream || reply.sequence > this.#sent) {
      return this.incidents.count("stray or garbled datagrams");
    }
    this.readout = reply.kind === Kind.farewell ? "gone" : "listening";
    this.#heardAt = performance.now(), this.#limit = reply.limit;
    this.#forget(this.#confirmed = Math.max(this.#confirmed, reply.sequence));
    const again: Datagram[] = [];
    for (let index = 0; index < reply.count; index++) {
      const sequence = reply.requested(index);
      if (sequence >= this.#oldest && sequence < this.#sent) again.push(this.#seal(sequence));
    }
    this.incidents.count("datagrams sent again", again.length);
    this.#transmit(again, false);
  }

  #transmit(datagrams: Datagram[], firstTime: boolean): void {
    this.socket.send(this.faults.apply(datagrams, firstTime), this.to);
  }
}
