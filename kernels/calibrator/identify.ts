// Says which of a spectrum's peaks are a source's lines, at any gain. Each pair of peaks is tried as each pair of lines.
// Some pair nearly always fits, so a match counts only if nothing speaks against it.
import { median, sum } from "../common/statistics.ts";
import type { Peak } from "../peaks/fit.ts";
import { densityIn, type Histogram } from "../peaks/histogram.ts";
import { hasEdgeElsewhere } from "./compton_edge.ts";
import type { Line, Source } from "./sources.ts";

/** keV = offset + gain x channel */
export interface Scale {
  gain: number;
  offset: number;
}

interface Pair {
  line: Line;
  peak: Peak;
}

export interface Match extends Scale {
  pairs: Pair[];
  /** The summed strength of their lines. */
  score: number;
}

export interface Search {
  source: Source;
  /** The strongest first. */
  peaks: Peak[];
  histogram: Histogram;
  binWidth: number;
  /** Energies have no offset. */
  proportional?: boolean;
}

const PEAKS_TRIED = 12, LINES_TRIED = 7;
/** In keV. */
const GREATEST_USUAL_OFFSET = 60;
const usualOffsetOf = ({ lines }: Source): number => Math.min(GREATEST_USUAL_OFFSET, 0.04 * lines.at(-1)!.keV);
/** A peak may lie this share of its width from its line. */
const TOLERANCE = 0.5;
/** So many lines confirm one another, whatever the offset. One fewer do up to the greatest that is usual. */
const LINES_FOR_ANY_OFFSET = 6;
const LEAST_SHARE_FOUND = 0.55, LEAST_LINES = 3;
/** Lines under this strength are often missing or mixed with others. */
const MAIN_LINE = 0.2;
/** Below it lie noise and X-rays, and absorbers change the strengths. */
const SOFT_KEV = 150;
/** Annihilation, 40K and 208Tl show in any room. */
const BACKGROUND_KEV = [511, 1460.8, 2614.5];
/** A match with other peaks is a rival if its score and their height reach these shares of the best one's. */
const RIVAL_SCORE = 0.85, RIVAL_HEIGHT = 0.5;
/** By the number of spare lines: the share of a typical line's area from which another peak counts against it. */
const STRANGER_SHARES = [1 / 12, 1 / 7, 1 / 3];
/** With fewer, other lines and the Compton edge would not show. */
const LEAST_COUNTS_OF_A_LONE_LINE = 200;

export const energyAt = ({ gain, offset }: Scale, channel: number): number => offset + gain * channel;
export const channelOf = ({ gain, offset }: Scale, keV: number): number => (keV - offset) / gain;

/** Whether germanium could give a peak so wide. A spike or an edge is no line. */
export function isLineShaped(peak: Peak, scale: Scale, binWidth: number): boolean {
  const keV = energyAt(scale, peak.centre), fwhm = scale.gain * peak.fwhm, bin = scale.gain * binWidth;
  return fwhm > Math.max(0.25, 0.015 * Math.sqrt(keV)) && fwhm < 5 + 0.008 * keV + Math.min(2 * bin, 0.02 * keV);
}

const liesAt = (channel: number, { centre, fwhm }: Peak, binWidth: number): boolean =>
  Math.abs(centre - channel) < TOLERANCE * (fwhm > 2 * binWidth ? fwhm : 2 * binWidth);

export function matchAt(scale: Scale, { source, peaks, binWidth }: Search): Match {
  const pairs: Match["pairs"] = [];
  for (const line of source.lines) {
    const channel = channelOf(scale, line.keV);
    const peak = peaks.find((peak) => liesAt(channel, peak, binWidth) && isLineShaped(peak, scale, binWidth));
    if (!peak) continue;
    // Of a doublet, the stronger line has the peak.
    if (peak !== pairs.at(-1)?.peak) pairs.push({ line, peak });
    else if (line.strength > pairs.at(-1)!.line.strength) pairs.at(-1)!.line = line;
  }
  return { gain: scale.gain, offset: scale.offset, pairs, score: sum(pairs.map(({ line }) => line.strength)) };
}

function* scalesToTry({ source, peaks, proportional }: Search): Generator<Scale> {
  const lines = source.lines.toSorted((a, b) => b.strength - a.strength).slice(0, LINES_TRIED);
  const strongest = peaks.slice(0, PEAKS_TRIED);
  const greatestOffset = source.lines.length >= LINES_FOR_ANY_OFFSET ? source.lines.at(-1)!.keV : usualOffsetOf(source);
  for (const high of lines) {
    for (const upper of strongest) {
      yield { gain: high.keV / upper.centre, offset: 0 };
      for (const low of proportional ? [] : lines) {
        for (const lower of low.keV < high.keV ? strongest : []) {
          const gain = (high.keV - low.keV) / (upper.centre - lower.centre), offset = low.keV - gain * lower.centre;
          if (gain > 0 && Math.abs(offset) <= greatestOffset) yield { gain, offset };
        }
      }
    }
  }
}

function lacksLines(match: Match, { source, histogram }: Search): boolean {
  const inRange = source.lines.filter(({ keV }) => keV < energyAt(match, histogram.x.to));
  const main = source.lines.filter(({ strength }) => strength >= MAIN_LINE).length;
  const hasLargeOffset = Math.abs(match.offset) > usualOffsetOf(source);
  const least = hasLargeOffset
    ? LINES_FOR_ANY_OFFSET - +(Math.abs(match.offset) <= GREATEST_USUAL_OFFSET)
    : Math.min(LEAST_LINES, Math.max(main, 2), source.lines.length);
  return match.pairs.length < least || match.score < LEAST_SHARE_FOUND * sum(inRange.map(({ strength }) => strength));
}

/** Efficiency changes smoothly, so neighbouring lines' areas follow their strengths. */
function hasWrongAreas({ pairs }: Match, { source }: Search): boolean {
  // Where a weak line is needed to confirm the others, it must not be just any bump.
  const leastStrength = pairs.length <= LEAST_LINES + 1 ? 0 : MAIN_LINE;
  const compared = pairs.filter(({ line }) =>
    source.lines.length <= LEAST_LINES || line.strength >= leastStrength && line.keV > SOFT_KEV
  );
  return compared.some(({ line, peak }, index) => {
    const lower = compared.findLast((other, at) => at < index && other.line.isotope === line.isotope);
    if (!lower) return false;
    const ratio = peak.counts / line.strength / (lower.peak.counts / lower.line.strength);
    return Math.abs(Math.log(ratio)) > Math.log(2.5) + 2 * Math.log(line.keV / lower.line.keV);
  });
}

/** Whether a line is plainly absent, although the nearest one that is found says that it should show. */
function missesLine(match: Match, { source, histogram, binWidth }: Search): boolean {
  return source.lines.some(({ keV, strength, isotope }) => {
    const distance = ({ line }: Pair): number => Math.abs(Math.log(line.keV / keV));
    const [nearest] = match.pairs.filter(({ line }) => line.isotope === isotope).sort((a, b) =>
      distance(a) - distance(b)
    );
    const centre = channelOf(match, keV);
    if (!nearest || keV < SOFT_KEV || strength < MAIN_LINE || centre > histogram.x.to) return false;
    const reach = Math.max(nearest.peak.fwhm, 2 * binWidth);
    if (match.pairs.some(({ peak }) => Math.abs(peak.centre - centre) < 3 * reach)) return false;
    const [below, inside, above] = [-3, -1, 1].map((from) =>
      2 * reach * densityIn(histogram, centre + from * reach, centre + (from + 2) * reach)
    );
    const least = nearest.peak.counts * strength / nearest.line.strength / (3 * Math.exp(distance(nearest)));
    return inside - Math.min(below, above) + 3 * Math.sqrt(inside + 1) < least;
  });
}

/** Peaks that the source does not explain. Each line beyond those that fix the scale makes up for one. */
function hasStrangers(match: Match, { source, peaks, binWidth }: Search): boolean {
  const { pairs, offset } = match, areas = pairs.map(({ peak }) => peak.counts), typical = median(areas);
  const checks = pairs.length - (offset === 0 ? 1 : 2), widest = 2.5 * Math.max(...pairs.map(({ peak }) => peak.fwhm));
  const isNarrow = (peak: Peak): boolean =>
    isLineShaped(peak, match, binWidth) || (peak.fwhm < widest && peak.fwhm > widest / 8);
  const isBackground = (peak: Peak): boolean =>
    BACKGROUND_KEV.some((keV) => liesAt(channelOf(match, keV), peak, binWidth));
  const strangers = peaks.filter((peak) =>
    peak.counts > typical * STRANGER_SHARES[Math.min(2, checks)] && isNarrow(peak) && !isBackground(peak) &&
    energyAt(match, peak.centre) > Math.min(SOFT_KEV, source.lines[0].keV) / 1.5 && !pairs.some((pair) =>
      pair.peak === peak
    )
  );
  return strangers.length > checks || sum(strangers.map(({ counts }) => counts)) > checks * sum(areas);
}

/** With nothing else to confirm the scale, the width must be that of a detector in fair health. */
function isLoneLineShaped({ centre, fwhm }: Peak, scale: Scale, binWidth: number): boolean {
  const keV = energyAt(scale, centre), width = scale.gain * fwhm;
  return width > 0.3 + 0.02 * Math.sqrt(keV) && width < 4.5 + 0.004 * keV + 2 * scale.gain * binWidth;
}

/** X-rays may stand beside a lone line, but do not tower over it. */
const isDwarfed = (line: Peak, { peaks }: Search): boolean =>
  peaks.some(({ centre, fwhm, counts }) => counts > 10 * line.counts && fwhm < line.fwhm && centre > line.centre / 8);

function objectionTo(match: Match, search: Search): string | undefined {
  if (lacksLines(match, search)) return "too few of its lines match a peak";
  const [{ peak }, second] = match.pairs;
  if (!second && peak.counts < LEAST_COUNTS_OF_A_LONE_LINE) return "too few counts to tell one line from another";
  if (!second && hasEdgeElsewhere(search.histogram, peak.centre, match.pairs[0].line.keV)) {
    return "the peak's Compton edge is that of another line";
  }
  if (!second && !isLoneLineShaped(peak, match, search.binWidth)) return "the peak's width is that of another line";
  if (!second && isDwarfed(peak, search)) return "strong peaks are left over";
  if (hasWrongAreas(match, search)) return "the peaks that match have the wrong areas";
  if (hasStrangers(match, search)) return "strong peaks are left over";
  if (missesLine(match, search)) return "a line that should show is missing";
}

const isAmong = ({ line, peak }: Pair, pairs: Pair[]): boolean =>
  pairs.some((pair) => pair.line === line && pair.peak === peak);

/** The result is a sentence if there is no match to trust. */
export function identify(search: Search): Match | string {
  const matches = Array.from(scalesToTry(search), (scale) => matchAt(scale, search)).sort((a, b) => b.score - a.score);
  const sound: Match[] = [], { name } = search.source;
  for (const match of matches) {
    if (match.score <= RIVAL_SCORE * sound[0]?.score) break;
    // The right scale comes up again for each pair of its lines.
    const isKnown = sound.some(({ pairs }) => match.pairs.every((pair) => isAmong(pair, pairs)));
    if (!isKnown && !objectionTo(match, search)) sound.push(match);
  }
  if (sound.length === 0) return `it does not look like ${name}: ${objectionTo(matches[0], search)}`;
  const heightOf = ({ pairs }: Match): number => sum(pairs.map(({ peak }) => peak.counts / peak.fwhm));
  const [best, ...others] = sound.sort((a, b) => heightOf(b) - heightOf(a));
  const rival = others.find((match) =>
    heightOf(match) > RIVAL_HEIGHT * heightOf(best) &&
    match.pairs.filter((pair) => isAmong(pair, best.pairs)).length <= match.pairs.length / 2
  );
  return rival ? `${name} fits at two gains, ${best.gain.toPrecision(4)} and ${rival.gain.toPrecision(4)}` : best;
}
