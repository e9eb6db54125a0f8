// Lets copies of a producer on several threads take turns at one input. Each then works on bytes that its own core
// has read, which is much cheaper than being sent them.

const LOCK = 0, TAKEN = 1, CLOSED = 2, FLAGS = 4;
const STATE_NUMBERS = 4;
/** A turn lasts about as long as waking a thread does, so it is worth looking this often before sleeping. */
const SPINS = 20_000;

export class Turns {
  /** The number of the last turn that this copy took. Turns are numbered from 0, over all copies. */
  last = -1;
  #flags: Int32Array;
  #state: Float64Array;

  /** Copies that are given the same `memory` share the turns. */
  constructor(
    readonly memory: SharedArrayBuffer = new SharedArrayBuffer(
      FLAGS * Int32Array.BYTES_PER_ELEMENT + STATE_NUMBERS * Float64Array.BYTES_PER_ELEMENT,
    ),
  ) {
    this.#flags = new Int32Array(memory, 0, FLAGS);
    this.#state = new Float64Array(memory, this.#flags.byteLength);
  }

  /** How many turns there have been. */
  get taken(): number {
    return Atomics.load(this.#flags, TAKEN);
  }

  /** Runs `job` while no other copy does, unless the turns are over. `state` starts as zeros, and goes from turn to turn. */
  take<Result>(job: (state: Float64Array) => Result): Result | undefined {
    return this.#alone(() => {
      if (this.#flags[CLOSED]) return undefined;
      this.last = Atomics.add(this.#flags, TAKEN, 1);
      return job(this.#state);
    });
  }

  /** Allows no more turns. Returns whether this call was the first to say so. */
  close(): boolean {
    return this.#alone(() => Atomics.exchange(this.#flags, CLOSED, 1) === 0);
  }

  #alone<Result>(job: () => Result): Result {
    const flags = this.#flags;
    for (let spin = 0; Atomics.compareExchange(flags, LOCK, 0, 1) !== 0; spin++) {
      if (spin >= SPINS) Atomics.wait(flags, LOCK, 1);
    }
    try {
      return job();
    } finally {
      Atomics.store(flags, LOCK, 0);
      Atomics.notify(flags, LOCK, 1);
    }
  }
}
