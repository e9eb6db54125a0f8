// Tells whether a path on an agent is the file that the run sees there, as on a shared disk, without reading it.
import { statSync } from "node:fs";

/** Undefined for what cannot be had on another machine, such as a pipe. */
export function stampOf(path: string): string | undefined {
  try {
    const stats = statSync(path), seconds = Math.floor(stats.mtimeMs / 1000);
    return stats.isFile() ? `${stats.size} ${seconds}` : stats.isDirectory() ? `folder ${seconds}` : undefined;
  } catch {
    return undefined;
  }
}
