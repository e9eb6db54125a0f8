// Reads a socket, follows the board that is talking, and checks its frames.
import { layout, lengthAt } from "agaflow";
import { formatAddress } from "../../runtime/storage/net/address.ts";
import { Datagram, HEADER_BYTES, Kind } from "../../runtime/storage/net/datagram.ts";
import { DAMAGED, type Inbox } from "../../runtime/storage/net/inbox.ts";
import { MOST_AT_ONCE } from "../../runtime/storage/net/udp_socket.ts";
import { Stream, type Surroundings } from "./stream.ts";

/** A board speaks every 20 ms. Until it has been silent this long, another stream is a stray and not its restart. */
const TAKEOVER_MS = 500;
const MOST_STREAMS_REMEMBERED = 64;
/** Between turns, the thread must hand on batches and ask for what is missing. */
const ROUNDS_A_TURN = 12, EXTRA_A_ROUND = 4;

export interface Settings extends Omit<Surroundings, "deliver"> {
  inbox: Inbox;
  /** As many as the span. */
  spare: Datagram[];
}

export class Receiver {
  #around: Surroundings;
  #stream?: Stream;
  /** Of streams that are no longer open, whose stragglers must not open them again. */
  #past: number[] = [];
  #leaving = false;
  #slots = Array.from({ length: MOST_AT_ONCE }, () => new Datagram());

  constructor(private readonly settings: Settings) {
    this.#around = { ...settings, deliver: (datagram) => this.#unpack(datagram) };
    // What came before the run began is not part of it.
    for (let left = settings.socket.capacity; left > 0 && settings.socket.receive(this.#slots) > 0;) left--;
  }

  get isDone(): boolean {
    const state = this.#stream?.state;
    return state !== "open" && (this.#leaving || (state !== undefined && !this.settings.endless));
  }

  /** Takes what has come by `now`, and returns how many datagrams that was; Infinity if it has left some. */
  turn(now: number): number {
    const slots = this.#slots;
    let total = 0, busy = true;
    for (let round = 0; busy && round < ROUNDS_A_TURN; round++) {
      const count = this.settings.socket.receive(slots);
      for (let index = 0; index < count; index++) {
        if (this.#hear(slots[index], index, now)) slots[index] = this.settings.spare.pop() ?? new Datagram();
      }
      // What has piled up behind a gap goes on bit by bit, or the socket would overflow meanwhile and make the next gap.
      busy = this.#stream?.deliver(count > 0 ? count + EXTRA_A_ROUND : MOST_AT_ONCE) || count > 0;
      total += count;
      if (this.#stream?.state === "open") this.#stream.tend(now);
    }
    return busy ? Infinity : total;
  }

  leave(): void {
    this.#leaving = true;
    this.#stream?.leave();
  }

  /** Returns whether the datagram has been kept. */
  #hear(datagram: Datagram, index: number, now: number): boolean {
    const { incidents } = this.settings, current = this.#stream;
    if (!datagram.isSound || datagram.kind > Kind.end) return incidents.count("stray or garbled datagrams"), false;
    if (datagram.stream === current?.id) {
      if (current.state === "open") return current.hear(datagram, now);
      if (datagram.kind === Kind.end) current.sayFarewell();
      return false;
    }
    const isTaken = current?.state === "open" && (now - current.heardAt <= TAKEOVER_MS || !this.settings.endless);
    if (isTaken || this.#past.includes(datagram.stream)) {
      return incidents.count("datagrams of another stream"), false;
    }
    // The end of a stream that an earlier run has had must not end this one.
    if (this.#leaving || this.isDone || (!current && datagram.kind === Kind.end && datagram.sequence > 0)) return false;
    return this.#follow(datagram, index, now).hear(datagram, now);
  }

  #follow(datagram: Datagram, index: number, now: number): Stream {
    const { incidents, socket } = this.settings, before = this.#stream, board = socket.senderOf(index);
    if (before) {
      if (before.state === "open") before.breakOff();
      if (this.#past.push(before.id) > MOST_STREAMS_REMEMBERED) this.#past.shift();
      incidents.count("restarts of the board");
    } else if (datagram.frame > 0) {
      incidents.warn(
        `the board at ${formatAddress(board)} was sending already: this run has it from frame ${datagram.frame}`,
      );
    }
    const start = before ? { sequence: 0, frame: 0 } : datagram;
    return this.#stream = new Stream(datagram.stream, board, start, now, this.#around);
  }

  #unpack(datagram: Datagram): void {
    const { inbox, incidents } = this.settings, { data, length: end } = datagram;
    let left = datagram.count;
    for (let at = HEADER_BYTES; left > 0 && at + layout.KEY_BYTES <= end; left--) {
      const length = lengthAt(data, at);
      if (length < layout.KEY_BYTES || at + length > end) break;
      inbox.add(data, at), at += length;
    }
    if (left > 0) incidents.lose(DAMAGED, left, "a frame's length does not fit its datagram");
    this.settings.spare.push(datagram);
  }
}
