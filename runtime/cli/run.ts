import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import type { Plan } from "../topology/plan.ts";
import type { PlanRequest } from "../topology/planner.ts";
import { type ClusterFlags, clusterOf, withClusterFlags } from "./cluster_flags.ts";
import { example, print, printJson, requestOf, type TopologyFlags, withRunFlags } from "./common.ts";
import type { RunFlags } from "./run/execute.ts";
import type { RunReport } from "./run_report.ts";

async function planNextRun(request: PlanRequest, { catalogue, force }: RunFlags): Promise<Plan> {
  const [{ builtInActors }, { makePlan }, { refuseOverwriting }, { nextRunNumber }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/planner.ts"),
    import("../topology/paths.ts"),
    import("./run/record.ts"),
  ]);
  const library = builtInActors(), draft = await makePlan(request, library);
  // The number depends on the plan's folders, and the plan's file names may depend on the number.
  const plan = draft.runNumber !== undefined
    ? await makePlan({ ...request, run: nextRunNumber(draft, catalogue) }, library)
    : draft;
  if (!force) refuseOverwriting(plan.outputs);
  return plan;
}

type Flags = TopologyFlags & RunFlags & Partial<ClusterFlags> & { listen?: string; stay?: boolean };

async function run(topology: string, given: Flags): Promise<void> {
  const flags = { ...given, cluster: clusterOf(given) };
  if (flags.wait && !flags.listen) throw new InputError("--wait needs --listen, or nothing could begin the run");
  if (flags.stay && !flags.listen) throw new InputError("--stay needs --listen, or there would be nothing to look at");
  const [{ runPlan }, { formatReport }, request] = await Promise.all([
    import("./run/execute.ts"),
    import("./run_report.ts"),
    requestOf(topology, flags),
  ]);
  const show = (report: RunReport, path: string): void =>
    flags.json ? printJson(report) : print(formatReport(report, path));
  const first = await planNextRun(request, flags);
  if (flags.listen === undefined) return void await runPlan(first, flags, show);

  const [{ Session }, { dashboardRoutes }, { editorRoutes }, { identityOf }] = await Promise.all([
    import("./run/session.ts"),
    import("../web/dashboard/routes.ts"),
    import("./run/topology_editor.ts"),
    import("./built_ins.ts"),
  ]);
  // --force is for what was there before: it must not let a run replace the files of the one before it.
  const later = { ...flags, force: false, wait: true }, next = { ...request, out: first.out };
  await new Session(
    async (onRun) => runPlan(await planNextRun(next, later), { ...later, onRun }, show),
    { ...dashboardRoutes(identityOf().hash), ...editorRoutes(next) },
  )
    .serve(flags.listen, (onRun) => runPlan(first, { ...flags, onRun }, show), flags.stay);
}

export function declare(program: Command): void {
  const command = withRunFlags(program.command("run").description("run a topology"))
    .option("--force", "replace outputs that exist")
    .option("--catalogue <file>", "the run catalogue, to share one (default: runs.sqlite in the output folder)")
    .option(
      "--listen <[host:]port>",
      "serve the dashboard, and let ctl drive the run; a port alone is on the loopback address",
    )
    .option("--wait", "with --listen: stay configured until ctl begins the run")
    .option("--stay", "with --listen: go on serving the spectra when the input has ended, until Ctrl-C")
    .option("--json", "print the run report in place of the table");
  withClusterFlags(command)
    .addHelpText("after", example("run replay --set input=traces.adf --set basis=basis.npz --out out"))
    .addHelpText("after", "\nExit status: 0 complete, 1 failed, 2 refused before the start, 130 interrupted.")
    .action(run);
}
