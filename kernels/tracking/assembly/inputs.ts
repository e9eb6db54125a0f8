// How the tracker's quantities are put to its networks. Changing any network's inputs needs new weights.
import { all, greater, lesser, plus, scale } from "../../common/assembly/lanes";
import { linear, logarithm } from "./network";

/** Further than this from an annihilation's energy is simply far. */
const FAR_KEV: f32 = 60;

/** The floor keeps the logarithm from dwelling on values too small to matter. */
@inline export function logAbove(value: v128, floor: f32): v128 { return logarithm(plus(value, floor)); }

@inline export function millimetres(length: v128): v128 { return linear(scale(length, 0.0625)); }
@inline export function logDepth(depth: v128): v128 { return logAbove(greater(depth, all(0)), 2); }
@inline export function logSquaredLength(squared: v128): v128 { return logAbove(squared, 10); }

/** For a share or a cosine. */
@inline export function fraction(value: v128): v128 { return linear(scale(value, 4)); }

@inline export function energyGap(keV: v128): v128 { return logAbove(lesser(f32x4.abs(keV), all(FAR_KEV)), 2); }
