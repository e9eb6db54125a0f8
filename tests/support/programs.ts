import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/** The full path of a program on PATH, or undefined. */
export const findProgram = (name: string): string | undefined =>
  Deno.env.get("PATH")!.split(delimiter).map((folder) => join(folder, name)).find((path) => existsSync(path));
