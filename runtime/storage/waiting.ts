/** Whether the promise resolves or rejects in time. It is left to the caller either way. */
export function settlesWithin(ms: number, promise: Promise<unknown>): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(false), ms), settled = (): void => (clearTimeout(timer), resolve(true));
    promise.then(settled, settled);
  });
}
