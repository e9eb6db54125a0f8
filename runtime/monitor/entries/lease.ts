// A response that stays open for as long as its client wants something kept. The client's end, however it comes,
// closes the connection.

/** A write is what shows that a machine has gone without a word. */
const HEARTBEAT_MS = 10_000;

export class Leases implements Disposable {
  #ends = new Set<() => void>();
  #over = false;

  /** The response's first line is the JSON of what `acquire` gives, or `{ error }`. `release` follows in any case. */
  grant(acquire: () => Promise<object>, release: () => void): Response {
    let heartbeat: ReturnType<typeof setInterval> | undefined, end: (() => void) | undefined, cancelled = false;
    const body = new ReadableStream<Uint8Array>({
      // Nothing is taken before the server reads, since it never cancels a body that it has not begun.
      pull: async (controller) => {
        if (end) return;
        if (this.#over) return controller.close();
        const send = (text: string): unknown =>
          this.#ends.has(end!) && controller.enqueue(new TextEncoder().encode(text));
        this.#ends.add(
          end = () => {
            if (!this.#ends.delete(end!)) return;
            clearInterval(heartbeat), release();
            if (!cancelled) controller.close();
          },
        );
        heartbeat = setInterval(() => controller.desiredSize === 0 && send("\n"), HEARTBEAT_MS);
        await acquire().then(
          (granted) => send(`${JSON.stringify(granted)}\n`),
          (error) => (send(`${JSON.stringify({ error: error.message })}\n`), end!()),
        );
      },
      cancel: () => (cancelled = true, end?.()),
    }, { highWaterMark: 0 });
    return new Response(body, { headers: { "content-type": "application/x-ndjson", "cache-control": "no-transform" } });
  }

  [Symbol.dispose](): void {
    this.#over = true;
    for (const end of this.#ends) end();
  }
}
