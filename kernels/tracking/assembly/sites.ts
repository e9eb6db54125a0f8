// Hits side by side: a Site holds one hit of each of four cases, a vector for each property.
import { all, div, dots, mul, plus, storeByAxis, sub } from "../../common/assembly/lanes";
import { Hit, TINY_MM2 } from "./events";
import { shellPath } from "./germanium";

/** The fields are those of a Hit's four vectors, in order. */
@unmanaged export class Site {
  x: v128;
  y: v128;
  z: v128;
  energy: v128;
  rayX: v128;
  rayY: v128;
  rayZ: v128;
  offAxis: v128;
  depth: v128;
  variance: v128;
  cover: v128;
  height: v128;
  nearest: v128;
  furthest: v128;
  eventHits: v128;
  linkSum: v128;

  @inline fill(a: Hit, b: Hit, c: Hit, d: Hit): void {
    const at = changetype<usize>(this);
    storeByAxis(at, 16, a.point, b.point, c.point, d.point);
    storeByAxis(at + 64, 16, a.ray, b.ray, c.ray, d.ray);
    storeByAxis(at + 128, 16, a.traits, b.traits, c.traits, d.traits);
    storeByAxis(at + 192, 16, a.crowd, b.crowd, c.crowd, d.crowd);
  }

  /** The cosine of the angle between the ray from the source and a direction. */
  @inline turn(x: v128, y: v128, z: v128): v128 {
    return dots(this.rayX, this.rayY, this.rayZ, x, y, z);
  }
}

/** The straight path from one site to another. */
@unmanaged export class Leg {
  x: v128;
  y: v128;
  z: v128;
  inverseLength: v128;
  lengthSquared: v128;
  germanium: v128;

  @inline join(from: Site, to: Site): void {
    const dx = sub(to.x, from.x), dy = sub(to.y, from.y), dz = sub(to.z, from.z);
    const squared = plus(dots(dx, dy, dz, dx, dy, dz), TINY_MM2), length = f32x4.sqrt(squared);
    const inverse = div(all(1), length), x = mul(dx, inverse), y = mul(dy, inverse), z = mul(dz, inverse);
    this.x = x;
    this.y = y;
    this.z = z;
    this.inverseLength = inverse;
    this.lengthSquared = squared;
    this.germanium = shellPath(from.x, from.y, from.z, x, y, z, length, innerRadius);
  }
}

export const MOST_SITES = 7;
const SITES = memory.data(16 * 16 * (MOST_SITES + 1), 64);
/** Site MOST_SITES is spare. */
@inline export function siteAt(index: i32): Site { return changetype<Site>(SITES + offsetof<Site>() * index); }

let innerRadius: f32 = 0;
/** The share of the full array that is present. */
export let coverage: f32 = 1;

export function setShell(radius: f32, share: f32): void {
  innerRadius = radius;
  coverage = share;
}
