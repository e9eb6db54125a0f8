// The settings files of AGAPRO's actors, such as PostPSAFilter.conf: a keyword and its arguments on each line.
import { InputError } from "../../runtime/adf/error.ts";
import { type Row, rowsOf } from "../common/text_table.ts";

/** These steer that program's own spectra, dumps, logs, buffers and threads. None changes a frame. */
const WITHOUT_EFFECT = new Set(
  `ActualClass SaveDataDir EnergyGain Verbose NoMultiHist WriteTraces
  TraceLength WriteDataMask ProjeM1 WriteCompressed WriteUnCompressed WriteDataSplit WriteDataRange WriteBaseLines
  DecimateMezzdata DecimateMezzener TimeStep StopErrorCode ValidationRate SmokeCC SmokeSG
  RisetimeMatrix Threads WritePsaHits RateProfile Details
  NumGeDets SpecMap WriteRootTree WriteMgtData WriteTracked WriteInputHits WriteMgtHits WriteOftHits
  Matrixgg1 Matrixgg2 MatrixZYX OutputModel AncillaryRawFrame MergerMode`.toLowerCase().split(/\s+/),
);

/** How many arguments each keyword takes: a number, or the least and the most. */
export type ArgumentCounts<Keyword extends string> = Record<Keyword, number | readonly [number, number]>;

export const PREPROCESSING_KEYWORDS = {
  XtalkFile: 1,
  DeadSegment: 3,
  SegmentEnergyThreshold: 1,
  CoreEnergyGate: 2,
  SegmentFoldGate: 2,
  PileUpCheck: 2,
} as const;

export const POST_PSA_KEYWORDS = {
  TrappingFile: 1,
  RecalEnergy2: 1,
  RecalCC: [1, 2],
  RecalSG: [1, 2],
  TimeEvoCC: 1,
  TimeShiftCC: 1,
  ForceSegmentsToCore: 0,
  SmearPos: 1,
  CoreEnergyGate: 2,
  NewCrystalID: 1,
} as const;

/** RecalCC and RecalSG give an offset and a gain, or the gain alone. A gain of 0 marks a crystal that has none. */
export function readRecalibrationKeyword(row: Row): { offset: number; gain: number } {
  const last = row.fields.length - 1, gain = row.number(last, "the gain");
  if (gain < 0) row.fail(`the gain is ${gain}, but cannot be negative`);
  return { offset: last > 1 ? row.number(1, "the offset") : 0, gain };
}

export const formatRecalibrationKeyword = ({ offset, gain }: { offset: number; gain: number }): string =>
  `${offset.toFixed(3)} ${gain.toFixed(7)}`;

/** Lower and upper limit, both included. */
export type Gate = [number, number];

export const isOutside = (value: number, gate: Gate | undefined): boolean =>
  gate !== undefined && (value < gate[0] || value > gate[1]);

export function readGate(row: Row | undefined): Gate | undefined {
  if (!row) return undefined;
  const gate: Gate = [row.number(1, "the lower limit"), row.number(2, "the upper limit")];
  return gate[0] <= gate[1] ? gate : row.fail("the lower limit is above the upper one");
}

/**
 * Gives the first line of each keyword in `argumentCounts`. Any other that might change the results is an error. Only
 * those in `repeating` may come again with other arguments.
 */
export function parseKeywords<Keyword extends string>(
  text: string,
  path: string,
  argumentCounts: ArgumentCounts<Keyword>,
  repeating: NoInfer<Keyword>[] = [],
): Partial<Record<Keyword, Row>> {
  const found: Partial<Record<Keyword, Row>> = {}, known = Object.keys(argumentCounts) as Keyword[];
  const rows = rowsOf(text, path), argumentsOf = (row: Row): string => row.fields.slice(1).join(" ");
  // Taking it as it is would silently switch off every correction that it should name.
  if (rows.length === 0) throw new InputError(`${path}: the settings file is empty`);
  for (const row of rows) {
    const keyword = known.find((name) => name.toLowerCase() === row.word(0));
    if (keyword === undefined) {
      if (WITHOUT_EFFECT.has(row.word(0))) continue;
      return row.fail(`${row.fields[0]} is not supported here. The keywords that are: ${known.join(", ")}`);
    }
    const [least, most = least] = [argumentCounts[keyword]].flat() as number[];
    row.expect(1 + Math.max(least, Math.min(most, row.fields.length - 1)), `${keyword} and its arguments`);
    const first = found[keyword] ??= row;
    if (argumentsOf(first) !== argumentsOf(row) && !repeating.includes(keyword)) {
      row.fail(`${keyword} is given twice, first on line ${first.line}`);
    }
  }
  return found;
}
