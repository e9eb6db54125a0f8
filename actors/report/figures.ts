// Gathers all that the report shows.
import { type Account, type Axis, type Catalogue, Filler, type Frame, psa, Spectrum, type SpectrumData } from "agaflow";
import { sum } from "../../kernels/common/statistics.ts";
import { fitAround, type Peak } from "../../kernels/peaks/fit.ts";
import { Score } from "./score.ts";

export interface Figures {
  title: string;
  complete: boolean;
  spectra: Record<"tracked" | "core" | "front" | "side", SpectrumData>;
  /** Absent without data:truth frames. Shares run from 0 to 1, and lengths are in mm. */
  truth?: {
    emitted: number;
    efficiency: number;
    peakToTotal: number;
    meanError: number;
    errors: SpectrumData;
    lines: ({ energy: number } & Peak)[];
  };
  accounts: Record<string, Account>;
}

const BINS_A_KEV = 4, HIGHEST_KEV = 100_000;
/** A line is measured if it is at least this share of all that was emitted. */
const LEAST_LINE_SHARE = 0.02;
/** With room for Doppler broadening. */
const likelyFwhm = (keV: number): number => 2 + 0.005 * keV;

/** Without a given end, spectra stop a little past this share of their counts. */
const SHOWN_SHARE = 0.99, SHOWN_MARGIN = 1.1, SHOWN_STEP_KEV = 500;

function fittingEnd({ counts }: Spectrum): number {
  let missing = SHOWN_SHARE * sum(counts);
  const keV = counts.findIndex((count) => (missing -= count) <= 0) / BINS_A_KEV;
  return Math.min(HIGHEST_KEV, SHOWN_STEP_KEV * (1 + Math.floor(SHOWN_MARGIN * keV / SHOWN_STEP_KEV)));
}

function cutAt({ x, counts, outside }: Spectrum, keV: number): SpectrumData {
  const bins = Math.ceil(BINS_A_KEV * keV);
  return {
    x: { ...x, to: bins / BINS_A_KEV, bins },
    outside: outside + sum(counts.subarray(bins)),
    counts: [...counts.subarray(0, bins)],
  };
}

const across = (quantity: string): Axis => ({ quantity, unit: "mm", from: -42, to: 42, bins: 84 });

export class FigureCollector {
  #fillers: Record<keyof Figures["spectra"], Filler>;
  #all: Filler[];
  #score = new Score();

  constructor(catalogue: Catalogue) {
    const energy = (quantity: string): Axis => ({
      quantity,
      unit: "keV",
      from: 0,
      to: HIGHEST_KEV,
      bins: BINS_A_KEV * HIGHEST_KEV,
    });
    const filler = (x: Axis, y?: Axis): Filler => new Filler(new Spectrum(x, y), catalogue, psa.id);
    this.#fillers = {
      tracked: filler(energy("gamma.corrected_energy")),
      core: filler(energy("core.energy")),
      front: filler(across("hit.x"), across("hit.y")),
      side: filler({ quantity: "hit.z", unit: "mm", from: -2, to: 92, bins: 94 }, across("hit.x")),
    };
    this.#all = Object.values(this.#fillers);
  }

  add(event: Frame): void {
    for (const filler of this.#all) filler.fill(event);
    this.#score.add(event);
  }

  #spectra(highestKev?: number): Figures["spectra"] {
    const { tracked, core, front, side } = this.#fillers;
    const end = highestKev ?? Math.max(fittingEnd(tracked.spectrum), fittingEnd(core.spectrum));
    return {
      tracked: cutAt(tracked.spectrum, end),
      core: cutAt(core.spectrum, end),
      front: front.spectrum.toJSON(),
      side: side.spectrum.toJSON(),
    };
  }

  figures(highestKev?: number): Pick<Figures, "spectra" | "truth"> {
    const { emitted, tracked, peaks, errors, errorSum, lines } = this.#score;
    const strong = [...lines].filter(([, count]) => count >= LEAST_LINE_SHARE * emitted).map(([energy]) => energy);
    const truth = {
      emitted,
      efficiency: peaks / emitted,
      peakToTotal: peaks / Math.max(1, tracked),
      meanError: errorSum / Math.max(1, sum(errors.counts) + errors.outside),
      errors: errors.toJSON(),
      lines: strong.sort((a, b) => a - b).flatMap((energy) => {
        const peak = fitAround(this.#fillers.tracked.spectrum, { centre: energy, fwhm: likelyFwhm(energy) });
        return peak ? { energy, centre: peak.centre, fwhm: peak.fwhm, counts: peak.counts } : [];
      }),
    };
    return { spectra: this.#spectra(highestKev), truth: emitted > 0 ? truth : undefined };
  }
}
