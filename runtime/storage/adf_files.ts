// Several ADF files as one stream of batches: one after another, or merged by time.
import { type Batch, BatchPool, BatchWriter, type Catalogue, InputError, TimeHeap } from "../adf/mod.ts";
import { AdfFile } from "./adf_file.ts";

export interface Reading {
  catalogue: Catalogue;
  /** The number that stands for a file in its frames' origin. */
  source?(path: string): number;
}

export abstract class AdfFiles implements Disposable {
  #open = new Set<AdfFile>();
  #closedBytes = 0;
  #totalBytes: number;

  constructor(protected readonly paths: string[], private readonly reading: Reading) {
    this.#totalBytes = paths.reduce((sum, path) => sum + Deno.statSync(path).size, 0);
  }

  /** Undefined at the end. Damage is reported after the last good frame has been given. */
  abstract next(pool: BatchPool): Promise<Batch | undefined>;

  /** How much has been read; NaN from a pipe. */
  get fraction(): number {
    const read = [...this.#open].reduce((sum, { stream }) => sum + stream.storedPosition, this.#closedBytes);
    return this.#totalBytes > 0 ? read / this.#totalBytes : NaN;
  }

  [Symbol.dispose](): void {
    for (const file of this.#open) this.close(file);
  }

  protected async open(path: string): Promise<AdfFile> {
    const file = await AdfFile.open(path, this.reading.catalogue, this.reading.source?.(path));
    this.#open.add(file);
    return file;
  }

  protected close(file: AdfFile, counts = true): void {
    if (counts) this.#closedBytes += file.stream.storedPosition;
    this.#open.delete(file);
    file[Symbol.dispose]();
  }
}

export class ChainedFiles extends AdfFiles {
  #next = 0;
  #file?: AdfFile;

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
  file?: AdfFile;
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
      if (!Deno.statSync(path).isFile) {
        throw new InputError(`${path} is not a plain file, so it cannot be merged by time`);
      }
      const file = await this.open(path), first = await file.next(this.#lanePool);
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
    lane.batch = await lane.file.next(this.#lanePool);
    lane.frame = 0;
    if (!lane.batch) this.close(lane.file);
  }
}
