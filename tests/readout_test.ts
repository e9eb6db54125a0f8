// The network's readers as live sources: with run control, recording, an event builder and Ctrl-C.
import assert from "node:assert/strict";
import { place } from "../runtime/engine/placement.ts";
import { Run } from "../runtime/engine/run.ts";
import { concat, parse, psaFrame, range } from "./support/frames.ts";
import { listen } from "./support/listening.ts";
import { assertSame, receiving, variedFrames } from "./support/network.ts";
import { freeTcpPort, freeUdpPort } from "./support/ports.ts";
import { Scratch } from "./support/run.ts";
import { until } from "./support/waiting.ts";

const read = { use: "adf-reader", files: "in.adf" };

Deno.test("the shipped readout records the shipped board, through a step and into a second run", async () => {
  using scratch = new Scratch();
  const address = `address=${await freeUdpPort()}`;
  await using readout = await listen(scratch, "readout", "--set", address, "--set", "readout.patience=30 s");
  await until(async () => (await readout.status()).state === "running");
  const quick = ["--set", "crystal.emit=hits", "--set", "send.loss=0.05"];
  await using board = await listen(scratch, "board", "--set", address, ...quick);
  await readout.flowing();
  for (const order of [["next-step", "distance=1"], ["end-run"], ["start"]]) {
    assert.equal((await readout.ctl(...order)).code, 0, order[0]);
  }
  await readout.flowing();
  for (const { child, ended } of [readout, board]) {
    child.kill("SIGINT");
    const { code, stderr } = await ended;
    assert.equal(code, 0, stderr);
  }
  const runs = scratch.list("readout-run").filter((name) => name.startsWith("run_"));
  assert.equal(runs.length, 2);
  for (const run of runs) assert.equal((await scratch.agaflow("runs", "verify", `readout-run/${run}`)).code, 0);
});

Deno.test("events are built without readers that are silent, and these end with the run", async () => {
  using scratch = new Scratch();
  using boardSide = new Scratch({ "in.adf": concat(range(6000).map((frame) => psaFrame(100_000 * frame))) });
  const port = await freeUdpPort();
  const { run, stop } = await receiving(scratch, { use: "udp-readout", listen: port, patience: "30 s" }, {
    quiet: { use: "udp-readout", listen: await freeUdpPort() },
    still: { use: "tcp-reader", listen: freeTcpPort() },
    build: { use: "event-builder", from: ["receive", "quiet", "still"] },
    events: { use: "adf-writer", from: "build", file: "events.adf" },
  }, { workers: 1 });
  const sent = boardSide.run({ read, send: { use: "udp-sender", from: "read", to: port, rate: "4 kHz" } });
  await until(() => run.status().actors.find(({ name }) => name === "events").account.in > 0);
  await sent;
  assert.ok((await stop()).complete);
  assert.equal(parse(scratch.read("events.adf")).length, 6000);
});

Deno.test("the readers of an each are spread over threads", async () => {
  using scratch = new Scratch();
  const { nodes } = await scratch.plan({
    boards: { use: "udp-readout", each: [1, 2, 3, 4], listen: "${each}" },
    record: { use: "recorder", each: [1, 2, 3, 4], from: "boards" },
  });
  const sources = place(nodes, 2, 4).stages.filter(({ inputs }) => inputs.length === 0);
  assert.equal(new Set(sources.map(({ thread }) => thread)).size, 2);
});

Deno.test("a topology that sends to itself ends with its input", async () => {
  const frames = variedFrames(200), udp = await freeUdpPort(), tcp = freeTcpPort();
  using scratch = new Scratch({ "in.adf": concat(frames) });
  const { complete } = await scratch.run({
    read,
    board: { use: "udp-sender", from: "read", to: udp },
    readout: { use: "udp-readout", listen: udp, endless: false, patience: "30 s" },
    give: { use: "tcp-writer", from: "readout", connect: tcp },
    take: { use: "tcp-reader", listen: tcp, endless: false },
    save: { use: "adf-writer", from: "take", file: "out.adf" },
  }, { workers: 1 });
  assert.ok(complete);
  assertSame(scratch.read("out.adf"), frames);
});

Deno.test("a writer with confirm loses and repeats nothing from one run of its reader to the next", async () => {
  using writerSide = new Scratch();
  const port = freeTcpPort(), numbers = [], send = { use: "tcp-writer", from: "board", listen: port, confirm: true };
  const writer = new Run(await writerSide.plan({ board: { use: "board", crystal: "00A" }, send }), { workers: 1 });
  const sent = writer.execute();
  assert.ok(await writer.ready);
  for (const endless of [true, false]) {
    using scratch = new Scratch();
    const { run, result, has } = await receiving(scratch, { use: "tcp-reader", connect: port, endless });
    await has(100);
    (endless ? run : writer).interrupt();
    assert.ok((await result).complete);
    for (const { eventNumber } of parse(scratch.read("out.adf"))) numbers.push(eventNumber);
  }
  assert.deepEqual(numbers, range((await sent).totals.board.out));
});
