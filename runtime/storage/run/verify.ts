// Checks every byte of a run: the chunks against their checksums, and the index against one made anew from them.
import { Buffer } from "node:buffer";
import { isFinished, type RunFolder, type StreamFiles, type StreamStatus } from "./folder.ts";
import { damageIn } from "./marks.ts";
import { listRunFiles, type RunFile } from "./names.ts";
import { Survey } from "./survey.ts";

export interface StreamReport extends StreamStatus {
  /** What is wrong with the files as they are now. */
  faults: string[];
}

/** Told of each chunk that has been read. */
export type Progress = () => void;

export function verifyStream(files: StreamFiles, listing: RunFile[], progress?: Progress): StreamReport {
  const state = files.state(), survey = new Survey(files, listing), faults = survey.damage;
  using index = isFinished(state) ? files.openIndex() : undefined;
  let position = 0, differsAt: number | undefined;
  survey.run({
    live: state === "still being written",
    entry(bytes): void {
      if (index && Buffer.compare(index.read(position, bytes.length), bytes) !== 0) differsAt ??= position;
      position += bytes.length;
    },
    chunk(path, tail): void {
      progress?.();
      if (tail?.cut) faults.push(`${path} is cut off: it is whole only up to byte ${tail.offset}`);
      else if (tail) faults.push(damageIn(path, tail.offset, tail.offset + tail.bytes));
    },
  });
  if (state === "missing") faults.push(`${files.indexPath} is missing`);
  if (state === "cut off") faults.push(`the recorder of the stream ${files.name} is gone and did not finish`);
  // An index cannot agree with damaged chunks.
  if (index && faults.length === 0) {
    if (index.size !== position) differsAt ??= position;
    if (state === "good" && !survey.endsWhole) faults.push(`the stream ${files.name} is marked good, but has no end`);
    else if (differsAt !== undefined) faults.push(`${index.path} does not match the chunks from its byte ${differsAt}`);
  }
  return { stream: files.name, state, frames: survey.frames, chunks: survey.chunks, faults };
}

/** The files of each of the run's streams. */
export function listingsOf(run: RunFolder): RunFile[][] {
  const listings = Map.groupBy(
    listRunFiles(run.path).filter((file) => file.run === run.number),
    ({ stream }) => stream,
  );
  return run.streams.map((_, stream) => listings.get(stream) ?? []);
}

export const verifyRun = (run: RunFolder, progress?: Progress): StreamReport[] =>
  listingsOf(run).map((listing, stream) => verifyStream(run.streams[stream], listing, progress));
