// One run as the command line has it: progress, signals, the catalogue, the report and the exit status.
import { InputError } from "../../adf/error.ts";
import { Run, type RunResult, type RunSettings } from "../../engine/run.ts";
import { formatCount } from "../../sdk/format.ts";
import type { Plan } from "../../topology/plan.ts";
import type { ClusterFlags } from "../cluster_flags.ts";
import { EXIT } from "../common.ts";
import { ProgressDisplay } from "../progress.ts";
import { reportOf, type RunReport, saveReport, saveSpectra } from "../run_report.ts";
import { onSignals } from "../signals.ts";
import { recordRun, type RecordSettings } from "./record.ts";

export interface RunFlags extends Pick<RecordSettings, "catalogue" | "replays">, Pick<RunSettings, "workers" | "wait"> {
  force?: boolean;
  /** To run on a cluster. */
  cluster?: ClusterFlags;
  /** Is given the run before it starts, to control it. */
  onRun?(run: Run): void;
}

// One Ctrl-C reaches us more than once when a task runner or launcher forwards it.
const SAME_SIGNAL_MS = 300;

function drainOnSignal(run: Run, display: ProgressDisplay): Disposable {
  let first: number | undefined;
  return onSignals(() => {
    if (!run.started) display.say("Interrupted before the start; nothing was written.");
    else if (first === undefined) {
      first = performance.now();
      display.say("Stopping: finishing what has been read. Press Ctrl-C again to abort.");
      return run.interrupt();
    } else if (performance.now() - first < SAME_SIGNAL_MS) return;
    else display.say("Aborted; unfinished files are left as .inprogress.");
    Deno.exit(EXIT.interrupted);
  });
}

function exitStatusOf({ complete, started, failures }: RunResult): number {
  if (failures.length > 0) return started ? EXIT.incomplete : EXIT.refused;
  return complete || !started ? EXIT.complete : EXIT.interrupted;
}

/** `show` is not called for a run that never began. */
export async function runPlan(
  plan: Plan,
  flags: RunFlags,
  show: (report: RunReport, path: string) => void,
): Promise<RunResult> {
  const display = new ProgressDisplay(), startedAt = new Date(), { workers, wait, force, onRun } = flags;
  const warn = (text: string): void => display.say(`warning: ${text}`);
  await using venue = flags.cluster &&
    await (await import("./cluster.ts")).openCluster(
      plan,
      { ...flags.cluster, workers, force },
      (text) => display.say(text),
    );
  const record = await recordRun(plan, { ...flags, warn });
  if (plan.runNumber !== undefined && plan.runNumber !== record.number) {
    record.withdraw();
    throw new InputError(`another run has just taken the number ${plan.runNumber}, which \${run} stood for: try again`);
  }
  const run = new Run(plan, { workers, wait, venue, number: record.number, controlled: onRun !== undefined }, {
    activity: (activity, fraction) => display.show(activity, fraction),
    warning: warn,
    log: (line) => display.say(line),
    progress(frames, fraction, seconds): void {
      if (frames === 0 || fraction === 1) return;
      display.show("Running", fraction, `${formatCount(frames)} frames  ${formatCount(frames / seconds)}/s`);
    },
  });
  const withdraw = (): unknown => run.started || record.withdraw();
  addEventListener("unload", withdraw);
  using _ = drainOnSignal(run, display);
  onRun?.(run);
  // Nothing else shows while a first run compiles its kernels.
  if (Deno.stderr.isTerminal()) display.show("Starting"), run.ready.then(() => display.clear());
  const result = await run.execute(), [failure] = result.failures;
  removeEventListener("unload", withdraw);
  withdraw();
  display.clear();

  Deno.exitCode ||= exitStatusOf(result);
  try {
    if (!result.started) return result;
    const report = reportOf(plan, result, startedAt, workers);
    if (venue) report.actors.forEach((actor, node) => actor.hosts = venue.hostsOf(node));
    report.outputs.push(...await saveSpectra(result, plan, force));
    record.finish(report);
    show(report, await saveReport(report, plan, force));
    return result;
  } finally {
    if (failure) display.say(`error: ${failure.text}`);
  }
}
