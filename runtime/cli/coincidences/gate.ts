import { type Conditions, subtracts } from "../../../kernels/coincidences/sort.ts";
import { tallyFor } from "../../../kernels/coincidences/tallies.ts";
import { sum } from "../../../kernels/common/statistics.ts";
import { InputError } from "../../adf/error.ts";
import { formatCount } from "../../sdk/format.ts";
import type { Axis, Spectrum } from "../../sdk/spectrum.ts";
import { parseQuantity } from "../../sdk/units.ts";
import { headOf, type Sorted, sortFor, sortStores, spectrumOf } from "../../storage/coincidences/sort_stores.ts";
import { SparseTriples } from "../../storage/coincidences/triples.ts";
import { checkSpectraFile, writeSpectra } from "../../storage/spectra_file.ts";
import { Paths } from "../../topology/paths.ts";
import { print, printJson, warn } from "../common.ts";
import { checkedOutput, type OutputFlags } from "../outputs.ts";

export interface GateFlags extends OutputFlags {
  gate?: string[];
  cut?: string[];
  time?: string;
  reference?: string;
  window?: string;
  matrix?: boolean;
  triples?: boolean;
  times?: boolean;
  continuum?: string;
  to?: string;
  bins?: number;
  workers: number;
  json?: boolean;
}

function refuse(message: string): never {
  throw new InputError(message);
}

function axisOf(stored: Axis, flags: GateFlags): Axis {
  const { from } = stored, to = flags.to === undefined ? stored.to : parseQuantity(flags.to, "energy");
  if (to <= from) refuse(`--to must be above ${from} keV`);
  return { ...stored, to, bins: flags.bins ?? Math.max(1, Math.round(stored.bins * (to - from) / (stored.to - from))) };
}

const conditionsOf = ({ gate = [], cut = [], time, reference, window }: GateFlags): Conditions => ({
  gates: gate,
  cuts: cut,
  time,
  reference,
  window: window === undefined ? undefined : parseQuantity(window, "duration"),
});

function printSpectrum({ x: { from, to, bins, unit }, counts, variances }: Spectrum): void {
  const short = (value: number): number => Number(value.toPrecision(10));
  const lines = Array.from(
    counts,
    (count, bin) => [from + (bin + 0.5) * (to - from) / bins, count, Math.sqrt(variances![bin])].map(short).join(" "),
  );
  print(`# ${unit} counts error\n${lines.join("\n")}`);
}

function report(
  { incomplete, ...figures }: Sorted & { counts: number; cells?: number; spectrum?: Spectrum },
  { json, output }: GateFlags,
): void {
  for (const path of incomplete) warn(`${path} is from a run that was cut short`);
  const { events, eventsUsed, counts, spectrum } = figures;
  if (json) return printJson({ ...figures, file: output });
  const sentence = `${formatCount(counts)} counts from ${formatCount(eventsUsed)} of ${formatCount(events)} events`;
  print(output ? `${output}: ${sentence}` : `# ${sentence}`);
  if (spectrum) printSpectrum(spectrum);
}

async function makeTriples(stores: string[], flags: GateFlags, axis: Axis, output: string): Promise<void> {
  const triples = new SparseTriples(output, axis), sort = sortFor(stores, conditionsOf(flags), triples);
  let sorted;
  try {
    await triples.begin();
    sorted = sortStores(stores, sort);
  } finally {
    await triples.close(sorted !== undefined);
  }
  report({ ...sorted, counts: triples.counts, cells: triples.cells }, flags);
}

export async function gate(patterns: string[], flags: GateFlags): Promise<void> {
  const paths = new Paths("."), stores = [...new Set(patterns.flatMap((pattern) => paths.inputFiles(pattern, ".")))];
  const kinds = (["matrix", "triples", "times"] as const).filter((kind) => flags[kind]),
    kind = kinds.at(0) ?? "spectrum";
  if (kinds.length > 1) refuse(`give --${kinds[0]} or --${kinds[1]}, not both`);
  if (flags.bins === 0) refuse("--bins must be at least 1");
  if (flags.times && flags.to !== undefined) refuse("--to is for energies, not for --times");
  const continuum = flags.continuum === undefined ? undefined : parseQuantity(flags.continuum, "energy");
  if (continuum !== undefined && !(continuum > 0 && flags.matrix)) {
    refuse("--continuum takes a width above 0, and --matrix");
  }
  if ((flags.matrix || flags.triples) && flags.output === undefined) refuse(`--${kind} needs a file: give -o`);
  const output = checkedOutput(paths, flags);

  const axis = axisOf(headOf(stores[0]).energy, flags);
  if (kind === "triples") return await makeTriples(stores, flags, axis, output!);
  if (output) {
    checkSpectraFile(
      output,
      { [kind]: tallyFor(kind, axis, flags.bins).spectrum },
      warn,
      continuum !== undefined || subtracts(conditionsOf(flags)),
    );
  }
  const request = { stores, conditions: conditionsOf(flags), kind, axis, bins: flags.bins, continuum };
  const { spectrum, ...sorted } = await spectrumOf(request, flags.workers);
  if (output) await writeSpectra(output, { [kind]: spectrum });
  const counts = sum(spectrum.counts);
  report({ ...sorted, counts, spectrum: output ? undefined : spectrum }, flags);
}
