// What the commands that go through a recorded run share.
import { InputError } from "../../adf/error.ts";
import { findPath } from "../../storage/find_files.ts";
import { isFinished, RunFolder, type RunStatus } from "../../storage/run/folder.ts";
import { listRunFiles, runIn } from "../../storage/run/names.ts";
import type { Progress, StreamReport } from "../../storage/run/verify.ts";
import { EXIT, formatTable, print, printJson } from "../common.ts";
import { ProgressDisplay } from "../progress.ts";

export function formatStatus({ folder, state, streams }: RunStatus, verdict = ""): string {
  const words = isFinished(state)
    ? `finished, ${state}`
    : state === "missing"
    ? "cut off, with an index missing"
    : state;
  const rows = streams.map(({ stream, state, chunks, frames }) => [stream, state, chunks, frames]);
  return `${folder}: ${words}${verdict}\n${formatTable([["stream", "state", "chunks", "frames"], ...rows])}`;
}

type Report = StreamReport & { repairs?: string[] };

/** Prints what `examine` finds, and sets the exit status. Returns the run if it has faults. */
export async function examineRun(
  name: string,
  json: boolean | undefined,
  examine: (run: RunFolder, progress: Progress) => Report[] | Promise<Report[]>,
): Promise<RunFolder | undefined> {
  const path = findPath(name, "."), folder = Deno.statSync(path).isDirectory ? runIn(path) : undefined;
  if (!folder) throw new InputError(`${path} is not the folder of a recorded run, and does not hold one`);
  const run = await RunFolder.open(folder), display = new ProgressDisplay();
  const chunks = listRunFiles(folder).filter(({ chunk }) => chunk !== undefined).length;
  let done = 0;
  const reports = await examine(run, () => display.show("Reading the chunks", Math.min(1, ++done / chunks)));
  display.clear();
  const status = run.status(reports), faults = reports.flatMap(({ faults }) => faults);
  const verdict = faults.length === 0 ? "; no fault found" : `; ${faults.length} fault${faults.length > 1 ? "s" : ""}`;
  if (json) printJson(status);
  else print([formatStatus(status, verdict), ...reports.flatMap(({ repairs = [] }) => repairs)].join("\n"));
  for (const fault of faults) display.say(`error: ${fault}`);
  if (faults.length > 0 || !isFinished(status.state)) Deno.exitCode = EXIT.incomplete;
  return faults.length > 0 ? run : undefined;
}
