import { basename } from "node:path";
import { importAdl } from "../../../kernels/basis/adl.ts";
import { NOMINAL_OPERATION, type Operation } from "../../../kernels/basis/crystal.ts";
import { type Basis, checkBasis } from "../../../kernels/basis/file.ts";
import { depletionVoltage, SIGNAL_KERNEL, SignalSolver } from "../../../kernels/basis/mod.ts";
import { type Crosstalk, parseCrosstalk } from "../../../kernels/calibration/crosstalk.ts";
import { shapeNamed } from "../../../kernels/geometry/shapes.ts";
import { InputError } from "../../adf/error.ts";
import { formatCount } from "../../sdk/format.ts";
import { parseQuantity } from "../../sdk/units.ts";
import { packBasis, solveBasis, solveFields, splitEffort } from "../../storage/basis_solver.ts";
import { loadKernel } from "../../storage/kernels.ts";
import { writeOutputFile } from "../../storage/output_file.ts";
import { openSeekable } from "../../storage/seekable_file.ts";
import { readTextIfPresent } from "../../storage/text_file.ts";
import { Paths } from "../../topology/paths.ts";
import { print } from "../common.ts";
import { checkedOutput, refuseTaken } from "../outputs.ts";
import { ProgressDisplay } from "../progress.ts";

interface CommonFlags {
  output: string;
  force?: boolean;
  riseTime: number;
  crosstalk?: string;
}

interface BuildFlags extends CommonFlags {
  shape: string;
  bias: number;
  impurityFront: number;
  impurityBack: number;
  temperature: number;
  workers?: number;
}

/** Makes the basis, and says what else is worth knowing about it. */
type Maker = (operation: Operation, progress: (fraction: number) => void) => Promise<[Basis, string]>;

function readXdir(name: string, paths: Paths): Crosstalk {
  const path = paths.inputPath(name, ".");
  if (/^xinv/i.test(basename(path))) throw new InputError(`${name} undoes crosstalk; a basis needs the xdir file`);
  return parseCrosstalk(readTextIfPresent(path)!, name);
}

async function write(flags: CommonFlags, paths: Paths, activity: string, make: Maker): Promise<void> {
  const crosstalk = flags.crosstalk === undefined ? undefined : readXdir(flags.crosstalk, paths);
  const output = checkedOutput(paths, flags)!, display = new ProgressDisplay();
  try {
    const operation = { ...NOMINAL_OPERATION, riseNs: flags.riseTime, crosstalk };
    const [basis, remark] = await make(operation, (fraction) => display.show(activity, fraction));
    checkBasis(basis, flags.output);
    display.show(`Writing ${flags.output}`);
    const bytes = packBasis(basis);
    if (!flags.force) refuseTaken(output); // It may have appeared in the meantime.
    await writeOutputFile(output, bytes);
    display.clear();
    print(`${flags.output}: ${formatCount(basis.points)} points, ${remark}`);
  } finally {
    display.clear();
  }
}

export async function build(flags: BuildFlags): Promise<void> {
  const shape = shapeNamed(flags.shape.toUpperCase());
  if (!shape) throw new InputError(`--shape is "${flags.shape}", but must be A, B or C`);
  await write(flags, new Paths("."), `Computing shape ${shape.name}`, async (operation, progress) => {
    const [forFields, forSignals] = splitEffort({ progress, workers: flags.workers });
    const fields = await solveFields(shape, { front: flags.impurityFront, back: flags.impurityBack }, forFields);
    const basis = await solveBasis(
      shape,
      fields,
      { ...operation, bias: flags.bias, kelvin: flags.temperature },
      forSignals,
    );
    return [basis, `depleted from ${depletionVoltage(fields)} V`];
  });
}

export async function takeIn(
  signals: string,
  positions: string,
  flags: CommonFlags & { positionUnit: string },
): Promise<void> {
  const paths = new Paths("."), unitMm = parseQuantity(`1 ${flags.positionUnit}`, "length");
  using signalFile = openSeekable(paths.inputPath(signals, "."), signals),
    positionFile = openSeekable(paths.inputPath(positions, "."), positions);
  await write(flags, paths, `Reading ${signals}`, async (operation, progress) => {
    const solver = new SignalSolver((await loadKernel(SIGNAL_KERNEL)).module, operation);
    return [importAdl(signalFile, positionFile, unitMm, solver, progress), "without trapping terms"];
  });
}
