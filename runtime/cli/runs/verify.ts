import type { Command } from "commander";
import { example } from "../common.ts";

async function verify(name: string, { json }: { json?: boolean }): Promise<void> {
  const [{ examineRun }, { verifyRun }, { recoveryAdvice }] = await Promise.all([
    import("./status.ts"),
    import("../../storage/run/verify.ts"),
    import("../../storage/run/stream_reader.ts"),
  ]);
  const faulty = await examineRun(name, json, verifyRun);
  if (faulty) console.error(`What is sound can be made readable. ${recoveryAdvice(faulty.path)}`);
}

export function declare(runs: Command): void {
  runs.command("verify").description("check every byte of a recorded run against its checksums")
    .argument("<run>", "the run's folder")
    .option("--json", "print JSON")
    .addHelpText("after", example("runs verify run_0001"))
    .addHelpText("after", "\nExit status: 0 finished and sound, 1 damaged, cut off or still being written, 2 no run.")
    .action(verify);
}
