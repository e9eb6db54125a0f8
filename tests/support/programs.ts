// Where this program and other people's are, for tests and benchmarks alike.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT: string = fileURLToPath(new URL("../../", import.meta.url));
export const MAIN: string = join(ROOT, "runtime/cli/main.ts");
/** Deno's arguments, before those of a script that uses the project's imports. */
export const DENO_RUN: string[] = [
  "run",
  "-A",
  "--quiet",
  "--v8-flags=--max-semi-space-size=4",
  "--config",
  join(ROOT, "deno.json"),
];
/** Deno's arguments, before those of agaflow. */
export const COMMAND: string[] = [...DENO_RUN, MAIN];

/** The full path of a program on PATH, or undefined. */
export const findProgram = (name: string): string | undefined =>
  Deno.env.get("PATH")!.split(delimiter).map((folder) => join(folder, name)).find((path) => existsSync(path));
