// The three crystal shapes: a cylinder cut by a tapered, irregular hexagonal prism, with a bore from the back.
import { CRYSTAL_LENGTH, CRYSTAL_RADIUS, SECTORS, SLICES } from "./dimensions.ts";

export * from "./dimensions.ts";

export type Vector = [x: number, y: number, z: number];
type Corner = [x: number, y: number];

export const dot = (a: Vector, b: Vector): number => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** A flat side. A point's distance outside it is normal . point - offset. */
export interface Side {
  normal: Vector;
  offset: number;
}

export interface Shape {
  name: string;
  /** Side k runs from corner k to corner k + 1. */
  sides: Side[];
  /** Unit vectors from the axis to the middle of each side. Sector k, around corner k, ends at edge k. */
  sectorEdges: Corner[];
}

function side([x, y]: Corner, [nextX, nextY]: Corner, [backX, backY]: Corner): Side {
  const outX = nextY - y, outY = x - nextX, outZ = -(outX * (backX - x) + outY * (backY - y)) / CRYSTAL_LENGTH;
  const norm = Math.hypot(outX, outY, outZ);
  return { normal: [outX / norm, outY / norm, outZ / norm], offset: (outX * x + outY * y) / norm };
}

function shape(name: string, front: Corner[], back: Corner[]): Shape {
  const next = (k: number): number => (k + 1) % SECTORS;
  const sectorEdges = front.map((_, k): Corner => {
    const [x, y] = [0, 1].map((axis) => front[k][axis] + front[next(k)][axis] + back[k][axis] + back[next(k)][axis]);
    return [x / Math.hypot(x, y), y / Math.hypot(x, y)];
  });
  return { name, sides: front.map((corner, k) => side(corner, front[next(k)], back[k])), sectorEdges };
}

/** A crystal's shape is its id modulo 3. Each is given by the prism's corners on the front and the back face. */
export const SHAPES: readonly Shape[] = [
  shape(
    "A",
    [[33.906, 0], [15.359, 30.461], [-20.781, 27.32], [-33.865, -3.186], [-20.861, -27.598], [15.587, -29.97]],
    [[48.844, -0.071], [22.153, 43.765], [-28.562, 39.357], [-47.398, -4.56], [-28.567, -39.911], [22.461, -43.233]],
  ),
  shape(
    "B",
    [[34.769, 0], [15.19, 29.1], [-21.61, 27.947], [-34.516, 1.715], [-17.845, -29.899], [21.121, -28.647]],
    [[49.69, 0.722], [21.48, 42.65], [-29.959, 41.037], [-48.66, 3.028], [-24.682, -42.444], [29.962, -40.689]],
  ),
  shape(
    "C",
    [[34.369, 0], [20.009, 28.249], [-16.582, 29.653], [-33.871, 1.539], [-17.834, -30.217], [15.063, -29.839]],
    [[49.303, -0.338], [28.537, 40.513], [-22.688, 42.48], [-47.64, 1.904], [-24.534, -43.852], [21.492, -43.323]],
  ),
];

export const shapeOf = (crystal: number): Shape => SHAPES[crystal % SHAPES.length];
export const shapeNamed = (name: string): Shape | undefined => SHAPES.find((shape) => shape.name === name);

/** How far a point lies outside the flat sides and the cylinder; negative inside. The ends and the bore do not count. */
export function distanceOutside({ sides }: Shape, x: number, y: number, z: number): number {
  let distance = Math.sqrt(x * x + y * y) - CRYSTAL_RADIUS;
  for (const { normal, offset } of sides) {
    distance = Math.max(distance, normal[0] * x + normal[1] * y + normal[2] * z - offset);
  }
  return distance;
}

/** The depths at which the electrodes of slices 0-4 end, on the outer surface. */
export const SLICE_ENDS: readonly number[] = [8, 21, 36, 54, 72];

/** Field lines bend towards the front, so at the bore the charge-collecting volumes of slices 0-4 end deeper. */
export const SLICE_ENDS_AT_BORE: readonly number[] = [18, 27, 42.5, 58, 74];

/** The segment whose electrode covers the outer surface at this azimuth and depth. */
export function electrodeAt({ sectorEdges }: Shape, x: number, y: number, z: number): number {
  const isPast = (edge: number): boolean => sectorEdges[edge][0] * y >= sectorEdges[edge][1] * x;
  let sector = SECTORS - 1, slice = 0;
  while (sector > 0 && (isPast(sector) || !isPast(sector - 1))) sector--;
  while (slice < SLICES - 1 && z >= SLICE_ENDS[slice]) slice++;
  return SLICES * sector + slice;
}
