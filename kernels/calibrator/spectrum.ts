// Calibrates one spectrum with a source's lines.
import { LeastSquares } from "../common/least_squares.ts";
import { sum } from "../common/statistics.ts";
import { type Fit, fitAround, type Peak } from "../peaks/fit.ts";
import { binWidthOf, type Histogram } from "../peaks/histogram.ts";
import { findBumps } from "../peaks/search.ts";
import {
  channelOf,
  energyAt,
  identify,
  isLineShaped,
  type Match,
  matchAt,
  type Scale,
  type Search,
} from "./identify.ts";
import type { Line, Source } from "./sources.ts";

export interface FittedLine {
  keV: number;
  /** In channels. */
  fit: Fit;
  /** In keV: where the calibration puts the peak, less the line's energy. */
  residual: number;
}

export interface EnergyCalibration extends Scale {
  /** One standard deviation, as a share of the gain. */
  precision: number;
  lines: FittedLine[];
  /** In keV, of the highest of the strong lines, if that shows. */
  fwhm?: number;
  fwhmAt: number;
}

export interface Method {
  source: Source;
  proportional?: boolean;
  /** The channels are keV to within this share, so other lines than the source's may be as strong as they like. */
  within?: number;
}

const LEAST_SIGNIFICANCE = 4, MOST_PEAKS = 24;
/** No peak is wider than this share of its channel, plus a few bins. */
const WIDEST = 0.06, WIDEST_BINS = 8;
/** Lines closer than this many FWHM are fitted together. */
const DOUBLET_FWHMS = 3.5;
/** Weaker lines are left out where there are enough others: they may hide lines that the source's list lacks. */
const WEAK_LINE = 0.1, ENOUGH_LINES = 4;
/** A peak's shape leaves its position open by this share of its width, however many counts it has. */
const SHAPE_ERROR = 0.02;
const WORST_PRECISION = 0.0025;

/** One that cannot be fitted is kept as it was found, since it may speak against a match. */
function peaksOf(histogram: Histogram): Peak[] {
  const width = binWidthOf(histogram), peaks: Peak[] = [];
  for (const bump of findBumps(histogram.counts, LEAST_SIGNIFICANCE, MOST_PEAKS, (bin) => WIDEST_BINS + WIDEST * bin)) {
    const rough = { centre: histogram.x.from + width * bump.centre, fwhm: width * bump.width, counts: bump.net };
    const fit = fitAround(histogram, rough);
    const peak = fit && Math.abs(fit.centre - rough.centre) < rough.fwhm && fit.fwhm < 2 * rough.fwhm ? fit : rough;
    if (peaks.every(({ centre, fwhm }) => Math.abs(centre - peak.centre) > Math.min(fwhm, peak.fwhm))) peaks.push(peak);
  }
  return peaks;
}

function matchNear(search: Search, within: number): Match | string {
  const gains = search.source.lines.flatMap(({ keV }) => search.peaks.map(({ centre }) => keV / centre));
  const area = ({ pairs }: Match): number => sum(pairs.map(({ peak }) => peak.counts));
  const [best] = gains.filter((gain) => Math.abs(gain - 1) < within).map((gain) => matchAt({ gain, offset: 0 }, search))
    .sort((a, b) => b.score - a.score || area(b) - area(a));
  const isEnough = best?.pairs.length >= Math.min(2, search.source.lines.length);
  return isEnough ? best : `the lines of ${search.source.name} do not show within ${100 * within} % of their places`;
}

/** Fits the line that a scale puts at this place, `fwhm` channels wide or so. */
export function fitLine(histogram: Histogram, source: Source, line: Line, scale: Scale, fwhm: number): Fit | undefined {
  const centre = channelOf(scale, line.keV), binWidth = binWidthOf(histogram);
  const close = source.lines.filter(({ keV }) =>
    keV !== line.keV && Math.abs(keV - line.keV) < DOUBLET_FWHMS * scale.gain * fwhm
  );
  // Nothing says how strong another isotope's line is.
  if (
    close.some(({ strength, isotope }) => isotope === line.isotope ? strength > line.strength : strength > WEAK_LINE)
  ) return;
  const companions = close.filter(({ isotope }) => isotope === line.isotope)
    .map(({ keV, strength }) => ({ distance: (keV - line.keV) / scale.gain, share: strength / line.strength }));
  const fit = fitAround(histogram, { centre, fwhm }, { tailed: true, companions });
  return fit && Math.abs(fit.centre - centre) < Math.max(fwhm, binWidth) && isLineShaped(fit, scale, binWidth)
    ? fit
    : undefined;
}

/** An offset that the counts cannot tell from 0 is 0, since a free one would spoil the gain. */
function fitScale(lines: { line: Line; fit: Fit }[], match: Match, binWidth: number, proportional?: boolean) {
  const solve = (unknowns: number, shapeError: number): Scale & { errors: number[] } => {
    const equations = new LeastSquares(unknowns);
    for (const { line, fit: { centre, fwhm, errors } } of lines) {
      // A peak within one bin could be anywhere in it.
      const error = fwhm < binWidth / 2 ? binWidth / Math.sqrt(12) : errors.centre;
      equations.add([centre, 1], line.keV, 1 / (match.gain * Math.hypot(error, shapeError * fwhm)) ** 2);
    }
    const [gain, offset = 0] = equations.solve();
    return { gain, offset, errors: [equations.error(0), unknowns > 1 ? equations.error(1) : Infinity] };
  };
  const { gain, offset, errors } = solve(proportional || lines.length === 1 ? 1 : 2, 0);
  const scale = solve(Math.abs(offset) > 2 * errors[1] ? 2 : 1, SHAPE_ERROR);
  return { gain: scale.gain, offset: scale.offset, precision: errors[0] / gain };
}

function refine(histogram: Histogram, match: Match, { source, proportional }: Method): EnergyCalibration | string {
  const fitted = match.pairs.flatMap(({ line, peak }) => {
    const fit = fitLine(histogram, source, line, match, peak.fwhm);
    return fit ? [{ line, fit }] : [];
  });
  if (fitted.length < Math.min(2, match.pairs.length)) return "its peaks cannot be fitted";
  const strong = fitted.filter(({ line }) => line.strength >= WEAK_LINE),
    used = strong.length >= ENOUGH_LINES ? strong : fitted;
  const scale = fitScale(used, match, binWidthOf(histogram), proportional);
  if (!(scale.precision < WORST_PRECISION)) {
    return `too few counts or channels: the gain would be uncertain by ${(100 * scale.precision).toPrecision(2)} %`;
  }
  const strongest = Math.max(...used.map(({ line }) => line.strength));
  const { line, fit } = used.findLast(({ line }) => line.strength >= strongest / 3)!;
  const lines = used.map(({ line: { keV }, fit }) => ({ keV, fit, residual: energyAt(scale, fit.centre) - keV }));
  return { ...scale, lines, fwhm: scale.gain * fit.fwhm, fwhmAt: line.keV };
}

/** The result is a sentence if there is no calibration to trust. */
export function calibrateSpectrum(histogram: Histogram, method: Method): EnergyCalibration | string {
  const total = sum(histogram.counts);
  if (!Number.isFinite(total)) return "it holds values that are not numbers";
  if (total === 0) return "it is empty";
  const peaks = peaksOf(histogram);
  if (peaks.length === 0) return "no peak stands out";
  const search = { ...method, peaks, histogram, binWidth: binWidthOf(histogram) };
  const match = method.within ? matchNear(search, method.within) : identify(search);
  return typeof match === "string" ? match : refine(histogram, match, method);
}
