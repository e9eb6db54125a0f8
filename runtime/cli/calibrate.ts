import { type Command, InvalidArgumentError } from "commander";
import { collect, example } from "./common.ts";
import { runRange } from "./conditions.ts";

function factor(text: string): number {
  if (Number(text) > 0 && Number(text) < Infinity) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

const withSource = (command: Command): Command =>
  command.requiredOption("--source <name>", "such as 60Co, 152Eu or 511keV; several go between commas", collect);

const withOutputs = (command: Command): Command =>
  command.option("--calibration <folder>", "the Conf folder to start from (default: the output, if it exists)")
    .option("-o, --output <folder>", "write the Conf folder with the results in it, and the page of fits")
    .option("--database <file>", "store the calibrated crystals' files in this conditions database")
    .option("--tag <name>", "the set of calibrations that they belong to there (default: default)")
    .option("--runs <range>", "the runs in which they hold there, as in 42, 42-50 or 42-", runRange)
    .option("--page <file>", "write the page of fits here")
    .option("--force", "replace files that exist")
    .option("--json", "print JSON");

export function declare(program: Command): void {
  const calibrate = program.command("calibrate").description("derive calibrations from data");
  const step = (name: string, description: string, input: string): Command =>
    calibrate.command(name).description(description).argument("<input...>", input);
  const RAW = "files or runs of data:crystal frames", HITS = "files or runs of data:psa frames, from before post-psa";

  withOutputs(
    withSource(
      step("energy", "find each channel's gain from a source's peaks", "TkT spectra, raw frames or data:psa frames"),
    )
      .option(
        "--scale <factor>",
        "write a channel table from a crystal's spectra, with their gains times this",
        factor,
      ),
  ).addHelpText(
    "after",
    example(
      "calibrate energy raw.adf --source 60Co -o Conf",
      "calibrate energy Track__2-15-16384-UI__EE.spec --source 152Eu --json",
    ),
  ).action(async (inputs, flags) => (await import("./calibrate/energy.ts")).energy(inputs, flags));

  withOutputs(step("crosstalk", "measure the crosstalk between segments", RAW))
    .addHelpText("after", example("calibrate crosstalk raw.adf -o Conf"))
    .action(async (inputs, flags) => (await import("./calibrate/crosstalk.ts")).crosstalk(inputs, flags));

  withOutputs(
    step(
      "time",
      "align segments (from raw frames), crystals (from later ones) and ancillary detectors",
      "files or runs",
    )
      .option("--range <time>", "how far either way an ancillary's offset is looked for", "10ms"),
  ).addHelpText(
    "after",
    example("calibrate time raw.adf -o Conf --force", "calibrate time psa.adf ancillary.adf --range 1s"),
  )
    .action(async (inputs, flags) => (await import("./calibrate/time.ts")).time(inputs, flags));

  withOutputs(withSource(step("trapping", "fit the correction for neutron damage", HITS)))
    .addHelpText("after", example("calibrate trapping psa.adf --source 60Co -o Conf"))
    .action(async (inputs, flags) => (await import("./calibrate/trapping.ts")).trapping(inputs, flags));

  withOutputs(
    withSource(step("drift", "follow each core's gain through a run", HITS))
      .option("--interval <time>", "how long each gain holds", "10min"),
  ).addHelpText(
    "after",
    example("calibrate drift psa.adf --source 511keV --calibration Conf --database conditions.sqlite --runs 42"),
  )
    .action(async (inputs, flags) => (await import("./calibrate/drift.ts")).drift(inputs, flags));
}
