// Feeds the real command through a pipe, kills it with SIGKILL at a seeded moment, and checks what recovery keeps.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Random, seededRandom } from "../../kernels/common/random.ts";
import { BatchPool, Catalogue } from "../../runtime/adf/mod.ts";
import { RunFolder } from "../../runtime/storage/run/folder.ts";
import { listRunFiles } from "../../runtime/storage/run/names.ts";
import { RunReader } from "../../runtime/storage/run/reader.ts";
import { recoverRun } from "../../runtime/storage/run/recover.ts";
import { verifyRun } from "../../runtime/storage/run/verify.ts";
import { COMMAND } from "./programs.ts";

const ANCILLARY_ID = 0xfa0201a0;

interface Piece {
  bytes: Uint8Array;
  /** When the pipe had taken all of it. */
  fedAt: number;
}

function* piecesOf(random: Random, framesAPiece: number): Generator<Uint8Array, never> {
  const longest = 2 ** random.between(6, 15);
  for (let number = 0;;) {
    const lengths = Array.from({ length: framesAPiece }, () => Math.floor(random.between(20, longest)));
    const piece = Buffer.alloc(lengths.reduce((sum, length) => sum + length), number % 251);
    let at = 0;
    for (const length of lengths) {
      piece.writeUInt32LE(length, at);
      piece.writeUInt32LE(ANCILLARY_ID, at + 4);
      piece.writeBigUInt64LE(1000n * BigInt(number++), at + 12);
      at += length;
    }
    yield piece;
  }
}

/** The bytes of the whole data frames in a folder's chunks, found by their keys alone. */
function bytesInChunks(folder: string): number {
  let total = 0;
  for (const { path } of listRunFiles(folder).filter(({ chunk }) => chunk !== undefined)) {
    const bytes = Buffer.from(Deno.readFileSync(path).buffer);
    for (let at = 0; at + 20 <= bytes.length && at + bytes.readUInt32LE(at) <= bytes.length;) {
      if (bytes.readUInt32LE(at + 4) === ANCILLARY_ID) total += bytes.readUInt32LE(at);
      at += bytes.readUInt32LE(at);
    }
  }
  return total;
}

async function feedAndKill(out: string, seed: number): Promise<{ pieces: Piece[]; killedAt: number }> {
  // Even seeds keep the recorder busy, so that the kill finds it at work; odd ones would show frames that it holds back.
  const random = seededRandom(`kill ${seed}`), paced = seed % 2 === 1;
  const chunkSize = Math.round(2 ** random.between(15, 23)), lifeMs = random.between(1, paced ? 1500 : 200);
  const child = new Deno.Command(Deno.execPath(), {
    args: [
      ...COMMAND,
      ...["run", "record", "--set", "input=/dev/stdin", "--set", `chunk_size=${chunkSize} B`, "--out", out],
    ],
    stdin: "piped",
    stdout: "null",
    stderr: "piped",
  }).spawn();
  const output = child.output(), pipe = child.stdin.getWriter(), pieces: Piece[] = [];
  let killedAt = 0, ended = false;
  output.then(() => ended = true);
  while (!ended && !existsSync(join(out, "run_0001", "run_0001-s000-c000.adf.inprogress"))) await sleep(1);
  const killing = sleep(lifeMs).then(() => (killedAt = performance.now(), ended || child.kill("SIGKILL")));
  for (const bytes of piecesOf(random, paced ? 5 : 200)) {
    const piece = { bytes, fedAt: Infinity };
    pieces.push(piece);
    if (!await pipe.write(bytes).then(() => piece.fedAt = performance.now(), () => 0) || killedAt) break;
    if (paced) await sleep(random.between(0, 40));
  }
  await killing;
  await pipe.close().catch(() => {});
  const { signal, stderr } = await output;
  assert.equal(signal, "SIGKILL", new TextDecoder().decode(stderr));
  return { pieces, killedAt };
}

/** Throws unless every whole frame is kept. Returns how many ms before the kill the first lost frame had been fed. */
export async function killAndRecover(seed: number): Promise<number> {
  const out = Deno.makeTempDirSync(), folder = join(out, "run_0001");
  try {
    const { pieces, killedAt } = await feedAndKill(out, seed), whole = bytesInChunks(folder);
    const run = await RunFolder.open(folder), pool = new BatchPool(), kept = [];
    assert.equal(run.status().state, "cut off");
    assert.deepEqual((await recoverRun(run)).flatMap(({ faults }) => faults), []);
    assert.deepEqual(verifyRun(run).map(({ state, faults }) => [state, faults]), [["aborted", []]]);
    using reader = await RunReader.open(folder, { catalogue: new Catalogue() });
    for (let batch; (batch = await reader.next(pool));) kept.push(batch.frames);
    const fed = Buffer.concat(pieces.map(({ bytes }) => bytes));
    assert.ok(Buffer.concat(kept).equals(fed.subarray(0, whole)), "the run is not the whole frames that were written");
    let end = 0;
    return Math.max(0, killedAt - (pieces.find(({ bytes }) => (end += bytes.length) > whole)?.fedAt ?? killedAt));
  } finally {
    Deno.removeSync(out, { recursive: true });
  }
}
