// Records and reads runs through the storage alone, so that a test decides when each stream does what.
import assert from "node:assert/strict";
import { Batch, BatchPool, Catalogue } from "../../runtime/adf/mod.ts";
import { RunFolder } from "../../runtime/storage/run/folder.ts";
import { RunReader } from "../../runtime/storage/run/reader.ts";
import { recoverRun } from "../../runtime/storage/run/recover.ts";
import { verifyRun } from "../../runtime/storage/run/verify.ts";
import { StreamWriter } from "../../runtime/storage/run/writer.ts";
import { concat, frame, parse, RANC0, range } from "./frames.ts";

export const HEAD = 0xfa7a0201, TRANSITION = 0xfa7a0202, BLOCK = 0xfa7a0203;

/** Frames of 100 bytes, no two alike. */
export const frames = (first, count, step = 1) =>
  range(count).map((i) => frame(RANC0, first + step * i, new Uint8Array(80).fill(first + i), i));

export const timesOf = (stream) => parse(stream).map(({ timestamp }) => timestamp);
export const contentOf = ({ bytes }) => JSON.parse(new TextDecoder().decode(bytes.subarray(20, -4)));
export const assertSame = (actual, expected, what = "") =>
  assert.ok(Buffer.from(actual).equals(expected), `${what} ${actual.length} bytes differ from ${expected.length}`);

export class Stream {
  /** All the frames that it was given. */
  given = [];

  static async begin(folder, { run = 1, stream = 0, streams = ["record"], limit = 4000, values } = {}) {
    const self = new Stream();
    self.writer = new StreamWriter({ folder, run, stream, streams, limit, actors: [{ name: "record" }] });
    for (const kind of ["configure", "beginRun"]) await self.transition(kind, 0);
    await self.transition("beginStep", 0, { values });
    await self.transition("enable", 0);
    return self;
  }

  transition(kind, timestamp, more = {}) {
    return this.writer.transition({ kind, timestamp, ...more });
  }

  write(frames) {
    const batch = new Batch(concat(frames).buffer);
    for (const one of frames) batch.commit(0, 0), this.given.push(one);
    this.writer.write(batch);
  }

  async pause(timestamp) {
    for (const kind of ["disable", "enable"]) await this.transition(kind, timestamp);
  }

  async endRun(timestamp) {
    for (const kind of ["disable", "endStep"]) await this.transition(kind, timestamp);
    await this.transition("endRun", timestamp, { whole: true });
  }

  async end(timestamp) {
    await this.endRun(timestamp);
    await this.writer.close(true);
  }
}

/** One stream of `chunks` chunks, each of two blocks of 15 frames; timestamps count from 0. Returns its frames. */
export async function recordChunks(folder, chunks, settings) {
  const stream = await Stream.begin(folder, settings);
  for (const chunk of range(chunks)) {
    if (chunk > 0) await stream.pause(30 * chunk);
    stream.write(frames(30 * chunk, 15));
    stream.write(frames(30 * chunk + 15, 15));
  }
  await stream.end(30 * chunks - 1);
  return stream.given;
}

export class Follower {
  parts = [];
  warnings = [];
  error;
  ended = false;
  #pool = new BatchPool(50_000);

  static async open(folder, reading = {}) {
    const self = new Follower(), warn = (message) => self.warnings.push(message);
    self.reader = await RunReader.open(folder, { catalogue: new Catalogue(), warn, ...reading });
    return self;
  }

  get bytes() {
    return concat(this.parts);
  }

  /** Reads until the reader has to wait, or has ended. */
  async catchUp() {
    while (!this.ended) {
      const batch = await this.reader.next(this.#pool).catch((error) => void (this.error = error.message));
      if (batch?.count === 0) break;
      if (batch) this.parts.push(batch.frames.slice()), this.#pool.giveBack(batch);
      else this.ended = true, this.reader[Symbol.dispose]();
    }
    return this;
  }
}

export async function readRun(folder, reading) {
  const follower = await Follower.open(folder, reading);
  while (!follower.ended) await follower.catchUp();
  return follower;
}

export async function assertHolds(folder, given) {
  const { bytes, error } = await readRun(folder);
  assert.equal(error, undefined);
  assertSame(bytes, concat(given));
}

/** The frames that a jump to this timestamp finds. */
export async function jump(folder, timestamp) {
  const ticks = BigInt(timestamp), { bytes, error } = await readRun(folder, { span: [ticks, ticks], wait: false });
  if (error) throw new Error(error);
  return parse(bytes).map(({ bytes }) => bytes).filter((bytes) => Buffer.from(bytes).readBigUInt64LE(12) === ticks);
}

export const stateOf = async (folder) => (await RunFolder.open(folder)).status().state;
export const faultsOf = async (folder) => verifyRun(await RunFolder.open(folder)).flatMap(({ faults }) => faults);
export const recover = async (folder) => await recoverRun(await RunFolder.open(folder));

/** While `work` runs, `spy` gets the bytes of each call of a method of files, and a function that makes the call. */
export async function watching(method, spy, work) {
  const original = Deno.FsFile.prototype[method];
  Deno.FsFile.prototype[method] = function (...args) {
    return spy(args[0], (bytes = args[0]) => original.call(this, bytes));
  };
  try {
    return await work();
  } finally {
    Deno.FsFile.prototype[method] = original;
  }
}
