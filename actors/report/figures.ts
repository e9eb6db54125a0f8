// Gathers all that the report shows.
import { type Account, type Axis, type Catalogue, Filler, type Frame, psa, Spectrum, type SpectrumData } from "agaflow";
import { measurePeak, type Peak } from "./peak.ts";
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

const BINS_A_KEV = 4;
/** A line is measured if it is at least this share of all that was emitted. */
const LEAST_LINE_SHARE = 0.02;

const across = (quantity: string): Axis => ({ quantity, unit: "mm", from: -42, to: 42, bins: 84 });

export class FigureCollector {
  #fillers: Record<keyof Figures["spectra"], Filler>;
  #all: Filler[];
  #score = new Score();

  constructor(catalogue: Catalogue, highestKev: number) {
    const energy = (quantity: string): Axis => ({
      quantity,
      unit: "keV",
      from: 0,
      to: highestKev,
      bins: Math.ceil(BINS_A_KEV * highestKev),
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

  figures(): Pick<Figures, "spectra" | "truth"> {
    const { emitted, tracked, peaks, errors, errorSum, lines } = this.#score;
    const spectra = Object.fromEntries(
      Object.entries(this.#fillers).map(([name, { spectrum }]) => [name, spectrum.toJSON()]),
    );
    const strong = [...lines].filter(([, count]) => count >= LEAST_LINE_SHARE * emitted).map(([energy]) => energy);
    const truth = {
      emitted,
      efficiency: peaks / emitted,
      peakToTotal: peaks / Math.max(1, tracked),
      meanError: errorSum / Math.max(1, errors.counts.reduce((sum, count) => sum + count, errors.outside)),
      errors: errors.toJSON(),
      lines: strong.sort((a, b) => a - b).flatMap((energy) => {
        const peak = measurePeak(this.#fillers.tracked.spectrum, energy);
        return peak ? { energy, ...peak } : [];
      }),
    };
    return { spectra: spectra as Figures["spectra"], truth: emitted > 0 ? truth : undefined };
  }
}
