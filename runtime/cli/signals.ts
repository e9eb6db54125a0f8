const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** Calls `handle` on Ctrl-C or a request to terminate, until the result is disposed. */
export function onSignals(handle: () => void): Disposable {
  for (const signal of SIGNALS) Deno.addSignalListener(signal, handle);
  return { [Symbol.dispose]: () => SIGNALS.forEach((signal) => Deno.removeSignalListener(signal, handle)) };
}
