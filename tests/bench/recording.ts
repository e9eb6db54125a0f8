// Recording: its speed against a plain copy, the look-up of a timestamp, and what is left after kill -9.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { seededRandom } from "../../kernels/common/random.ts";
import { median } from "../../kernels/common/statistics.ts";
import { BatchPool, BatchWriter, Catalogue, Frame, layout } from "../../runtime/adf/mod.ts";
import { RunReader } from "../../runtime/storage/run/reader.ts";
import { killAndRecover } from "../support/kills.ts";
import { ROOT } from "../support/programs.ts";
import { type Row, Workbench } from "./workbench.ts";

const ANCILLARY_ID = 0xfa0201a0;
const TICKS_APART = 2000;
const FIRST_TICK = 2 ** 40;

function writeInput(path: string, frames: number, frameBytes: number): void {
  using file = Deno.createSync(path);
  const writer = new BatchWriter(new BatchPool()), view = new Frame();
  for (let frame = 0; frame < frames; frame++) {
    const offset = writer.blank(ANCILLARY_ID, frameBytes);
    view.moveTo(writer.data, offset).timestamp = FIRST_TICK + TICKS_APART * frame;
    view.setU32(layout.KEY_BYTES, frame);
    if (!writer.full && frame < frames - 1) continue;
    for (const batch of frame < frames - 1 ? writer.takeFull() : writer.take()) {
      file.writeSync(batch.frames), writer.pool.giveBack(batch);
    }
  }
  file.syncSync();
}

const record = async (bench: Workbench, chunk: string): Promise<number> =>
  (await bench.agaflow(["run", "record", "--set", "input=in.adf", "--set", `chunk_size=${chunk}`, "--out", "out"]))
    .seconds;

function copyWithSync(bench: Workbench): number {
  const start = performance.now();
  const { status, stderr } = spawnSync("dd", ["if=in.adf", "of=out", "bs=1M", "conv=fsync"], { cwd: bench.folder });
  if (status !== 0) throw new Error(`dd failed: ${stderr}`);
  return (performance.now() - start) / 1000;
}

const COPY_BYTES = 4e9, ROUNDS = 5;

/** Both are timed from the command's start to its end. Disks are erratic, so they take turns, and medians count. */
export async function* recordingSpeed(): AsyncGenerator<Row> {
  for (const frameBytes of [8088, 128]) {
    using bench = new Workbench();
    writeInput(bench.path("in.adf"), Math.floor(COPY_BYTES / frameBytes), frameBytes);
    const copies = [], recordings = [];
    for (let round = 0; round < ROUNDS; round++) {
      copies.push(copyWithSync(bench));
      Deno.removeSync(bench.path("out"));
      recordings.push(await record(bench, "1 GB"));
      Deno.removeSync(bench.path("out"), { recursive: true });
    }
    const figure = `recording 4 GB of ${frameBytes}-byte frames`;
    yield { figure, value: COPY_BYTES / median(recordings) / 1e6, unit: "MB/s" };
    yield {
      figure: `${figure}, against dd with fsync`,
      value: median(copies) / median(recordings),
      unit: "x",
      atLeast: 0.8,
    };
  }
}

/** Milliseconds from the folder's name to the frame, with its block's checksum verified. */
export async function timeLookUp(folder: string, ticks: number): Promise<number> {
  const catalogue = new Catalogue(), pool = new BatchPool(), start = performance.now();
  using reader = await RunReader.open(folder, { catalogue, span: [BigInt(ticks), BigInt(ticks)], wait: false });
  let found = 0;
  for (let batch; (batch = await reader.next(pool));) {
    for (let frame = 0; frame < batch.count; frame++) found += Number(batch.timestamp(frame) === ticks);
  }
  if (found !== 1) throw new Error(`${found} frames have the timestamp ${ticks}`);
  return performance.now() - start;
}

const LOOK_UP_FRAMES = 10e6, LOOK_UPS = 200, FRESH_LOOK_UPS = 9;

export async function* recordingLookUp(): AsyncGenerator<Row> {
  using bench = new Workbench();
  writeInput(bench.path("in.adf"), LOOK_UP_FRAMES, 128);
  await record(bench, "100 MB");
  const run = bench.path("out/run_0001"), random = seededRandom("look-up"), times = [];
  const anyTick = (): number => FIRST_TICK + TICKS_APART * Math.floor(random.between(0, LOOK_UP_FRAMES));
  for (let round = 0; round < LOOK_UPS; round++) times.push(await timeLookUp(run, anyTick()));
  const fresh = Array.from({ length: FRESH_LOOK_UPS }, () => {
    const call = `(await import("${import.meta.url}")).timeLookUp(${JSON.stringify(run)}, ${anyTick()})`;
    const args = ["eval", "--config", join(ROOT, "deno.json"), `console.log(String(await ${call}))`];
    return parseFloat(String(spawnSync(Deno.execPath(), args).stdout));
  });
  const figure = "look-up of a timestamp in 10 million frames";
  yield { figure: `${figure}, a process's first`, value: median(fresh), unit: "ms", atMost: 10 };
  yield { figure: `${figure}, later ones`, value: median(times), unit: "ms", atMost: 10 };
}

const KILLS = 200;

export async function* recordingKills(): AsyncGenerator<Row> {
  let failures = 0, longestLoss = 0;
  for (let seed = 0; seed < KILLS; seed++) {
    try {
      longestLoss = Math.max(longestLoss, await killAndRecover(seed));
    } catch (error) {
      failures++, console.error(`kill ${seed}: ${(error as Error).message}`);
    }
  }
  yield { figure: `of ${KILLS} seeded kills, those not recovered in full`, value: failures, unit: "kills", atMost: 0 };
  yield {
    figure: "the longest that a lost frame had been in the program",
    value: longestLoss,
    unit: "ms",
    atMost: 1000,
  };
}
