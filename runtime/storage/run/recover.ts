// Makes a run readable again after a crash or damage. It removes nothing but the start of a frame that was never
// finished, and can itself be killed and run again.
import { existsSync } from "node:fs";
import { InputError } from "../../adf/mod.ts";
import { OutputFile, writeOutputFile } from "../output_file.ts";
import { FileWindow } from "./file_window.ts";
import { isFinished, OUTCOMES, type RunFolder, type RunOutcome, type State, type StreamFiles } from "./folder.ts";
import { BLOCK_MARK_BYTES, blockMark, damageIn } from "./marks.ts";
import type { RunFile } from "./names.ts";
import { Survey, type Tail } from "./survey.ts";
import { listingsOf, type Progress, type StreamReport, verifyStream } from "./verify.ts";
import { syncFolder } from "./writer.ts";

export interface Recovery extends StreamReport {
  /** What was done; nothing, if the stream was sound. */
  repairs: string[];
}

async function setAside(path: string, name: string, { offset, bytes }: Tail): Promise<void> {
  using file = FileWindow.open(path)!;
  await writeOutputFile(name, file.read(offset, bytes));
}

/** Cutting comes first: until its mark is rewritten, the block still reads as one that was not written to its end. */
function finishChunk(path: string, tail: Tail | undefined): void {
  using file = Deno.openSync(path, { write: true });
  if (tail) file.truncateSync(tail.offset);
  if (tail?.block) {
    const { offset, size, checksum } = tail.block;
    file.seekSync(offset - BLOCK_MARK_BYTES, Deno.SeekMode.Start);
    file.writeSync(blockMark(offset - BLOCK_MARK_BYTES, size, checksum));
  }
  file.syncSync();
  if (file.statSync().size === 0) Deno.removeSync(path);
  else Deno.renameSync(path, path.replace(/\.(inprogress|incomplete)$/, ""));
}

function outcomeOf(state: State, survey: Survey, unfinished: boolean, lost: boolean): RunOutcome {
  if (state === "cut off" || state === "aborted") return "aborted";
  if (state === "missing" && (unfinished || survey.last?.kind !== "endRun")) return "aborted";
  return state === "incomplete" || lost || !survey.endsWhole ? "incomplete" : "good";
}

async function rebuild(files: StreamFiles, listing: RunFile[], progress?: Progress): Promise<Recovery> {
  const { state, frames: listed } = files.status(), survey = new Survey(files, listing);
  const index = new OutputFile(files.indexPath), toFinish = new Map<string, Tail | undefined>();
  const faults = survey.damage, repairs = [];
  survey.run({
    entry: (bytes) => index.write(bytes),
    chunk(path, tail): void {
      progress?.();
      if (tail || !path.endsWith(".adf") || Deno.statSync(path).size === 0) toFinish.set(path, tail);
    },
  });
  for (const [path, tail] of toFinish) {
    if (tail?.cut) repairs.push(`${path} ended inside a frame, and is cut back to byte ${tail.offset}`);
    else if (tail) {
      const name = `${path}.${tail.offset}.damaged`;
      await setAside(path, name, tail);
      faults.push(`${damageIn(path, tail.offset, tail.offset + tail.bytes)}, and are moved to ${name}`);
    }
    finishChunk(path, tail);
  }
  const lost = listed - survey.frames;
  if (lost > 0) repairs.push(`${lost} frames that the index of the stream ${files.name} listed are no longer in it`);
  const outcome = outcomeOf(state, survey, toFinish.size > 0, lost > 0 || faults.length > 0);
  await index.close(outcome === "good", outcome);
  for (const other of OUTCOMES.filter((other) => other !== outcome).map((other) => files.indexPathFor(other))) {
    if (existsSync(other)) Deno.removeSync(other);
  }
  repairs.push(`${files.indexPathFor(outcome)} is rebuilt`);
  return { stream: files.name, state: outcome, frames: survey.frames, chunks: survey.chunks, faults, repairs };
}

/** The faults that it reports are data that the new index leaves out. */
export async function recoverRun(run: RunFolder, progress?: Progress): Promise<Recovery[]> {
  const { state } = run.status(), recoveries: Recovery[] = [];
  if (state === "still being written") throw new InputError(`${run.path} is still being written, so it is left alone`);
  for (const [stream, listing] of listingsOf(run).entries()) {
    const files = run.streams[stream];
    const report = isFinished(files.state()) ? verifyStream(files, listing, progress) : undefined;
    const recovery = report?.faults.length === 0 ? { ...report, repairs: [] } : await rebuild(files, listing, progress);
    // A crash may have come before the stream began.
    if (listing.length === 0 && state !== "cut off") recovery.faults.push(`the stream ${files.name} has no file`);
    recoveries.push(recovery);
  }
  syncFolder(run.path);
  return recoveries;
}
