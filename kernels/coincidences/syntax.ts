// Gates and cuts as users write them, in a topology and on the command line alike.
import { concerning, fail } from "../../runtime/sdk/errors.ts";
import { dimensionOf, parseQuantity, splitNumber } from "../../runtime/sdk/units.ts";

const MOST_CHARACTERS = 20_000;

/** It holds its lower edge and not its upper, like a bin. */
export interface Window {
  from: number;
  to: number;
}

export interface Line {
  peak: Window;
  /** Where the background is counted, and the factor that scales it to the peak's width. */
  bands: Window[];
  scale: number;
}

/** Met by a gamma ray in any of its lines. */
export type Gate = Line[];

export type WrittenCut = { quantities: [string]; range: string } | { quantities: [string, string]; corners: string };

export const holds = ({ from, to }: Window, value: number): boolean => value >= from && value < to;
export const overlap = (a: Window, b: Window): boolean => a.from < b.to && b.from < a.to;

/** Reads `text` with its spaces tidied, and names it in any message. */
export function reading<Result>(what: string, text: string, read: (text: string) => Result): Result {
  if (text.length > MOST_CHARACTERS) fail(`a ${what} is over the limit of ${MOST_CHARACTERS} characters`);
  const tidy = text.replace(/\s+/g, " ").trim();
  return concerning(`${what} "${tidy}"`, () => read(tidy));
}

/** A number without a unit takes the next that is written, or else the last. */
function readValues(texts: string[], unit: string): number[] {
  const dimension = dimensionOf(unit), split = texts.map((text) => splitNumber(text) ?? fail(`"${text}" is no number`));
  let shared = split.findLast(([, written]) => written !== "")?.[1] ?? "";
  return split.toReversed().map(([number, written]) => {
    shared = written || shared;
    const text = `${number} ${shared}`.trim();
    if (dimension) return parseQuantity(text, dimension);
    return shared === "" || shared === unit ? number : fail(`${text} is not ${unit ? `in ${unit}` : "a plain number"}`);
  }).reverse();
}

function readWindows(texts: string[], unit: string): Window[] {
  const ends = texts.flatMap((text) => {
    const pair = text.split(/\.\.| to /i);
    return pair.length === 2 ? pair : fail(`"${text}" is not a window, which is written FROM..TO`);
  });
  const values = readValues(ends, unit);
  return texts.map((text, index) => {
    const from = values[2 * index], to = values[2 * index + 1];
    return from < to ? { from, to } : fail(`the window ${text} does not rise`);
  });
}

export const readWindow = (text: string, unit: string): Window => readWindows([text], unit)[0];

const width = ({ from, to }: Window): number => to - from;

export function lineOf(peak: Window, bands: Window[]): Line {
  const scale = bands.length === 0 ? 0 : width(peak) / bands.reduce((sum, band) => sum + width(band), 0);
  return { peak, bands, scale };
}

const MOST_WINDOWS = 200;

export const hasBands = (gate: string): boolean => /\sminus\s/i.test(gate);

/** `PEAK [minus BAND [and BAND]...] [or PEAK ...]` */
export function readGate(text: string, unit: string): Gate {
  const written = text.split(/ or /i).map((line) => {
    const [peak, bands, ...more] = line.split(/ minus /i);
    if (more.length > 0) fail(`join the bands of one peak with "and"`);
    return [peak, ...bands?.split(/ and /i) ?? []];
  });
  if (written.flat().length > MOST_WINDOWS) fail(`it has more than the limit of ${MOST_WINDOWS} windows`);
  const windows = readWindows(written.flat(), unit);
  const gate = written.map(({ length }) => lineOf(windows.shift()!, windows.splice(0, length - 1)));
  for (const { peak, bands } of gate) {
    const own = [peak, ...bands], peaks = gate.map((line) => line.peak);
    const clash = own.find((window) => [...own, ...peaks].some((other) => other !== window && overlap(window, other)));
    if (clash) fail(`the window ${clash.from}..${clash.to} ${unit} overlaps another`);
  }
  return gate;
}

/** `X in FROM..TO` or `X vs Y in (X, Y) (X, Y) (X, Y)...` */
export function splitCut(text: string): WrittenCut {
  const [, x, y, region] = /^(\S+)(?: vs (\S+))? in (.*)$/i.exec(text) ??
    fail(`write it as "X in FROM..TO" or "X vs Y in (X, Y) (X, Y) (X, Y)"`);
  if (x.toLowerCase() === y?.toLowerCase()) fail("a polygon needs two different quantities");
  return y ? { quantities: [x, y], corners: region } : { quantities: [x], range: region };
}

export function readCorners(text: string, units: string[]): [xs: number[], ys: number[]] {
  const CORNER = /\(([^(),]*),([^(),]*)\)/g, corners = [...text.matchAll(CORNER)];
  if (/[^ ,]/.test(text.replace(CORNER, ""))) fail("write each corner as (X, Y)");
  if (corners.length < 3) fail("a polygon needs three corners or more");
  const [xs, ys] = units.map((unit, axis) => readValues(corners.map((corner) => corner[axis + 1]), unit));
  return [xs, ys];
}
