// The outputs that a command is given with -o. Nothing is overwritten without --force.
import { existsSync, readdirSync } from "node:fs";
import { InputError } from "../adf/error.ts";
import { takenName } from "../storage/output_file.ts";
import type { Paths } from "../topology/paths.ts";

export interface OutputFlags {
  output?: string;
  force?: boolean;
}

export function refuseTaken(path: string): void {
  const taken = takenName([path]);
  if (taken) throw new InputError(`${taken} exists. Choose another name, or replace it with --force.`);
}

/** The full path of the output, if there is one. Call it once `paths` knows all the inputs, which it must not be among. */
export function checkedOutput(paths: Paths, { output, force }: OutputFlags): string | undefined {
  if (output === undefined) return undefined;
  const path = paths.outputFile(output);
  paths.refuseOutputsThatAreInputs();
  if (!force) refuseTaken(path);
  return path;
}

/** For commands that fill a folder, and so overwrite nothing. */
export function refuseFilledFolder(path: string): void {
  if (existsSync(path) && !(Deno.statSync(path).isDirectory && readdirSync(path).length === 0)) {
    throw new InputError(`${path} exists. Choose a folder that is new or empty.`);
  }
}
