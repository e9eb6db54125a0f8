// What lets a replica's work be done again: its dealer's machine keeps what was dealt until its collector's has the
// result, and that one drops what it has had before. Credits are adjusted so that the threads notice nothing.
import type { Message } from "../engine/message.ts";
import type { NodeAccounts } from "../engine/venue.ts";

/** Of the channel to a replica. */
export class Backup {
  #kept: { sequence: number; lasts: boolean; needsCredit: boolean; bytes: Uint8Array }[] = [];
  /** Credits that the dealer is waiting for. */
  #owed = 0;
  /** Credits that will come for batches which have been sent twice. */
  #surplus = 0;

  /** A new replica must be shown every transition, and the primer. */
  keep({ sequence, transition, primer, batch }: Message, bytes: Uint8Array): void {
    this.#kept.push({ sequence, lasts: Boolean(transition || primer), needsCredit: batch !== undefined, bytes });
    if (batch) this.#owed++;
  }

  forget(done: number): void {
    this.#kept = this.#kept.filter(({ lasts, sequence }) => lasts || sequence > done);
  }

  /** Returns whether it is the dealer's. */
  takeCredit(): boolean {
    if (this.#surplus > 0) return this.#surplus--, false;
    return this.#owed--, true;
  }

  /** What a new replica is to be sent, and the credits that the old one has taken with it. */
  rewind(done: number): { messages: Uint8Array[]; credits: number } {
    this.forget(done);
    const coming = this.#kept.filter(({ needsCredit }) => needsCredit).length;
    const credits = Math.max(0, this.#owed - coming);
    this.#owed -= credits, this.#surplus = coming - this.#owed;
    return { messages: this.#kept.map(({ bytes }) => bytes), credits };
  }
}

/** How far a replica had got. Without `accounts`, it held more than can be made again. */
export interface Checkpoint {
  done: number;
  accounts?: NodeAccounts;
}

/** Of the channel from a replica. */
export class Intake {
  /** The last sequence number of which all has come. */
  done = -1;
  #accounts?: NodeAccounts = [];
  /** Messages of the next sequence number: those that have come, and those that will come again. */
  #parts = 0;
  #repeats = 0;
  /** Batches that the collector has not taken yet, and how many of them came from an earlier replica. */
  #waiting = 0;
  #orphans = 0;

  /** Returns whether it is new. */
  admit({ sequence, last, primer, batch, accounts }: Message): boolean {
    if (!primer) {
      if (sequence <= this.done) return false;
      if (this.#repeats > 0) return this.#repeats--, false;
      if (last) this.done = sequence, this.#accounts = accounts, this.#parts = 0;
      else this.#parts++;
    }
    if (batch) this.#waiting++;
    return true;
  }

  /** Returns whether it is the present replica's. */
  takeCredit(): boolean {
    this.#waiting--;
    return this.#orphans === 0 || (this.#orphans--, false);
  }

  /** The replica is gone, and another will begin after the checkpoint. */
  cut(): Checkpoint {
    const accounts = this.#accounts;
    this.#accounts = [], this.#repeats = this.#parts, this.#orphans = this.#waiting;
    return { done: this.done, accounts };
  }
}
