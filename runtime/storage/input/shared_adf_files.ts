// Plain ADF files, one after another, that several threads read in turns.
import type { Batch, BatchPool, Catalogue } from "../../adf/mod.ts";
import type { Turns } from "../../sdk/turns.ts";
import { expandStored, type Expansion } from "../compression.ts";
import { RunningChecksum } from "../fingerprints.ts";
import { cutOff, located, takeFrames } from "./frame_scan.ts";
import { isGzip, isZstd } from "./magic.ts";

/** What goes from turn to turn. */
const FILE = 0, POSITION = 1, CHECKSUM = 2, BYTES_READ = 3;

/** A batch, and the fault that ends the input after it, if any. */
interface Share {
  batch: Batch;
  path: string;
  position: number;
  fault?: unknown;
}

/** Only a file that holds something, and is not compressed, can be entered at any byte. */
export function canBeShared(path: string): boolean {
  if (!Deno.statSync(path).isFile) return false;
  using file = Deno.openSync(path);
  const start = new Uint8Array(4), count = file.readSync(start), magic = new DataView(start.buffer).getUint32(0, true);
  return count !== null && !isGzip(magic) && !isZstd(magic);
}

export class SharedAdfFiles implements Disposable {
  fraction = 0;
  #totalBytes: number;
  #open?: { path: string; file: Deno.FsFile; source: number };

  constructor(
    private readonly paths: string[],
    private readonly catalogue: Catalogue,
    private readonly source: (path: string) => number,
  ) {
    this.#totalBytes = paths.reduce((sum, path) => sum + Deno.statSync(path).size, 0);
  }

  /** Undefined at the end. Only reading takes a turn: frames are checked and expanded while another copy reads. */
  async next(turns: Turns, pool: BatchPool): Promise<Expansion | undefined> {
    const share = turns.take((state) => state[FILE] < this.paths.length ? this.#read(state, pool) : undefined);
    if (!share) return undefined;
    const { batch, path, position } = share;
    let frame = 0;
    try {
      for (; frame < batch.count; frame++) this.catalogue.check(batch.data, batch.offset(frame));
    } catch (error) {
      batch.truncate(frame);
      share.fault = error;
    }
    const { batches, fault = share.fault } = await expandStored(batch, pool, this.catalogue);
    return { batches, fault: located(fault, path, position) };
  }

  [Symbol.dispose](): void {
    this.#open?.file.close();
    this.#open = undefined;
  }

  #read(state: Float64Array, pool: BatchPool, atLeast = 0): Share {
    const path = this.paths[state[FILE]], position = state[POSITION], batch = pool.take(atLeast);
    if (this.#open?.path !== path) {
      this[Symbol.dispose]();
      this.#open = { path, file: Deno.openSync(path), source: this.source(path) };
    }
    const { file, source } = this.#open;
    file.seekSync(position, Deno.SeekMode.Start);
    let filled = 0;
    for (let count; filled < batch.bytes.length && (count = file.readSync(batch.bytes.subarray(filled)));) {
      filled += count;
    }
    try {
      const needed = takeFrames(batch, filled, source, position), atEnd = filled < batch.bytes.length;
      if (atEnd && filled > batch.length) throw cutOff(batch, filled, needed);
      if (!atEnd && batch.count === 0) return this.#read(state, pool, needed);
      this.#moveOn(state, batch, path, atEnd);
      return { batch, path, position };
    } catch (fault) {
      state[FILE] = this.paths.length;
      return { batch, path, position, fault };
    }
  }

  #moveOn(state: Float64Array, batch: Batch, path: string, atEnd: boolean): void {
    const checksum = new RunningChecksum("input", state[POSITION], state[CHECKSUM]);
    checksum.add(batch.frames);
    this.fraction = (state[BYTES_READ] += batch.length) / this.#totalBytes;
    if (atEnd) checksum.close(path), state[FILE]++;
    state[POSITION] = atEnd ? 0 : state[POSITION] + batch.length;
    state[CHECKSUM] = atEnd ? 0 : checksum.crc;
  }
}
