// The commands that read a conditions database.
import { join } from "node:path";
import { DEFAULT_TAG } from "../../../kernels/calibration/options.ts";
import { crystalName, InputError } from "../../adf/mod.ts";
import { readCrystal } from "../../sdk/read_options.ts";
import { Conditions } from "../../storage/conditions/database.ts";
import {
  dependsOnRun,
  dependsOnTime,
  holdsAt,
  holdsInRun,
  type StoredFile,
  unshadowed,
  type Validity,
} from "../../storage/conditions/validity.ts";
import { writeOutputFile } from "../../storage/output_file.ts";
import { readTimestamp } from "../adf_input.ts";
import { formatTable, items, print, printJson } from "../common.ts";
import { refuseFilledFolder } from "../outputs.ts";
import { describeRuns, describeTimes } from "./text.ts";

export interface LookUpFlags {
  database: string;
  tag?: string;
  crystal?: string[];
  run?: number;
  at?: string;
  revision?: number;
  json?: boolean;
}

export interface GetFlags extends LookUpFlags {
  output: string;
}

const MOST_NAMES_LISTED = 3;

function selected(conditions: Conditions, { tag, revision, run, at, ...flags }: LookUpFlags): StoredFile[] {
  if (tag !== undefined) conditions.pin(tag, revision);
  const crystals = items(flags.crystal)?.map(readCrystal);
  const timestamp = at === undefined ? undefined : readTimestamp(at);
  return conditions.files({ tag, revision }).filter((file) =>
    (crystals?.includes(file.crystal) ?? true) && (run === undefined || holdsInRun(file, run)) &&
    (timestamp === undefined || holdsAt(file, timestamp))
  );
}

/** Those that hold at some moment which the flags allow: the newest that is sure to hold, and any that are newer. */
function candidates(files: StoredFile[], { run, at }: LookUpFlags): StoredFile[] {
  const isSure = (file: StoredFile): boolean =>
    (run !== undefined || !dependsOnRun(file)) && (at !== undefined || !dependsOnTime(file));
  const ordered = files.toSorted((a, b) => a.crystal - b.crystal || a.name.localeCompare(b.name, "en"));
  const places = Map.groupBy(ordered, ({ tag, crystal }) => `${tag} ${crystal}`);
  return [...places.values()].flatMap((own) => {
    const sure = unshadowed(own.filter(isSure));
    return own.filter(({ name, revision }) => revision >= (sure.get(name)?.revision ?? 0));
  });
}

const VALIDITY_HEADS = ["runs", "timestamps"];
const validityCells = (validity: Validity): string[] => [describeRuns(validity), describeTimes(validity)];

function listFiles(files: StoredFile[], json?: boolean): void {
  const named = files.map((file) => ({ ...file, crystal: crystalName(file.crystal) }));
  if (json) return printJson(named);
  print(formatTable([
    ["tag", "crystal", "file", "revision", ...VALIDITY_HEADS],
    ...named.map((file) => [file.tag, file.crystal, file.name, file.revision, ...validityCells(file)]),
  ]));
}

function listRevisions(conditions: Conditions, files: StoredFile[], json?: boolean): void {
  const byRevision = Map.groupBy(files, ({ revision }) => revision);
  const revisions = conditions.revisions().filter(({ revision }) => byRevision.has(revision)).map((stored) => {
    const own = byRevision.get(stored.revision)!;
    return {
      ...stored,
      crystals: [...new Set(own.map(({ crystal }) => crystalName(crystal)))],
      files: [...new Set(own.map(({ name }) => name))],
    };
  });
  if (json) return printJson(revisions);
  const some = (names: string[], what: string): string =>
    names.length > MOST_NAMES_LISTED ? `${names.length} ${what}` : names.join(", ");
  print(formatTable([
    ["revision", "tag", ...VALIDITY_HEADS, "crystals", "files", "stored", "note"],
    ...revisions.map((row) => [
      ...[row.revision, row.tag, ...validityCells(row), some(row.crystals, "crystals"), some(row.files, "names")],
      ...[row.stored.replace(/\.\d+/, ""), row.note],
    ]),
  ]));
}

export function list(flags: LookUpFlags): void {
  const conditions = new Conditions(flags.database), files = selected(conditions, flags);
  if (flags.run === undefined && flags.at === undefined) listRevisions(conditions, files, flags.json);
  else listFiles(candidates(files, flags), flags.json);
}

export async function get(flags: GetFlags): Promise<void> {
  const conditions = new Conditions(flags.database), { tag = DEFAULT_TAG, run, at, output } = flags;
  const files = candidates(selected(conditions, { ...flags, tag }), flags);
  if (files.length === 0) throw new InputError(`no file in ${flags.database} holds for this choice`);
  for (const file of files) {
    const needed = run === undefined && dependsOnRun(file)
      ? "--run"
      : at === undefined && dependsOnTime(file) && "--at";
    if (!needed) continue;
    const interval = needed === "--run" ? `in runs ${describeRuns(file)}` : describeTimes(file);
    throw new InputError(
      `${file.name} of ${crystalName(file.crystal)} has a version ${interval}: choose with ${needed}`,
    );
  }
  // A file left from before would pass for one that holds.
  refuseFilledFolder(output);
  for (const file of files) {
    // The name comes from a database that may be someone else's.
    if (/[/\\]/.test(file.name)) throw new InputError(`${flags.database} is damaged: ${file.name} is no file's name`);
    await writeOutputFile(join(output, crystalName(file.crystal), file.name), conditions.content(file));
  }
  print(`Wrote ${files.length === 1 ? "1 file" : `${files.length} files`} to ${output}`);
}
