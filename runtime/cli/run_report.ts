// The record of a run: a JSON file, and the table that closes it on the terminal.
import { existsSync } from "node:fs";
import { dirname, join, parse, relative } from "node:path";
import project from "../../package.json" with { type: "json" };
import { type Account, total } from "../adf/mod.ts";
import type { RunResult } from "../engine/run.ts";
import { formatCount, formatSeconds } from "../sdk/format.ts";
import { spectraFile } from "../sdk/spectrum.ts";
import { namesOf, writeOutputFile } from "../storage/output_file.ts";
import { numberInSeries } from "../storage/output_series.ts";
import { isRunFile } from "../storage/run/names.ts";
import { formatJson } from "../storage/text_file.ts";
import { freeName } from "../topology/paths.ts";
import type { Plan } from "../topology/plan.ts";
import { identityOf } from "./built_ins.ts";
import { formatTable } from "./common.ts";

export interface RunReport
  extends Pick<RunResult, "complete" | "interrupted" | "seconds" | "failures" | "warnings" | "files" | "totals"> {
  format: 1;
  agaflow: string;
  topology: string;
  started: string;
  workers: number;
  outputs: string[];
  /** One for each value of an `each`; `totals` has their sums. */
  actors: (
    & { name: string; use: string; package: string; version: string; hash: string; options: object; hosts?: string[] }
    & Account
  )[];
}

export function reportOf(plan: Plan, result: RunResult, started: Date, workers: number): RunReport {
  const { complete, interrupted, seconds, failures, warnings, files, totals, accounts } = result;
  // An agent may have written to a disk of its own.
  const written = new Set(files.flatMap(({ role, path }) => role === "output" ? path : []));
  // The file of an optional actor may be incomplete in a run that is not.
  const namesNow = (path: string): string[] =>
    complete && !existsSync(namesOf(path)[2]) ? [path] : namesOf(path).slice(1);
  const filesOf = (path: string): string[] => [
    ...[...written].filter((name) => numberInSeries(path, name) !== undefined),
    ...namesNow(path).filter((name) => existsSync(name)),
  ];
  return {
    ...{ format: 1, agaflow: project.version, topology: plan.file, started: started.toISOString(), workers },
    ...{ complete, interrupted, seconds, failures, warnings },
    outputs: [...new Set(plan.outputs.flatMap(filesOf))],
    files,
    totals,
    actors: plan.nodes.map(({ name, use, actor, options }, node) => {
      const { name: packageName, version, hash } = identityOf(actor);
      return { name, use, package: packageName, version, hash, options, ...accounts[node] };
    }),
  };
}

/** An earlier run's file is kept, unless this run was forced. */
function pathFor(plan: Plan, kind: string, force = false): string {
  const name = (suffix: string): string => join(plan.out, `${parse(plan.file).name}${suffix}.${kind}.json`);
  return force && !plan.outputs.includes(name("")) ? name("") : freeName(name);
}

/** Saves the spectra that actors filled through their context, if any, and returns the paths written. */
export async function saveSpectra({ spectra, complete }: RunResult, plan: Plan, force?: boolean): Promise<string[]> {
  if (Object.keys(spectra).length === 0) return [];
  return [await writeOutputFile(pathFor(plan, "spectra", force), spectraFile(spectra), complete)];
}

export function saveReport(report: RunReport, plan: Plan, force?: boolean): Promise<string> {
  return writeOutputFile(pathFor(plan, "report", force), formatJson(report));
}

function shortest(path: string): string {
  const near = relative(".", path);
  return near.startsWith("..") ? path : near;
}

const MOST_OUTPUTS_LISTED = 6;

export function formatAccounts(totals: RunReport["totals"]): string {
  const accounts = Object.entries(totals);
  const table = formatTable([
    ["actor", "in", "passed", "consumed", "rejected", "created", "out"],
    ...accounts.map(([name, a]) => [name, a.in, a.passed, a.consumed, total(a.rejected), a.created, a.out]),
  ]);
  const reasons = accounts.flatMap(([name, { rejected, trimmed, counted = {}, lost = {} }]) => [
    ...Object.entries(rejected).map(([reason, frames]) => `${name} rejected ${formatCount(frames)}: ${reason}`),
    ...Object.entries(trimmed).map(([reason, frames]) =>
      `${name} took ${formatCount(frames)} out of events: ${reason}`
    ),
    ...Object.entries(counted).map(([what, count]) => `${name} counted ${formatCount(count)}: ${what}`),
    ...Object.entries(lost).map(([what, count]) => `${name} lost ${formatCount(count)}: ${what}`),
  ]);
  return [table, ...reasons].join("\n");
}

export function formatReport(report: RunReport, path: string): string {
  const { totals, complete, seconds } = report;
  const runs = report.files.filter(({ role, path }) => role === "output" && isRunFile(path)).map(({ path }) =>
    dirname(path)
  );
  const outputs = [...new Set(runs), ...report.outputs];
  const files = outputs.slice(0, MOST_OUTPUTS_LISTED).map(shortest), unlisted = outputs.length - files.length;
  if (unlisted > 0) files.push(`${unlisted} more`);
  const verdict = `${complete ? "Complete" : "Incomplete"} after ${formatSeconds(seconds)}.`;
  return `${formatAccounts(totals)}\n${verdict} Wrote ${[...files, shortest(path)].join(", ")}`;
}
