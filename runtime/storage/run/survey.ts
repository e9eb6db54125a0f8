// Goes through all the chunks of a stream, as both checking and rebuilding its index need to.
import { contentOfMark } from "../../adf/mod.ts";
import type { FileWindow } from "./file_window.ts";
import { firstHead, readHead, type StreamFiles } from "./folder.ts";
import { Indexer } from "./index_file.ts";
import { damageIn, type Head, headMark, type StoredTransition } from "./marks.ts";
import type { RunFile } from "./names.ts";
import { type ChunkPart, scanChunk } from "./scan_chunk.ts";

/** The end of a chunk that has to go before the chunk can be read to its end. */
export interface Tail {
  offset: number;
  bytes: number;
  /** Whether it is just the start of a frame. */
  cut: boolean;
  /** What is left of the block that it was in. */
  block?: { offset: number; size: number; checksum: number };
}

export interface Surveyor {
  entry(bytes: Uint8Array): void;
  /** Called after each chunk has been read. */
  chunk(path: string, tail: Tail | undefined): void;
  /** Leaves out the chunks that are not finished. */
  live?: boolean;
}

export class Survey {
  /** Other than tails. */
  readonly damage: string[] = [];
  /** The stream's last transition, unless data follows it. */
  last?: StoredTransition;
  /** Those that hold a frame or transition of their own. */
  chunks = 0;
  #indexer = new Indexer();
  #head: Head;
  /** How many chunks there should be, by the files and by what the enables name. */
  #expected: number;
  /** A chunk that stops short of its enable. It is a fault only if the stream goes on. */
  #unended?: string;

  /** `listing` holds the stream's files. */
  constructor(private readonly files: StreamFiles, listing: RunFile[]) {
    const sorted = listing.toSorted((a, b) => (a.chunk ?? -1) - (b.chunk ?? -1));
    const { chunk: _, ...head } = firstHead(sorted.map(({ path }) => path)) ?? files.head;
    this.#head = { ...head, run: files.head.run, stream: files.head.stream };
    this.#expected = (sorted.at(-1)?.chunk ?? -1) + 1;
  }

  get frames(): number {
    return this.#indexer.frames;
  }

  get endsWhole(): boolean {
    return this.last?.kind === "endRun" && this.last.whole !== false;
  }

  run(surveyor: Surveyor): void {
    surveyor.entry(this.#indexer.mark(headMark(this.#head), 0, 0));
    for (let chunk = 0; chunk < this.#expected; chunk++) {
      using file = this.files.openChunk(chunk);
      if (surveyor.live && file?.path.endsWith(".inprogress")) return;
      if (!file) this.damage.push(`${this.files.chunkPath(chunk)} is missing`);
      else if (this.#isForeign(file, chunk)) this.damage.push(`${file.path} belongs to another run, stream or place`);
      else surveyor.chunk(file.path, this.#read(file, chunk, surveyor));
    }
  }

  #isForeign(file: FileWindow, chunk: number): boolean {
    const head = readHead(file), { run, stream, started } = this.#head;
    if (!head) return false;
    return head.run !== run || head.stream !== stream || head.started !== started || head.chunk !== chunk;
  }

  #read(file: FileWindow, chunk: number, surveyor: Surveyor): Tail | undefined {
    const faults = this.damage.length;
    let tail: Tail | undefined, block: Tail["block"], ended: boolean | undefined;
    for (const part of scanChunk(file)) {
      const { offset } = part;
      if (part.kind === "damage") {
        if (part.tail) tail = { offset, bytes: part.end - offset, cut: part.cut, block };
        else this.damage.push(damageIn(file.path, offset, part.end));
        continue;
      }
      if (part.kind === "block" && part.cut) block = { offset, size: part.bytes.length, checksum: part.checksum };
      if (this.#index(part, chunk, surveyor)) ended = this.last?.next !== undefined;
    }
    if (ended !== undefined) this.chunks++;
    if (ended) this.#expected = Math.max(this.#expected, chunk + 2);
    else if (this.damage.length === faults) this.#unended ??= file.path;
    return tail;
  }

  #index(part: Exclude<ChunkPart, { kind: "damage" }>, chunk: number, surveyor: Surveyor): boolean {
    const { bytes, offset } = part;
    const transition = part.kind === "transition" ? contentOfMark<StoredTransition>(bytes) : undefined;
    if (transition?.repeated) return false;
    if (this.#unended) this.damage.push(`${this.#unended} has lost its end: no enable names the chunk that follows`);
    this.#unended = undefined;
    this.last = transition;
    const indexer = this.#indexer;
    surveyor.entry(
      part.kind === "block" ? indexer.block(bytes, part.checksum, chunk, offset) : indexer.mark(bytes, chunk, offset),
    );
    return true;
  }
}
