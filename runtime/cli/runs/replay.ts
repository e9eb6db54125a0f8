import type { Command } from "commander";
import { example, withWorkers } from "../common.ts";
import { withMoved, withRun } from "./flags.ts";
import type { ReplayFlags } from "./replay_run.ts";

export function declare(runs: Command): void {
  withWorkers(withMoved(withRun(runs.command("replay").description("reproduce a run from its record, and compare"))))
    .option("--out <folder>", "a new folder for the outputs (default: replay_NNNN)")
    .option("--json", "print JSON")
    .addHelpText("after", example("runs replay 42 --catalogue out --moved /data=/archive/data"))
    .addHelpText("after", "\nExit status: 0 the same, 1 not shown to be the same, 2 refused, 130 interrupted.")
    .action(async (number: number | undefined, flags: ReplayFlags) =>
      (await import("./replay_run.ts")).replay(number, flags)
    );
}
