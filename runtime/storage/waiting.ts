/** Undefined if it takes longer. */
export function resultWithin<Result>(ms: number, promise: Promise<Result>): Promise<Result | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>(),
    timer = setTimeout(() => resolve(undefined), ms);
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

/** Whether the promise resolves or rejects in time. It is left to the caller either way. */
export async function settlesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return await resultWithin(ms, Promise.allSettled([promise])) !== undefined;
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
