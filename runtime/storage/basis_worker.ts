// One thread of the basis solver. It is told what to work on, and then runs numbered jobs on shared memory.
import type { Impurity, Operation } from "../../kernels/basis/crystal.ts";
import type { Basis } from "../../kernels/basis/file.ts";
import { FieldSolver, SignalSolver } from "../../kernels/basis/mod.ts";
import type { Shape } from "../../kernels/geometry/shapes.ts";

export type Work =
  & { module: WebAssembly.Module; fields: SharedArrayBuffer }
  & ({ shape: Shape; impurity: Impurity } | { operation: Operation; basis: Required<Basis>; pointsAJob: number });

/** A job's result counts the points that it found fault with. */
function prepare(work: Work): (job: number) => number {
  if ("shape" in work) {
    const solver = new FieldSolver(work.module, work.shape, work.impurity);
    return (job) => (solver.solve(job, work.fields), 0);
  }
  const solver = new SignalSolver(work.module, work.operation, work.fields), { basis, pointsAJob } = work;
  return (job) => solver.compute(basis, job * pointsAJob, Math.min(basis.points, (job + 1) * pointsAJob));
}

const thread = self as unknown as Worker;
let run: (job: number) => number;
thread.onmessage = ({ data }: MessageEvent<Work | number>): void => {
  if (typeof data === "number") thread.postMessage(run(data));
  else run = prepare(data);
};
