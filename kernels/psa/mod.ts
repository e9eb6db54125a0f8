// The PSA kernel's typed wrapper.
import { lengthAt, viewOf } from "../../runtime/adf/frame.ts";
import { HIT_BYTES, PSA_HEAD_BYTES, SEGMENTS } from "../../runtime/adf/layout.ts";
import { JOB_FRAME, JOB_MODEL, JOB_RESULT, JOB_WORDS, MOST_HITS_PER_SEGMENT, SEGMENT_BYTES } from "./layout.ts";
import { aligned, reach } from "../common/memory.ts";
import { binVariance, type Noise } from "./noise.ts";

export const PSA_KERNEL = { entry: new URL("./assembly/index.ts", import.meta.url) };

/** The size of a basis once it is prepared for method subspace. */
export const PREPARED_BYTES = SEGMENTS * SEGMENT_BYTES;

export type Search =
  | { method: "subspace"; noise: Noise; pairs: boolean }
  | { method: "adaptive" | "full"; exponent: number };

export interface Settings {
  search: Search;
  /** In keV. A segment with more energy has a hit. */
  threshold: number;
  /** Beside those that the frames mark. */
  deadSegments: readonly number[];
}

interface Exports {
  memory: WebAssembly.Memory;
  FREE: WebAssembly.Global;
  useSegments(threshold: number, dead: bigint): void;
  useSubspace(binVariance: number, pairs: boolean): void;
  useGrid(everyPoint: boolean, exponent: number): void;
  analyse(jobs: number, count: number, results: number): number;
}

/** Frames are copied in and analysed in pieces of about this size, which stay in the cache. */
const PIECE_BYTES = 64 << 10;
/** The kernel reads this far beyond a short trace, and then discards what it found. */
const OVERREAD_BYTES = 128;
const MOST_RESULT_BYTES = PSA_HEAD_BYTES + MOST_HITS_PER_SEGMENT * SEGMENTS * HIT_BYTES;

/** Holds any number of prepared bases, and analyses frames with them. One serves all the actors of a thread. */
export class Analyser {
  /** Holds the data:psa frames of the last call. */
  data: DataView;
  #kernel: Exports;
  /** The bases lie below this address; the room above it serves one call at a time. */
  #free: number;

  constructor(module: WebAssembly.Module) {
    this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
    this.#free = aligned(this.#kernel.FREE.value);
    this.data = new DataView(this.#kernel.memory.buffer);
  }

  /** Room for a prepared basis, to be filled before the next call. Its `byteOffset` is the basis's address. */
  reserve(bytes: number): Uint8Array {
    const at = this.#free;
    this.#reach(at + bytes);
    this.#free = aligned(at + bytes);
    return new Uint8Array(this.data.buffer, at, bytes);
  }

  /**
   * Analyses the data:ccrystal frames at `offsets` in `batch`, each with its basis. Returns the offset in `data` of
   * each one's result, or 0 where the core's time leaves too little of the signal in the traces.
   */
  analyse(
    batch: Uint8Array,
    offsets: Uint32Array,
    basisOf: (match: number) => number,
    settings: Settings,
  ): (match: number) => number {
    this.#configure(settings);
    const count = offsets.length, frames = viewOf(batch);
    const jobsAt = this.#free, pieceAt = aligned(jobsAt + 4 * JOB_WORDS * count);
    let resultsAt = aligned(pieceAt + batch.length + OVERREAD_BYTES);
    this.#reach(resultsAt + MOST_RESULT_BYTES * count);
    const bytes = new Uint8Array(this.data.buffer), jobs = new Uint32Array(this.data.buffer, jobsAt, JOB_WORDS * count);

    for (let first = 0, end = 0; first < count; first = end) {
      const start = offsets[first];
      for (; end < count && offsets[end] - start < PIECE_BYTES; end++) {
        jobs[JOB_WORDS * end + JOB_FRAME] = pieceAt + offsets[end] - start;
        jobs[JOB_WORDS * end + JOB_MODEL] = basisOf(end);
      }
      bytes.set(batch.subarray(start, offsets[end - 1] + lengthAt(frames, offsets[end - 1])), pieceAt);
      resultsAt = this.#kernel.analyse(jobsAt + 4 * JOB_WORDS * first, end - first, resultsAt) >>> 0;
    }
    return (match) => jobs[JOB_WORDS * match + JOB_RESULT];
  }

  #configure({ search, threshold, deadSegments }: Settings): void {
    const kernel = this.#kernel;
    kernel.useSegments(threshold, deadSegments.reduce((bits, segment) => bits | 1n << BigInt(segment), 0n));
    if (search.method !== "subspace") return kernel.useGrid(search.method === "full", search.exponent);
    kernel.useSubspace(binVariance(search.noise), search.pairs);
  }

  #reach(end: number): void {
    reach(this.#kernel.memory, end);
    if (this.data.buffer !== this.#kernel.memory.buffer) this.data = new DataView(this.#kernel.memory.buffer);
  }
}
