import type { Command } from "commander";
import type { Run } from "../engine/run.ts";
import type { Plan } from "../topology/plan.ts";
import { example, EXIT, formatCount, print, printJson, requestOf, type TopologyFlags, withRunFlags } from "./common.ts";
import { ProgressDisplay } from "./progress.ts";
import type { RecordSettings } from "./run_record.ts";
import type { RunReport } from "./run_report.ts";

// One Ctrl-C reaches us more than once when a task runner or launcher forwards it.
const SAME_SIGNAL_MS = 300;

function drainOnSignal(run: Run, display: ProgressDisplay): void {
  let first: number | undefined;
  const onSignal = (): void => {
    if (!run.started) display.say("Interrupted before the start; nothing was written.");
    else if (first === undefined) {
      first = performance.now();
      display.say("Stopping: finishing what has been read. Press Ctrl-C again to abort.");
      return run.interrupt();
    } else if (performance.now() - first < SAME_SIGNAL_MS) return;
    else display.say("Aborted; unfinished files are left as .inprogress.");
    Deno.exit(EXIT.interrupted);
  };
  for (const signal of ["SIGINT", "SIGTERM"] as const) Deno.addSignalListener(signal, onSignal);
}

export interface RunFlags extends Pick<RecordSettings, "catalogue" | "replays"> {
  workers: number;
  force?: boolean;
}

/** Runs a checked plan, enters it in the catalogue and sets the exit status. `show` is not called for a refused run. */
export async function runPlan(
  plan: Plan,
  flags: RunFlags,
  show: (report: RunReport, path: string) => void,
): Promise<void> {
  const [{ Run }, { recordRun }, report] = await Promise.all([
    import("../engine/run.ts"),
    import("./run_record.ts"),
    import("./run_report.ts"),
  ]);
  const display = new ProgressDisplay(), startedAt = new Date();
  const record = await recordRun(plan, { ...flags, warn: (text) => display.say(`warning: ${text}`) });
  const run = new Run(plan, { workers: flags.workers }, {
    activity: (activity, fraction) => display.show(activity, fraction),
    warning: (text) => display.say(`warning: ${text}`),
    log: (line) => display.say(line),
    progress(frames, fraction, seconds): void {
      if (frames > 0) {
        display.show("Running", fraction, `${formatCount(frames)} frames  ${formatCount(frames / seconds)}/s`);
      }
    },
  });
  addEventListener("unload", () => run.started || record.withdraw());
  drainOnSignal(run, display);
  const result = await run.execute();
  display.clear();

  const { complete, started, failures: [failure] } = result;
  Deno.exitCode = complete ? EXIT.complete : !failure ? EXIT.interrupted : started ? EXIT.incomplete : EXIT.refused;
  try {
    if (!started) return;
    const summary = report.reportOf(plan, result, startedAt, flags.workers);
    summary.outputs.push(...await report.saveSpectra(result, plan, flags.force));
    record.finish(summary);
    show(summary, await report.saveReport(summary, plan, flags.force));
  } finally {
    if (failure) display.say(`error: ${failure.text}`);
  }
}

async function run(topology: string, flags: TopologyFlags & RunFlags): Promise<void> {
  const [{ builtInActors }, { makePlan }, { refuseOverwriting }, { formatReport }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/planner.ts"),
    import("../topology/paths.ts"),
    import("./run_report.ts"),
  ]);
  const plan = await makePlan(await requestOf(topology, flags), builtInActors());
  if (!flags.force) refuseOverwriting(plan.outputs);
  await runPlan(plan, flags, (report, path) => flags.json ? printJson(report) : print(formatReport(report, path)));
}

export function declare(program: Command): void {
  withRunFlags(program.command("run").description("run a topology"))
    .option("--force", "replace outputs that exist")
    .option("--catalogue <file>", "the run catalogue, to share one (default: runs.sqlite in the output folder)")
    .option("--json", "print the run report in place of the table")
    .addHelpText("after", example("run replay --set input=traces.adf --set basis=basis.npz --out out"))
    .addHelpText("after", "\nExit status: 0 complete, 1 failed, 2 refused before the start, 130 interrupted.")
    .action(run);
}
