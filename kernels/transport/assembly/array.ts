// Says what material lies at a point of the world.
import { CRYSTALS } from "../../../runtime/adf/layout";
import { dot, scale } from "../../common/assembly/lanes";
import {
  BACK_DEAD_LAYER, BORE_DEAD_LAYER, BORE_RADIUS, BORE_START, CAPSULE_GAP, CAPSULE_WALL, CRYSTAL_LENGTH, CRYSTAL_RADIUS,
  SECTORS, SLICES,
} from "../../geometry/dimensions";
import {
  NO_CRYSTAL, PLACEMENT_BYTES, PLACEMENT_TRANSLATION, SHAPE_BYTES, SHAPE_COUNT, SHAPE_EDGE_X, SHAPE_EDGE_Y,
  SHAPE_NORMAL_X, SHAPE_NORMAL_Y, SHAPE_NORMAL_Z, SHAPE_OFFSET, SKY_CANDIDATES, SKY_CELLS, SKY_SIDE,
} from "../layout";
import { lastOf, moved, xOf, yOf, zOf } from "./vectors";

export const shapes = memory.data(SHAPE_COUNT * SHAPE_BYTES, 16);
export const placements = memory.data(CRYSTALS * PLACEMENT_BYTES, 16);
export const sky = memory.data(SKY_CELLS * SKY_CANDIDATES, 16);
/** Where slices 0-4 end: 8 x f32 at the surface, then 8 at the bore. */
export const sliceEnds = memory.data(64, 16);

export const enum Material { Vacuum, Aluminium, DeadGermanium, ActiveGermanium }

const END_CAP_GAP: f32 = 4; // mm in front of the crystals
const END_CAP_WALL: f32 = 1.5;
const SURFACE_RADIUS: f32 = 34; // mm from a crystal's axis, where slices end as their electrodes do

/** Nothing lies nearer the centre than the one, or further than the other. */
export let innerRadius: f32 = 0, outerRadius: f32 = 0;

/** The crystal that `locate` last found a point in, and the point in that crystal's frame. */
export let foundCrystal: i32 = 0, foundPoint = f32x4.splat(0);

export function setShell(nearestFace: f32, furthestCorner: f32): void {
  innerRadius = nearestFace - END_CAP_GAP - END_CAP_WALL;
  outerRadius = furthestCorner;
}

@inline function cellOnFace(face: i32, u: f32, v: f32, towards: f32): i32 {
  const half = <f32>(SKY_SIDE / 2), cells = (half - 0.001) / abs(towards);
  return ((2 * face + i32(towards < 0)) * SKY_SIDE + <i32>(half + u * cells)) * SKY_SIDE + <i32>(half + v * cells);
}

@inline function skyCell(point: v128): i32 {
  const x = xOf(point), y = yOf(point), z = zOf(point);
  if (abs(x) >= abs(y) && abs(x) >= abs(z)) return cellOnFace(0, y, z, x);
  return abs(y) >= abs(z) ? cellOnFace(1, z, x, y) : cellOnFace(2, x, y, z);
}

@inline function shapeOf(crystal: i32): usize {
  return shapes + (<u32>crystal % SHAPE_COUNT) * SHAPE_BYTES;
}

@inline function toLocal(crystal: i32, point: v128): v128 {
  const at = placements + crystal * PLACEMENT_BYTES, shifted = f32x4.sub(point, v128.load(at, PLACEMENT_TRANSLATION));
  const partial = moved(scale(v128.load(at), xOf(shifted)), v128.load(at, 16), yOf(shifted));
  return moved(partial, v128.load(at, 32), zOf(shifted));
}

@inline function outsideFourPlanes(planes: usize, local: v128): v128 {
  const x = scale(v128.load(planes, SHAPE_NORMAL_X), xOf(local));
  const xy = moved(x, v128.load(planes, SHAPE_NORMAL_Y), yOf(local));
  return f32x4.sub(moved(xy, v128.load(planes, SHAPE_NORMAL_Z), zOf(local)), v128.load(planes, SHAPE_OFFSET));
}

@inline function fromAxis(local: v128): f32 {
  return sqrt(xOf(local) * xOf(local) + yOf(local) * yOf(local));
}

@inline function materialInside(radius: f32, z: f32): Material {
  if (radius < <f32>BORE_RADIUS && z > <f32>BORE_START) return Material.Vacuum;
  const linesBore = radius < <f32>(BORE_RADIUS + BORE_DEAD_LAYER) && z > <f32>(BORE_START - BORE_DEAD_LAYER);
  return linesBore || z > <f32>(CRYSTAL_LENGTH - BACK_DEAD_LAYER) ? Material.DeadGermanium : Material.ActiveGermanium;
}

export function locate(point: v128): Material {
  const squared = dot(point, point), endCapBack = innerRadius + END_CAP_WALL;
  if (squared < innerRadius * innerRadius) return Material.Vacuum;
  const cell = sky + skyCell(point) * SKY_CANDIDATES;
  for (let rank = 0; rank < SKY_CANDIDATES; rank++) {
    const crystal = <i32>load<u8>(cell + rank);
    if (crystal == NO_CRYSTAL) break;
    if (squared < endCapBack * endCapBack) return Material.Aluminium;
    const local = toLocal(crystal, point), shape = shapeOf(crystal), radius = fromAxis(local);
    let planes = f32x4.pmax(outsideFourPlanes(shape, local), outsideFourPlanes(shape + 16, local));
    planes = f32x4.pmax(planes, v128.shuffle<f32>(planes, planes, 2, 3, 0, 1));
    planes = f32x4.pmax(planes, v128.shuffle<f32>(planes, planes, 1, 0, 3, 2));
    const outside = lastOf(f32x4.pmax(planes, f32x4.splat(radius - <f32>CRYSTAL_RADIUS)));
    if (outside > <f32>(CAPSULE_GAP + CAPSULE_WALL)) continue;
    if (outside > 0) return outside > <f32>CAPSULE_GAP ? Material.Aluminium : Material.Vacuum;
    foundCrystal = crystal;
    foundPoint = local;
    return materialInside(radius, zOf(local));
  }
  return Material.Vacuum;
}

@inline function pastFourEdges(edges: usize, local: v128): i32 {
  const left = scale(v128.load(edges, SHAPE_EDGE_X), yOf(local));
  return i32x4.bitmask(f32x4.ge(left, scale(v128.load(edges, SHAPE_EDGE_Y), xOf(local))));
}

@inline function pastFourSlices(ends: usize, z: f32, towardsBore: f32): i32 {
  const atSurface = v128.load(ends), bent = moved(atSurface, f32x4.sub(v128.load(ends, 32), atSurface), towardsBore);
  return popcnt(i32x4.bitmask(f32x4.ge(f32x4.splat(z), bent)));
}

/** The segment that collects the charge freed at a point of a crystal. */
export function segmentAt(crystal: i32, local: v128): i32 {
  const shape = shapeOf(crystal), all = (1 << SECTORS) - 1;
  const past = (pastFourEdges(shape, local) | (pastFourEdges(shape + 16, local) << 4)) & all;
  // A sector lies past the edge before it, and short of its own.
  const sector = ctz(((past << 1) | (past >> (SECTORS - 1))) & ~past & all | (1 << SECTORS)) % SECTORS;
  const towardsBore = max<f32>(0, (SURFACE_RADIUS - fromAxis(local)) / (SURFACE_RADIUS - <f32>BORE_RADIUS));
  const z = zOf(local);
  return SLICES * sector + pastFourSlices(sliceEnds, z, towardsBore) + pastFourSlices(sliceEnds + 16, z, towardsBore);
}
