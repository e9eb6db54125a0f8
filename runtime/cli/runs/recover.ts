import type { Command } from "commander";
import { example } from "../common.ts";

async function recover(name: string, { json }: { json?: boolean }): Promise<void> {
  const [{ examineRun }, { recoverRun }] = await Promise.all([
    import("./status.ts"),
    import("../../storage/run/recover.ts"),
  ]);
  if (await examineRun(name, json, recoverRun)) console.error("The index leaves that out; the rest can be read.");
}

export function declare(runs: Command): void {
  runs.command("recover").description("after a crash or damage, keep every whole frame and rebuild the indexes")
    .argument("<run>", "the run's folder")
    .option("--json", "print JSON")
    .addHelpText("after", example("runs recover run_0001"))
    .addHelpText("after", "\nExit status: 0 recovered, 1 recovered but for damaged or missing data, 2 refused.")
    .action(recover);
}
