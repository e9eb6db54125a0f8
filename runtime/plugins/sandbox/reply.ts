// The form that every answer from a sandbox must have.
import * as v from "valibot";
import { printable } from "./printable.ts";

const MOST_REASONS = 100;
const MOST_STACK = 4000;

export const Text = v.pipe(v.string(), v.transform(printable));
const Count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const Real = v.pipe(v.number(), v.finite());
const Reasons = v.pipe(
  v.record(Text, Count),
  v.maxEntries(MOST_REASONS, `more than ${MOST_REASONS} different reasons`),
);
const Axis = v.object({ quantity: Text, unit: Text, from: Real, to: Real, bins: v.pipe(Count, v.minValue(1)) });

const FaultReport = v.object({
  message: Text,
  origin: v.optional(v.object({ source: Real, position: Real })),
  timestamp: v.optional(Real),
  stack: v.optional(v.pipe(v.string(), v.transform((stack) => stack.slice(0, MOST_STACK)))),
});
export type FaultReport = v.InferOutput<typeof FaultReport>;

export const Reply = v.object({
  id: Count,
  batches: v.array(v.object({ length: Count, count: Count })),
  files: v.array(Count),
  region: v.optional(v.pipe(Count, v.maxValue(2 ** 24))),
  fault: v.optional(FaultReport),
  result: v.optional(v.union([v.string(), v.boolean()])),
  manifest: v.optional(v.unknown()),
  account: v.optional(v.object({
    ...{ in: Count, passed: Count, consumed: Count, created: Count, out: Count, matched: Count },
    ...{ rejected: Reasons, trimmed: Reasons },
  })),
  state: v.optional(v.object({
    endless: v.optional(v.boolean()),
    timeOffsets: v.optional(v.array(v.pipe(v.number(), v.safeInteger()))),
    coincidenceTicks: v.optional(Count),
    progress: v.fallback(v.optional(Real), undefined),
    hasSpectra: v.optional(v.boolean()),
    advances: v.boolean(),
  })),
  warnings: v.optional(v.array(Text), []),
  sources: v.optional(v.array(v.object({ path: Text, unit: v.picklist(["byte", "line"]) })), []),
  /** The counts of each are a file. */
  spectra: v.optional(v.array(v.object({ name: Text, x: Axis, y: v.optional(Axis), outside: Count })), []),
});
export type Reply = v.InferOutput<typeof Reply>;

/** The first thing that is wrong, and where. */
export const describeIssue = ([issue]: v.BaseIssue<unknown>[]): string =>
  printable([v.getDotPath(issue), issue.message].filter(Boolean).join(": "));
