// An output that goes on in further files: Tree_0000.root in Tree_0001.root, and run.root in run.0001.root.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { Option } from "../sdk/options.ts";
import { namesOf } from "./output_file.ts";

const FIRST = "0000";

/** Like `outputFile`, but the actor may write all files of the series, of which none exists unless the run is forced. */
export const outputSeries = (description: string): Option<string> =>
  new Option({ kind: "outputFile", series: true, description });

function aroundNumber(first: string): [before: string, after: string] {
  const { name, ext } = parse(first);
  // Any other number in a name is likely to be a run's, whose successor is another run.
  return [/(^|\D)0000$/.test(name) ? name.slice(0, -FIRST.length) : `${name}.`, ext];
}

export function pathInSeries(first: string, number: number): string {
  const [before, after] = aroundNumber(first);
  return number === 0 ? first : join(dirname(first), before + String(number).padStart(FIRST.length, "0") + after);
}

/** The number of the file that `name` is one of the names of, if it is in the series. */
export function numberInSeries(first: string, name: string): number | undefined {
  const number = parseInt(basename(name).slice(aroundNumber(first)[0].length)) || 0;
  return number >= 0 && namesOf(pathInSeries(first, number)).includes(name) ? number : undefined;
}

/** The paths after the first that exist under any of their names, in order. */
export function laterInSeries(first: string): string[] {
  const folder = dirname(first), names = existsSync(folder) ? readdirSync(folder) : [];
  const numbers = new Set(names.flatMap((name) => numberInSeries(first, join(folder, name)) || []));
  return [...numbers].sort((a, b) => a - b).map((number) => pathInSeries(first, number));
}
