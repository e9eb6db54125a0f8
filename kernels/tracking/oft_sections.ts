// OFT's own approximations to germanium's cross-sections. Its cuts were tuned with these, so they stay.
import { ELECTRON_MASS_KEV } from "../geometry/germanium.ts";

const Z = 32;
const ATOMS_PER_MM3 = 5.32e-3 * 6.022e23 / 74;
const BARN_MM2 = 1e-22;
const THOMSON_BARN = 0.6651;
const FINE_STRUCTURE = 1 / 137;
const K_EDGE_KEV = 11.1;
/** Stands for a process that cannot happen, so that its logarithm stays finite. */
const NEVER_BARN = 1e-20;

function photoBarn(keV: number): number {
  if (keV >= 25) return 4 * Math.SQRT2 * FINE_STRUCTURE ** 4 * Z ** 5 * THOMSON_BARN * (ELECTRON_MASS_KEV / keV) ** 3;
  return 1.386e7 * (13.91 / keV) ** (8 / 3) / Z ** 2 / (keV < K_EDGE_KEV ? 8.5 : 1);
}

/** Z times the integral of the Klein-Nishina formula. */
function comptonBarn(keV: number): number {
  const k = keV / ELECTRON_MASS_KEV, back = 1 + 2 * k;
  const logarithmic = (k * k - 2 * k - 2) / (2 * k ** 3) * Math.log(back);
  return Z * 0.75 * THOMSON_BARN * (logarithmic + (k ** 3 + 9 * k * k + 8 * k + 2) / (k * back) ** 2);
}

function pairBarn(keV: number): number {
  const MeV = keV / 1000;
  return MeV < 1.15 ? NEVER_BARN : 0.792189 * Math.log(0.948261 - 0.1332 * MeV + 0.15567 * MeV * MeV);
}

/** For each process, the logarithm of its share of the attenuation, and its attenuation per mm. */
export function oftSections(keV: number): Record<"photo" | "compton" | "pair", [number, number]> & { total: number } {
  const perMm = [photoBarn(keV), comptonBarn(keV), pairBarn(keV)].map((barn) => barn * BARN_MM2 * ATOMS_PER_MM3);
  const total = perMm[0] + perMm[1] + perMm[2];
  const [photo, compton, pair] = perMm.map((own): [number, number] => [Math.log(own / total), own]);
  return { photo, compton, pair, total };
}
