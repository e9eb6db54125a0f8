// Fills the kernel's tables: shapes, placements, the map of the sky, and attenuation.
import { InputError } from "../../runtime/adf/error.ts";
import * as geometry from "../geometry/mod.ts";
import { attenuation, dot, type Geometry, type Placement, toWorld, type Vector } from "../geometry/mod.ts";
import * as layout from "./layout.ts";

const { CAPSULE_GAP, CAPSULE_WALL, CRYSTAL_LENGTH, CRYSTAL_RADIUS } = geometry;
const { SKY_CANDIDATES, SKY_SIDE } = layout;
const FIELD_FLOATS = 8;

const padded = (values: readonly number[], filler: number): number[] =>
  Array.from({ length: FIELD_FLOATS }, (_, index) => values[index] ?? filler);

export function shapeTable(): number[] {
  const ends = [{ normal: [0, 0, -1], offset: 0 }, { normal: [0, 0, 1], offset: CRYSTAL_LENGTH }];
  return geometry.SHAPES.flatMap(({ sides, sectorEdges }) => {
    const planes = [...sides, ...ends];
    return [
      ...[0, 1, 2].flatMap((axis) => planes.map(({ normal }) => normal[axis])),
      ...planes.map(({ offset }) => offset),
      ...[0, 1].flatMap((axis) => padded(sectorEdges.map((edge) => edge[axis]), 0)),
    ];
  });
}

export const sliceTable = (): number[] =>
  [geometry.SLICE_ENDS, geometry.SLICE_ENDS_AT_BORE].flatMap((ends) => padded(ends, 2 * CRYSTAL_LENGTH));

export const placementRecord = ({ rotation, translation }: Placement): number[] =>
  [...rotation, translation].flatMap((vector) => [...vector, 0]);

const CAPSULE_RADIUS = CRYSTAL_RADIUS + CAPSULE_GAP + CAPSULE_WALL;
const GREATEST_TILT = 0.05; // rad
const LEAST_DISTANCE_MM = 100;

function unit(vector: Vector): Vector {
  const norm = Math.hypot(...vector);
  return [vector[0] / norm, vector[1] / norm, vector[2] / norm];
}

/** The distances from the centre to the nearest front face, and beyond the furthest capsule. */
export function shellOf(array: Geometry): [number, number] {
  const distances = array.flatMap((placement, crystal) => {
    if (!placement) return [];
    const { rotation, translation } = placement, distance = Math.hypot(...translation);
    const axis = rotation.map((row) => row[2]) as Vector;
    if (distance >= LEAST_DISTANCE_MM && dot(axis, unit(translation)) > Math.cos(GREATEST_TILT)) return [distance];
    throw new InputError(
      `crystal ${crystal} cannot be simulated: it must face the origin, from ${LEAST_DISTANCE_MM} mm or more`,
    );
  });
  if (distances.length === 0) throw new InputError("the simulated array has no crystal");
  return [
    Math.min(...distances),
    Math.hypot(Math.max(...distances) + CRYSTAL_LENGTH, CAPSULE_RADIUS) + CAPSULE_RADIUS / 10,
  ];
}

function cellCentre(cell: number): Vector {
  const face = Math.floor(cell / SKY_SIDE ** 2), axis = face >> 1, centre: Vector = [0, 0, 0];
  const across = (index: number): number => (index % SKY_SIDE + 0.5) / (SKY_SIDE / 2) - 1;
  centre[axis] = face & 1 ? -1 : 1;
  centre[(axis + 1) % 3] = across(Math.floor(cell / SKY_SIDE));
  centre[(axis + 2) % 3] = across(cell);
  return unit(centre);
}

export function skyTable(array: Geometry): Uint8Array {
  const cellRadius = Math.SQRT2 / SKY_SIDE, table = new Uint8Array(layout.SKY_CELLS * SKY_CANDIDATES);
  const cones = array.flatMap((placement, crystal) => {
    if (!placement) return [];
    const halfAngle = Math.atan(CAPSULE_RADIUS / Math.hypot(...placement.translation));
    const axis = unit(toWorld(placement, [0, 0, CRYSTAL_LENGTH / 2]));
    return [{ crystal, axis, leastCosine: Math.cos(halfAngle + cellRadius) }];
  });
  table.fill(layout.NO_CRYSTAL);
  for (let cell = 0; cell < layout.SKY_CELLS; cell++) {
    const centre = cellCentre(cell),
      near = cones.filter(({ axis, leastCosine }) => dot(axis, centre) > leastCosine);
    near.sort((a, b) => dot(b.axis, centre) - dot(a.axis, centre));
    table.set(near.slice(0, SKY_CANDIDATES).map(({ crystal }) => crystal), cell * SKY_CANDIDATES);
  }
  return table;
}

// Aluminium is germanium scaled: by electrons a volume, and by a power of Z where the whole atom acts.
const ELECTRON_RATIO = 0.555, Z_RATIO = 13 / 32;
const aluminiumPhoto = (keV: number): number => 4.97e-3 * (100 / keV) ** 3.17;

export function attenuationTable(): number[] {
  const bits = Int32Array.from(
    { length: layout.NODES },
    (_, node) => layout.FIRST_NODE_BITS + (node << layout.NODE_SHIFT),
  );
  const sums = (rates: number[], sum = 0): number[] => rates.map((rate) => sum += rate);
  return [...new Float32Array(bits.buffer)].flatMap((keV) => {
    const { photo, compton, pair, rayleigh } = attenuation(keV);
    const scaled = [compton, pair * Z_RATIO, rayleigh * Z_RATIO ** 1.4].map((rate) => rate * ELECTRON_RATIO);
    return [...sums([photo, compton, pair, rayleigh]), ...sums([aluminiumPhoto(keV), ...scaled])];
  });
}
