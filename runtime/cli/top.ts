import type { Command } from "commander";
import { example } from "./common.ts";

export function declare(program: Command): void {
  program.command("top").description("watch a run that was started with --listen, in the terminal")
    .option("--connect <[host:]port>", "the run to watch (default: your only one on this machine)")
    .option("--once", "print one screen and end, as it does when the output is not a terminal")
    .addHelpText("after", example("top", "top --connect daq1:8080"))
    .action(async (flags) => await (await import("./top/terminal.ts")).top(flags));
}
