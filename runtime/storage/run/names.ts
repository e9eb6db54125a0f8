// The names in a run's folder, and how such a folder is recognised.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../adf/error.ts";

const RUN_FOLDER = /^run_(\d{4,})$/;
const RUN_FILE = /^run_(\d{4,})-s(\d{3,})(?:-c(\d{3,})\.adf|\.index)(?:\.inprogress|\.incomplete|\.aborted)?$/;

const digits = (number: number, count: number): string => String(number).padStart(count, "0");

export const runName = (run: number): string => `run_${digits(run, 4)}`;
const streamName = (run: number, stream: number): string => `${runName(run)}-s${digits(stream, 3)}`;
export const indexName = (run: number, stream: number): string => `${streamName(run, stream)}.index`;
export const chunkName = (run: number, stream: number, chunk: number): string =>
  `${streamName(run, stream)}-c${digits(chunk, 3)}.adf`;

/** Stands for the data frames of one stream, in a list of checksums. */
export const streamLabel = (folder: string, stream: string): string => `${folder}#${stream}`;

export const isRunFile = (path: string): boolean => RUN_FILE.test(basename(path));

export interface RunFile {
  path: string;
  run: number;
  stream: number;
  /** An index has none. */
  chunk?: number;
}

export function listRunFiles(folder: string): RunFile[] {
  return [...Deno.readDirSync(folder)].flatMap(({ name }) => {
    const [, run, stream, chunk] = RUN_FILE.exec(name) ?? [];
    if (!run) return [];
    return { path: join(folder, name), run: Number(run), stream: Number(stream), chunk: chunk ? +chunk : undefined };
  });
}

/** The index that a finished run's folder has under its own name. Trying it first spares listing many chunks. */
export function expectedIndex(folder: string): string | undefined {
  const [, run] = RUN_FOLDER.exec(basename(folder)) ?? [], path = join(folder, indexName(Number(run), 0));
  return run && existsSync(path) ? path : undefined;
}

/** A run that has just begun has no file yet, and one that was copied may have another name. */
export function isRunFolder(folder: string): boolean {
  if (expectedIndex(folder) || listRunFiles(folder).length > 0) return true;
  return RUN_FOLDER.test(basename(folder)) && [...Deno.readDirSync(folder)].length === 0;
}

/** The folder itself if it is a run's, or else the one run in it. */
export function runIn(folder: string): string | undefined {
  if (isRunFolder(folder)) return folder;
  const runs = [...Deno.readDirSync(folder)].filter(({ name, isFile }) => !isFile && RUN_FOLDER.test(name))
    .map(({ name }) => join(folder, name)).filter(isRunFolder).sort();
  if (runs.length > 1) throw new InputError(`${folder} holds ${runs.length} runs; name one, as in ${runs.at(-1)}`);
  return runs[0];
}
