import { type Command, InvalidArgumentError, Option } from "commander";
import { NOMINAL_IMPURITY, NOMINAL_OPERATION } from "../../kernels/basis/crystal.ts";
import { type Dimension, parseQuantity, splitNumber } from "../sdk/units.ts";
import { example, MOST_WORKERS, wholeNumber } from "./common.ts";

function within(read: (text: string) => number, least: string, most: string): (text: string) => number {
  return (text) => {
    let value: number;
    try {
      value = read(text);
    } catch (error) {
      throw new InvalidArgumentError(`${(error as Error).message}.`);
    }
    if (value >= read(least) && value <= read(most)) return value;
    throw new InvalidArgumentError(`Give a value from ${least} to ${most}.`);
  };
}

const quantity = (dimension: Dimension) => (text: string): number => parseQuantity(text, dimension);

/** For a number whose only unit is `unit`. */
const countOf = (unit: string) => (text: string): number => {
  const [number, given] = splitNumber(text) ?? [];
  if (given === unit) return number!;
  throw new RangeError(`Give a number followed by ${unit}`);
};

/** The default is given as a user would write it. */
const option = (flags: string, description: string, parse: (text: string) => number, written: string): Option =>
  new Option(flags, description).argParser(parse).default(parse(written), written);

function impurityOption(face: "front" | "back"): Option {
  const parse = within((text) => countOf("/cm3")(text) / 1e10, "0/cm3", "5e10/cm3");
  return option(`--impurity-${face} <n>`, `net donors at the ${face} face`, parse, `${NOMINAL_IMPURITY[face]}e10/cm3`);
}

const withElectronics = (command: Command): Command =>
  command.requiredOption("-o, --output <file>", "the basis to write (.npz)")
    .addOption(option(
      "--rise-time <time>",
      "the preamplifiers' time constant; 10 to 90 % takes 2.2 times as long",
      within(quantity("duration"), "1ns", "100ns"),
      `${NOMINAL_OPERATION.riseNs}ns`,
    ))
    .option("--crosstalk <file>", "the crystal's xdir file (default: no crosstalk)")
    .option("--force", "replace the output if it exists");

export function declare(program: Command): void {
  const basis = program.command("basis").description("compute a signal basis, or take one in");

  const build = basis.command("build").description("compute the signal basis of a crystal")
    .requiredOption("--shape <letter>", "the crystal's shape: A, B or C")
    .addOption(
      option(
        "--bias <voltage>",
        "on the core",
        within(quantity("voltage"), "500V", "10kV"),
        `${NOMINAL_OPERATION.bias}V`,
      ),
    )
    .addOption(impurityOption("front"))
    .addOption(impurityOption("back"))
    .addOption(
      option(
        "--temperature <kelvin>",
        "of the crystal",
        within(countOf("K"), "70K", "120K"),
        `${NOMINAL_OPERATION.kelvin}K`,
      ),
    );
  withElectronics(build)
    .option("--workers <n>", "worker threads (default: one for each core)", wholeNumber(MOST_WORKERS))
    .addHelpText(
      "after",
      example("basis build --shape B --bias 4.5kV --crosstalk Conf/00B/xdir_1325-1340.cal -o 00B.npz"),
    )
    .action(async (flags) => (await import("./basis/make.ts")).build(flags));

  const take = basis.command("import").description("turn the collaboration's pair of .npy files into a basis")
    .argument("<signals>", "floats of shape (points, 121, 37): 5 ns steps, start at sample 10, core first")
    .argument("<positions>", "floats of shape (points, 3), in the crystal's frame")
    .addOption(new Option("--position-unit <unit>", "of the positions").choices(["mm", "cm", "m"]).default("mm"));
  withElectronics(take)
    .addHelpText("after", example("basis import A001_signals.npy A001_positions.npy -o 00A.npz"))
    .action(async (signals, positions, flags) => (await import("./basis/make.ts")).takeIn(signals, positions, flags));
}
