// The files with a line for each channel: PreprocessingFilterPSA.conf, Trapping.cal and RecalEnergy2.cal.
import { InputError } from "../../runtime/adf/error.ts";
import { CORES, SAMPLE_NS, SEGMENTS } from "../../runtime/adf/layout.ts";
import { type Row, rowsOf } from "../common/text_table.ts";

/** Puts rows in the order of their channels, each of which must have exactly one. */
function byChannel(rows: Row[], path: string, kind: string, count: number, indexField: number): Row[] {
  const ordered: Row[] = [];
  for (const row of rows) {
    const index = row.integer(indexField, `the ${kind}`, 0, count - 1);
    if (ordered[index]) row.fail(`${kind} ${index} is given twice, first on line ${ordered[index].line}`);
    ordered[index] = row;
  }
  for (let index = 0; index < count; index++) {
    if (!ordered[index]) throw new InputError(`${path}: there is no line for ${kind} ${index}`);
  }
  return ordered;
}

function checkKeywords(rows: Row[], keywords: string[]): void {
  const stray = rows.find((row) => !keywords.includes(row.word(0)));
  stray?.fail(`the line must start with ${keywords.join(" or ")}`);
}

function notNegative(row: Row, field: number, what: string): number {
  const value = row.number(field, what);
  return value >= 0 ? value : row.fail(`${what} is ${value}, but cannot be negative`);
}

function positive(row: Row, field: number, what: string): number {
  return notNegative(row, field, what) || row.fail(`${what} cannot be zero`);
}

const line = (...fields: [text: string | number, width: number][]): string =>
  `${fields.map(([text, width]) => String(text).padStart(width)).join(" ")}\n`;

export interface Channel {
  /** The preamplifier's time constant. */
  decayNs: number;
  /** Of the digitiser's energy filter, in samples. */
  riseTime: number;
  /** keV for each ADC count; zero marks a dead segment. */
  gain: number;
  /** In keV: a segment with less has no net charge. */
  threshold: number;
  /** What is added to a segment's times to bring them level with the core's. */
  shiftNs: number;
}

export const deadSegmentsOf = (channels: Pick<Channel, "gain">[]): number[] =>
  channels.slice(0, SEGMENTS).flatMap(({ gain }, segment) => gain > 0 ? [] : [segment]);

/** The farthest that a segment's trace can be moved. */
export const GREATEST_SHIFT_NS = 70;

export interface ChannelTable {
  /** Segments 0-35, then the two cores. */
  channels: Channel[];
  /** Describes the readout. It is kept only so that it can be written back. */
  tntf: number;
}

function readChannel(row: Row): Channel {
  row.expect(7, "kind, index, decay, rise time, gain, threshold, shift");
  const isSegment = row.word(0) === "segm", shiftNs = row.number(6, "the shift");
  if (isSegment && Math.abs(shiftNs) > GREATEST_SHIFT_NS) {
    row.fail(`the shift is ${shiftNs} ns, beyond the limit of ${GREATEST_SHIFT_NS} ns`);
  }
  return {
    decayNs: SAMPLE_NS * positive(row, 2, "the decay constant"),
    riseTime: row.number(3, "the rise time"),
    gain: (isSegment || row.number(1, "the core") > 0 ? notNegative : positive)(row, 4, "the gain"),
    threshold: notNegative(row, 5, "the threshold"),
    shiftNs,
  };
}

/** PreprocessingFilterPSA.conf */
export function parseChannelTable(text: string, path: string): ChannelTable {
  const rows = rowsOf(text, path), only = (keyword: string): Row[] => rows.filter((row) => row.word(0) === keyword);
  checkKeywords(rows, ["segm", "core", "tntf"]);
  const channels = [
    ...byChannel(only("segm"), path, "segment", SEGMENTS, 1),
    ...byChannel(only("core"), path, "core", CORES, 1),
  ].map(readChannel);
  return { channels, tntf: only("tntf")[0]?.number(1, "tntf") ?? -1 };
}

export const formatChannelTable = ({ channels, tntf }: ChannelTable): string =>
  channels.map(({ decayNs, riseTime, gain, threshold, shiftNs }, index) =>
    line(
      [index < SEGMENTS ? "segm" : "core", 4],
      [index % SEGMENTS, 4],
      [Math.round(decayNs / SAMPLE_NS), 6],
      [riseTime, 5],
      [gain.toFixed(6), 10],
      [threshold, 4],
      [shiftNs.toFixed(3), 7],
    )
  ).join("") + line(["tntf", 4], [tntf, 4]);

export interface Gains {
  segment: number;
  core: number;
}

/** For the hits of one segment. A gain of zero means that none was fitted. */
export interface Trapping {
  before: Gains;
  /** Mean free paths, in the unit of the hits' sensitivities; Infinity where nothing is trapped. */
  electronPath: number;
  holePath: number;
  after: Gains;
}

const NO_TRAPS = 999_999.9;

/** Trapping.cal, by segment. */
export function parseTrapping(text: string, path: string): Trapping[] {
  return byChannel(rowsOf(text, path), path, "segment", SEGMENTS, 0).map((row) => {
    row.expect(7, "segment, two gains, electron and hole lambda, two gains");
    const [before, after] = [1, 5].map((field) => ({
      segment: notNegative(row, field, "the segment's gain"),
      core: notNegative(row, field + 1, "the core's gain"),
    }));
    const [electronPath, holePath] = [3, 4].map((field) => positive(row, field, "lambda"))
      .map((lambda) => lambda < NO_TRAPS ? lambda : Infinity);
    return { before, electronPath, holePath, after };
  });
}

export function formatTrapping(segments: Trapping[]): string {
  return segments.map(({ before, electronPath, holePath, after }, index) => {
    const gains = ({ segment, core }: Gains): string[] => [segment.toFixed(6), core.toFixed(6)];
    const paths = [electronPath, holePath].map((lambda) => Math.min(lambda, NO_TRAPS).toFixed(1));
    return line(
      [index, 2],
      ...[...gains(before), ...paths, ...gains(after)].map((text): [string, number] => [text, 10]),
    );
  }).join("");
}

/** Energy becomes offset + gain x energy. */
export interface Recalibration {
  offset: number;
  gain: number;
}

/** RecalEnergy2.cal, by segment. A gain of zero means that none was fitted. */
export function parseRecalibration(text: string, path: string): Recalibration[] {
  const rows = rowsOf(text, path);
  checkKeywords(rows, ["segm"]);
  return byChannel(rows, path, "segment", SEGMENTS, 1).map((row) => ({
    offset: row.expect(4, "segm, index, offset, gain").number(2, "the offset"),
    gain: notNegative(row, 3, "the gain"),
  }));
}

export const formatRecalibration = (segments: Recalibration[]): string =>
  segments.map(({ offset, gain }, index) =>
    line(["segm", 4], [index, 4], [offset.toFixed(3), 8], [gain.toFixed(6), 10])
  ).join("");

/** ecalF1.cal: a group, the spectrum, the number of coefficients, and those. */
export const formatPolynomials = (spectra: Recalibration[]): string =>
  spectra.map(({ offset, gain }, index) =>
    line([0, 2], [index, 5], [2, 2], [offset.toFixed(3), 10], [gain.toPrecision(7), 12])
  ).join("");
