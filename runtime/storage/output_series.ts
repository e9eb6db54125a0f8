// An output that goes on in further files: Tree_0000.root in Tree_0001.root, and run.root in run.0001.root.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, parse } from "node:path";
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

/** The paths after the first that exist under any of their names, in order. */
export function laterInSeries(first: string): string[] {
  const folder = dirname(first), [before] = aroundNumber(first), numbers = new Set<number>();
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const number = parseInt(name.slice(before.length));
    if (number > 0 && namesOf(pathInSeries(first, number)).includes(join(folder, name))) numbers.add(number);
  }
  return [...numbers].sort((a, b) => a - b).map((number) => pathInSeries(first, number));
}
