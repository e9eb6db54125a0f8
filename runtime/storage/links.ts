// Deno checks a permission against where a path leads as well as against its name, and data folders are often links.
import { readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** Also of a file that does not exist yet. A pipe under /proc has no real path, and stays as it is. */
export function realPathOf(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path === dirname(path) ? path : join(realPathOf(dirname(path)), basename(path));
  }
}

export const withRealPaths = (paths: string[] = []): string[] => [...new Set([...paths, ...paths.map(realPathOf)])];

/** The links in a folder, and in folders up to `depth` below it. */
export function linksIn(folder: string, depth: number): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
      const path = join(folder, entry.name);
      return [...entry.isSymbolicLink() ? [path] : [], ...depth > 0 && !entry.isFile() ? linksIn(path, depth - 1) : []];
    });
  } catch {
    return [];
  }
}
