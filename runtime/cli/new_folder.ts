import { existsSync, readdirSync } from "node:fs";
import { InputError } from "../adf/error.ts";

/** For commands that fill a folder, and so overwrite nothing. */
export function refuseFilledFolder(path: string): void {
  if (existsSync(path) && !(Deno.statSync(path).isDirectory && readdirSync(path).length === 0)) {
    throw new InputError(`${path} exists. Choose a folder that is new or empty.`);
  }
}
