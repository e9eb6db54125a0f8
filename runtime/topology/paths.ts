// The files that a topology reads and writes, and the rule that nothing is overwritten.
import { accessSync, constants, existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { InputError } from "../adf/mod.ts";
import { findFiles, findPath } from "../storage/find_files.ts";
import { namesOf, takenName } from "../storage/output_file.ts";
import { laterInSeries } from "../storage/output_series.ts";
import { isRunFile } from "../storage/run/names.ts";

export class Paths {
  #inputs = new Set<string>();
  #outputs = new Set<string>();
  #found = new Map<string, string[]>();

  constructor(readonly out: string) {}

  get outputs(): string[] {
    return [...this.#outputs];
  }

  inputPath = (path: string, folder: string): string => this.#noteInput(findPath(path, folder));

  inputFiles = (pattern: string, folder: string): string[] => {
    const key = resolve(folder, pattern);
    if (!this.#found.has(key)) this.#found.set(key, findFiles(pattern, folder).map((path) => this.#noteInput(path)));
    return this.#found.get(key)!;
  };

  outputFile = (path: string, series = false): string => {
    const full = resolve(this.out, path);
    if (this.#outputs.has(full)) {
      throw new InputError(`${full} is written by two actors; with "each", put \${each} in its name`);
    }
    if (isRunFile(full) && existsSync(full)) {
      throw new InputError(`${full} is part of a run, which is never overwritten`);
    }
    // Renaming the finished file over a folder would fail, and over a device such as /dev/null would destroy it.
    if (existsSync(full) && !Deno.statSync(full).isFile) throw new InputError(`${full} is not a plain file`);
    this.outputFolder(dirname(full));
    this.#outputs.add(full);
    if (series) laterInSeries(full).forEach((later) => this.outputFile(later));
    return full;
  };

  outputFolder = (path: string): string => {
    const full = resolve(this.out, path);
    let existing = full;
    for (; !existsSync(existing); existing = dirname(existing)) {
      if (isLink(existing)) throw new InputError(`${existing} is a link that leads nowhere`);
    }
    if (!Deno.statSync(existing).isDirectory) throw new InputError(`${existing} is not a folder`);
    if (!permits(existing, constants.W_OK)) {
      throw new InputError(`the folder ${existing} cannot be written to; choose another for the outputs`);
    }
    return full;
  };

  /** Even a forced run must not replace what it reads. */
  refuseOutputsThatAreInputs(): void {
    const clash = this.outputs.flatMap(namesOf).find((name) => existsSync(name) && this.#inputs.has(identity(name)));
    if (clash) throw new InputError(`${clash} is an input of this run, so it cannot be an output too`);
  }

  #noteInput(path: string): string {
    if (!permits(path, constants.R_OK)) throw new InputError(`${path} cannot be read: permission denied`);
    this.#inputs.add(identity(path));
    return path;
  }
}

function succeeds(attempt: () => unknown): boolean {
  try {
    return attempt(), true;
  } catch {
    return false;
  }
}

const permits = (path: string, mode: number): boolean => succeeds(() => accessSync(path, mode));
const isLink = (path: string): boolean => succeeds(() => Deno.readLinkSync(path));

function identity(path: string): string {
  const { dev, ino } = Deno.statSync(path);
  return `${dev}:${ino}`;
}

export function refuseOverwriting(outputs: string[]): void {
  const taken = takenName(outputs);
  if (taken) throw new InputError(`${taken} exists. Choose another folder with --out, or replace it with --force.`);
}

/** The first of name(""), name("-2"), name("-3")... that does not exist. */
export function freeName(name: (suffix: string) => string): string {
  let count = 1;
  while (existsSync(name(count === 1 ? "" : `-${count}`))) count++;
  return name(count === 1 ? "" : `-${count}`);
}
