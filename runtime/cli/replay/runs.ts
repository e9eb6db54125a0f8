// One topology on a list of runs. A run that fails does not stop the others.
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { LINE_END } from "../../../kernels/common/text_table.ts";
import { InputError } from "../../adf/error.ts";
import { isExpected } from "../../sdk/errors.ts";
import { isFolder } from "../../storage/folders.ts";
import { refuseOverwriting } from "../../topology/paths.ts";
import type { Plan } from "../../topology/plan.ts";
import { makePlan, type PlanRequest } from "../../topology/planner.ts";
import { builtInActors } from "../built_ins.ts";
import { EXIT, formatTable, print, printJson, requestOf, type TopologyFlags } from "../common.ts";
import { runPlan } from "../run/execute.ts";
import { formatReport } from "../run_report.ts";
import { ReplayMark } from "./mark.ts";

export type ReplayFlags = TopologyFlags & { list?: string; force?: boolean };

interface Outcome {
  state: "complete" | "already complete" | "failed" | "refused" | "interrupted" | "not begun";
  reason?: string;
  outputs?: string[];
}

function listedIn(file: string): string[] {
  return Deno.readTextFileSync(file).split(LINE_END).map((line) => line.replace(/(^|\s)#.*/, "").trim())
    .filter((line) => line !== "").map((line) => isAbsolute(line) ? line : join(dirname(file), line));
}

/** Each run's folder, and that of its outputs. */
function foldersOf(named: string[], { list, out }: ReplayFlags): [run: string, out: string][] {
  const runs = [...named, ...list === undefined ? [] : listedIn(list)], owners = new Map<string, string>();
  if (runs.length === 0) throw new InputError("name the runs' folders, or a file that lists them with --list");
  return runs.map((run) => {
    if (!isFolder(run)) throw new InputError(`${run} is not a folder`);
    const folder = out === undefined ? resolve(run) : resolve(out, basename(resolve(run)));
    if (owners.has(folder)) throw new InputError(`${owners.get(folder)} and ${run} would both write to ${folder}`);
    owners.set(folder, run);
    return [run, folder];
  });
}

async function replay(plan: Plan, { workers, force, json }: ReplayFlags): Promise<Outcome> {
  const mark = new ReplayMark(plan), { state } = mark;
  if (state === "current") return { state: "already complete", outputs: mark.outputs };
  if (state === "outdated" && !force) {
    throw new InputError(`${plan.out} holds a replay with other settings or data. Replace it with --force.`);
  }
  if (!force) refuseOverwriting(plan.outputs.filter((path) => state === "unknown" || mark.isForeign(path)));
  await mark.save(false, plan.outputs);
  let outputs: string[] = [];
  const result = await runPlan(plan, { workers, force: force || state === "partial" }, (report, path) => {
    outputs = report.outputs;
    if (!json) print(formatReport(report, path));
  });
  const { started, complete, failures: [failure] } = result;
  await (started ? mark.save(complete, outputs) : mark.restore());
  if (failure) return { state: started ? "failed" : "refused", reason: failure.text, outputs };
  return { state: complete ? "complete" : "interrupted", outputs };
}

export async function replayRuns(topology: string, named: string[], flags: ReplayFlags): Promise<void> {
  const request: PlanRequest = await requestOf(topology, flags), library = builtInActors();
  const outcomes: (Outcome & { run: string; out: string })[] = [];
  let interrupted = false;
  for (const [run, out] of foldersOf(named, flags)) {
    let outcome: Outcome = { state: "not begun" };
    try {
      if (!interrupted) {
        console.error(`== ${run}`);
        const plan = await makePlan(
          { ...request, sets: [...request.sets ?? [], `root=${resolve(run)}`], out },
          library,
        );
        outcome = await replay(plan, flags);
      }
    } catch (error) {
      if (!isExpected(error)) throw error;
      console.error(`error: ${error.message}`);
      outcome = { state: "refused", reason: error.message };
    }
    interrupted ||= outcome.state === "interrupted";
    outcomes.push({ run, out, ...outcome });
  }
  if (flags.json) printJson(outcomes);
  else print(`\n${formatTable([["run", "state"], ...outcomes.map(({ run, state }) => [run, state])])}`);
  const isWhole = outcomes.every(({ state }) => state.endsWith("complete"));
  const failure = outcomes.every(({ state }) => state === "refused") ? EXIT.refused : EXIT.incomplete;
  Deno.exitCode = interrupted ? EXIT.interrupted : isWhole ? EXIT.complete : failure;
}
