// Computes a crystal's fields and its basis on all cores.
import { availableParallelism } from "node:os";
import type { Impurity, Operation } from "../../kernels/basis/crystal.ts";
import type { Basis } from "../../kernels/basis/file.ts";
import { FIELDS_BYTES, LANE_GROUPS } from "../../kernels/basis/layout.ts";
import { gridPoints } from "../../kernels/basis/mesh.ts";
import { depletionVoltage, FIELD_KERNEL, SIGNAL_KERNEL, SignalSolver, sortedBasis } from "../../kernels/basis/mod.ts";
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

/** Splits the effort for a basis into that for its fields and that for its signals. */
export const splitEffort = ({ progress, workers }: Effort): [Effort, Effort] => [
  { workers, progress: (fraction) => progress?.(FIELDS_SHARE * fraction) },
  { workers, progress: (fraction) => progress?.(FIELDS_SHARE + (1 - FIELDS_SHARE) * fraction) },
];

/** Returns the sum of the jobs' results. */
async function runJobs(
  work: Work,
  jobs: number,
  { progress, workers = availableParallelism() }: Effort,
): Promise<number> {
  // The fields are no more jobs than this, and for the signals each further thread costs a copy of the fields.
  const threads = Array.from(
    { length: Math.max(1, Math.min(workers, LANE_GROUPS)) },
    () => new Worker(new URL("./basis_worker.ts", import.meta.url), { type: "module" }),
  );
  let started = 0, finished = 0, sum = 0;
  const keepBusy = (thread: Worker): Promise<void> =>
    new Promise((resolve, reject) => {
      const next = (): void => started < jobs ? thread.postMessage(started++) : resolve();
      thread.onerror = (
        event,
      ) => (event.preventDefault(), reject(new Error(`The basis solver failed: ${event.message}`)));
      thread.onmessage = ({ data }: MessageEvent<number>) => {
        sum += data;
        progress?.(++finished / jobs);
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
  return sum;
}

/** They serve for any bias; kernels/basis/layout.ts says what they hold. */
export async function solveFields(shape: Shape, impurity: Impurity, effort: Effort = {}): Promise<SharedArrayBuffer> {
  effort.progress?.(0);
  const { module } = await loadKernel(FIELD_KERNEL), fields = new SharedArrayBuffer(FIELDS_BYTES);
  await runJobs({ module, fields, shape, impurity }, LANE_GROUPS, effort);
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
  const { basis } = sortedBasis(position, segment, SharedArrayBuffer);
  const work = { module, fields, operation, basis, pointsAJob: POINTS_A_JOB };
  const stranded = await runJobs(work, Math.ceil(basis.points / POINTS_A_JOB), effort);
  if (stranded > 0) {
    throw new InputError(
      `the field at ${bias} V is too weak: electrons from ${stranded} points do not reach the core in 1 us`,
    );
  }
  return basis;
}
