// Holds a simulation to the wall clock.

const BATCH_MS = 100;
const NS_PER_MS = 1e6;

export class Pace {
  #startMs?: number;

  /** Returns how much time has passed since the first call, in ns; first it waits if `simulatedNs` is ahead of that. */
  async horizon(simulatedNs: number): Promise<number> {
    this.#startMs ??= performance.now();
    const elapsedMs = performance.now() - this.#startMs, stepMs = elapsedMs % BATCH_MS;
    if (simulatedNs >= (elapsedMs - stepMs) * NS_PER_MS) {
      await new Promise((resolve) => setTimeout(resolve, BATCH_MS - stepMs));
    }
    return (performance.now() - this.#startMs) * NS_PER_MS;
  }
}
