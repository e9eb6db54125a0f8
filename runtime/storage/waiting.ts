/** Whether the promise resolves or rejects in time. It is left to the caller either way. */
export function settlesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(false), ms), settled = (): void => (clearTimeout(timer), resolve(true));
    promise.then(settled, settled);
  });
}

/** Wakes all tasks that wait for it. */
export class Bell {
  #waiting = new Set<() => void>();

  /** Resolves at the next ring, or after `ms`. */
  wait(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => (clearTimeout(timer), this.#waiting.delete(wake), resolve());
      const timer = setTimeout(wake, ms);
      this.#waiting.add(wake);
    });
  }

  ring(): void {
    for (const wake of this.#waiting) wake();
  }
}
