import type { Command } from "commander";
import { example, withTopology, withWorkers } from "./common.ts";
import type { ReplayFlags } from "./replay/runs.ts";

export function declare(program: Command): void {
  const command = program.command("replay").description(
    "run one topology on a list of runs, and resume where it stopped",
  );
  withWorkers(withTopology(command))
    .argument("[runs...]", "the runs' folders, each of which is given to the topology as its var root")
    .option("--list <file>", "a file with a run's folder on each line")
    .option("--out <folder>", "gets a folder of outputs for each run (default: each run's own folder)")
    .option("--force", "replace outputs that other settings or another program made")
    .option("--json", "print what became of each run as JSON")
    .addHelpText("after", example("replay Topology.conf /data/run_02* --out replays"))
    .addHelpText(
      "after",
      "\nExit status: 0 all are complete, 1 some are not, 2 all were refused, 130 interrupted.",
    )
    .action(async (topology: string, runs: string[], flags: ReplayFlags) =>
      (await import("./replay/runs.ts")).replayRuns(topology, runs, flags)
    );
}
