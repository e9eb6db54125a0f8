// What lies at a path, and in which folder.
import { statSync } from "node:fs";
import { dirname, isAbsolute, relative, sep } from "node:path";

export const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() === true;
export const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;

/** `path` as seen from `folder`, if it lies in it. */
export function within(folder: string, path: string): string | undefined {
  const inner = relative(folder, path);
  return inner.split(sep)[0] === ".." || isAbsolute(inner) ? undefined : inner;
}

/** The innermost that holds all these folders, whose paths are full ones. */
export function commonFolder(folders: string[]): string {
  let common = folders[0] ?? "/";
  for (const folder of folders) while (within(common, folder) === undefined) common = dirname(common);
  return common;
}
