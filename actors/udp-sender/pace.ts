/** After a pause of its own it makes up for this much, a little faster than its rate, as a link would allow. */
const CATCH_UP_MS = 200, CATCH_UP_SPEED = 1.2;
/** A timer may be this late, so this much may go at once. */
const BURST_MS = 5;

/** Holds frames to a rate. */
export class Pace {
  /** When the next frame is due by the rate, and when the link is free for it. */
  #dueAt?: number;
  #freeAt = -Infinity;

  constructor(private readonly msEach: number) {}

  /** How many frames may go now. */
  allowance(now: number): number {
    this.#dueAt = Math.max(this.#dueAt ?? now, now - CATCH_UP_MS);
    this.#freeAt = Math.max(this.#freeAt, now - BURST_MS);
    return Math.floor(Math.min(now - this.#dueAt, (now - this.#freeAt) * CATCH_UP_SPEED) / this.msEach) + 1;
  }

  spend(frames: number): void {
    this.#dueAt! += frames * this.msEach, this.#freeAt += frames * this.msEach / CATCH_UP_SPEED;
  }
}
