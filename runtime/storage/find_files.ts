// Paths as users give them: files, folders, patterns and numbered chains.
import { existsSync, globSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError } from "../adf/error.ts";
import { isRunFolder, runIn } from "./run/names.ts";

const CHAIN_MEMBER = /^(.*\D|)(\d{4,})(\D*)$/;

/** Numbers in names compare by value, so that chunk 10 follows chunk 9. */
function naturalOrder(a: string, b: string): number {
  const padded = (text: string): string => text.replace(/\d+/g, (digits) => digits.padStart(20, "0"));
  return padded(a) < padded(b) ? -1 : padded(a) > padded(b) ? 1 : a < b ? -1 : 1;
}

export function findPath(path: string, folder: string): string {
  const full = resolve(folder, path);
  if (!existsSync(full)) throw new InputError(`${full} does not exist`);
  return full;
}

/** The files and recorded runs that a path or pattern names. A name that exists is never taken for a pattern. */
export function findFiles(pattern: string, folder: string): string[] {
  if (existsSync(resolve(folder, pattern)) || !/[*?[{]/.test(pattern)) {
    const path = findPath(pattern, folder);
    const found = Deno.statSync(path).isDirectory ? runIn(path) : path;
    if (!found) throw new InputError(`${path} is a folder; name its files, as in ${join(pattern, "*.adf")}`);
    return [found];
  }
  const files = globSync(pattern, { cwd: folder }).map((path) => resolve(folder, path))
    .filter((path) => !Deno.statSync(path).isDirectory || isRunFolder(path));
  if (files.length === 0) throw new InputError(`no file matches ${resolve(folder, pattern)}`);
  return files.sort(naturalOrder);
}

/** A numbered file such as psa_0000.adf and all that follow it in its folder. A gap in the numbers is an error. */
export function findChain(first: string): string[] {
  const parts = CHAIN_MEMBER.exec(basename(first));
  if (!parts) {
    throw new InputError(`${first} starts no chain: its name needs a number of four digits, as in psa_0000.adf`);
  }
  const [, prefix, digits, suffix] = parts, start = Number(digits);
  const plain = (ending: string): string => ending.replace(/\.(zst|gz)$/, "");
  const alike = [...Deno.readDirSync(dirname(first))].map(({ name }) => CHAIN_MEMBER.exec(name))
    .filter((other) => other !== null)
    .filter((other) => other[1] === prefix && plain(other[3]) === plain(suffix) && Number(other[2]) >= start);
  const numbers = alike.filter((other) => other[3] === suffix).map((other) => Number(other[2])).sort((a, b) => a - b);
  // In a folder that is compressed in part, the chain would otherwise end early.
  const own = new Set(numbers), stray = alike.find((other) => !own.has(Number(other[2])));
  if (stray) {
    throw new InputError(
      `${join(dirname(first), stray[0])} is not compressed as ${basename(first)} is. Store the chain's files alike.`,
    );
  }
  const nameOf = (number: number): string =>
    join(dirname(first), prefix + String(number).padStart(digits.length, "0") + suffix);
  const gap = numbers.findIndex((number, index) => number !== start + index);
  if (gap >= 0) {
    throw new InputError(
      `${nameOf(start + gap)} is missing from its chain, which goes on to ${nameOf(numbers.at(-1)!)}`,
    );
  }
  return numbers.map(nameOf);
}
