// Results that are slow to compute and safe to lose: compiled kernels, bases, prepared bases.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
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

// An entry's last use is the time of its lock file, since a change to the entry itself would void its `fileDigest`.
// That time is read for dropping, and set, only under the lock.
const DAY_MS = 24 * 3600 * 1000, KEPT_DAYS = 30;
/** Of an entry that is named by a `digest`. Plugin packages are not, and stay: old runs are replayed from them. */
const DROPPABLE_LOCK = /^([\w-]+-[0-9a-f]{32}\.\w+)\.lock$/;

const lockPath = (name: string): string => join(cacheFolder(), `${name}.lock`);
const daysUnused = (name: string): number =>
  (Date.now() - (statSync(lockPath(name), { throwIfNoEntry: false })?.mtimeMs ?? 0)) / DAY_MS;

/** Waits until no other thread or process holds this name, which then counts as used. Closing the file lets go. */
export async function lockInCache(name: string): Promise<Deno.FsFile> {
  await Deno.mkdir(cacheFolder(), { recursive: true });
  while (true) {
    const lock = await Deno.open(lockPath(name), { create: true, write: true });
    await lock.lock(true);
    if (lock.statSync().nlink !== 0) return lock.writeSync(Uint8Array.of(0)), lock;
    lock.close(); // It was dropped while we waited.
  }
}

function dropIfUnused(name: string): void {
  using lock = Deno.openSync(lockPath(name), { write: true });
  if (!lock.tryLockSync(true) || lock.statSync().nlink === 0 || daysUnused(name) < KEPT_DAYS) return;
  for (const suffix of ["", ".part", ".lock"]) rmSync(join(cacheFolder(), name + suffix), { force: true });
}

function dropUnused(): void {
  for (const file of readdirSync(cacheFolder())) {
    const name = DROPPABLE_LOCK.exec(file)?.[1];
    try {
      if (name && daysUnused(name) >= KEPT_DAYS) dropIfUnused(name);
    } catch { /* Another process has dropped it, or it is another user's. */ }
  }
}

/**
 * The path of the cache entry `name`, made first if it is missing. Put a `digest` before the name's extension.
 * Threads and processes that want the same entry wait for the one that makes it.
 * Making one drops those that nobody has asked for in 30 days.
 */
export async function cachedFile(name: string, make: () => Uint8Array | Promise<Uint8Array>): Promise<string> {
  const path = join(cacheFolder(), name);
  if (daysUnused(name) < 1 && existsSync(path)) return path;
  // A cache that cannot be written still serves what it has.
  using _lock = await lockInCache(name).catch((error) => existsSync(path) ? undefined : Promise.reject(error));
  if (!existsSync(path)) {
    dropUnused();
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
