// The settings files of AGAPRO's actors, such as PostPSAFilter.conf: a keyword and its arguments on each line.
import { InputError } from "../../runtime/adf/error.ts";
import { type Row, rowsOf } from "../common/text_table.ts";

/** These say where that program writes its own spectra and logs. */
const WITHOUT_EFFECT = ["ActualClass", "SaveDataDir", "EnergyGain", "Verbose", "NoMultiHist", "WriteTraces"];

/** Lower and upper limit, both included. */
export type Gate = [number, number];

export const isOutside = (value: number, gate: Gate | undefined): boolean =>
  gate !== undefined && (value < gate[0] || value > gate[1]);

export function readGate(row: Row | undefined): Gate | undefined {
  if (!row) return undefined;
  const gate: Gate = [row.number(1, "the lower limit"), row.number(2, "the upper limit")];
  return gate[0] <= gate[1] ? gate : row.fail("the lower limit is above the upper one");
}

/** Gives the line of each keyword in `argumentCounts`. Any other might change the results, so it is an error. */
export function parseKeywords<Keyword extends string>(
  text: string,
  path: string,
  argumentCounts: Record<Keyword, number>,
): Partial<Record<Keyword, Row>> {
  const found: Partial<Record<Keyword, Row>> = {}, known = Object.keys(argumentCounts) as Keyword[];
  const rows = rowsOf(text, path);
  // Taking it as it is would silently switch off every correction that it should name.
  if (rows.length === 0) throw new InputError(`${path}: the settings file is empty`);
  for (const row of rows) {
    const matches = (keyword: string): boolean => keyword.toLowerCase() === row.word(0);
    if (WITHOUT_EFFECT.some(matches)) continue;
    const keyword = known.find(matches) ??
      row.fail(`${row.fields[0]} is not supported here. The keywords that are: ${known.join(", ")}`);
    if (found[keyword]) row.fail(`${keyword} is given twice, first on line ${found[keyword].line}`);
    found[keyword] = row.expect(1 + argumentCounts[keyword], `${keyword} and its arguments`);
  }
  return found;
}
