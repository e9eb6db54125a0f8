// Reads a run as batches of checked frames, its streams merged by time. The order depends on the data alone, so
// reading while the run is being written gives what reading afterwards does.
import { setTimeout as sleep } from "node:timers/promises";
import { holdsCompressed, type TraceCodec } from "../../../kernels/compression/mod.ts";
import {
  type Batch,
  type BatchPool,
  BatchWriter,
  type Catalogue,
  FrameError,
  idAt,
  InputError,
  isTimed,
  lengthAt,
  TimeHeap,
  timestampAt,
  viewOf,
} from "../../adf/mod.ts";
import { suggest } from "../../sdk/setting.ts";
import { traceCodec } from "../compression.ts";
import { POLL_MS, RunFolder, type StreamFiles } from "./folder.ts";
import type { Span } from "./index_file.ts";
import { type Piece, recoveryAdvice, StreamReader } from "./stream_reader.ts";

export interface Reading {
  catalogue: Catalogue;
  /** The number that stands for a file in its frames' origin. */
  source?(path: string): number;
  /** Told of a run that is not finished and good, though all that it holds can be read. */
  warn?(message: string): void;
  /** The names of the streams to read; `record` stands for all of `record/00A` and so on. */
  streams?: string[];
  /** Gives each stream's head and transitions among its data. */
  marks?: boolean;
  /** Leaves out frames outside this span. Past 2^53 ticks, a few that are close to it may remain. */
  span?: Span;
  /** False stops at what has been written by now. */
  wait?: boolean;
  /** How long to wait for a stream that has not appeared while others are being written. */
  patienceMs?: number;
}

const PATIENCE_MS = 10_000;
/** For the reads of all streams together, and for one. */
const ALL_READ_BYTES = 32 << 20, MOST_READ_BYTES = 1 << 20;

/**
 * What goes first at one time. A time offset can put the frames after a transition before its timestamp: such a lane is
 * held until every lane has passed that transition, which may hide a frame that is earlier still.
 */
const MARK = 0, HELD = 1, DATA = 2;

interface Lane {
  reader: StreamReader;
  piece?: Piece;
  data: DataView;
  at: number;
  source: number;
  /** Whether the piece holds compressed traces. */
  compressed?: boolean;
}

function chosen({ path, streams }: RunFolder, wanted?: string[]): StreamFiles[] {
  const matches = (name: string, { name: own }: StreamFiles): boolean => own === name || own.startsWith(`${name}/`);
  const unknown = wanted?.find((name) => !streams.some((stream) => matches(name, stream)));
  if (unknown !== undefined) {
    throw new InputError(`${path} has no stream "${unknown}". ${suggest(unknown, streams.map(({ name }) => name))}`);
  }
  return streams.filter((stream) => wanted?.some((name) => matches(name, stream)) ?? true);
}

export class RunReader implements Disposable {
  /** Bytes read from the disk so far, for a progress bar. */
  storedPosition = 0;
  #lanes: Lane[];
  #heap = new TimeHeap();
  #writer?: BatchWriter;
  #codec?: TraceCodec;
  #ready: Batch[] = [];
  #fault?: unknown;
  #openedAt = performance.now();
  #said = new Set<string>();
  #from: number;
  #to: number;

  private constructor(readonly run: RunFolder, private readonly reading: Reading) {
    const streams = chosen(run, reading.streams), bytes = Math.min(MOST_READ_BYTES, ALL_READ_BYTES / streams.length);
    [this.#from, this.#to] = reading.span?.map(Number) ?? [0, Infinity];
    this.#lanes = streams.map((files, rank) => {
      this.#heap.push(-Infinity, rank);
      const reader = new StreamReader(files, bytes, reading.wait ?? true, reading.span);
      return { reader, data: viewOf(new Uint8Array()), at: 0, source: 0 };
    });
  }

  static async open(folder: string, reading: Reading): Promise<RunReader> {
    return new RunReader(await RunFolder.open(folder), reading);
  }

  /**
   * Undefined at the end, and an empty batch when a live run has nothing new. Damage is reported after the last good
   * frame has been given; a stream that is cut off or missing, after all the frames of the others.
   */
  async next(pool: BatchPool): Promise<Batch | undefined> {
    if (this.#ready.length === 0 && !this.#fault) {
      const writer = this.#writer ??= new BatchWriter(pool);
      try {
        while (this.#merge(writer) === "needs codec") this.#codec = await traceCodec();
      } catch (error) {
        this.#fault = error;
      }
      this.#ready = writer.full && !this.#fault ? writer.takeFull() : writer.take();
    }
    if (this.#ready.length > 0) return this.#ready.shift();
    if (this.#fault) throw this.#fault;
    if (this.#heap.size === 0) return void this.#conclude();
    await sleep(POLL_MS);
    return pool.take();
  }

  [Symbol.dispose](): void {
    for (const { reader } of this.#lanes) reader[Symbol.dispose]();
  }

  /** Goes on until a batch is full, or the stream that is furthest behind has no more yet. */
  #merge(writer: BatchWriter): "needs codec" | undefined {
    const heap = this.#heap, lanes = this.#lanes.length;
    while (heap.size > 0 && !writer.full) {
      const turn = Math.floor(heap.rank / lanes), rank = heap.rank - turn * lanes, lane = this.#lanes[rank];
      if (turn === HELD) {
        this.#releaseHeld();
        continue;
      }
      if (lane.compressed && !this.#codec) return "needs codec";
      if (lane.at < lane.data.byteLength) this.#copy(lane, writer);
      else {
        const piece = lane.reader.next();
        if (typeof piece === "object") this.#load(lane, piece);
        else if (piece === "waiting" && this.#waitsFor(lane.reader)) return;
        else heap.pop(), lane.reader[Symbol.dispose]();
      }
      // A frame without a time keeps the place of the one before it.
      if (lane.at < lane.data.byteLength && (lane.piece!.isMark || isTimed(idAt(lane.data, lane.at)))) {
        const time = timestampAt(lane.data, lane.at);
        if (lane.piece!.isMark) heap.replace(time, MARK * lanes + rank);
        else if (turn === MARK && time < heap.time) heap.replace(heap.time, HELD * lanes + rank);
        else heap.replace(time, DATA * lanes + rank);
      }
    }
  }

  #releaseHeld(): void {
    const heap = this.#heap, lanes = this.#lanes.length, { time } = heap, held = [];
    for (; heap.size > 0 && heap.time === time && heap.rank < DATA * lanes; heap.pop()) held.push(heap.rank % lanes);
    for (const rank of held) heap.push(timestampAt(this.#lanes[rank].data, this.#lanes[rank].at), DATA * lanes + rank);
  }

  #load(lane: Lane, piece: Piece): void {
    if (piece.path !== lane.piece?.path) lane.source = this.reading.source?.(piece.path) ?? 0;
    lane.piece = piece, lane.data = viewOf(piece.bytes), lane.at = 0;
    lane.compressed = holdsCompressed(lane.data, piece.bytes.length);
    this.storedPosition += piece.bytes.length;
  }

  #copy(lane: Lane, writer: BatchWriter): void {
    const { data, at } = lane, { isMark, path, offset } = lane.piece!;
    lane.at += lengthAt(data, at);
    const timestamp = timestampAt(data, at);
    if ((isMark && !this.reading.marks) || timestamp < this.#from || timestamp > this.#to) return;
    const { catalogue } = this.reading;
    writer.source = lane.source;
    writer.position = offset + at;
    try {
      catalogue.check(data, at);
      if (lane.compressed) this.#codec!.expandFrame(data, at, writer, catalogue);
      else writer.copy(data, at);
    } catch (error) {
      throw error instanceof FrameError
        ? new InputError(`${path}, byte ${offset + error.offset}: ${error.message}`)
        : error;
    }
  }

  #waitsFor({ files, state }: StreamReader): boolean {
    const { wait = true, patienceMs = PATIENCE_MS } = this.reading;
    if (!wait) return false;
    if (state === "missing") {
      // The stream itself is asked last, since it may have come and gone meanwhile.
      const live = this.run.streams.some((stream) => stream.state() === "still being written");
      if (files.state() !== "missing") return true;
      if (!live) return false;
      if (performance.now() - this.#openedAt > patienceMs) {
        return this.#say(`the stream ${files.name} of ${this.run.path} has not appeared; reading the others`), false;
      }
    }
    return this.#say(`${this.run.path} is still being written; following it to its end`), true;
  }

  #conclude(): void {
    const { path } = this.run, readers = this.#lanes.map(({ reader }) => reader);
    const inState = (wanted: string): StreamReader | undefined => readers.find(({ state }) => state === wanted);
    const cutOff = inState("cut off"), missing = inState("missing"), growing = inState("still being written");
    if (cutOff) {
      const cause = `the recorder of the stream ${cutOff.files.name} is gone and did not finish`;
      throw new InputError(`${path} is cut off: ${cause}. ${recoveryAdvice(path)}`);
    }
    if (missing && !(growing && this.reading.wait === false)) {
      const { indexPath, name } = missing.files;
      throw new InputError(`${indexPath} is missing, so the stream ${name} was not read. ${recoveryAdvice(path)}`);
    }
    if (growing && this.reading.wait === false) {
      this.#say(`${path} is still being written; this is what it holds so far`);
    }
    const spoilt = inState("aborted") ?? inState("incomplete");
    if (spoilt) this.#say(`${path} is marked ${spoilt.state}: the recording ended early or has lost data`);
  }

  #say(message: string): void {
    if (!this.#said.has(message)) this.reading.warn?.(message);
    this.#said.add(message);
  }
}
