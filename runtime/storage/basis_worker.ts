// One thread of the basis solver. Its first message says what to work on, and each later one is a job.
import type { Impurity, Operation } from "../../kernels/basis/crystal.ts";
import { FieldSolver, SignalSolver } from "../../kernels/basis/mod.ts";
import type { Shape } from "../../kernels/geometry/shapes.ts";

export type Work =
  & { module: WebAssembly.Module; fields: SharedArrayBuffer }
  & ({ shape: Shape; impurity: Impurity } | { operation: Operation });

const thread = self as unknown as Worker;

thread.onmessage = ({ data: work }: MessageEvent<Work>): void => {
  if ("shape" in work) {
    const solver = new FieldSolver(work.module, work.shape, work.impurity);
    thread.onmessage = ({ data: group }: MessageEvent<number>): void => {
      solver.solve(group, work.fields);
      thread.postMessage(undefined);
    };
  } else {
    const solver = new SignalSolver(work.module, work.operation, work.fields);
    thread.onmessage = ({ data: position }: MessageEvent<Float32Array>): void => {
      const solved = solver.compute(position);
      thread.postMessage(solved, [solved.signal.buffer as ArrayBuffer]);
    };
  }
};
