// The gains of one crystal's channels. Few gamma rays leave all their energy in one segment, least of all at the back.
// So a channel whose own peaks are too weak is set against the core, in all events in which it took the whole charge.
import { CORES, SEGMENTS } from "../../runtime/adf/layout.ts";
import type { PsaView, TracesView } from "../../runtime/adf/mod.ts";
import { median } from "../common/statistics.ts";
import { SLICES } from "../geometry/dimensions.ts";
import { type Histogram, histogramOf } from "../peaks/histogram.ts";
import { energyAt } from "./identify.ts";
import { Pairs, robustSlope, type Slope } from "./sample.ts";
import type { Source } from "./sources.ts";
import { calibrateSpectrum, type EnergyCalibration, fitLine } from "./spectrum.ts";

export interface ChannelGain {
  spectrum: Histogram;
  /** Or a sentence that says why there is none. */
  calibration: EnergyCalibration | string;
  /** If it was set against the core: how far it is from that in each event, in keV. */
  fromCore?: Float64Array;
  /** It gives no signals, while its like do. */
  dead?: boolean;
}

const CORE = SEGMENTS, LOW_GAIN_CORE = SEGMENTS + 1;
const MOST_CORE_EVENTS = 1 << 17, MOST_SEGMENT_EVENTS = 1 << 14;
const BINS = 16384, QUANTILE_EVENTS = 4096;
/** Own peaks are preferred if they fix the gain this well. */
const OWN_PRECISION = 5e-5;
/** Events are set against the core from this share of the highest strong line up. */
const LEAST_ENERGY_SHARE = 0.2;
/** A segment is alone if no other has this share of its amplitude. */
const ALONE = 0.015, MOST_LONE_EVENTS = 1 << 12;
/**
 * So many of the events, and at least this share, must agree on the ratio. Those in which a segment is alone nearly all
 * do. The others serve where a noisy segment leaves none alone.
 */
const OF_LONE = { events: 3, share: 0.4 }, OF_ALL = { events: 8, share: 0.15 };
const RATIO_SPREAD = 0.01, REACH_KEV = 10;
/** A segment is dead if it has no ratio and no peaks, while those of its slice typically have this many events. */
const EVENTS_FOR_A_VERDICT = 40;

function spectrumOf(values: Float64Array): Histogram {
  const stride = Math.ceil(values.length / QUANTILE_EVENTS),
    some = values.filter((_, index) => index % stride === 0).sort();
  const end = 2 * Math.max(some[Math.floor(0.995 * some.length)] ?? 1, 1e-9), isWhole = some.every(Number.isInteger);
  // Whole numbers would make a comb in bins of any other width.
  const width = isWhole ? Math.ceil(end / BINS) : end / BINS, from = isWhole ? -0.5 : 0, bins = Math.ceil(end / width);
  return histogramOf(values, from, from + bins * width, bins);
}

/** The middle of the narrowest band that holds `count` of the ratios, if that is narrow at all. */
function commonRatio(ratios: Float64Array, count: number): number | undefined {
  let best: number | undefined, narrowest = 1 + RATIO_SPREAD;
  for (let first = 0, sorted = ratios.toSorted(); first + count <= sorted.length; first++) {
    const spread = sorted[first + count - 1] / sorted[first];
    if (spread < narrowest) narrowest = spread, best = sorted[first + (count >> 1)];
  }
  return best;
}

function againstCore(
  { x, y }: Pairs,
  core: EnergyCalibration,
  { events, share }: typeof OF_ALL,
): Slope & { differences: Float64Array } | undefined {
  const allAmplitudes = x.values, allKev = y.values.map((amplitude) => energyAt(core, amplitude));
  const isUsed = (_: number, index: number): boolean =>
    allKev[index] > LEAST_ENERGY_SHARE * core.fwhmAt && allAmplitudes[index] > 0;
  const amplitudes = allAmplitudes.filter(isUsed), keV = allKev.filter(isUsed);
  const ratio = commonRatio(
    keV.map((energy, index) => energy / amplitudes[index]),
    Math.max(events, Math.ceil(share * keV.length)),
  );
  if (ratio === undefined) return undefined;
  const found = robustSlope(amplitudes, keV, ratio, REACH_KEV);
  return { ...found, differences: amplitudes.map((amplitude, index) => found.slope * amplitude - keV[index]) };
}

export class Gains {
  /** By channel: its amplitude and the core's. A segment has the events in which it was the highest. */
  #channels = Array.from(
    { length: SEGMENTS + CORES },
    (_, channel) => new Pairs(channel < SEGMENTS ? MOST_SEGMENT_EVENTS : MOST_CORE_EVENTS),
  );
  #lone = Array.from({ length: SEGMENTS }, () => new Pairs(MOST_LONE_EVENTS));
  #energies = new Float64Array(SEGMENTS);

  addTraces(frame: TracesView): void {
    for (let segment = 0; segment < SEGMENTS; segment++) this.#energies[segment] = frame.segment(segment).energy;
    this.#add(frame.coreEnergy);
    this.#channels[LOW_GAIN_CORE].add(frame.core(1).energy, frame.coreEnergy);
  }

  addHits(frame: PsaView): void {
    this.#energies.fill(0);
    for (let index = 0; index < frame.hitCount; index++) {
      this.#energies[frame.hit(index).segment] += frame.hit(index).energy;
    }
    this.#add(frame.coreEnergy);
  }

  /** By channel. */
  fit(source: Source, proportional: boolean): ChannelGain[] {
    const own = this.#channels.map(({ x }): ChannelGain => {
      const spectrum = spectrumOf(x.values);
      return { spectrum, calibration: calibrateSpectrum(spectrum, { source, proportional }) };
    });
    const core = own[CORE].calibration;
    if (typeof core === "string") {
      return own.with(CORE, { ...own[CORE], calibration: `${core}, so the crystal stays as it is` });
    }
    const counts: number[] = [];
    const channels = own.map(({ spectrum, calibration }, channel): ChannelGain => {
      if (channel === CORE) return own[CORE];
      const found = (channel < SEGMENTS && againstCore(this.#lone[channel], core, OF_LONE)) ||
        againstCore(this.#channels[channel], core, OF_ALL);
      counts[channel] = found?.count ?? 0;
      if (typeof calibration !== "string" && (!found || calibration.precision < OWN_PRECISION)) return own[channel];
      if (!found) return { spectrum, calibration: "it has no peaks, and too few events in which it follows the core" };
      const scale = { gain: found.slope, offset: 0 }, line = source.lines.find(({ keV }) => keV === core.fwhmAt)!;
      const fit = fitLine(spectrum, source, line, scale, core.fwhm! / scale.gain);
      const lines = fit ? [{ keV: line.keV, fit, residual: energyAt(scale, fit.centre) - line.keV }] : [];
      const precision = Math.hypot(core.precision, found.error / found.slope), fwhm = fit && scale.gain * fit.fwhm;
      return {
        spectrum,
        calibration: { ...scale, precision, lines, fwhm, fwhmAt: line.keV },
        fromCore: found.differences,
      };
    });
    return channels.map((result, channel) => {
      const slice = counts.filter((_, other) => other < SEGMENTS && other % SLICES === channel % SLICES);
      const dead = channel < SEGMENTS && typeof result.calibration === "string" &&
        median(slice) >= EVENTS_FOR_A_VERDICT;
      return dead
        ? { ...result, dead, calibration: "it is dead or unstable, since it never follows the core" }
        : result;
    });
  }

  #add(core: number): void {
    const energies = this.#energies;
    let highest = 0, second = 0;
    for (let segment = 1; segment < SEGMENTS; segment++) {
      second = Math.max(second, Math.min(energies[segment], energies[highest]));
      if (energies[segment] > energies[highest]) highest = segment;
    }
    this.#channels[CORE].add(core, core);
    if (energies[highest] > 0) this.#channels[highest].add(energies[highest], core);
    if (second < ALONE * energies[highest]) this.#lone[highest].add(energies[highest], core);
  }
}
