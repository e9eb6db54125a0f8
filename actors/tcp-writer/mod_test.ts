import assert from "node:assert/strict";
import { hangUp } from "../../runtime/storage/net/tcp.ts";
import { writeAll } from "../../runtime/storage/write_all.ts";
import { composite, concat, EVENT, parse, range } from "../../tests/support/frames.ts";
import { assertSame, receiving, variedFrames } from "../../tests/support/network.ts";
import { freeTcpPort } from "../../tests/support/ports.ts";
import { Scratch } from "../../tests/support/run.ts";
import { noisyTraces } from "../../tests/support/traces.ts";

const FRAMES = variedFrames(3000);

async function sending(options, input = concat(FRAMES)) {
  using scratch = new Scratch({ "in.adf": input });
  const read = { use: "adf-reader", files: "in.adf" };
  return await scratch.run({ read, send: { use: "tcp-writer", from: "read", ...options } }, { workers: 1 });
}

const allOf = async (connection) => new Uint8Array(await new Response(connection.readable).arrayBuffer());

/** Passes connections on to `port`, and breaks each after so many bytes. */
function flakyProxy(port, bytesEach) {
  const server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  async function pass(from, to) {
    for (let left = bytesEach, buffer = new Uint8Array(1 << 16), count; (count = await from.read(buffer));) {
      await writeAll(to, buffer.subarray(0, Math.min(count, left)));
      if ((left -= count) <= 0) return;
    }
  }
  (async () => {
    for await (const near of server) {
      const far = await Deno.connect({ hostname: "127.0.0.1", port });
      await Promise.race([pass(near, far), pass(far, near)].map((passing) => passing.catch(() => {})));
      hangUp(near), hangUp(far);
    }
  })();
  return server;
}

Deno.test("another system gets the frames and nothing else", async () => {
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const [{ complete }, bytes] = await Promise.all([
    sending({ connect: server.addr.port }),
    server.accept().then(allOf),
  ]);
  assert.ok(complete);
  assertSame(bytes, FRAMES);
});

Deno.test("after a break it goes on with a whole frame, and the run is incomplete", async () => {
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const result = sending({ connect: server.addr.port }), first = await server.accept();
  await first.read(new Uint8Array(10));
  first.close();
  const rest = await allOf(await server.accept());
  assertSame(rest, FRAMES.slice(parse(rest)[0].eventNumber));
  assert.match((await result).failures[0].text, /^send: lost 1: connections/);
});

Deno.test("with confirm, connections that keep breaking lose and repeat nothing", async () => {
  using scratch = new Scratch();
  const port = freeTcpPort(),
    { result } = await receiving(scratch, { use: "tcp-reader", listen: port, endless: false });
  using proxy = flakyProxy(port, 2_345_678);
  const sent = await sending({ connect: proxy.addr.port, confirm: true });
  assert.ok(sent.complete && sent.totals.send.counted.connections > 5 && (await result).complete);
  assertSame(scratch.read("out.adf"), FRAMES);
});

Deno.test("with confirm, the reader learns that the writer's run was cut short", async () => {
  using scratch = new Scratch();
  const port = freeTcpPort(),
    { result } = await receiving(scratch, { use: "tcp-reader", listen: port, endless: false });
  await sending({ connect: port, confirm: true }, concat(FRAMES.slice(0, 10)).subarray(0, -5));
  assert.match((await result).failures[0].text, /the sender's run was cut short/);
  assertSame(scratch.read("out.adf.incomplete"), FRAMES.slice(0, 9));
});

Deno.test("compressed traces are smaller on the wire, and a reader expands them, all but a damaged one", async () => {
  using scratch = new Scratch();
  using server = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const frames = range(20).map((time) => time % 2 ? noisyTraces(time) : composite(EVENT, time, [noisyTraces(time)]));
  const sent = sending({ connect: server.addr.port, compress: true }, concat(frames));
  const wire = await allOf(await server.accept());
  assert.ok((await sent).complete && wire.length < concat(frames).length / 2);
  wire[500] ^= 1;
  const { result } = await receiving(scratch, { use: "tcp-reader", connect: server.addr.port, endless: false });
  using connection = await server.accept();
  await writeAll(connection, wire), await connection.closeWrite();
  assert.match((await result).failures[0].text, /lost 1: frames that came damaged/);
  assertSame(scratch.read("out.adf.incomplete"), frames.slice(1));
});

Deno.test("it gives up when no reader comes", async () => {
  const { complete, failures } = await sending({ listen: freeTcpPort(), timeout: "100 ms" });
  assert.ok(!complete);
  assert.match(failures[0].text, /^send: no reader has taken frames at 127\.0\.0\.1:\d+ for 0\.1 s/);
});
