import assert from "node:assert/strict";
import fc from "fast-check";
import { Note, note } from "../../runtime/storage/net/tcp_notes.ts";
import { writeAll } from "../../runtime/storage/write_all.ts";
import { concat, parse, psaFrame } from "../../tests/support/frames.ts";
import { damagedBytes, fuzzing } from "../../tests/support/fuzz.ts";
import { assertSame, receiving, variedFrames } from "../../tests/support/network.ts";
import { freeTcpPort } from "../../tests/support/ports.ts";
import { Scratch } from "../../tests/support/run.ts";
import { until } from "../../tests/support/waiting.ts";

const call = (port) => Deno.connect({ hostname: "127.0.0.1", port });

/** Returns when the reader has hung up. */
async function send(port, bytes) {
  const connection = await call(port);
  await writeAll(connection, bytes).then(() => connection.closeWrite()).catch(() => {});
  await connection.readable.pipeTo(new WritableStream()).catch(() => {});
}

Deno.test("connections follow one another in order, and strangers do no harm", async () => {
  using scratch = new Scratch();
  const port = freeTcpPort(), frames = [...variedFrames(300), ...variedFrames(2, 3e6)];
  const { has, stop } = await receiving(scratch, { use: "tcp-reader", listen: port });
  using _silent = await call(port);
  await send(port, new TextEncoder().encode("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"));
  for (const part of [frames.slice(0, 200), frames.slice(200)]) {
    using connection = await call(port);
    await writeAll(connection, concat(part));
  }
  await has(frames.length);
  const { complete, totals } = await stop();
  assert.deepEqual([complete, { ...totals.receive.counted }], [true, {
    "connections": 2,
    "connections that sent no ADF": 1,
  }]);
  assertSame(scratch.read("out.adf"), frames);
});

Deno.test("a sender that has gone without a word does not keep its successor out", async () => {
  using scratch = new Scratch();
  const port = freeTcpPort(), frames = variedFrames(2);
  const { has, stop } = await receiving(scratch, { use: "tcp-reader", listen: port });
  using gone = await call(port);
  await writeAll(gone, frames[0]), await has(1);
  await send(port, frames[1]), await has(2);
  assert.ok((await stop()).complete);
  assertSame(scratch.read("out.adf"), frames);
});

Deno.test("it calls again, and a cut or damaged frame makes the run incomplete", async () => {
  using scratch = new Scratch();
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const good = [1, 2, 3].map((time) => psaFrame(time)), damaged = psaFrame(9).fill(200, 42, 43);
  const { has, stop } = await receiving(scratch, { use: "tcp-reader", connect: server.addr.port });
  for (const parts of [[good[0], good[1].subarray(0, 50)], [good[1], damaged, good[2]]]) {
    using connection = await server.accept();
    await writeAll(connection, concat(parts));
  }
  await has(3);
  const { complete, failures } = await stop();
  assert.deepEqual([complete, failures.map(({ text }) => text)], [false, [
    "receive: lost 1: ends of streams, as the connection broke",
    "receive: lost 1: frames that came damaged",
  ]]);
  assertSame(scratch.read("out.adf.incomplete"), good);
});

Deno.test("a port that is taken, or a doubtful address, refuses the run", async () => {
  using scratch = new Scratch();
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const save = { use: "adf-writer", from: "receive", file: "out.adf" };
  for (
    const [options, message] of [
      [{ listen: server.addr.port }, /cannot listen on TCP 127\.0\.0\.1:\d+: Address already in use/],
      [{}, /give either listen or connect/],
      [{ listen: "nowhere" }, /is not an address/],
    ]
  ) {
    const { started, failures } = await scratch.run({ receive: { use: "tcp-reader", ...options }, save });
    assert.ok(!started);
    assert.match(failures[0].text, message);
  }
});

Deno.test("fuzz: whatever connections send, it goes on and gives whole frames", async () => {
  using scratch = new Scratch();
  const port = freeTcpPort(), last = psaFrame(123456789);
  const { account, stop } = await receiving(scratch, { use: "tcp-reader", listen: port });
  const frames = [psaFrame(1), ...variedFrames(3, 60)];
  const streams = [concat(frames), concat([note(Note.hello, 7, 0), ...frames, note(Note.end, 7, 0)])];
  const inputs = fc.oneof(fc.uint8Array({ maxLength: 64 }), ...streams.map(damagedBytes));
  await fc.assert(fc.asyncProperty(inputs, (bytes) => send(port, bytes)), fuzzing(200));
  await send(port, last);
  await until(() => account().out > 0);
  const { failures } = await stop();
  assert.ok(failures.every(({ text }) => text.startsWith("receive: lost ")), failures[0].stack);
  assert.deepEqual(parse(scratch.read("out.adf.incomplete")).at(-1).bytes, last);
});
