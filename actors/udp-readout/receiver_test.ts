// The protocol on a made-up socket and clock.
import assert from "node:assert/strict";
import { crc32 } from "node:zlib";
import fc from "fast-check";
import { Batch, BatchPool, Catalogue } from "agaflow";
import { traceCodec } from "../../runtime/storage/compression.ts";
import { Datagram, HEADER_BYTES, Kind } from "../../runtime/storage/net/datagram.ts";
import { Inbox } from "../../runtime/storage/net/inbox.ts";
import { Incidents } from "../../runtime/storage/net/incidents.ts";
import { concat, parse, psaFrame, range } from "../../tests/support/frames.ts";
import { damagedBytes, fuzzing } from "../../tests/support/fuzz.ts";
import { Receiver } from "./receiver.ts";

const codec = await traceCodec();

const NOT_SENT_AGAIN = "frames that the board did not send again";
const BROKE_OFF = "ends of streams, as the board fell silent or restarted";

function datagram(header, payload = new Uint8Array()) {
  const made = new Datagram();
  made.bytes.set(payload, HEADER_BYTES);
  return made.seal({ stream: 1, frame: 2 * header.sequence, ...header }, payload.length).bytes.slice(0, made.length);
}
/** Datagram n holds the frames with timestamps 2n and 2n + 1. */
const data = (sequence, more = {}, frames = [psaFrame(2 * sequence), psaFrame(2 * sequence + 1)]) =>
  datagram({ kind: Kind.data, sequence, count: 2, ...more }, concat(frames));
const status = (sequence, more = {}) => datagram({ kind: Kind.status, sequence, ...more });
const end = (sequence, more = {}) => datagram({ kind: Kind.end, sequence, ...more });

function listening(more = {}) {
  const waiting = [], asked = new Set(), warnings = [], limits = [];
  const socket = {
    capacity: 100,
    receive: (into) => waiting.splice(0, into.length).map((bytes, index) => into[index].copy(bytes)).length,
    senderOf: () => ({ hostname: "127.0.0.1", port: 1 }),
    send([reply]) {
      limits.push(reply.limit);
      for (const index of range(reply.count)) asked.add(reply.requested(index));
    },
  };
  const incidents = new Incidents((text) => warnings.push(text)), catalogue = new Catalogue();
  const inbox = new Inbox(new BatchPool(10_000), { catalogue, codec, incidents, limitBytes: Infinity });
  const receiver = new Receiver({
    socket,
    inbox,
    incidents,
    span: 50,
    spare: [],
    patienceMs: 2000,
    endless: true,
    ...more,
  });
  let now = 0;
  return {
    ...{ receiver, asked, limits, warnings, ...incidents.tallies },
    hear: (...datagrams) => (waiting.push(...datagrams), receiver.turn(now)),
    wait: (ms) => receiver.turn(now += ms),
    times(batches = []) {
      inbox.giveAll({ send: (batch) => batches.push(batch) });
      return parse(Batch.join(batches).frames).map(({ timestamp }) => timestamp);
    },
  };
}

Deno.test("any order, with any repeats, gives the frames once and in order", () => {
  const orders = fc.shuffledSubarray([...range(20), ...range(20)], { minLength: 30 });
  fc.assert(
    fc.property(orders, (order) => {
      const { hear, wait, times, asked, lost, receiver } = listening({ endless: false });
      hear(status(0), ...order.map((sequence) => data(sequence)), end(20)), wait(5);
      assert.deepEqual([...asked], range(20).filter((sequence) => !order.includes(sequence)));
      hear(...[...asked].map((sequence) => data(sequence)));
      assert.deepEqual([times(), lost, receiver.isDone], [range(40), {}, true]);
    }),
    fuzzing(100),
  );
});

Deno.test("what the board no longer has is counted, frame by frame", () => {
  const { hear, times, lost, warnings } = listening();
  hear(data(0), data(2), data(5, { oldest: 4 }), data(4));
  assert.deepEqual([times(), lost], [[0, 1, 4, 5, 8, 9, 10, 11], { [NOT_SENT_AGAIN]: 4 }]);
  assert.match(warnings[0], /the run is incomplete/);
});

Deno.test("the board is given no more room than the socket and the window have", () => {
  const { hear, wait, limits } = listening({ span: 100 });
  hear(status(0)), hear(...range(30).map((sequence) => data(sequence))), hear(data(90)), wait(5);
  assert.deepEqual([...new Set(limits)], [75, 105, 130]);
});

Deno.test("a lost tail is asked for, and counted if it never comes", () => {
  const { hear, wait, times, asked, lost } = listening();
  hear(data(0), status(3)), wait(5);
  assert.deepEqual([[...asked], lost], [[1, 2], {}]);
  wait(2000);
  assert.deepEqual([times(), lost], [[0, 1], { [NOT_SENT_AGAIN]: 4 }]);
});

Deno.test("at the end of a run it waits for the board's word, and for what is missing up to there", () => {
  const { hear, receiver, times, lost } = listening();
  hear(data(0)), receiver.leave(), hear();
  hear(data(2), data(3));
  assert.ok(!receiver.isDone);
  hear(data(1));
  assert.deepEqual([receiver.isDone, times(), lost], [true, range(6), {}]);

  const silent = listening();
  silent.hear(data(0)), silent.receiver.leave(), silent.wait(2001);
  assert.deepEqual([silent.receiver.isDone, silent.lost], [true, { [BROKE_OFF]: 1 }]);
});

Deno.test("a board that restarts is followed from its first frame, but a second board is not", () => {
  const { hear, wait, times, lost, counted } = listening();
  hear(data(0), data(7, { stream: 9 }), end(1));
  hear(data(1, { stream: 2 }), data(0, { stream: 2 }), data(0));
  assert.deepEqual([times(), lost], [[0, 1, 0, 1, 2, 3], {}]);
  wait(600), hear(data(0, { stream: 3 }));
  assert.deepEqual([times(), lost], [[0, 1], { [BROKE_OFF]: 1 }]);
  assert.deepEqual([counted["restarts of the board"], counted["datagrams of another stream"]], [2, 2]);
});

Deno.test("a run that begins in the middle of a stream has lost nothing", () => {
  const { hear, times, lost, warnings } = listening();
  hear(data(500), data(501));
  assert.deepEqual([times(), lost], [[1000, 1001, 1002, 1003], {}]);
  assert.match(warnings[0], /from frame 1000/);
});

Deno.test("a damaged frame is lost, and its neighbour kept", () => {
  const { hear, times, lost } = listening();
  hear(data(0, {}, [psaFrame(0).fill(200, 42, 43), psaFrame(1)]));
  assert.deepEqual([times(), lost], [[1], { "frames that came damaged": 1 }]);
});

const damaged = fc.array(fc.oneof(fc.uint8Array(), ...[data(1), status(4), end(2)].map(damagedBytes)), {
  maxLength: 9,
});

Deno.test("fuzz: garbled datagrams are counted, and change nothing", () => {
  const sound = [data(1), status(4), end(2)].map(String);
  fc.assert(
    fc.property(damaged, (all) => {
      const { hear, times, lost, counted } = listening(), garbled = all.filter((bytes) => !sound.includes(`${bytes}`));
      hear(...garbled, data(0), ...garbled, data(1), end(2));
      assert.deepEqual([times(), lost, counted["stray or garbled datagrams"] ?? 0], [range(4), {}, 2 * garbled.length]);
    }),
    fuzzing(),
  );
});

Deno.test("fuzz: nonsense with a good checksum gives whole frames, and the run can still end", () => {
  fc.assert(
    fc.property(damaged, (all) => {
      const { hear, wait, times, receiver } = listening();
      hear(data(0));
      for (const bytes of all.filter(({ length }) => length > 12).map((bytes) => Buffer.from(bytes))) {
        bytes.set(data(0).subarray(4, 12), 4);
        bytes.writeUInt32LE(crc32(bytes.subarray(4)));
        hear(bytes), wait(20);
      }
      receiver.leave(), wait(2001);
      assert.ok(receiver.isDone && times().length >= 2);
    }),
    fuzzing(),
  );
});
