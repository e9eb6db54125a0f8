// Puts the frames of a stretch of time in order. Taking them input by input and sorting them by their digits is several
// times faster than a heap of 180 inputs, whose every step is a guess for the processor and a wait for memory.
import type { Batch, BatchWriter } from "../adf/mod.ts";

/** The frames of one sweep are less than this many ticks apart. */
export const LONGEST_SWEEP_TICKS = 2 ** 30;
const DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS;

function doubled(numbers: Int32Array): Int32Array {
  const larger = new Int32Array(2 * numbers.length);
  return larger.set(numbers), larger;
}

export class Sweep {
  count = 0;
  bytes = 0;
  #batches: Batch[] = [];
  /** For each frame: its time from the sweep's start, its place in `#batches`, and its number there. */
  #ticks: Int32Array = new Int32Array(1024);
  #owners: Int32Array = new Int32Array(1024);
  #frames: Int32Array = new Int32Array(1024);
  #order: Int32Array = new Int32Array(1024);
  #spare: Int32Array = new Int32Array(1024);
  #places = new Int32Array(DIGITS);

  clear(): void {
    this.count = this.bytes = this.#batches.length = 0;
  }

  /** Takes the frames of a batch from `first` up to `end`. Each must be given its time, by `setTime`. */
  add(batch: Batch, first: number, end: number): void {
    const owner = this.#batches.push(batch) - 1;
    while (this.count + end - first > this.#frames.length) this.#grow();
    for (let frame = first; frame < end; frame++) this.#owners[this.count] = owner, this.#frames[this.count++] = frame;
    this.bytes += batch.start(end) - batch.start(first);
  }

  /** Of the frame that is, or will be, added in this place. */
  setTime(place: number, ticks: number): void {
    if (place >= this.#ticks.length) this.#grow();
    this.#ticks[place] = ticks;
  }

  /** Frames of one time keep the order in which they were added. */
  write(writer: BatchWriter): void {
    const order = this.#sorted(), batches = this.#batches, owners = this.#owners, frames = this.#frames;
    for (let at = 0; at < this.count; at++) writer.copyFrom(batches[owners[order[at]]], frames[order[at]]);
  }

  #sorted(): Int32Array {
    const { count } = this, ticks = this.#ticks, places = this.#places;
    let order = this.#order, next = this.#spare, bits = 0, falls = 0;
    for (let at = 0, before = 0; at < count; before = ticks[at++]) {
      order[at] = at, bits |= ticks[at], falls |= ticks[at] - before;
    }
    for (let shift = 0; falls < 0 && shift < 32 && bits >> shift > 0; shift += DIGIT_BITS) {
      places.fill(0);
      for (let at = 0; at < count; at++) places[ticks[at] >> shift & DIGITS - 1]++;
      for (let digit = 0, sum = 0; digit < DIGITS; digit++) sum += places[digit], places[digit] = sum - places[digit];
      for (let at = 0; at < count; at++) next[places[ticks[order[at]] >> shift & DIGITS - 1]++] = order[at];
      [order, next] = [next, order];
    }
    return order;
  }

  #grow(): void {
    this.#ticks = doubled(this.#ticks), this.#owners = doubled(this.#owners), this.#frames = doubled(this.#frames);
    this.#order = doubled(this.#order), this.#spare = doubled(this.#spare);
  }
}
