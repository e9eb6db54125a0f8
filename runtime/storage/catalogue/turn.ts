// Takes turns at making and removing a catalogue. SQLite's own locks are on the file, and so cannot guard its removal.
import { mkdirSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { InputError } from "../../adf/error.ts";

const PATIENCE_MS = 10_000, POLL_MS = 2;

const pause = (): unknown => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);

function tryLocking(path: string): Deno.FsFile | undefined {
  let file: Deno.FsFile;
  try {
    mkdirSync(dirname(path), { recursive: true });
    file = Deno.openSync(path, { write: true, create: true });
  } catch (error) {
    // A run that withdraws takes its empty folder with it.
    const raced = ["ENOENT", "EEXIST"].includes((error as { code: string }).code);
    if (raced && statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory() !== false) return undefined;
    throw error;
  }
  // The last holder may have removed the file since it was opened.
  if (file.tryLockSync(true) && statSync(path, { throwIfNoEntry: false })?.ino === file.statSync().ino) return file;
  file.close();
}

/** Makes the catalogue's folder if it is missing. */
export function inTurn<Result>(catalogue: string, work: () => Result): Result {
  const path = `${catalogue}.lock`;
  for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline; pause()) {
    using lock = tryLocking(path);
    if (!lock) continue;
    try {
      return work();
    } finally {
      rmSync(path, { force: true });
    }
  }
  throw new InputError(`${path} cannot be made, or another process keeps it locked`);
}
