// The lock file beside a topology: for each `use` that names a package, the version and the hash that it stands for.
import { existsSync } from "node:fs";
import { format, parse } from "node:path";
import * as v from "valibot";
import { formatJson } from "../storage/text_file.ts";
import { Identity, parseJson } from "./package.ts";

const Pin = v.object({
  version: Identity.version,
  hash: v.pipe(v.string(), v.regex(/^sha512-[\w+/]{86}==$/, "a hash is sha512- and 88 characters")),
});
export type Pin = v.InferOutput<typeof Pin>;

const Lock = v.object({ format: v.literal(1), plugins: v.record(v.string(), Pin) });

/** `replay.lock` for `replay.yaml`. */
export const lockFileOf = (topology: string): string => format({ ...parse(topology), base: undefined, ext: ".lock" });

export const readPins = (file: string): Record<string, Pin> =>
  existsSync(file) ? parseJson(Lock, Deno.readFileSync(file), file).plugins : {};

export function writePins(file: string, pins: Record<string, Pin>): void {
  const plugins = Object.fromEntries(Object.keys(pins).sort().map((use) => [use, pins[use]]));
  const draft = `${file}.${crypto.randomUUID()}`;
  Deno.writeTextFileSync(draft, formatJson({ format: 1, plugins }));
  Deno.renameSync(draft, file);
}
