import { type Command, InvalidArgumentError } from "commander";
import { collect, example } from "../common.ts";
import type { ExportFlags } from "./export_crate.ts";
import { withMoved, withRun } from "./flags.ts";

function url(text: string): string {
  if (URL.canParse(text)) return text;
  throw new InvalidArgumentError("Give the licence's address, as in https://spdx.org/licenses/CC-BY-4.0.");
}

export function declare(runs: Command): void {
  withMoved(withRun(runs.command("export").description("describe a run as an RO-Crate, for a FAIR archive")))
    .option("-o, --output <folder>", "make a crate with the outputs in this new folder (default: print the JSON-LD)")
    .option("--inputs", "put the inputs, bases and calibrations in the crate too")
    .option("--license <url>", "the licence of the data", url)
    .option("--author <name>", "who took the data; may be repeated", collect)
    .option("--description <text>", "what the data are")
    .addHelpText("after", example("runs export 42 -o crate --license https://spdx.org/licenses/CC-BY-4.0"))
    .action(async (number: number | undefined, flags: ExportFlags) =>
      (await import("./export_crate.ts")).exportRun(number, flags)
    );
}
