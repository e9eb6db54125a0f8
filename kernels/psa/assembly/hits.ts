// What method subspace knows of each hit of the event at hand.
import { SEGMENTS } from "../../../runtime/adf/layout";
import { AXES, COMPONENTS } from "../layout";

/** The patches that are weighed for a hit: the nearest in each of four lanes, then the next nearest. */
export const CANDIDATES = 8;

export const HIT_PLACE = 0; // f32 [x, y, z, delay]: mm, and samples by which the signal starts later than assumed
export const HIT_MODEL = 16; // u32: the address of its segment in the prepared basis
export const HIT_KEV = 20; // f32
export const HIT_DOUBT = 24; // f32, keV^2: how strongly errors elsewhere in the event reach its coefficients
export const HIT_CHI_SQUARE = 28; // f32: of the best patch
export const HIT_NOISE = 32; // f32: the variance that was assumed of each of the target's coefficients
export const HIT_WEIGHED = 36; // u32: a bit for each candidate that counts
export const HIT_SEEN = 48; // f32 [component], keV: the traces' projection, less every hit's mean signal
export const HIT_TARGET = HIT_SEEN + 4 * COMPONENTS; // i16 [component]: that, less the other hits, for each keV
export const HIT_COEFFICIENTS = HIT_TARGET + 2 * COMPONENTS; // i16 [component]: the fitted signal
export const HIT_PATCHES = HIT_COEFFICIENTS + 2 * COMPONENTS; // u32 [candidate]: an address
export const HIT_WEIGHTS = HIT_PATCHES + 4 * CANDIDATES; // f32 [candidate]: posterior probabilities
export const HIT_PULLS = HIT_WEIGHTS + 4 * CANDIDATES; // f32 [candidate][axis]: offset / (variance + noise)
export const HIT_STATE_BYTES = HIT_PULLS + 4 * CANDIDATES * AXES;

export const HITS = memory.data(SEGMENTS * HIT_STATE_BYTES, 16);

@inline export function stateOf(hit: i32): usize { return HITS + HIT_STATE_BYTES * hit; }
@inline export function modelOf(state: usize): usize { return load<u32>(state, HIT_MODEL); }
@inline export function kevOf(state: usize): f32 { return load<f32>(state, HIT_KEV); }
@inline export function patchOf(state: usize, candidate: i32): usize {
  return load<u32>(state + 4 * candidate, HIT_PATCHES);
}
@inline export function weightOf(state: usize, candidate: i32): f32 {
  return load<f32>(state + 4 * candidate, HIT_WEIGHTS);
}
@inline export function pullsOf(state: usize, candidate: i32): usize {
  return state + HIT_PULLS + 4 * AXES * candidate;
}
