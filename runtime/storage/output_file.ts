// A file that takes its final name only when it is whole.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../adf/error.ts";
import { piecesOf, RunningChecksum } from "./fingerprints.ts";
import { writeAllSync } from "./write_all.ts";

/** The names that an output may have: whole, being written, and cut short by a failure. */
export const namesOf = (path: string): string[] => [path, `${path}.inprogress`, `${path}.incomplete`];

/** The first name of these outputs that exists. */
export const takenName = (paths: string[]): string | undefined =>
  paths.flatMap(namesOf).find((name) => existsSync(name));

// Syncing in the background as the file grows leaves little to wait for at the end.
const SYNC_EVERY_BYTES = 32 << 20;

/** It replaces what is there, so the caller must have checked `namesOf(path)`; an `outputFile` option does. */
export class OutputFile {
  #file: Deno.FsFile;
  #length = 0;
  #checksum = new RunningChecksum("output");
  #unsynced = 0;
  #syncing?: Promise<void>;
  #syncError?: unknown;

  constructor(readonly path: string) {
    // A worker may write its files but not their folders, which the run has made for it.
    if (Deno.permissions.querySync({ name: "write", path: dirname(path) }).state === "granted") {
      Deno.mkdirSync(dirname(path), { recursive: true });
    }
    // The lock keeps a second run that was given the same output from writing into this one's file.
    this.#file = Deno.openSync(namesOf(path)[1], { write: true, create: true });
    if (!this.#file.tryLockSync(true)) {
      this.#file.close();
      throw new InputError(`another run is writing ${path}`);
    }
    // On ext4, the first close of a file that was truncated waits while its data is flushed.
    if (this.#file.statSync().size > 0) this.#file.truncateSync();
  }

  get length(): number {
    return this.#length;
  }

  /** All or nothing: if the disk fills up, the file ends where the last write did. */
  write(bytes: Uint8Array): void {
    try {
      writeAllSync(this.#file, bytes);
    } catch (error) {
      this.#cutBack();
      throw new InputError(`${this.path} cannot be written past byte ${this.#length}: ${(error as Error).message}`);
    }
    this.#checksum.add(bytes);
    this.#length += bytes.length;
    this.grewBy(bytes.length);
  }

  /** A library that writes the file itself says so here, to have it synced as it goes. */
  grewBy(bytes: number): void {
    this.#unsynced += bytes;
    if (this.#unsynced >= SYNC_EVERY_BYTES) this.syncSoon();
  }

  /** In place of `write`, when a library has written the whole file under its name in progress. */
  takeIn(): void {
    for (const piece of piecesOf(namesOf(this.path)[1])) this.#checksum.add(piece), this.#length += piece.length;
  }

  /** For a header that is known last. `before` is what the file starts with, and `now` is as long. */
  replaceStart(before: Uint8Array, now: Uint8Array): void {
    this.#file.seekSync(0, Deno.SeekMode.Start);
    writeAllSync(this.#file, now);
    this.#file.seekSync(this.#length, Deno.SeekMode.Start);
    this.#checksum.replaceStart(before, now);
  }

  /** Returns a function that takes back all that is written from now on. */
  checkpoint(): () => void {
    const length = this.#length, restoreChecksum = this.#checksum.checkpoint();
    return () => (this.#length = length, restoreChecksum(), this.#cutBack());
  }

  /** Syncs in the background. It throws if an earlier sync has failed. */
  syncSoon(): void {
    if (this.#syncError) throw this.#syncError;
    if (this.#unsynced === 0 || this.#syncing) return;
    this.#unsynced = 0;
    this.#syncing = this.#syncInBackground();
  }

  /** For a file that has not been synced, and is not wanted after all. */
  discard(): void {
    Deno.removeSync(namesOf(this.path)[1]);
    this.#file.close();
  }

  /** Returns the name that the file now has. One that is not complete ends in `suffix`. */
  async close(complete: boolean, suffix = "incomplete"): Promise<string> {
    const [whole, inProgress, incomplete] = namesOf(this.path);
    using file = this.#file;
    await this.#syncing;
    await file.sync().catch((error) => this.#syncError ??= error);
    const name = complete && !this.#syncError ? whole : `${whole}.${complete ? "incomplete" : suffix}`;
    await Deno.rename(inProgress, name);
    this.#checksum.close(name);
    if (this.#syncError) throw this.#syncError;
    if (name === whole && existsSync(incomplete)) await Deno.remove(incomplete);
    return name;
  }

  #cutBack(): void {
    this.#file.truncateSync(this.#length);
    this.#file.seekSync(this.#length, Deno.SeekMode.Start);
  }

  async #syncInBackground(): Promise<void> {
    try {
      // A handle of its own, since Deno queues the operations on one handle.
      using file = await Deno.open(namesOf(this.path)[1], { write: true });
      await file.syncData();
    } catch (error) {
      this.#syncError = error;
    }
    this.#syncing = undefined;
  }
}

/** Writes a file that is ready all at once. */
export async function writeOutputFile(path: string, content: Uint8Array | string, complete = true): Promise<string> {
  const file = new OutputFile(path);
  file.write(typeof content === "string" ? new TextEncoder().encode(content) : content);
  return await file.close(complete);
}

/** Closes the output whatever becomes of `write`, and as complete only if that has succeeded too. */
export async function closeAfter(
  output: { close(complete: boolean): Promise<unknown> },
  complete: boolean,
  write: () => unknown,
): Promise<void> {
  let written = false;
  try {
    await write(), written = true;
  } finally {
    await output.close(complete && written);
  }
}
