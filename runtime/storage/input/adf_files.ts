// Several ADF files or recorded runs as one stream of batches: one after another, or merged by time.
import { statSync } from "node:fs";
import { type Batch, BatchPool, BatchWriter, InputError, TimeHeap } from "../../adf/mod.ts";
import { AdfFile } from "./adf_file.ts";
import { listRunFiles } from "../run/names.ts";
import type { Reading, RunReader } from "../run/reader.ts";

type Source = AdfFile | RunReader;

function storedBytes(path: string): number {
  // A live run's chunk may have been renamed meanwhile.
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isDirectory()) return found?.size ?? 0;
  return listRunFiles(path).reduce((sum, { path, chunk }) => sum + (chunk === undefined ? 0 : storedBytes(path)), 0);
}

export abstract class AdfFiles implements Disposable {
  #open = new Set<Source>();
  #closedBytes = 0;
  #totalBytes?: number;

  constructor(protected readonly paths: string[], private readonly reading: Reading) {}

  /**
   * Undefined at the end; a run that is still being written may give an empty batch. Damage is reported after the last
   * good frame has been given.
   */
  abstract next(pool: BatchPool): Promise<Batch | undefined>;

  /** How much has been read; NaN from a pipe, or from a run that has grown. */
  get fraction(): number {
    const total = this.#totalBytes ??= this.paths.reduce((sum, path) => sum + storedBytes(path), 0);
    const read = [...this.#open].reduce((sum, { storedPosition }) => sum + storedPosition, this.#closedBytes);
    return total > 0 && read <= total ? read / total : NaN;
  }

  [Symbol.dispose](): void {
    for (const file of this.#open) this.close(file);
  }

  protected async open(path: string): Promise<Source> {
    const { reading } = this;
    const file = Deno.statSync(path).isDirectory
      ? await (await import("../run/reader.ts")).RunReader.open(path, reading)
      : await AdfFile.open(path, reading.catalogue, reading.source?.(path));
    this.#open.add(file);
    return file;
  }

  protected close(file: Source, counts = true): void {
    if (counts) this.#closedBytes += file.storedPosition;
    this.#open.delete(file);
    file[Symbol.dispose]();
  }
}

export class ChainedFiles extends AdfFiles {
  #next = 0;
  #file?: Source;

  async next(pool: BatchPool): Promise<Batch | undefined> {
    while (this.#file || this.#next < this.paths.length) {
      this.#file ??= await this.open(this.paths[this.#next++]);
      const batch = await this.#file.next(pool);
      if (batch) return batch;
      this.close(this.#file);
      this.#file = undefined;
    }
  }
}

// Small, since every crystal of the array may have a file open.
const LANE_BYTES = 1 << 17;

interface Lane {
  file?: Source;
  batch?: Batch;
  frame: number;
}

/** Each file is open only from its first timestamp to its last, so chains of any length can be merged. */
export class MergedFiles extends AdfFiles {
  #lanePool = new BatchPool(LANE_BYTES);
  #lanes: Lane[] = this.paths.map(() => ({ frame: 0 }));
  #heap?: TimeHeap;
  #writer?: BatchWriter;
  #ready: Batch[] = [];
  #fault?: unknown;

  async next(pool: BatchPool): Promise<Batch | undefined> {
    if (this.#ready.length === 0 && !this.#fault) {
      const writer = this.#writer ??= new BatchWriter(pool);
      await this.#merge(this.#heap ??= await this.#survey(), writer).catch((error) => this.#fault = error);
      this.#ready = writer.full && !this.#fault ? writer.takeFull() : writer.take();
    }
    if (this.#ready.length === 0 && this.#fault) throw this.#fault;
    return this.#ready.shift();
  }

  async #survey(): Promise<TimeHeap> {
    const heap = new TimeHeap();
    for (const [lane, path] of this.paths.entries()) {
      const { isFile, isDirectory } = Deno.statSync(path);
      if (!isFile && !isDirectory) {
        throw new InputError(`${path} is not a plain file, so it cannot be merged by time`);
      }
      const file = await this.open(path), first = await this.#nextOf(file);
      this.close(file, false);
      if (!first) continue;
      let frame = 0;
      while (frame < first.count && !first.isTimed(frame)) frame++;
      heap.push(frame < first.count ? first.timestamp(frame) : -Infinity, lane);
      this.#lanePool.giveBack(first);
    }
    return heap;
  }

  async #merge(heap: TimeHeap, writer: BatchWriter): Promise<void> {
    while (heap.size > 0 && !writer.full) {
      const index = heap.rank, lane = this.#lanes[index];
      if (lane.batch) writer.copyFrom(lane.batch, lane.frame++);
      if (!lane.batch || lane.frame === lane.batch.count) await this.#refill(lane, this.paths[index]);
      if (!lane.batch) heap.pop();
      // A frame without a time keeps the place of the one before it.
      else if (lane.batch.isTimed(lane.frame)) heap.replace(lane.batch.timestamp(lane.frame), index);
    }
  }

  async #refill(lane: Lane, path: string): Promise<void> {
    if (lane.batch) this.#lanePool.giveBack(lane.batch);
    lane.file ??= await this.open(path);
    lane.batch = await this.#nextOf(lane.file);
    lane.frame = 0;
    if (!lane.batch) this.close(lane.file);
  }

  async #nextOf(file: Source): Promise<Batch | undefined> {
    for (;;) {
      const batch = await file.next(this.#lanePool);
      if (batch?.count !== 0) return batch;
      this.#lanePool.giveBack(batch);
    }
  }
}
