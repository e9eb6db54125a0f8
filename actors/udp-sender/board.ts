// A board's side of the protocol: it numbers its datagrams, remembers them, and sends them again on request.
import { type Batch, InputError } from "agaflow";
import type { Address } from "../../runtime/storage/net/address.ts";
import { Datagram, HEADER_BYTES, Kind, MOST_PAYLOAD_BYTES } from "../../runtime/storage/net/datagram.ts";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";
import { MOST_AT_ONCE, type UdpSocket } from "../../runtime/storage/net/udp_socket.ts";
import type { Faults } from "./faults.ts";

const STATUS_MS = 20;

export class Board {
  /** What the readout has last said: nothing yet, that it listens, or that it has stopped. */
  readout: "unheard" | "listening" | "gone" = "unheard";
  /** From now on its status says that the stream is over. */
  ending = false;

  #stream = crypto.getRandomValues(new Uint32Array(1))[0];
  #sequence = 0;
  #frame = 0;
  /** The datagrams from `#oldest` on, each at its number modulo the span. */
  #history: Datagram[] = [];
  #oldest = 0;
  #acknowledged = 0;
  #spare: Datagram[] = [];
  #status = new Datagram();
  #spokeAt = -Infinity;
  #replies = Array.from({ length: 4 }, () => new Datagram());

  /** It remembers `span` datagrams. */
  constructor(
    private readonly socket: UdpSocket,
    private readonly to: Address,
    private readonly span: number,
    private readonly faults: Faults,
    private readonly incidents: Incidents,
  ) {}

  get unacknowledged(): number {
    return this.#sequence - this.#acknowledged;
  }

  /** Sends frames of the batch from `first` towards `end`, as many as one call takes. Returns the first that is left. */
  send(batch: Batch, first: number, end: number): number {
    const datagrams: Datagram[] = [];
    while (first < end && datagrams.length < MOST_AT_ONCE) {
      const start = batch.start(first);
      let last = first;
      while (last < end && batch.start(last + 1) - start <= MOST_PAYLOAD_BYTES) last++;
      if (last === first && datagrams.length > 0) break;
      if (last === first) {
        const fault = `a frame of ${
          batch.start(first + 1) - start
        } bytes is over a datagram's limit of ${MOST_PAYLOAD_BYTES}`;
        throw new InputError(`${fault}. Send such frames with tcp-writer.`);
      }
      datagrams.push(this.#pack(batch.bytes.subarray(start, batch.start(last)), last - first));
      first = last;
    }
    this.#transmit(datagrams, true);
    this.#spokeAt = performance.now();
    return first;
  }

  /** Answers the readout, and keeps it told while there is no data. */
  serve(): void {
    for (let count; (count = this.socket.receive(this.#replies)) > 0;) {
      for (let index = 0; index < count; index++) this.#answer(this.#replies[index]);
    }
    if (performance.now() - this.#spokeAt < STATUS_MS) return;
    this.#spokeAt = performance.now();
    this.announce();
  }

  announce(): void {
    const kind = this.ending ? Kind.end : Kind.status, stream = this.#stream;
    const header = { kind, stream, sequence: this.#sequence, frame: this.#frame, oldest: this.#oldest };
    this.#transmit([this.#status.seal(header)], false);
  }

  #pack(frames: Uint8Array, count: number): Datagram {
    // A board cannot make the beam wait: when its memory is full, the oldest data goes.
    this.#forget(this.#sequence + 1 - this.span);
    const datagram = this.#spare.pop() ?? new Datagram(), sequence = this.#sequence++, frame = this.#frame;
    datagram.bytes.set(frames, HEADER_BYTES);
    this.#frame += count;
    const header = { kind: Kind.data, stream: this.#stream, sequence, count, frame, oldest: this.#oldest };
    return this.#history[sequence % this.span] = datagram.seal(header, frames.length);
  }

  #forget(before: number): void {
    while (this.#oldest < before) this.#spare.push(this.#history[this.#oldest++ % this.span]);
  }

  #answer(reply: Datagram): void {
    if (
      !reply.isSound || reply.kind < Kind.request || reply.stream !== this.#stream || reply.sequence > this.#sequence
    ) {
      return this.incidents.count("stray or garbled datagrams");
    }
    this.readout = reply.kind === Kind.farewell ? "gone" : "listening";
    this.#forget(this.#acknowledged = Math.max(this.#acknowledged, reply.sequence));
    const again: Datagram[] = [];
    for (let index = 0; index < reply.count; index++) {
      const sequence = reply.requested(index);
      if (sequence >= this.#oldest && sequence < this.#sequence) again.push(this.#history[sequence % this.span]);
    }
    this.incidents.count("datagrams sent again", again.length);
    this.#transmit(again, false);
  }

  #transmit(datagrams: Datagram[], firstTime: boolean): void {
    this.socket.send(this.faults.apply(datagrams, firstTime), this.to);
  }
}
