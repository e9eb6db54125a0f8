/** A binary heap of (time, rank) pairs, least first, that allocates nothing a pair. The rank breaks ties. */
export class TimeHeap {
  size = 0;
  #pairs = new Float64Array(64);

  /** Of the least pair, like `rank`. */
  get time(): number {
    return this.#pairs[0];
  }
  get rank(): number {
    return this.#pairs[1];
  }

  push(time: number, rank: number): void {
    if (2 * this.size === this.#pairs.length) {
      const larger = new Float64Array(4 * this.size);
      larger.set(this.#pairs);
      this.#pairs = larger;
    }
    let slot = this.size++;
    for (let parent = (slot - 1) >> 1; slot > 0 && !this.#precedes(parent, time, rank); parent = (slot - 1) >> 1) {
      this.#set(slot, this.#pairs[2 * parent], this.#pairs[2 * parent + 1]);
      slot = parent;
    }
    this.#set(slot, time, rank);
  }

  pop(): void {
    const last = 2 * --this.size;
    if (last > 0) this.replace(this.#pairs[last], this.#pairs[last + 1]);
  }

  /** Pops the least pair and pushes this one. */
  replace(time: number, rank: number): void {
    const pairs = this.#pairs;
    let slot = 0;
    for (let child = 1; child < this.size; child = 2 * slot + 1) {
      if (child + 1 < this.size && this.#precedes(child + 1, pairs[2 * child], pairs[2 * child + 1])) child++;
      if (!this.#precedes(child, time, rank)) break;
      this.#set(slot, pairs[2 * child], pairs[2 * child + 1]);
      slot = child;
    }
    this.#set(slot, time, rank);
  }

  #precedes(slot: number, time: number, rank: number): boolean {
    const own = this.#pairs[2 * slot];
    return own < time || (own === time && this.#pairs[2 * slot + 1] < rank);
  }

  #set(slot: number, time: number, rank: number): void {
    this.#pairs[2 * slot] = time;
    this.#pairs[2 * slot + 1] = rank;
  }
}
