// Gathers a run's files into an RO-Crate.
import { constants, copyFileSync, existsSync, mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { InputError } from "../../adf/error.ts";
import type { RunEntry } from "../../storage/catalogue/entry.ts";
import { changeOf, type Locate, locator } from "../../storage/catalogue/locate.ts";
import { type CrateFile, type Credits, describeCrate, METADATA_FILE } from "../../storage/catalogue/ro_crate.ts";
import { Conditions } from "../../storage/conditions/database.ts";
import { readSha256 } from "../../storage/fingerprints.ts";
import { commonFolder, within } from "../../storage/folders.ts";
import { writeOutputFile } from "../../storage/output_file.ts";
import { isRunFile, listRunFiles } from "../../storage/run/names.ts";
import { formatJson } from "../../storage/text_file.ts";
import { print, printJson } from "../common.ts";
import { refuseFilledFolder } from "../outputs.ts";
import { type CatalogueFlags, catalogueOf } from "./flags.ts";

export interface ExportFlags extends CatalogueFlags, Credits {
  output?: string;
  inputs?: boolean;
}

/** The record knows a recorded run that was an input by its indexes alone. */
function chunksRead({ files }: RunEntry, locate: Locate): CrateFile[] {
  const indexes = files.filter(({ role, path }) => role === "input" && isRunFile(path) && path.includes(".index"));
  return [...new Set(indexes.map(({ path }) => dirname(path)))].filter((folder) => existsSync(locate(folder)))
    .flatMap((folder) =>
      listRunFiles(locate(folder)).filter(({ chunk }) => chunk !== undefined)
        .map(({ path }) => ({ role: "input" as const, path: join(folder, basename(path)) }))
    );
}

function filesOf(entry: RunEntry, locate: Locate): CrateFile[] {
  const databases = [...new Set(entry.setup.conditions.map(({ database }) => database))];
  return [
    ...entry.files.flatMap(({ role, ...file }) => role === "stream" ? [] : { ...file, role }),
    ...chunksRead(entry, locate),
    ...databases.map((path) => ({ role: "conditions" as const, path })),
  ];
}

async function refuseChanged(entry: RunEntry, taken: CrateFile[], locate: Locate): Promise<void> {
  const paths = new Set(taken.map(({ path }) => path));
  for (const file of entry.files.filter(({ path }) => paths.has(path))) {
    const change = await changeOf(file, locate(file.path));
    if (change) throw new InputError(`run ${entry.number} cannot be exported: ${change}`);
  }
  for (const pinned of entry.setup.conditions.filter(({ database }) => paths.has(database))) {
    const change = new Conditions(locate(pinned.database)).changeSince(pinned);
    if (change) throw new InputError(`run ${entry.number} cannot be exported: ${change}`);
  }
}

async function makeCrate(entry: RunEntry, locate: Locate, folder: string, flags: ExportFlags): Promise<number> {
  const { outputs = [], inputs = [] } = Object.groupBy(
    filesOf(entry, locate),
    ({ role }) => role === "output" ? "outputs" : "inputs",
  );
  if (!entry.outcome) throw new InputError(`run ${entry.number} was killed, so its outputs are not on record`);
  refuseFilledFolder(folder);
  await refuseChanged(entry, flags.inputs ? [...outputs, ...inputs] : outputs, locate);

  const stored = (role: CrateFile["role"], path: string): CrateFile => {
    const full = join(folder, path);
    return { role, path, bytes: Deno.statSync(full).size, sha256: readSha256(full) };
  };
  const copy = (files: CrateFile[], under: string): CrateFile[] => {
    const common = commonFolder(files.map(({ path }) => dirname(path)));
    return files.map((file) => {
      const path = join(under, within(common, file.path)!);
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      copyFileSync(locate(file.path), join(folder, path), constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      return stored(file.role, path);
    });
  };
  const write = async (role: CrateFile["role"], path: string, text: string): Promise<CrateFile> => {
    await writeOutputFile(join(folder, path), text);
    return stored(role, path);
  };
  const files = [
    ...flags.inputs ? copy(inputs, "inputs") : inputs.map((file) => ({ ...file, path: locate(file.path) })),
    ...copy(outputs, "outputs"),
    await write("topology", join("topology", basename(entry.topology)), entry.setup.source),
    await write("record", "record.json", formatJson(entry)),
  ];
  // It comes last, so a crate that was cut short is no crate.
  await writeOutputFile(join(folder, METADATA_FILE), formatJson(describeCrate(entry, files, flags)));
  return files.filter(({ path }) => !path.startsWith("/")).length;
}

export async function exportRun(number: number | undefined, flags: ExportFlags): Promise<void> {
  const catalogue = await catalogueOf(flags), entry = catalogue.get(number);
  const locate = locator(entry, catalogue.path, flags.moved);
  if (entry.state === "running") throw new InputError(`run ${entry.number} is still running`);
  if (flags.output === undefined) {
    if (flags.inputs) throw new InputError("--inputs needs a folder to put them in: give it with --output");
    return printJson(
      describeCrate(entry, filesOf(entry, locate).map((file) => ({ ...file, path: locate(file.path) })), flags),
    );
  }
  const count = await makeCrate(entry, locate, flags.output, flags);
  print(`Wrote run ${entry.number} to ${flags.output}: ${METADATA_FILE} and ${count} more files.`);
}
