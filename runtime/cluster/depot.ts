// Plugins, bases and calibrations go to the agents through JetStream's object store, by hash, and stay in their caches.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { type ObjectStore, Objm, setSha256Backend } from "@nats-io/obj";
import { InputError } from "../adf/error.ts";
import { cachedFile, cacheFolder, digest } from "../storage/cache.ts";
import { sha256 } from "../storage/fingerprints.ts";
import { within } from "../storage/folders.ts";
import type { Connection } from "./connection.ts";

const BUCKET = "agaflow";
/** An object is needed only while a run starts. */
const KEPT_NS = 3600e9;
const MOST_FILES = 20_000;

/** A file or folder that an option names. */
export interface Bundle {
  path: string;
  /** The file itself, or all in the folder. */
  files: { path: string; sha256: string }[];
}

/** The path itself and all below it, through links. */
export function walk(root: string): { path: string; isFile: boolean }[] {
  const found = [], waiting = [root];
  for (const path of waiting) {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isFile() || stats?.isDirectory()) found.push({ path, isFile: stats.isFile() });
    if (stats?.isDirectory()) waiting.push(...readdirSync(path).sort().map((name) => join(path, name)));
    if (waiting.length > MOST_FILES) {
      throw new InputError(`${root} is over the limit of ${MOST_FILES} files for sending to agents`);
    }
  }
  return found;
}

function entryOf(hash: string): string {
  if (!/^[0-9a-f]{64}$/.test(hash)) throw new InputError("a file's hash is garbled");
  return `brought-${hash.slice(0, 32)}.bin`;
}

export const isInCache = (hash: string): boolean => existsSync(join(cacheFolder(), entryOf(hash)));

export class Depot {
  #store?: Promise<ObjectStore>;
  #stored = new Map<string, Promise<unknown>>();

  constructor(private readonly connection: Connection) {}

  /** `read` is called only if the store lacks it. */
  put(hash: string, read: () => Promise<Uint8Array>): Promise<unknown> {
    const put = this.#stored.get(hash) ?? this.#use(async (store) => {
      const info = await store.info(hash), isFresh = info && Date.now() - Date.parse(info.mtime) < KEPT_NS / 2e6;
      if (!isFresh || info.deleted) await store.putBlob({ name: hash }, await read());
    }).finally(() => this.#stored.delete(hash));
    return this.#stored.set(hash, put), put;
  }

  /** Returns its path in the cache. */
  fetch(hash: string): Promise<string> {
    return cachedFile(entryOf(hash), async () => {
      const bytes = await this.#use((store) => store.getBlob(hash));
      if (bytes && sha256(bytes) === hash) return bytes;
      throw new InputError(
        `the file with the SHA-256 ${hash} is missing from NATS, or has changed since the run read it`,
      );
    });
  }

  /** Returns the path of a stand-in with the same name, made of links into the cache. */
  async unpack({ path: root, files }: Bundle): Promise<string> {
    const names = files.map(({ path }) => within(root, path));
    if (names.includes(undefined) || basename(root) === "..") {
      throw new InputError(`the files of ${root} lie outside it`);
    }
    const key = digest(...files.flatMap(({ sha256 }, index) => [names[index]!, sha256]));
    const standIn = join(cacheFolder(), "brought", key, basename(root));
    if (files.length === 0) Deno.mkdirSync(standIn, { recursive: true });
    for (const [index, file] of files.entries()) {
      const link = join(standIn, names[index]!), target = await this.fetch(file.sha256);
      Deno.mkdirSync(dirname(link), { recursive: true });
      await Deno.symlink(target, link).catch((error) => existsSync(link) || Promise.reject(error));
    }
    return standIn;
  }

  async #use<Result>(work: (store: ObjectStore) => Promise<Result>): Promise<Result> {
    try {
      setSha256Backend("native");
      // The store's library names an older version of the connection's type.
      const stores = new Objm(this.connection.nats as unknown as ConstructorParameters<typeof Objm>[0]);
      return await work(await (this.#store ??= stores.create(BUCKET, { ttl: KEPT_NS })));
    } catch (error) {
      this.#store = undefined;
      throw new InputError(
        `JetStream's object store: ${(error as Error).message}. The server needs JetStream, and room.`,
      );
    }
  }
}
