import { type Command, Option } from "commander";
import { TABLE_FORMATS } from "../storage/tables/names.ts";
import type { SelectionFlags } from "./adf/select.ts";
import type { ReadingFlags } from "./adf_input.ts";
import { collect, example, wholeNumber } from "./common.ts";

const withReading = (command: Command): Command =>
  command.option("--stream <name>", "of a run, only this recorder's stream; may be repeated", collect)
    .option("--plugin <path>", "decode the frame types of this plugin, a folder or a .tgz; may be repeated", collect)
    .hook("preAction", async () => (await import("./adf_input.ts")).learnFrameTypes(command.opts().plugin));

const withFiles = (command: Command): Command =>
  withReading(command.argument("<file...>", "ADF files (plain, gzip or zstd), folders of recorded runs, or patterns"))
    .option("--no-wait", "of a run that is still being written, read only what is there now");

const withSelection = (command: Command): Command =>
  withFiles(command)
    .option("--type <name>", "only frames of this type, taken out of events if need be; may be repeated", collect)
    .option("--crystal <name>", "only frames from this crystal, and events that hold one; may be repeated", collect)
    .option("--from <time>", "only from this timestamp on, in ticks or with a unit")
    .option("--to <time>", "only up to this timestamp, itself included")
    .option("--plain", "leave out the frames that a recorder has added, such as transitions")
    .option("--limit <n>", "stop after this many frames", wholeNumber(Number.MAX_SAFE_INTEGER));

export function declare(program: Command): void {
  const adf = program.command("adf").description("inspect and convert ADF files and recorded runs");

  withFiles(adf.command("summary").description("count the frames by type and crystal, and check them all"))
    .option("--json", "print JSON")
    .addHelpText("after", example("adf summary psa_0000.adf"))
    .action(async (files: string[], flags: ReadingFlags & { json?: boolean }) =>
      (await import("./adf/summary.ts")).summary(files, flags)
    );

  withSelection(adf.command("dump").description("print frames as JSON Lines"))
    .addHelpText("after", example("adf dump tracked.adf --type data:gammas --limit 10"))
    .action(async (files: string[], flags: SelectionFlags) => (await import("./adf/dump.ts")).dump(files, flags));

  withSelection(adf.command("cat").description("copy frames to an ADF file or a table; compressed traces are expanded"))
    .option("--compress", "compress the traces, without loss; --plain gives the original back")
    .option(
      "-o, --output <file>",
      "the file to write; .parquet, .arrow, .h5 and .jsonl are tables (default: standard output)",
    )
    .addOption(
      new Option("--format <name>", "write a table of this format, whatever the file's ending").choices(TABLE_FORMATS),
    )
    .option("--columns <names>", "of a table, only these, such as event,gamma.energy; may be repeated", collect)
    .option("--geometry <file>", "a CrystalPositionLookUpTable, or A180: a table gets world positions and add-back")
    .option("--force", "replace the file if it exists")
    .addHelpText(
      "after",
      example("adf cat 'psa_*.adf.gz' --crystal 00A --from '10 s' -o part.adf", "adf cat run_0001 -o events.parquet"),
    )
    .action(async (files: string[], flags: SelectionFlags) => (await import("./adf/cat.ts")).cat(files, flags));

  withReading(adf.command("event").description("jump to a timestamp, and print its frames as JSON Lines"))
    .argument("<run>", "the folder of a recorded run; an ADF file has no index, and is searched")
    .argument("<timestamp...>", "in ticks or with a unit, in any order")
    .addHelpText("after", example("adf event run_0001 123456789"))
    .action(async (run: string, times: string[], flags: ReadingFlags) =>
      (await import("./adf/event.ts")).event(run, times, flags)
    );
}
