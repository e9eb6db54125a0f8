// Chunks, the index and reading. Most of these are faults that users of the LCLS-II chunking scheme have met.
import assert from "node:assert/strict";
import fc from "fast-check";
import { concat, CONF, frame, parse, RANC0, range } from "./support/frames.ts";
import {
  assertHolds,
  assertSame,
  BLOCK,
  contentOf,
  faultsOf,
  Follower,
  frames,
  HEAD,
  jump,
  readRun,
  recordChunks,
  stateOf,
  Stream,
  timesOf,
  TRANSITION,
  watching,
} from "./support/recording.ts";
import { Scratch } from "./support/run.ts";

const chunksIn = (scratch, folder = "run") => scratch.list(folder).filter((name) => name.includes(".adf"));
const beginAll = (folder, streams, settings) =>
  Promise.all(streams.map((_, stream) => Stream.begin(folder, { stream, streams, ...settings })));

Deno.test("a chunk is plain ADF that says what it is, and its last frame is the enable that names the next", async () => {
  using scratch = new Scratch();
  const given = await recordChunks(scratch.path("run"), 3, { run: 7, values: { angle: 30 } });
  assert.deepEqual(scratch.list("run"), [...range(3).map((n) => `run_0007-s000-c00${n}.adf`), "run_0007-s000.index"]);
  const middle = parse(scratch.read("run/run_0007-s000-c001.adf"));
  const { started: _, ...head } = contentOf(middle[0]);
  assert.deepEqual([middle[0].id, head], [HEAD, { format: 1, run: 7, stream: 0, streams: ["record"], chunk: 1 }]);
  assert.deepEqual(middle.filter(({ id }) => id === TRANSITION).map(contentOf), [
    { kind: "configure", stream: "record", actors: [{ name: "record" }], repeated: true },
    { kind: "beginRun", stream: "record", repeated: true },
    { kind: "beginStep", stream: "record", values: { angle: 30 }, repeated: true },
    { kind: "disable", stream: "record" },
    { kind: "enable", stream: "record", next: "run_0007-s000-c002.adf" },
  ]);
  assert.deepEqual([middle.at(-1).id, middle.at(-1).timestamp], [TRANSITION, 60]);
  assert.equal(middle.filter(({ id }) => id === BLOCK).length, 2);
  assert.deepEqual(middle.filter(({ id }) => id === RANC0).map(({ bytes }) => bytes), given.slice(30, 60));
});

Deno.test("a stream asks past its limit, switches at any enable past half of it, and is in progress until then", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("run"), { limit: 10_000 });
  stream.write(frames(0, 40));
  await stream.pause(40);
  assert.deepEqual(scratch.list("run"), ["run_0001-s000-c000.adf.inprogress", "run_0001-s000.index.inprogress"]);
  stream.write(frames(40, 10));
  assert.equal(stream.writer.pastLimit, false);
  // A scan's own enable serves.
  for (const kind of ["disable", "endStep", "beginStep", "enable"]) await stream.transition(kind, 50);
  assert.equal(chunksIn(scratch).length, 2);
  stream.write(frames(50, 100));
  assert.equal(stream.writer.pastLimit, true);
  await stream.end(149);
  assert.deepEqual(chunksIn(scratch), ["run_0001-s000-c000.adf", "run_0001-s000-c001.adf"]);
  await assertHolds(scratch.path("run"), stream.given);
});

Deno.test("a jump finds its frame both ways over each boundary", async () => {
  using scratch = new Scratch();
  const given = await recordChunks(scratch.path("run"), 4);
  for (const time of [119, 0, 29, 30, 29, 60, 59, 60, 90, 89, 5, 100]) {
    assert.deepEqual(await jump(scratch.path("run"), time), [given[time]]);
  }
  assert.deepEqual(await jump(scratch.path("run"), 120), []);
});

Deno.test("a jump reads little of a long index, even when the stream is slightly out of order", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("run"), { limit: 1e9 }), timeOf = (i) => 10 * i + 3001 * (i % 3);
  for (const block of range(1500)) stream.write(range(100).map((i) => frame(RANC0, timeOf(100 * block + i))));
  await stream.end(timeOf(149_999));
  for (const i of [0, 99, 100, 75_001, 75_002, 149_999]) {
    let read = 0;
    const found = await watching(
      "readSync",
      (bytes, call) => (read += bytes.length, call()),
      () => jump(scratch.path("run"), timeOf(i)),
    );
    assert.deepEqual(found, [stream.given[i]]);
    assert.ok(read < scratch.read("run/run_0001-s000.index").length / 5, `${read} bytes`);
  }
});

Deno.test("any frames come back exactly and can be jumped to, whatever their order, times and ids", async () => {
  const time = fc.oneof(
    fc.bigInt(0n, 20n),
    fc.bigInt(2n ** 32n - 5n, 2n ** 32n + 5n),
    fc.bigInt(2n ** 64n - 5n, 2n ** 64n - 1n),
    fc.bigInt(0n, 2n ** 64n - 1n),
  );
  const id = fc.constantFrom(RANC0, RANC0, RANC0, CONF, HEAD, TRANSITION, BLOCK, 0x12345678);
  const size = fc.oneof({ arbitrary: fc.nat(60), weight: 20 }, {
    arbitrary: fc.integer({ min: 65_510, max: 65_520 }),
    weight: 1,
  });
  const batches = fc.array(fc.array(fc.tuple(id, time, size), { minLength: 1, maxLength: 6 }), { maxLength: 10 });
  await fc.assert(
    fc.asyncProperty(batches, async (batches) => {
      using scratch = new Scratch();
      const run = scratch.path("run"), stream = await Stream.begin(run), all = batches.flat();
      for (const batch of batches) {
        stream.write(batch.map(([id, time, size], i) => frame(id, time, new Uint8Array(size).fill(size), i)));
        await stream.pause(Number(batch[0][1]));
      }
      await stream.end(-Infinity);
      await assertHolds(run, stream.given);
      assert.deepEqual(await faultsOf(run), []);
      for (const [, time] of all.filter(([id]) => id === RANC0)) {
        const found = (await jump(run, time)).filter((bytes) => parse(bytes)[0].id === RANC0);
        assert.deepEqual(found, stream.given.filter((_, i) => all[i][0] === RANC0 && all[i][1] === time));
      }
    }),
    { seed: 6, numRuns: 40 },
  );
});

Deno.test("an enable too soon after another starts no chunk", async () => {
  using scratch = new Scratch();
  // The limit is so small that a chunk's head alone is past it.
  const stream = await Stream.begin(scratch.path("run"), { limit: 100 });
  stream.write(frames(0, 5));
  await stream.pause(5), await stream.pause(5);
  assert.equal(stream.writer.pastLimit, false);
  stream.write(frames(5, 5));
  await stream.end(9);
  assert.equal(chunksIn(scratch).length, 2);
  await assertHolds(scratch.path("run"), stream.given);
});

Deno.test("two runs in one process share no state, and neither is ever overwritten", async () => {
  using scratch = new Scratch();
  const first = await recordChunks(scratch.path("a"), 3), second = await recordChunks(scratch.path("b"), 2, { run: 2 });
  assert.deepEqual(chunksIn(scratch, "b"), ["run_0002-s000-c000.adf", "run_0002-s000-c001.adf"]);
  await assert.rejects(Stream.begin(scratch.path("a")), /never overwritten/);
  await assertHolds(scratch.path("a"), first);
  await assertHolds(scratch.path("b"), second);
});

Deno.test("two streams switch at one enable, and a small one does not", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), streams = await beginAll(run, ["record/00A", "record/00B", "small"]);
  for (const start of [0, 300, 600]) {
    for (const stream of start > 0 ? streams : []) await stream.pause(start);
    streams.forEach((stream, i) => stream.write(frames(start + i, i < 2 ? 100 : 1, 3)));
  }
  for (const stream of streams) await stream.end(900);
  assert.deepEqual(
    Map.groupBy(chunksIn(scratch), (name) => name.slice(9, 13)).values().map((a) => a.length).toArray(),
    [3, 3, 1],
  );
  const inOrder = (streams) => streams.flatMap(({ given }) => given).sort((a, b) => timesOf(a)[0] - timesOf(b)[0]);
  await assertHolds(run, inOrder(streams));
  assertSame((await readRun(run, { streams: ["record"] })).bytes, concat(inOrder(streams.slice(0, 2))));
  assertSame((await readRun(run, { streams: ["record/00B"] })).bytes, concat(streams[1].given));
  await assert.rejects(readRun(run, { streams: ["smal"] }), /has no stream "smal".*small/);
  assert.deepEqual(await jump(run, 301), [streams[1].given[100]]);
});

Deno.test("a run of over 1000 chunks is read after a move to a folder with -c in its name", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("run"), { limit: 100 }), moved = scratch.path("exp-c12-s3");
  for (const time of range(1002)) stream.write(frames(time, 1)), await stream.pause(time + 1);
  await stream.end(1002);
  Deno.renameSync(scratch.path("run"), moved);
  assert.ok(scratch.list(moved.split("/").at(-1)).includes("run_0001-s000-c1000.adf"));
  await assertHolds(moved, stream.given);
  assert.deepEqual(await jump(moved, 1000), [stream.given[1000]]);
  assert.deepEqual(await faultsOf(moved), []);
});

Deno.test("adjacent blocks are fetched by one read, and a transition or a new chunk starts another", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("run"), { limit: 100_000 }), stretches = [];
  for (const time of range(900)) {
    if (time === 200) await stream.transition("slowUpdate", time, { values: { bias: 5000 } });
    if (time === 600) await stream.pause(time);
    stream.write(frames(time, 1));
  }
  await stream.end(899);
  await watching("readSync", (bytes, call) => {
    const count = call();
    if (count >= 100 && Buffer.from(bytes.subarray(4, 8)).readUInt32LE() === RANC0) stretches.push((count + 32) / 132);
    return count;
  }, () => assertHolds(scratch.path("run"), stream.given));
  assert.deepEqual(stretches, [200, 400, 300]);
});

Deno.test("a batch, a step, a last chunk or a whole stream may hold no frame", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), [busy, idle] = await beginAll(run, ["busy", "idle"]);
  busy.write([]), busy.write(frames(0, 50));
  for (const kind of ["disable", "endStep", "beginStep", "enable"]) {
    await busy.transition(kind, 50), await idle.transition(kind, 50);
  }
  await busy.end(50), await idle.end(-Infinity);
  assert.equal(chunksIn(scratch).length, 3);
  await assertHolds(run, busy.given);
  assert.deepEqual(await faultsOf(run), []);
  const marks = parse((await readRun(run, { marks: true, streams: ["idle"] })).bytes);
  assert.deepEqual(
    marks.slice(1).map((mark) => contentOf(mark).kind).join(" "),
    "configure beginRun beginStep enable disable endStep beginStep enable disable endStep endRun",
  );
});

Deno.test("live, frames wait for a lagging stream, and its end lets the rest go", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"),
    [fast, slow] = await beginAll(run, ["fast", "slow"]),
    live = await Follower.open(run);
  fast.write(frames(0, 100, 2)), slow.write(frames(1, 10, 2));
  assert.deepEqual(timesOf((await live.catchUp()).bytes), range(20));
  assert.equal(await stateOf(run), "still being written");
  await fast.end(198), await slow.end(19);
  assert.deepEqual(timesOf((await live.catchUp()).bytes), [...range(20), ...range(90).map((i) => 20 + 2 * i)]);
  assert.deepEqual([live.ended, live.error, await stateOf(run)], [true, undefined, "good"]);
});

Deno.test("live, a stream with transitions alone holds the others back no further than its last", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"),
    [busy, idle] = await beginAll(run, ["busy", "idle"]),
    live = await Follower.open(run);
  busy.write(frames(0, 3000));
  await idle.transition("slowUpdate", 2000);
  assert.deepEqual(timesOf((await live.catchUp()).bytes), range(2000));
  assert.ok(live.parts.length >= 4, "the frames come in batches of the usual size");
  await busy.end(2999), await idle.end(2999);
  assertSame((await live.catchUp()).bytes, concat(busy.given));
});

Deno.test("a live reader ends at the end of the run, before the files are even closed", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("run")), live = await Follower.open(scratch.path("run"));
  stream.write(frames(0, 10));
  assert.equal((await live.catchUp()).ended, false);
  await stream.endRun(9);
  assert.deepEqual([(await live.catchUp()).ended, live.error], [true, undefined]);
  await stream.writer.close(true);
});

Deno.test("a reader that does not wait gives what is there, and says that more will come", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), stream = await Stream.begin(run, { streams: ["record", "late"] });
  stream.write(frames(0, 10));
  const { bytes, warnings, error } = await readRun(run, { wait: false });
  assert.deepEqual([timesOf(bytes), error], [range(10), undefined]);
  assert.match(warnings[0], /still being written/);
  assert.deepEqual(await jump(run, 7), [stream.given[7]]);
  await stream.end(9);
});

Deno.test("live, a stream that appears late is waited for", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), streams = ["late", "early"], early = await Stream.begin(run, { stream: 1, streams });
  early.write(frames(1, 10, 2));
  const live = await Follower.open(run);
  assert.equal((await live.catchUp()).bytes.length, 0);
  const late = await Stream.begin(run, { streams });
  late.write(frames(0, 10, 2));
  await late.end(18), await early.end(19);
  assert.deepEqual([timesOf((await live.catchUp()).bytes), live.error], [range(20), undefined]);
});

Deno.test("a stream that never appears is named after the others have been read, live or not", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), stream = await Stream.begin(run, { stream: 1, streams: ["absent", "present"] });
  stream.write(frames(0, 10));
  const live = await Follower.open(run, { patienceMs: 0 });
  assert.deepEqual(timesOf((await live.catchUp()).bytes), range(10));
  await stream.end(9);
  for (const { bytes, error } of [await live.catchUp(), await readRun(run)]) {
    assert.deepEqual(timesOf(bytes), range(10));
    assert.match(error, /s000\.index is missing, so the stream absent was not read/);
  }
});

Deno.test("chunks may take their final names in any order, also while they are read", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), given = await recordChunks(run, 3), names = chunksIn(scratch);
  const rename = (mask, from, to) =>
    names.forEach((name, i) => mask >> i & 1 && Deno.renameSync(`${run}/${name}${from}`, `${run}/${name}${to}`));
  for (const mask of range(8)) {
    rename(mask, "", ".inprogress");
    await assertHolds(run, given);
    let reads = 0;
    const renameInMidRead = (bytes, call) => {
      const count = call();
      if (count > 1500 && bytes[4] === (RANC0 & 0xff) && ++reads === 2) rename(mask, ".inprogress", "");
      return count;
    };
    await watching("readSync", renameInMidRead, () => assertHolds(run, given));
    assert.deepEqual(chunksIn(scratch), names);
  }
});

Deno.test("reading live gives what reading afterwards does, however writers and reader take turns", async () => {
  const turn = fc.tuple(fc.nat(2), fc.constantFrom("write", "write", "write", "conf", "pause", "read"), fc.nat(40));
  await fc.assert(
    fc.asyncProperty(fc.array(turn, { minLength: 30, maxLength: 50 }), async (turns) => {
      using scratch = new Scratch();
      const run = scratch.path("run"), streams = await beginAll(run, ["a", "b", "c"]), times = [0, 0, 0];
      const live = await Follower.open(run, { marks: true });
      for (const [i, action, count] of turns) {
        if (action === "read") await live.catchUp();
        else if (action === "pause") await streams[i].pause(times[i]);
        else if (action === "conf") streams[i].write([frame(CONF, 2n ** 60n)]);
        else streams[i].write(frames(times[i], count)), times[i] += count;
      }
      for (const [i, stream] of streams.entries()) await stream.end(times[i]);
      assertSame((await live.catchUp()).bytes, (await readRun(run, { marks: true })).bytes);
      const data = parse(live.bytes).filter(({ id }) => id === RANC0).map(({ timestamp }) => timestamp);
      assert.deepEqual(data, times.flatMap(range).sort((a, b) => a - b));
    }),
    { seed: 6, numRuns: 8 },
  );
});

Deno.test("streams are read in order though a time offset has put frames before the transition that they follow", async () => {
  using scratch = new Scratch();
  const folder = scratch.path("run_0001"), streams = ["a", "b", "c", "d"], after = [100, 98, 95, 97];
  for (const [index, time] of after.entries()) {
    const stream = await Stream.begin(folder, { stream: index, streams });
    stream.write(frames(index, 1));
    await stream.pause(100);
    stream.write(frames(time, 2, 10));
    await stream.end(200);
  }
  assert.deepEqual(timesOf((await readRun(folder)).bytes), [0, 1, 2, 3, 95, 97, 98, 100, 105, 107, 108, 110]);
});
