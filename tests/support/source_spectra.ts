// Made-up germanium spectra of a source: peaks, their Compton continua and Poisson noise.
import { readSource } from "../../kernels/calibrator/sources.ts";
import type { Random } from "../../kernels/common/random.ts";

export interface MadeUp {
  source: string;
  /** keV = offset + gain x channel */
  gain: number;
  offset?: number;
  /** In the strongest line, if it lay at 1 MeV. */
  area: number;
  /** At 1332 keV. */
  fwhm?: number;
  bins?: number;
}

export function poisson(random: Random, mean: number): number {
  const wait = (): number => -Math.log(1 - random.between(0, 1));
  if (mean > 30) {
    return Math.max(0, Math.round(mean + Math.sqrt(2 * mean * wait()) * Math.cos(random.between(0, 2 * Math.PI))));
  }
  let count = 0;
  for (let time = wait(); time < mean; time += wait()) count++;
  return count;
}

/** The counts that each bin should hold. */
export function expectedCounts({ source, gain, offset = 0, area, fwhm = 2.4, bins = 16384 }: MadeUp): Float64Array {
  const means = new Float64Array(bins), parts = Math.ceil(4 * gain);
  for (const { keV, strength } of readSource([source]).lines) {
    const counts = area * strength * (Math.max(keV, 150) / 1000) ** -0.6, edge = keV * keV / (keV + 255.5);
    const sigma = fwhm / 2.355 * Math.sqrt(0.25 + 0.75 * keV / 1332);
    for (let part = 0; part < bins * parts; part++) {
      const at = offset + gain * (part + 0.5) / parts, z = (at - keV) / sigma;
      if (z > 6) break;
      const peak = z > -6 ? Math.exp(-z * z / 2) / (sigma * Math.sqrt(2 * Math.PI)) : 0;
      const continuum = at < 15 || z > 0 ? 0 : (at < edge ? 4 : 0.7) / 1000;
      means[Math.floor(part / parts)] += counts * (peak + continuum) * gain / parts;
    }
  }
  return means;
}

export const madeUpCounts = (random: Random, spectrum: MadeUp): Float64Array =>
  expectedCounts(spectrum).map((mean) => poisson(random, mean));
