// Writes one stream of a run. Nothing is buffered, and the index follows the data, so a kill loses no frame that has
// come this far and leaves no entry that points at nothing.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { crc32 } from "node:zlib";
import { type Batch, InputError } from "../../adf/mod.ts";
import type { RunInfo, Transition, TransitionKind } from "../../sdk/transition.ts";
import { RunningChecksum } from "../fingerprints.ts";
import { namesOf, OutputFile } from "../output_file.ts";
import { StreamFiles } from "./folder.ts";
import { Indexer } from "./index_file.ts";
import {
  BLOCK_BYTES,
  BLOCK_FRAMES,
  BLOCK_MARK_BYTES,
  blockMark,
  FORMAT_VERSION,
  type Head,
  headMark,
  type StoredTransition,
  transitionMark,
} from "./marks.ts";
import { streamLabel } from "./names.ts";

export interface Recording extends Pick<Head, "run" | "stream" | "streams"> {
  /** The run's own folder. */
  folder: string;
  /** The bytes past which a chunk should end. */
  limit: number;
  actors: RunInfo["actors"];
}

/** Chunks that may be waiting for the disk at once. */
const MOST_CLOSING = 8;
/** The latest of each is repeated at the start of a chunk. */
const LASTING: TransitionKind[] = ["configure", "beginRun", "beginStep", "slowUpdate"];

/** Makes the names of the files in a folder as safe from a power cut as their contents. */
export function syncFolder(folder: string): void {
  using handle = Deno.openSync(folder);
  handle.syncSync();
}

export class StreamWriter {
  #files: StreamFiles;
  #indexer = new Indexer();
  /** Of the data alone, which a replay reproduces wherever its chunks end. */
  #checksum = new RunningChecksum("stream");
  #index: OutputFile;
  #file?: OutputFile;
  #chunk = 0;
  #holdsData = false;
  #lasting = new Map<TransitionKind, Transition>();
  #closing: Promise<unknown>[] = [];
  #ended = false;
  #fault?: unknown;
  #faultThrown = false;

  /** `close` must be called, whatever else fails. */
  constructor(private readonly recording: Recording) {
    const { folder, run, stream, streams } = recording, started = new Date().toISOString();
    const files = this.#files = new StreamFiles(folder, { format: FORMAT_VERSION, run, stream, streams, started });
    const taken = [...namesOf(files.indexPath), ...namesOf(files.chunkPath(0))].find((name) => existsSync(name));
    if (taken) throw new InputError(`${taken} exists, and a run is never overwritten`);
    this.#index = new OutputFile(files.indexPath);
  }

  /** Whether it is time to ask for a chunk. */
  get pastLimit(): boolean {
    return this.#holdsData && this.#file!.length > this.recording.limit;
  }

  /** The first must be configure. An enable ends a chunk that is past half the limit. */
  async transition(transition: Transition): Promise<void> {
    const { kind } = transition;
    // After a failure the engine still ends the run, and the failure has been told.
    if (this.#faultThrown) return;
    if (!this.#file) {
      this.#attempt(() => this.#index.write(this.#indexer.mark(headMark(this.#files.head), 0, 0)));
      this.#attempt(() => this.#file = this.#openChunk(0));
    }
    if (kind === "enable" && this.#holdsData && this.#file!.length > this.recording.limit / 2) {
      this.#attempt(() => this.#switchChunk(transition));
      if (this.#closing.length > MOST_CLOSING) await this.#closing.shift();
    } else this.#attempt(() => this.#writeTransition(transition));
    if (LASTING.includes(kind)) this.#lasting.delete(kind), this.#lasting.set(kind, transition);
    if (kind === "endStep") this.#lasting.delete("beginStep");
    this.#ended = kind === "endRun" && transition.whole !== false;
  }

  write(batch: Batch): void {
    for (let first = 0, end = 0; first < batch.count; first = end) {
      const start = batch.offset(first), most = Math.min(batch.count, first + BLOCK_FRAMES);
      end = most;
      // Bisects for the most frames that fit.
      for (let fits = first + 1; fits < end;) {
        const middle = (fits + end + 1) >> 1;
        if (batch.start(middle) - start <= BLOCK_BYTES) fits = middle;
        else end = middle - 1;
      }
      this.#attempt(() => this.#writeBlock(batch.bytes.subarray(start, batch.start(end))));
    }
  }

  /** Starts what has been written on its way to the disk, against a power cut. The index can always be rebuilt. */
  sync(): void {
    if (!this.#faultThrown) this.#attempt(() => this.#file?.syncSoon());
  }

  /** The stream is good only if the run is complete and all of it was written. */
  async close(complete: boolean): Promise<void> {
    if (this.#file) this.#closeSoon(this.#file);
    await Promise.all(this.#closing);
    this.#checksum.close(streamLabel(this.#files.folder, this.#files.name));
    await this.#index.close(complete && this.#ended && !this.#fault);
    syncFolder(this.#files.folder);
    if (this.#fault && !this.#faultThrown) throw this.#fault;
  }

  /** All or nothing: after a failure, the chunk ends where the index does. */
  #attempt(write: () => void): void {
    const undo = this.#file?.checkpoint();
    try {
      if (this.#fault) throw this.#fault;
      write();
    } catch (error) {
      this.#fault = error;
      this.#faultThrown = true;
      undo?.();
      throw error;
    }
  }

  #writeBlock(frames: Uint8Array): void {
    const file = this.#file!, offset = file.length, checksum = crc32(frames);
    const entry = this.#indexer.block(frames, checksum, this.#chunk, offset + BLOCK_MARK_BYTES);
    file.write(blockMark(offset, frames.length, checksum));
    file.write(frames);
    this.#index.write(entry);
    this.#checksum.add(frames);
    this.#holdsData = true;
    this.#ended = false;
  }

  #writeTransition(transition: Transition, more?: Partial<StoredTransition>): void {
    const file = this.#file!, offset = file.length, mark = this.#markOf(transition, offset, more);
    file.write(mark);
    this.#index.write(this.#indexer.mark(mark, this.#chunk, offset));
  }

  #markOf({ timestamp, kind, values, whole, filter }: Transition, offset: number, more: object = {}): Uint8Array {
    const actors = kind === "configure" ? this.recording.actors : undefined;
    return transitionMark(offset, timestamp, {
      kind,
      stream: this.#files.name,
      values,
      whole,
      filter,
      actors,
      ...more,
    });
  }

  /** The next chunk exists before the enable names it. */
  #switchChunk(enable: Transition): void {
    const next = this.#openChunk(this.#chunk + 1);
    try {
      this.#writeTransition(enable, { next: basename(next.path) });
    } catch (error) {
      next.discard();
      throw error;
    }
    this.#closeSoon(this.#file!);
    this.#file = next;
    this.#chunk++;
    this.#holdsData = false;
  }

  #openChunk(chunk: number): OutputFile {
    const file = new OutputFile(this.#files.chunkPath(chunk));
    try {
      file.write(headMark({ ...this.#files.head, chunk }));
      for (const earlier of this.#lasting.values()) file.write(this.#markOf(earlier, file.length, { repeated: true }));
    } catch (error) {
      file.discard();
      throw error;
    }
    return file;
  }

  /** A chunk holds whole frames however the run ends, so it takes its final name once it is synced. */
  #closeSoon(file: OutputFile): void {
    this.#closing.push(file.close(true).catch((error) => this.#fault ??= error));
  }
}
