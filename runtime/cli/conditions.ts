import { type Command, InvalidArgumentError } from "commander";
import { collect, example, wholeNumber } from "./common.ts";
import type { AddFlags } from "./conditions/add.ts";
import type { GetFlags, LookUpFlags } from "./conditions/look_up.ts";

export function runRange(text: string): [first: number | null, last: number | null] {
  const [, first, dash, last] = /^(\d{0,15})(?:(-|\.\.)(\d{0,15}))?$/.exec(text.trim()) ?? [];
  if (!first && !last) {
    throw new InvalidArgumentError("Give one run or a range, as in 42, 42-50 or 42- for 42 onwards.");
  }
  if (first && last && Number(first) > Number(last)) throw new InvalidArgumentError("The first run is after the last.");
  const limit = (digits: string): number | null => digits ? Number(digits) : null;
  return [limit(first), limit(dash ? last : first)];
}

const withDatabase = (command: Command): Command =>
  command.option("--database <file>", "the conditions database", "conditions.sqlite");

const withMoment = (command: Command): Command =>
  withDatabase(command)
    .option("--crystal <name>", "only this crystal; may be repeated", collect)
    .option("--run <n>", "what holds in this run", wholeNumber(Number.MAX_SAFE_INTEGER))
    .option("--at <time>", "what holds at this timestamp, in ticks or with a unit")
    .option(
      "--revision <n>",
      "leave out all that was stored after this revision",
      wholeNumber(Number.MAX_SAFE_INTEGER),
    );

export function declare(program: Command): void {
  const conditions = program.command("conditions").description("keep calibrations by interval of validity");

  withDatabase(conditions.command("add").description("store calibration files as a new revision"))
    .argument("<path...>", "a Conf folder, a crystal's folder, or files; of a folder, the .conf and .cal files")
    .option("--crystal <name>", "whose they are (default: the name of their folder)")
    .option("--tag <name>", "the set of calibrations that they belong to (default: default)")
    .option("--runs <range>", "the runs in which they hold, as in 42, 42-50 or 42- (default: all)", runRange)
    .option("--from <time>", "the first timestamp at which they hold, in ticks or with a unit")
    .option("--until <time>", "the first timestamp at which they no longer hold")
    .option("--note <text>", "why they were stored", "")
    .option("--keep-faulty", "store also files that cannot be read, such as an empty crosstalk matrix")
    .addHelpText(
      "after",
      example("conditions add Conf --runs 1-", "conditions add Conf/00A/Trapping.cal --runs 42 --from '2 h'"),
    )
    .action(async (paths: string[], flags: AddFlags) => (await import("./conditions/add.ts")).add(paths, flags));

  withMoment(conditions.command("list").description("list the revisions, or with --run or --at the files that hold"))
    .option("--tag <name>", "only this tag")
    .option("--json", "print JSON")
    .addHelpText("after", example("conditions list", "conditions list --run 42 --crystal 00A"))
    .action(async (flags: LookUpFlags) => (await import("./conditions/look_up.ts")).list(flags));

  withMoment(conditions.command("get").description("write the files that hold to a Conf folder"))
    .option("--tag <name>", "the set of calibrations (default: default)")
    .requiredOption("-o, --output <folder>", "the folder to write, which must be new or empty")
    .addHelpText("after", example("conditions get --run 42 --at '3 h' -o Conf_42"))
    .action(async (flags: GetFlags) => (await import("./conditions/look_up.ts")).get(flags));
}
