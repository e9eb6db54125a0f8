import assert from "node:assert/strict";
import { Datagram } from "../../runtime/storage/net/datagram.ts";
import { PortableSocket } from "../../runtime/storage/net/udp_portable.ts";
import { openUdp } from "../../runtime/storage/net/udp_socket.ts";
import { concat, parse, range } from "../../tests/support/frames.ts";
import { assertSame, receiving, variedFrames } from "../../tests/support/network.ts";
import { freeUdpPort } from "../../tests/support/ports.ts";
import { Scratch } from "../../tests/support/run.ts";
import { noisyTraces } from "../../tests/support/traces.ts";
import { until } from "../../tests/support/waiting.ts";

const FRAMES = variedFrames(3000);
const readout = (listen, more = {}) => ({ use: "udp-readout", listen, patience: "30 s", ...more });
const board = (to, more = {}) => ({
  read: { use: "adf-reader", files: "in.adf" },
  send: { use: "udp-sender", from: "read", to, ...more },
});

async function sending(to, options, frames = FRAMES) {
  using scratch = new Scratch({ "in.adf": concat(frames) });
  return await scratch.run(board(to, options), { workers: 1 });
}

Deno.test("frames cross a bad network byte for byte", async () => {
  using scratch = new Scratch();
  const port = await freeUdpPort();
  const { result } = await receiving(scratch, readout(port, { endless: false }), {}, { workers: 1 });
  const sent = await sending(port, { loss: 0.1, reordering: 0.1, duplication: 0.1 }), received = await result;
  assert.ok(sent.complete && received.complete);
  assertSame(scratch.read("out.adf"), FRAMES);
  assert.ok(sent.totals.send.counted["datagrams dropped on purpose"] > 100);
  assert.ok(received.totals.receive.counted["duplicate datagrams"] > 100);
});

Deno.test("compressed traces arrive plain", async () => {
  using scratch = new Scratch();
  const port = await freeUdpPort(), { result } = await receiving(scratch, readout(port, { endless: false }));
  // Plain, they would be too large for a datagram.
  const frames = range(30).map((time) => noisyTraces(time, 200));
  assert.ok((await sending(port, { compress: true }, frames)).complete && (await result).complete);
  assertSame(scratch.read("out.adf"), frames);
});

Deno.test("what cannot be recovered is counted exactly, and the run is incomplete", async () => {
  using scratch = new Scratch();
  const port = await freeUdpPort(), { result } = await receiving(scratch, readout(port, { endless: false }));
  await sending(port, { loss: 0.5, memory: "1 MB", rate: "1 MHz" });
  const { complete, failures } = await result, kept = parse(scratch.read("out.adf.incomplete"));
  assert.ok(!complete);
  assert.equal(failures[0].text, `receive: lost ${3000 - kept.length}: frames that the board did not send again`);
  assertSame(scratch.read("out.adf.incomplete"), kept.map(({ eventNumber }) => FRAMES[eventNumber]));
});

Deno.test("a board that is killed and started again is followed, and its lost end is reported", async () => {
  const port = await freeUdpPort();
  using scratch = new Scratch({
    "in.adf": concat(FRAMES),
    "board.yaml": JSON.stringify({ actors: board(port, { rate: "20 Hz" }) }),
  });
  const { has, stop } = await receiving(scratch, readout(port)), child = scratch.spawn("run", "board.yaml");
  await has(3);
  child.kill("SIGKILL"), await child.output();
  await sending(port, {}, FRAMES.slice(0, 50));
  const { failures } = await stop(), kept = scratch.read("out.adf.incomplete");
  assert.match(failures[0].text, /lost 1: ends of streams/);
  assertSame(kept, [...FRAMES.slice(0, parse(kept).length - 50), ...FRAMES.slice(0, 50)]);
});

Deno.test("a frame that no datagram can hold is refused", async () => {
  using scratch = new Scratch();
  const port = await freeUdpPort(), { result } = await receiving(scratch, readout(port, { endless: false }));
  const { failures } = await sending(port, {}, variedFrames(1, 8933));
  assert.match(failures[0].text, /a frame of 8933 bytes is over a datagram's limit of 8932/);
  await result;
});

Deno.test("a port that is taken refuses the run, and a board that nobody answers gives up", async () => {
  using scratch = new Scratch();
  const port = await freeUdpPort(), taken = await openUdp({ hostname: "127.0.0.1", port });
  const save = { use: "adf-writer", from: "receive", file: "out.adf" };
  const refused = await scratch.run({ receive: readout(port), save });
  const unanswered = await sending(port, { timeout: "100 ms" });
  taken.close();
  assert.match(refused.failures[0].text, /cannot listen on UDP 127\.0\.0\.1:\d+: .*in use/i);
  assert.match(unanswered.failures[0].text, /no udp-readout has answered/);
});

Deno.test("the portable socket and the native one understand each other", async () => {
  const address = { hostname: "127.0.0.1", port: await freeUdpPort() };
  const native = await openUdp(address), portable = await PortableSocket.open({ ...address, port: 0 });
  const into = [new Datagram()], sent = new Datagram().copy(FRAMES[0]);
  portable.send([sent], address);
  await until(() => native.receive(into));
  native.send(into, native.senderOf(0));
  const back = [new Datagram()];
  await until(() => portable.receive(back));
  assert.deepEqual([portable.senderOf(0), back[0].bytes.slice(0, back[0].length)], [address, FRAMES[0]]);
  native.close(), portable.close();
});
