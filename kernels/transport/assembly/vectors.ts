// Points and directions: x, y and z in the first three lanes, and zero in the last.
import { dot, scale } from "../../common/assembly/lanes";
import { gaussians } from "../../common/assembly/random";

@inline export function xOf(vector: v128): f32 { return f32x4.extract_lane(vector, 0); }
@inline export function yOf(vector: v128): f32 { return f32x4.extract_lane(vector, 1); }
@inline export function zOf(vector: v128): f32 { return f32x4.extract_lane(vector, 2); }
@inline export function lastOf(lanes: v128): f32 { return f32x4.extract_lane(lanes, 3); }

@inline export function withLast(vector: v128, last: f32): v128 {
  return f32x4.replace_lane(vector, 3, last);
}

/** from + along x factor */
@inline export function moved(from: v128, along: v128, factor: f32): v128 {
  return f32x4.add(from, scale(along, factor));
}

@inline export function unit(vector: v128): v128 {
  return scale(vector, 1 / sqrt(max<f32>(dot(vector, vector), 1e-30)));
}

@inline export function isotropic(): v128 {
  return unit(withLast(gaussians(), 0));
}

/** A direction at an angle to this one, at a random azimuth. */
@inline export function deflected(direction: v128, cosine: f32): v128 {
  const any = withLast(gaussians(), 0), across = unit(moved(any, direction, -dot(any, direction)));
  return moved(scale(direction, cosine), across, sqrt(max<f32>(0, 1 - cosine * cosine)));
}
