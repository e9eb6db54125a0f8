import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as formats from "../../../kernels/calibration/mod.ts";
import { DEFAULT_TAG } from "../../../kernels/calibration/options.ts";
import { crystalId, crystalName, InputError } from "../../adf/mod.ts";
import { readCrystal } from "../../sdk/read_options.ts";
import {
  checkTag,
  Conditions,
  isCalibrationFile,
  LARGEST_FILE_MB,
  type NewFile,
} from "../../storage/conditions/database.ts";
import { findPath } from "../../storage/find_files.ts";
import { readTimestamp } from "../adf_input.ts";
import { print } from "../common.ts";
import { describeRuns, describeTimes } from "./text.ts";

export interface AddFlags {
  database: string;
  crystal?: string;
  tag?: string;
  runs?: [number | null, number | null];
  from?: string;
  until?: string;
  note: string;
  keepFaulty?: boolean;
}

const PARSERS: [name: RegExp, parse: (text: string, path: string) => unknown][] = [
  [/^PreprocessingFilterPSA\.conf$/, formats.parseChannelTable],
  [/^Trapping.*\.cal$/, formats.parseTrapping],
  [/^RecalEnergy2.*\.cal$/, formats.parseRecalibration],
  [/^x(inv|dir).*\.cal$/, formats.parseCrosstalk],
];

const isFolder = (path: string): boolean => Deno.statSync(path).isDirectory;
const entriesOf = (folder: string): string[] =>
  readdirSync(folder).filter((name) => !name.startsWith(".")).sort().map((name) => join(folder, name));

function filesAt(path: string): string[] {
  if (!isFolder(path)) return [path];
  const crystals = entriesOf(path).filter((entry) => crystalId(basename(entry)) !== undefined && isFolder(entry));
  const files = (crystals.length > 0 ? crystals : [path]).flatMap(entriesOf)
    .filter((entry) => isCalibrationFile(entry) && !isFolder(entry));
  if (files.length > 0) return files;
  throw new InputError(`${path} holds no .conf or .cal file, nor a folder such as 00A that does`);
}

function readFile(path: string, stated?: number): NewFile & { path: string } {
  const owner = crystalId(basename(dirname(path))), crystal = stated ?? owner;
  if (crystal === undefined) {
    throw new InputError(`${path} is not in a folder such as 00A: say whose it is with --crystal`);
  }
  if (owner !== undefined && owner !== crystal) {
    throw new InputError(`${path} is in the folder of another crystal than ${crystalName(crystal)}`);
  }
  const { isFile, size } = Deno.statSync(path);
  if (!isFile) throw new InputError(`${path} is not a plain file`);
  if (size > LARGEST_FILE_MB * 1e6) throw new InputError(`${path} is over the limit of ${LARGEST_FILE_MB} MB`);
  return { path, crystal, name: basename(path), content: Deno.readFileSync(path) };
}

function faultsOf({ path, name, content }: ReturnType<typeof readFile>): string[] {
  try {
    PARSERS.find(([pattern]) => pattern.test(name))?.[1](new TextDecoder().decode(content), path);
    return [];
  } catch (error) {
    if (error instanceof InputError) return [error.message];
    throw error;
  }
}

export function add(paths: string[], flags: AddFlags): void {
  const { tag = DEFAULT_TAG, note, runs: [firstRun, lastRun] = [null, null] } = flags;
  const [from, until] = [flags.from, flags.until].map((text) => text === undefined ? null : readTimestamp(text));
  if (until !== null && until <= (from ?? 0)) {
    throw new InputError("the interval is empty: --until must be after --from");
  }
  checkTag(tag);

  const stated = flags.crystal === undefined ? undefined : readCrystal(flags.crystal);
  const files = [...new Set(paths.flatMap((path) => filesAt(findPath(path, "."))))].map((path) =>
    readFile(path, stated)
  );
  for (const [first, second] of Map.groupBy(files, ({ crystal, name }) => `${crystal}/${name}`).values()) {
    if (second) throw new InputError(`${first.path} and ${second.path} are the same file of one crystal: give one`);
  }
  // A faulty file would shadow a good one, and stop a run only when its interval begins.
  const faults = flags.keepFaulty ? [] : files.flatMap(faultsOf);
  if (faults.length > 0) {
    const advice = "Mend them, leave them out, or store them as they are with --keep-faulty.";
    throw new InputError(["nothing was stored, since these files cannot be read:", ...faults, advice].join("\n"));
  }

  const validity = { firstRun, lastRun, from, until }, crystals = new Set(files.map(({ crystal }) => crystal)).size;
  const revision = new Conditions(flags.database).store(files, { tag, note, ...validity });
  print(
    `Stored revision ${revision} in ${flags.database}. Files: ${files.length}; crystals: ${crystals}; tag: ${tag}; ` +
      `runs: ${describeRuns(validity)}; timestamps: ${describeTimes(validity)}.`,
  );
}
