// The angles and energies of single interactions. Energies are in keV.
import { gaussian, uniform } from "../../common/assembly/random";

export const ELECTRON_MASS: f32 = 510.999;

// With t = E^2 (1 - cos), germanium's incoherent scattering function is near 1 - 1 / sqrt<f32>(1 + t / BINDING_SCALE),
// and its form factor near 1 / (1 + t / FORM_FACTOR_SCALE).
const BINDING_SCALE: f32 = 31; // keV^2
const FORM_FACTOR_SCALE: f32 = 93; // keV^2

const ATOMIC_MOMENTUM: f32 = 3.729; // keV/c

/** Kahn's sampling of the Klein-Nishina formula, less the small angles that leave the electron bound. */
export function comptonCosine(energy: f32): f32 {
  const k = energy / ELECTRON_MASS, firstBranch: f32 = (1 + 2 * k) / (9 + 2 * k);
  let cosine: f32, accepted: f32;
  do {
    const first = uniform() < firstBranch, spread: f32 = 1 + 2 * k * uniform();
    const shift = first ? spread : (1 + 2 * k) / spread; // E / E'
    cosine = 1 - (shift - 1) / k;
    accepted = first ? 4 * (shift - 1) / (shift * shift) : 0.5 * (cosine * cosine + 1 / shift);
    accepted *= 1 - 1 / sqrt<f32>(1 + energy * energy * (1 - cosine) / BINDING_SCALE);
  } while (!(uniform() < accepted));
  return cosine;
}

/** One component of the momentum of one of germanium's 32 electrons, shell by shell from the outside. */
@inline function boundMomentum(): f32 {
  const electron: f32 = 32 * uniform();
  const width: f32 = electron < 4 ? 0.9 : electron < 22 ? 2.8 : electron < 30 ? 8 : 18;
  return gaussian() * width * ATOMIC_MOMENTUM;
}

/** The scattered energy, Doppler-broadened to first order: E' = E_c (1 + q p / (E m)) for a momentum transfer q. */
export function comptonEnergy(energy: f32, cosine: f32): f32 {
  const kept: f32 = 1 / (1 + energy / ELECTRON_MASS * (1 - cosine));
  const transfer = sqrt(max<f32>(0, 1 + kept * (kept - 2 * cosine)));
  const broadened = kept * (1 + transfer * boundMomentum() / ELECTRON_MASS);
  return energy * (broadened > 0 && broadened < 1 ? broadened : kept);
}

export function rayleighCosine(energy: f32): f32 {
  const backwards: f32 = 2 * energy * energy / FORM_FACTOR_SCALE;
  let cosine: f32;
  do {
    const share = uniform() * backwards / (1 + backwards);
    cosine = 1 - 2 * share / (1 - share) / backwards;
  } while (uniform() * 2 > 1 + cosine * cosine);
  return cosine;
}
