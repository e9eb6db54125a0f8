// Puts one stream's datagrams in order, and knows which are missing.
import type { Datagram } from "../../runtime/storage/net/datagram.ts";

/** A datagram that is this late is taken for lost rather than overtaken. */
const GRACE_MS = 1;
const RETRY_MS = 5;

export class Window {
  /** Datagrams before this one are known to have been sent. */
  known: number;
  /** The first that has been neither taken out nor skipped. */
  next: number;
  /** Each at its number modulo the span. */
  #held: (Datagram | undefined)[];
  #heldCount = 0;
  /** Those before this that are missing have been given up. */
  #floor: number;
  /** For each datagram that is being asked for, when to ask next. */
  #wanted = new Map<number, number>();
  /** Missing datagrams before this one are in `#wanted`. */
  #scanned: number;

  constructor(first: number, private readonly span: number) {
    this.known =
      this.next =
      this.#floor =
      this.#scanned =
        first;
    this.#held = Array(span).fill(undefined);
  }

  get isEmpty(): boolean {
    return this.next >= this.known;
  }

  /** Whether it has to wait for the next one. */
  get isStuck(): boolean {
    return !this.isEmpty && this.next >= this.#floor && !this.#held[this.next % this.span];
  }

  /** Keeps the datagram only if it is `kept`. */
  add(datagram: Datagram): "kept" | "duplicate" | "too early" {
    const { sequence } = datagram, place = sequence % this.span;
    if (sequence >= this.known) this.known = sequence + 1;
    if (sequence >= this.next + this.span) return "too early";
    if (sequence < this.next || this.#held[place]) return "duplicate";
    if (sequence < this.#scanned) this.#wanted.delete(sequence);
    this.#held[place] = datagram, this.#heldCount++;
    return "kept";
  }

  /** The next in order, if it is here. */
  take(): Datagram | undefined {
    const held = this.#held, { span } = this;
    if (this.#heldCount === 0) this.next = Math.max(this.next, this.#floor);
    while (this.next < this.#floor && !held[this.next % span]) this.next++;
    const place = this.next % span, datagram = held[place];
    if (datagram) held[place] = undefined, this.#heldCount--, this.next++;
    return datagram;
  }

  /** Goes on without those before `sequence` that are missing. */
  giveUp(sequence: number): void {
    if (sequence <= Math.max(this.next, this.#floor)) return;
    this.#floor = sequence;
    // They were added in rising order.
    for (const wanted of this.#wanted.keys()) {
      if (wanted >= sequence) break;
      this.#wanted.delete(wanted);
    }
  }

  /** Those to ask for now. No more than `most` are under way, so that the answers do not overflow the socket. */
  due(now: number, most: number): number[] {
    const wanted = this.#wanted, due = [], end = Math.min(this.known, this.next + this.span);
    let sequence = Math.max(this.#scanned, this.next, this.#floor);
    for (; sequence < end && wanted.size < most; sequence++) {
      if (!this.#held[sequence % this.span]) wanted.set(sequence, this.known - sequence > most ? now : now + GRACE_MS);
    }
    this.#scanned = sequence;
    for (const [sequence, at] of wanted) if (at <= now) due.push(sequence), wanted.set(sequence, now + RETRY_MS);
    return due;
  }
}
