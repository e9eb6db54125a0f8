// Results that are slow to compute and safe to lose: compiled kernels, bases, prepared bases.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { noteSetting, readSha256 } from "./fingerprints.ts";

/** The environment variables that say where it is. */
export const CACHE_VARIABLES = ["AGAFLOW_CACHE", "XDG_CACHE_HOME", "HOME"];

export function cacheFolder(): string {
  return Deno.env.get("AGAFLOW_CACHE") || join(Deno.env.get("XDG_CACHE_HOME") || join(homedir(), ".cache"), "agaflow");
}

/** A cache key for everything that a result depends on. */
export function digest(...parts: (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(`${part.length}:`).update(part);
  return hash.digest("hex").slice(0, 32);
}

/** A hash to show and to pin, in the form that npm uses. */
export function hashOf(...parts: Uint8Array[]): string {
  return `sha512-${parts.reduce((hash, part) => hash.update(part), createHash("sha512")).digest("base64")}`;
}

/**
 * The path of the cache entry `name`, made first if it is missing. Put a `digest` in the name.
 * Threads and processes that want the same entry wait for the one that makes it.
 */
export async function cachedFile(name: string, make: () => Uint8Array | Promise<Uint8Array>): Promise<string> {
  const path = join(cacheFolder(), name);
  if (existsSync(path)) return path;
  await Deno.mkdir(cacheFolder(), { recursive: true });
  using lock = await Deno.open(`${path}.lock`, { create: true, write: true });
  await lock.lock(true);
  if (!existsSync(path)) {
    await Deno.writeFile(`${path}.part`, await make());
    using written = await Deno.open(`${path}.part`, { write: true });
    await written.sync();
    await Deno.rename(`${path}.part`, path);
  }
  return path;
}

const fileDigests = new Map<string, Promise<string>>();

/** A smaller file is read again sooner than its digest is stored. */
const LEAST_REMEMBERED_BYTES = 1 << 20;

/** The SHA-256 of a file. It is remembered for as long as the file system says that the file is unchanged. */
export async function fileDigest(path: string): Promise<string> {
  const { dev, ino, size, mtime, ctime } = Deno.statSync(path);
  const identity = digest(Deno.realPathSync(path), JSON.stringify([dev, ino, size, mtime, ctime]));
  const read = (): Uint8Array => new TextEncoder().encode(readSha256(path));
  if (size >= LEAST_REMEMBERED_BYTES && !fileDigests.has(identity)) {
    fileDigests.set(identity, cachedFile(`sha256-${identity}.txt`, read).then(Deno.readTextFile));
  }
  const sha256 = await fileDigests.get(identity) ?? readSha256(path);
  noteSetting(path, size, sha256);
  return sha256;
}
