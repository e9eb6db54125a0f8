// A run on disk: which streams it has, where their files are, and what state each is in.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { idAt, InputError, runHead, viewOf } from "../../adf/mod.ts";
import { FileWindow } from "./file_window.ts";
import { lastEntry, readEntry } from "./index_file.ts";
import { type Head, headOf, readMark } from "./marks.ts";
import { chunkName, expectedIndex, indexName, listRunFiles, runName } from "./names.ts";

/** Worst first. An index ends in its stream's outcome, unless that is good: renaming works even on a full disk. */
export const OUTCOMES = ["aborted", "incomplete", "good"] as const;
export type RunOutcome = typeof OUTCOMES[number];

/** A stream that is missing has no index, or an empty one. */
export type State = RunOutcome | "still being written" | "cut off" | "missing";
const STATES: State[] = ["still being written", "cut off", "missing", ...OUTCOMES];

export const isFinished = (state: State): state is RunOutcome => OUTCOMES.includes(state as RunOutcome);

export interface StreamStatus {
  stream: string;
  state: State;
  frames: number;
  chunks: number;
}

export interface RunStatus {
  folder: string;
  run: number;
  /** That of its worst stream. */
  state: State;
  streams: StreamStatus[];
}

export const POLL_MS = 20;
/** How long a folder may be empty before its first stream appears. */
const BEGINNING_MS = 2000;

export class StreamFiles {
  readonly indexPath: string;

  constructor(readonly folder: string, readonly head: Head) {
    this.indexPath = join(folder, indexName(head.run, head.stream));
  }

  get name(): string {
    return this.head.streams[this.head.stream];
  }

  chunkPath(chunk: number): string {
    return join(this.folder, chunkName(this.head.run, this.head.stream, chunk));
  }

  indexPathFor(outcome: RunOutcome): string {
    return outcome === "good" ? this.indexPath : `${this.indexPath}.${outcome}`;
  }

  /** Names are tried in the order in which a file takes them, so that a rename cannot hide it. */
  openChunk(chunk: number): FileWindow | undefined {
    const path = this.chunkPath(chunk);
    return FileWindow.open(`${path}.inprogress`, path, `${path}.incomplete`);
  }

  openIndex(): FileWindow | undefined {
    const finished = OUTCOMES.map((outcome) => this.indexPathFor(outcome)), outcome = this.#outcome();
    return FileWindow.open(outcome ? this.indexPathFor(outcome) : `${this.indexPath}.inprogress`, ...finished);
  }

  /** A writer holds a lock on the index until it has renamed it, and the system drops the lock when a writer dies. */
  state(): State {
    using index = FileWindow.open(`${this.indexPath}.inprogress`);
    // An empty index may not be locked yet, and trying its lock could make the writer fail.
    const begun = index !== undefined && index.size > 0, locked = begun && !index.file.tryLockSync(false);
    return this.#outcome() ?? (locked ? "still being written" : begun ? "cut off" : "missing");
  }

  /** What the index says of the stream so far. */
  status(): StreamStatus {
    using index = this.openIndex();
    const last = index && lastEntry(index), chunks = last?.position ? last.place.chunk + 1 : 0;
    return { stream: this.name, state: this.state(), frames: last?.frames ?? 0, chunks };
  }

  #outcome(): RunOutcome | undefined {
    return OUTCOMES.find((outcome) => existsSync(this.indexPathFor(outcome)));
  }
}

/** The head of an index or chunk, unless it is damaged. */
export function readHead(file: FileWindow): Head | undefined {
  const mark = readEntry(file, 0)?.mark ?? readMark(file, 0);
  return typeof mark !== "string" && idAt(viewOf(mark), 0) === runHead.id ? headOf(mark, file.path) : undefined;
}

export function firstHead(paths: string[]): Head | undefined {
  for (const path of paths) {
    using file = FileWindow.open(path);
    const head = file && readHead(file);
    if (head) return head;
  }
}

function anyHead(folder: string): Head | undefined {
  const expected = expectedIndex(folder), head = expected && firstHead([expected]);
  if (head) return head;
  const files = listRunFiles(folder), other = files.find(({ run }) => run !== files[0].run);
  if (other) throw new InputError(`${folder} mixes the files of ${runName(files[0].run)} and ${runName(other.run)}`);
  return firstHead(files.map(({ path }) => path));
}

export class RunFolder {
  readonly number: number;
  readonly streams: StreamFiles[];

  private constructor(readonly path: string, { chunk: _, ...head }: Head) {
    this.number = head.run;
    this.streams = head.streams.map((_, stream) => new StreamFiles(path, { ...head, stream }));
  }

  /** Every file names all the streams, so any one of them will do. */
  static async open(path: string): Promise<RunFolder> {
    for (;; await sleep(POLL_MS)) {
      const head = anyHead(path);
      if (head) return new RunFolder(path, head);
      if (!(Math.abs(Date.now() - Number(Deno.statSync(path).mtime)) < BEGINNING_MS)) {
        throw new InputError(`${path} holds no recording: none of its files starts as a chunk or an index does`);
      }
    }
  }

  /** From the indexes alone, unless `streams` knows better. */
  status(streams: StreamStatus[] = this.streams.map((stream) => stream.status())): RunStatus {
    const state = STATES.find((state) => streams.some((stream) => stream.state === state))!;
    return { folder: this.path, run: this.number, state, streams };
  }
}
