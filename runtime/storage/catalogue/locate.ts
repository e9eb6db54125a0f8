// Finds the files of a past run, and tells whether they are still what they were.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileDigest } from "../cache.ts";
import { type Fingerprint, readChecksum } from "../fingerprints.ts";
import { within } from "../folders.ts";
import type { RunEntry } from "./entry.ts";

export type Locate = (path: string) => string;

/** What lay in the catalogue's folder is looked for beside the catalogue, unless `moved` says where it is. */
export function locator({ setup }: RunEntry, catalogue: string, moved: [string, string][] = []): Locate {
  const follow = (path: string, from: string, to: string): string | undefined => {
    const inner = within(resolve(from), path);
    return inner === undefined ? undefined : join(resolve(to), inner);
  };
  return (path) => {
    const told = moved.map(([from, to]) => follow(path, from, to)).findLast(Boolean);
    const beside = follow(path, dirname(setup.catalogue), dirname(catalogue));
    return told ?? (beside && existsSync(beside) ? beside : path);
  };
}

/** Says how the file at `path` differs from its fingerprint, if it does. */
export async function changeOf(
  { role, bytes, whole, checksum }: Fingerprint,
  path: string,
): Promise<string | undefined> {
  if (!existsSync(path)) return `${path} is missing`;
  const { isFile, size } = Deno.statSync(path);
  if (!isFile) return `${path} is not a plain file, so it cannot be read again`;
  if (whole ? size !== bytes : size < bytes) return `${path} has changed: it has ${size} bytes, and had ${bytes}`;
  const now = role === "setting" ? `sha256:${await fileDigest(path)}` : readChecksum(role, path, bytes).checksum;
  if (now !== checksum) return `${path} has changed: its checksum is ${now}, and was ${checksum}`;
}
