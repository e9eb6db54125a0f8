// deno task train: makes the weights of method likelihood from simulated events.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { Command, InvalidArgumentError } from "commander";
import { InputError } from "../../../runtime/adf/error.ts";
import { isExpected } from "../../../runtime/sdk/errors.ts";
import { parseQuantity } from "../../../runtime/sdk/units.ts";
import { OutputFile } from "../../../runtime/storage/output_file.ts";
import { withCrystals } from "../../common/array_options.ts";
import { A180, parsePositionTable, type Vector } from "../../geometry/mod.ts";
import { formatWeights } from "../weights.ts";
import { train } from "./train.ts";

const USUAL_STEPS = 50_000;
const REFUSED = 2;

interface Flags {
  output: string;
  geometry?: string;
  crystals?: string;
  source?: string;
  seed: number;
  steps: number;
  force?: boolean;
}

const atLeast = (least: number) => (text: string): number => {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} up.`);
};

function readSource(text: string): Vector {
  const coordinates = text.split(",").map((coordinate) => parseQuantity(coordinate.trim(), "length"));
  if (coordinates.length !== 3) throw new InputError(`--source takes x, y and z, as in "0, 0, -55 mm"`);
  return coordinates as Vector;
}

async function run({ output, geometry: table, crystals, source, seed, steps, force }: Flags): Promise<void> {
  if (existsSync(output) && !force) throw new InputError(`${output} exists. Give another --output, or --force`);
  const placed = table ? parsePositionTable(await Deno.readTextFile(table), table) : undefined;
  let shownTenths = 0;
  const weights = await train({
    seed,
    steps,
    geometry: crystals ? withCrystals(placed ?? A180, crystals.split(",")) : placed,
    source: source ? readSource(source) : undefined,
    report: (done) => void (10 * done >= shownTenths + 1 && console.error(`training  ${10 * ++shownTenths} %`)),
  });
  const course = Object.entries({ seed, steps, geometry: table && basename(table), crystals, source })
    .filter(([, value]) => value !== undefined).map(([name, value]) => `${name} ${value}`).join("; ");
  const file = new OutputFile(output);
  file.write(new TextEncoder().encode(formatWeights(weights, course)));
  console.log(`Wrote ${await file.close(true)}`);
}

const program = new Command("deno task train")
  .description("Trains the tracker's networks on simulated events. Give the result to its option `weights`.")
  .option("--output <file>", "where the weights go", "tracking-weights.json")
  .option(
    "--geometry <file>",
    "train for this CrystalPositionLookUpTable (default: the built-in array and parts of it)",
  )
  .option("--crystals <list>", "train for these crystals alone, as in 0-44,60,21A")
  .option("--source <x,y,z>", 'train for this source position, as in "0, 0, -55 mm" (default: many)')
  .option("--seed <n>", "picks the random numbers", atLeast(0), 1)
  .option("--steps <n>", "the length of the training", atLeast(100), USUAL_STEPS)
  .option("--force", "replace the output if it exists")
  .action(run);

try {
  await program.parseAsync(Deno.args, { from: "user" });
} catch (error) {
  if (!isExpected(error)) throw error;
  console.error(`error: ${error.message}`);
  Deno.exit(REFUSED);
}
