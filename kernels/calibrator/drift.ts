// The core's gain in each interval of time.
import { crystalName, InputError } from "../../runtime/adf/mod.ts";
import type { Source } from "./sources.ts";
import { calibrateSpectrum, type EnergyCalibration } from "./spectrum.ts";

export interface Interval {
  /** In ticks; `until` is the first that is not included. */
  from: number;
  until: number;
  /** Or a sentence that says why there is none. */
  calibration: EnergyCalibration | string;
}

const GREATEST_DRIFT = 0.03, BINS = 3000, HEADROOM = 1.1;
const MOST_SPECTRA = 40_000;

export class Drift {
  /** By crystal, then by the interval's number. */
  #spectra = new Map<number, Map<number, Uint32Array>>();
  #count = 0;
  #end: number;

  /** Intervals start at whole multiples of `ticks`, so the frames may come in any order. */
  constructor(readonly source: Source, readonly ticks: number) {
    this.#end = HEADROOM * source.lines.at(-1)!.keV;
  }

  add(crystal: number, timestamp: number, keV: number): void {
    if (!this.#spectra.has(crystal)) this.#spectra.set(crystal, new Map());
    const spectra = this.#spectra.get(crystal)!, interval = Math.floor(timestamp / this.ticks);
    let counts = spectra.get(interval);
    if (!counts) {
      if (++this.#count > MOST_SPECTRA) {
        throw new InputError(
          `at ${crystalName(crystal)}, crystals x intervals pass the limit of ${MOST_SPECTRA}: give a longer interval`,
        );
      }
      spectra.set(interval, counts = new Uint32Array(BINS));
    }
    if (keV >= 0 && keV < this.#end) counts[Math.floor(BINS * keV / this.#end)]++;
  }

  /** The intervals in which the crystal has frames, in order. */
  fit(crystal: number): Interval[] {
    const x = { from: 0, to: this.#end, bins: BINS },
      method = { source: this.source, proportional: true, within: GREATEST_DRIFT };
    return [...this.#spectra.get(crystal) ?? []].sort(([a], [b]) => a - b).map(([interval, counts]) => ({
      from: interval * this.ticks,
      until: (interval + 1) * this.ticks,
      calibration: calibrateSpectrum({ x, counts: new Float64Array(counts) }, method),
    }));
  }
}
