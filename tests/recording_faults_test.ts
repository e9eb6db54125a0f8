// What a crash, a full disk and damage do to a recorded run.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { crc32 } from "node:zlib";
import { concat, parse, range } from "./support/frames.ts";
import {
  assertHolds,
  assertSame,
  faultsOf,
  frames,
  readRun,
  recordChunks,
  recover,
  stateOf,
  Stream,
  timesOf,
  watching,
} from "./support/recording.ts";
import { Scratch } from "./support/run.ts";

const INDEX = "run/run_0001-s000.index", chunk = (number) => `run/run_0001-s000-c00${number}.adf`;
const contents = (scratch, folder = "run") =>
  scratch.list(folder).map((name) => [name, scratch.read(`${folder}/${name}`)]);

function flip(scratch, name, at, bit = at % 8) {
  const bytes = scratch.read(name);
  bytes[at] ^= 1 << bit;
  scratch.write(name, bytes);
}

/** The frames of `given` that lie whole in the chunks of a folder. */
function wholeIn(scratch, folder, given) {
  const chunks = Buffer.concat(
    contents(scratch, folder).filter(([name]) => name.includes(".adf")).map(([, all]) => all),
  );
  return given.filter((bytes) => chunks.includes(bytes));
}

Deno.test("a crash before, in the middle of or after any write loses no whole frame", async () => {
  using scratch = new Scratch();
  const copies = [];
  // A copy holds no lock, so it is what a kill at this moment leaves.
  function copy() {
    const name = `copy${copies.push(`copy${copies.length}`) - 1}`;
    Deno.mkdirSync(scratch.path(name));
    for (const file of scratch.list("run")) {
      const final = file.replace(".inprogress", "");
      try {
        scratch.write(`${name}/${file}`, Buffer.from(scratch.read(`run/${file}`)));
      } catch {
        scratch.write(`${name}/${final}`, scratch.read(`run/${final}`));
      }
    }
  }
  const inHalves = (
    bytes,
    write,
  ) => (copy(),
    write(bytes.subarray(0, bytes.length * 0.55)),
    copy(),
    write(bytes.subarray(bytes.length * 0.55)),
    bytes.length);
  const given = await watching("writeSync", inHalves, () => recordChunks(scratch.path("run"), 2));
  assert.ok(copies.length > 60);
  // The first two come before the index has its head, when there is nothing yet to recover.
  for (const name of copies.slice(2)) {
    const folder = scratch.path(name), whole = wholeIn(scratch, name, given), before = await readRun(folder);
    assert.match(before.error, /is cut off.*runs recover/, name);
    assertSame(before.bytes, concat(whole).subarray(0, before.bytes.length), name);
    assert.deepEqual((await recover(folder)).map(({ state, faults }) => [state, faults]), [["aborted", []]], name);
    await assertHolds(folder, whole);
    assert.deepEqual(await faultsOf(folder), [], name);
    for (const [file, bytes] of contents(scratch, name)) {
      if (!file.endsWith(".index.aborted")) assert.ok(file.endsWith(".adf") && parse(bytes));
    }
  }
});

Deno.test("a disk that fills up during any write leaves whole files that agree, marked incomplete", async () => {
  // The opening transitions take ten writes.
  for (let writes = 10, failed = true; failed; writes++) {
    using scratch = new Scratch();
    const run = scratch.path("run"), kept = [];
    let left = writes, stream;
    const filling = (bytes, write) => {
      if (left-- < 0) throw new Error("No space left on device");
      return write(left < 0 ? bytes.subarray(0, bytes.length >> 1) : bytes);
    };
    await watching("writeSync", filling, async () => {
      stream = await Stream.begin(run);
      try {
        for (const start of [0, 30]) {
          stream.write(frames(start, 30)), kept.push(...frames(start, 30));
          await stream.pause(start + 30);
        }
        await stream.endRun(60), failed = false;
      } catch (error) {
        assert.match(error.message, /cannot be written past byte \d+: No space left/);
        await stream.endRun(60);
      }
      await stream.writer.close(true);
    });
    assert.equal(await stateOf(run), failed ? "incomplete" : "good");
    assert.deepEqual(await faultsOf(run), []);
    await assertHolds(run, kept);
    assert.deepEqual(scratch.list("run").filter((name) => name.endsWith(".inprogress")), []);
  }
});

Deno.test("verify finds a bit flipped in any byte of any file, and a reader never gives a wrong frame", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run"), stream = await Stream.begin(run, { limit: 100 });
  stream.write(frames(0, 2)), await stream.pause(2), stream.write(frames(2, 1)), await stream.end(2);
  const all = concat(stream.given);
  for (const name of [chunk(0), chunk(1), INDEX]) {
    using file = Deno.openSync(scratch.path(name), { write: true });
    for (const [at, byte] of scratch.read(name).entries()) {
      const put = (value) => (file.seekSync(at, Deno.SeekMode.Start), file.writeSync(Uint8Array.of(value)));
      put(byte ^ 1 << at % 8);
      assert.ok((await faultsOf(run))[0]?.includes(name), `byte ${at} of ${name}`);
      const { bytes, error } = await readRun(run);
      assertSame(bytes, error ? all.subarray(0, bytes.length) : all);
      put(byte);
    }
  }
  assert.deepEqual(await faultsOf(run), []);
});

Deno.test("an index that is damaged, cut short or lost is rebuilt byte for byte, and a sound run is left alone", async () => {
  using scratch = new Scratch();
  const run = scratch.path("run");
  await recordChunks(run, 3);
  const before = contents(scratch), index = scratch.read(INDEX), lastEntry = Buffer.from(index).lastIndexOf("AGIX");
  for (
    const harm of [
      () => flip(scratch, INDEX, 100),
      () => flip(scratch, INDEX, index.length >> 1),
      () => scratch.write(INDEX, index.subarray(0, lastEntry)),
      () => scratch.write(INDEX, ""),
      () => Deno.removeSync(scratch.path(INDEX)),
    ]
  ) {
    harm();
    assert.match((await readRun(run)).error, /s000\.index is (damaged|missing).*runs recover/);
    assert.equal((await faultsOf(run)).length, 1);
    assert.deepEqual((await recover(run))[0].faults, []);
    assert.deepEqual(contents(scratch), before);
  }
  assert.deepEqual((await recover(run))[0].repairs, []);
});

Deno.test("a damaged block stops a reader; recovery leaves it on the disk and makes the rest readable", async () => {
  // In a block's data; then in the length and in the checksum that its mark gives, which costs no frame.
  for (const shift of [50, -12, -8]) {
    using scratch = new Scratch();
    const run = scratch.path("run"), given = await recordChunks(run, 3);
    flip(scratch, chunk(1), Buffer.from(scratch.read(chunk(1))).indexOf(given[30]) + shift);
    const damaged = scratch.read(chunk(1)), { bytes, error } = await readRun(run);
    if (shift > 0) {
      assert.deepEqual(timesOf(bytes), range(30));
      assert.match(error, /c001\.adf is damaged: bytes \d+ to \d+/);
    }
    const [{ state, faults }] = await recover(run);
    assert.deepEqual([state, faults.length, scratch.read(chunk(1))], ["incomplete", 1, damaged]);
    await assertHolds(run, shift > 0 ? given.toSpliced(30, 15) : given);
    assert.match((await readRun(run)).warnings[0], /marked incomplete/);
    assert.deepEqual(await faultsOf(run), faults);
  }
});

Deno.test("a chunk that is missing, or is another run's, is named; recovery does without it until it is back", async () => {
  for (const [number, swap] of [[0, false], [1, false], [2, false], [1, true]]) {
    using scratch = new Scratch();
    const run = scratch.path("run"), given = await recordChunks(run, 3), original = scratch.read(chunk(number));
    Deno.removeSync(scratch.path(chunk(number)));
    if (swap) {
      const other = await Stream.begin(scratch.path("other/run"));
      other.write(frames(500, 30)), await other.pause(530), other.write(frames(530, 40)), await other.end(570);
      scratch.write(chunk(1), scratch.read(`other/${chunk(1)}`));
    }
    const { bytes, error } = await readRun(run);
    assert.deepEqual(timesOf(bytes), range(30 * number));
    assert.ok(error.includes(chunk(number)));
    assert.deepEqual(await faultsOf(run), [
      `${scratch.path(chunk(number))} ${swap ? "belongs to another run, stream or place" : "is missing"}`,
    ]);
    await recover(run);
    await assertHolds(run, given.toSpliced(30 * number, 30));
    scratch.write(chunk(number), original);
    await recover(run);
    await assertHolds(run, given);
  }
});

Deno.test("a finished chunk that was cut short in a copy is noticed, even between two blocks", async () => {
  for (const [number, frame, shift] of [[1, 50, 7], [1, 45, -32], [2, 80, 7], [2, 75, -32]]) {
    using scratch = new Scratch();
    const run = scratch.path("run"),
      given = await recordChunks(run, 3),
      bytes = Buffer.from(scratch.read(chunk(number)));
    scratch.write(chunk(number), bytes.subarray(0, bytes.indexOf(given[frame]) + shift));
    assert.match((await readRun(run)).error, new RegExp(`c00${number}.adf is cut off`));
    assert.notDeepEqual(await faultsOf(run), []);
    assert.equal((await recover(run))[0].state, "incomplete");
    await assertHolds(run, given.toSpliced(frame, 30 * number + 30 - frame));
  }
});

Deno.test("the zeros that a power cut leaves at the end of a chunk are set aside, not taken for frames", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("live")), name = `${chunk(0)}.inprogress`;
  stream.write(frames(0, 10)), stream.write(frames(10, 10));
  cpSync(scratch.path("live"), scratch.path("run"), { recursive: true });
  await assert.rejects(recover(scratch.path("live")), /still being written/);
  await stream.end(19);
  const torn = scratch.read(name).fill(0, -450);
  scratch.write(name, torn);
  assert.match((await recover(scratch.path("run")))[0].faults[0], /moved to .*\.damaged/);
  await assertHolds(scratch.path("run"), stream.given.slice(0, 10));
  assertSame(concat(contents(scratch).slice(0, 2).map(([, bytes]) => bytes)), torn);
});

Deno.test("a crash that comes before a stream has begun, or during a recovery, is recovered from too", async () => {
  using scratch = new Scratch();
  const stream = await Stream.begin(scratch.path("live"), { streams: ["first", "unborn"] }), run = scratch.path("run");
  stream.write(frames(0, 10));
  cpSync(scratch.path("live"), run, { recursive: true });
  cpSync(scratch.path("live"), scratch.path("again"), { recursive: true });
  await stream.end(9);
  scratch.write("again/run_0001-s000.index.inprogress", "");
  assert.deepEqual((await recover(run)).flatMap(({ faults }) => faults), []);
  await recover(scratch.path("again"));
  for (const folder of [run, scratch.path("again")]) {
    await assertHolds(folder, stream.given);
    assert.equal(await stateOf(folder), "aborted");
  }
});

Deno.test("a run of a later format is refused, and left as it is", async () => {
  using scratch = new Scratch();
  await recordChunks(scratch.path("run"), 1);
  Deno.removeSync(scratch.path(INDEX));
  const bytes = Buffer.from(scratch.read(chunk(0))), end = bytes.readUInt32LE(0) - 4;
  bytes.write('"format":2', bytes.indexOf('"format":1'));
  bytes.writeUInt32LE(crc32(bytes.subarray(0, end)), end);
  scratch.write(chunk(0), bytes);
  await assert.rejects(recover(scratch.path("run")), /has format 2, and this agaflow reads format 1/);
  assert.equal(scratch.list("run").length, 1);
});
