import assert from "node:assert/strict";
import fc from "fast-check";
import { concat, range } from "../../tests/support/frames.ts";
import { fuzzing } from "../../tests/support/fuzz.ts";
import { Pipe } from "./pipe.ts";

/** Stands in for a server that drops what it is told to. */
class Server {
  queue = [];
  #takers = new Map();
  nats = {
    info: { max_payload: 40_000 },
    isClosed: () => false,
    subscribe: (subject, { callback }) => (this.#takers.set(subject, callback), { unsubscribe() {} }),
    publish: (subject, data, { reply }) =>
      this.queue.push({ subject, data, reply, string: () => new TextDecoder().decode(data) }),
  };

  deliver(count) {
    for (const message of this.queue.splice(0, count)) this.#takers.get(message.subject)(null, message);
  }
}

Deno.test("whatever the server drops, each message arrives once and in order, both ways", () => {
  const step = fc.tuple(fc.constantFrom("a", "b", "deliver", "drop", "tick"), fc.integer({ min: 1, max: 40 }));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
      const server = new Server(), sent = { a: [], b: [] }, got = { a: [], b: [] }, ticks = [];
      const { setInterval } = globalThis;
      globalThis.setInterval = (tick) => void ticks.push(tick);
      const open = (here, there) =>
        new Pipe(server, { prefix: "p", here, there, receive: (pieces) => got[there].push(concat(pieces)) });
      const pipes = { a: open("a", "b"), b: open("b", "a") }, tick = () => ticks.forEach((tick) => tick());
      globalThis.setInterval = setInterval;
      for (const [index, [what, count]] of steps.entries()) {
        if (what === "deliver") server.deliver(count);
        else if (what === "drop") server.queue.splice(count % 3, count);
        else if (what === "tick") tick();
        else sent[what].push(new Uint8Array(9000 * count).fill(index)), pipes[what].send(sent[what].at(-1));
      }
      for (const _ of range(3)) {
        for (tick(); server.queue.length > 0;) server.deliver(Infinity);
      }
      assert.deepEqual(got, sent);
    }),
    fuzzing(60),
  );
});
