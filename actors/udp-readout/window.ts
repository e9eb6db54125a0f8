// Puts one stream's datagrams in order, and knows which are missing.
import type { Datagram } from "../../runtime/storage/net/datagram.ts";

/** A datagram that is this late is taken for lost rather than overtaken. */
const GRACE_MS = 1;
const RETRY_MS = 10;

export class Window {
  /** Datagrams before this one are known to have been sent. */
  known: number;
  #held = new Map<number, Datagram>();
  /** For each datagram that is being asked for, when to ask next. */
  #wanted = new Map<number, number>();
  /** Missing datagrams before this one are in `#wanted`. */
  #scanned: number;

  /** It holds datagrams up to `span` ahead of `next`, the first that it has not given to `deliver`. */
  constructor(public next: number, private readonly span: number, private readonly deliver: (one: Datagram) => void) {
    this.known = this.#scanned = next;
  }

  get hasGap(): boolean {
    return this.next < this.known;
  }

  /** Keeps the datagram only if it is `taken`. */
  add(datagram: Datagram): "taken" | "duplicate" | "too early" {
    const { sequence } = datagram;
    if (sequence < this.next || this.#held.has(sequence)) return "duplicate";
    if (sequence >= this.known) this.known = sequence + 1;
    if (sequence >= this.next + this.span) return "too early";
    if (sequence < this.#scanned) this.#wanted.delete(sequence);
    if (sequence > this.next) this.#held.set(sequence, datagram);
    else this.next++, this.deliver(datagram), this.#deliverHeld();
    return "taken";
  }

  /** Goes on without those before `sequence` that are missing. */
  giveUp(sequence: number): void {
    if (sequence <= this.next) return;
    for (const end = Math.min(sequence, this.next + this.span); this.#held.size > 0 && this.next < end; this.next++) {
      this.#deliverHeld();
      if (this.next >= end) break;
    }
    this.next = Math.max(this.next, sequence);
    this.#deliverHeld();
    for (const wanted of this.#wanted.keys()) if (wanted < sequence) this.#wanted.delete(wanted);
  }

  /** Those to ask for now. No more than `most` are under way, so that the answers do not overflow the socket. */
  due(now: number, most: number): number[] {
    const wanted = this.#wanted, due = [], end = Math.min(this.known, this.next + this.span);
    for (
      this.#scanned = Math.max(this.#scanned, this.next);
      this.#scanned < end && wanted.size < most;
      this.#scanned++
    ) {
      const isLongOverdue = this.known - this.#scanned > most;
      if (!this.#held.has(this.#scanned)) wanted.set(this.#scanned, isLongOverdue ? now : now + GRACE_MS);
    }
    for (const [sequence, at] of wanted) if (at <= now) due.push(sequence), wanted.set(sequence, now + RETRY_MS);
    return due;
  }

  #deliverHeld(): void {
    for (let datagram; this.#held.size > 0 && (datagram = this.#held.get(this.next));) {
      this.#held.delete(this.next++);
      this.deliver(datagram);
    }
  }
}
