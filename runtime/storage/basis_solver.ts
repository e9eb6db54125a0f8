// Computes a crystal's fields and its basis on all cores, and packs the basis.
import { availableParallelism } from "node:os";
import { constants, deflateRawSync } from "node:zlib";
import type { Impurity, Operation } from "../../kernels/basis/crystal.ts";
import { type Basis, TRAPPING_TERMS, writeBasis } from "../../kernels/basis/file.ts";
import { FIELDS_BYTES, LANE_GROUPS } from "../../kernels/basis/layout.ts";
import { gridPoints } from "../../kernels/basis/mesh.ts";
import {
  depletionVoltage,
  FIELD_KERNEL,
  SIGNAL_KERNEL,
  SIGNAL_VALUES,
  SignalSolver,
  type SolvedPoints,
  sortedBasis,
} from "../../kernels/basis/mod.ts";
import type { Shape } from "../../kernels/geometry/shapes.ts";
import { InputError } from "../adf/error.ts";
import type { Work } from "./basis_worker.ts";
import { loadKernel } from "./kernels.ts";

export interface Effort {
  /** Told how far the work has come, from 0 to 1. */
  progress?(fraction: number): void;
  /** One for each core, if not given. The result is the same for any number. */
  workers?: number;
}

const POINTS_A_JOB = 1000;
/** Of the time that a whole basis takes. */
const FIELDS_SHARE = 0.6;

/** An idle thread collects no garbage, so large arrays are freed by hand. */
const release = ({ buffer }: ArrayBufferView): unknown => (buffer as ArrayBuffer).transfer(0);

/** Splits the effort for a basis into that for its fields and that for its signals. */
export const splitEffort = ({ progress, workers }: Effort): [Effort, Effort] => [
  { workers, progress: (fraction) => progress?.(FIELDS_SHARE * fraction) },
  { workers, progress: (fraction) => progress?.(FIELDS_SHARE + (1 - FIELDS_SHARE) * fraction) },
];

/** `take` gets each job's result, in any order. */
async function runJobs<Result>(
  work: Work,
  jobs: unknown[],
  { progress, workers = availableParallelism() }: Effort,
  take?: (result: Result, job: number) => void,
): Promise<void> {
  // The fields are no more jobs than this, and for the signals each further thread costs a copy of the fields.
  const threads = Array.from(
    { length: Math.max(1, Math.min(workers, LANE_GROUPS)) },
    () => new Worker(new URL("./basis_worker.ts", import.meta.url), { type: "module" }),
  );
  let started = 0, finished = 0;
  const keepBusy = (thread: Worker): Promise<void> =>
    new Promise((resolve, reject) => {
      let job: number;
      const next = (): void => started < jobs.length ? thread.postMessage(jobs[job = started++]) : resolve();
      thread.onerror = (event): void => {
        event.preventDefault();
        reject(new Error(`The basis solver failed: ${event.message}`));
      };
      thread.onmessage = ({ data }: MessageEvent<Result>): void => {
        take?.(data, job);
        progress?.(++finished / jobs.length);
        next();
      };
      thread.postMessage(work);
      next();
    });
  try {
    await Promise.all(threads.map(keepBusy));
  } finally {
    for (const thread of threads) thread.terminate();
  }
}

/** They serve for any bias; kernels/basis/layout.ts says what they hold. */
export async function solveFields(shape: Shape, impurity: Impurity, effort: Effort = {}): Promise<SharedArrayBuffer> {
  effort.progress?.(0);
  const { module } = await loadKernel(FIELD_KERNEL), fields = new SharedArrayBuffer(FIELDS_BYTES);
  await runJobs({ module, fields, shape, impurity }, [...Array(LANE_GROUPS).keys()], effort);
  return fields;
}

/** Throws an `InputError` if the crystal is not depleted. */
export async function solveBasis(
  shape: Shape,
  fields: SharedArrayBuffer,
  operation: Operation,
  effort: Effort = {},
): Promise<Basis> {
  const { bias } = operation, needed = depletionVoltage(fields);
  if (bias < needed) {
    throw new InputError(
      `the crystal is not depleted at ${bias} V: with these impurities it needs at least ${needed} V`,
    );
  }
  const { module } = await loadKernel(SIGNAL_KERNEL), position = gridPoints(shape);
  const segment = new SignalSolver(module, operation, fields).segmentsOf(position);
  const { basis } = sortedBasis(position, segment), trapping = new Float32Array(TRAPPING_TERMS * basis.points);
  const jobs = Array.from(
    { length: Math.ceil(basis.points / POINTS_A_JOB) },
    (_, job) => basis.position.slice(3 * POINTS_A_JOB * job, 3 * POINTS_A_JOB * (job + 1)),
  );
  let stranded = 0;
  await runJobs({ module, fields, operation }, jobs, effort, (solved: SolvedPoints, job) => {
    basis.signal.set(solved.signal, SIGNAL_VALUES * POINTS_A_JOB * job);
    trapping.set(solved.trapping, TRAPPING_TERMS * POINTS_A_JOB * job);
    stranded += solved.stranded;
    release(solved.signal);
  });
  if (stranded > 0) {
    throw new InputError(
      `the field at ${bias} V is too weak: electrons from ${stranded} points do not reach the core in 1 us`,
    );
  }
  return { ...basis, trapping };
}

/** The bytes of a basis's file. The fastest compression takes off over two thirds. The basis is used up. */
export function packBasis(basis: Basis): Uint8Array {
  const deflate = (piece: Uint8Array, isLast: boolean): Uint8Array =>
    deflateRawSync(piece, { level: 1, finishFlush: isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH });
  const bytes = writeBasis(basis, deflate);
  release(basis.signal);
  return bytes;
}
