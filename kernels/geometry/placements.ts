// Where the crystals are.
import { dot, type Vector } from "./shapes.ts";

/** World = rotation x local + translation. The translation is the centre of the crystal's front face. */
export interface Placement {
  /** By rows. */
  rotation: [Vector, Vector, Vector];
  translation: Vector;
}

/** By crystal id; a crystal that the array lacks has no entry. */
export type Geometry = readonly (Placement | undefined)[];

const byAxis = <Value>(value: (axis: number) => Value): [Value, Value, Value] => [value(0), value(1), value(2)];
const column = ({ rotation }: Placement, axis: number): Vector => byAxis((row) => rotation[row][axis]);

export const toWorld = ({ rotation, translation }: Placement, local: Vector): Vector =>
  byAxis((axis) => dot(rotation[axis], local) + translation[axis]);

export function toLocal(placement: Placement, world: Vector): Vector {
  const shifted = byAxis((axis) => world[axis] - placement.translation[axis]);
  return byAxis((axis) => dot(column(placement, axis), shifted));
}

const within = (outer: Placement, inner: Placement): Placement => ({
  rotation: byAxis((row) => byAxis((axis) => dot(outer.rotation[row], column(inner, axis)))),
  translation: toWorld(outer, inner.translation),
});

type EulerDegrees = [psi: number, theta: number, phi: number];

/** Rz(phi) Ry(theta) Rz(psi), then the shift. */
function placed(angles: EulerDegrees, translation: Vector = [0, 0, 0]): Placement {
  const [psi, theta, phi] = angles.map((degrees) => degrees * Math.PI / 180), { cos, sin } = Math;
  const aboutZ = (angle: number, translation: Vector = [0, 0, 0]): Placement => ({
    rotation: [[cos(angle), -sin(angle), 0], [sin(angle), cos(angle), 0], [0, 0, 1]],
    translation,
  });
  const aboutY: Placement = {
    rotation: [[cos(theta), 0, sin(theta)], [0, 1, 0], [-sin(theta), 0, cos(theta)]],
    translation: [0, 0, 0],
  };
  return within(aboutZ(phi, translation), within(aboutY, aboutZ(psi)));
}

/** Crystals A, B and C in their triple cluster. */
const TRIPLE = [
  placed([-179.728796, 9.424198, -2.941715], [34.9279, -1.628323, -44.096715]),
  placed([177.231534, 9.424198, 115.416685], [-13.861478, 32.994962, -44.227057]),
  placed([-178.705246, 9.424198, -120.418975], [-17.286848, -30.890029, -44.167278]),
];

const CLUSTER_DISTANCE_MM = 276.5084;
const TURNS_DEGREES = [0, 72, 144, 216, 288];

/** The array is six rings about z, from -z up. Each ring is these clusters, five times over. */
const RINGS: EulerDegrees[][] = [
  [[344.30249, 158.03214, 43.94942]],
  [[203.78938, 134.70689, 17.72403], [111.58401, 131.66388, 54.8623]],
  [[339.23411, 94.69061, 4.41752], [275.83355, 110.0705, 25.19577], [42.90622, 106.29152, 53.38366]],
  [[222.90622, 73.70848, 347.21634], [95.83355, 69.9295, 15.40423], [159.23411, 85.30939, 36.18248]],
  [[23.78938, 45.29311, 22.87597], [291.584, 48.33612, 57.7377]],
  [[164.30249, 21.96786, 356.65058]],
];

function cluster(angles: EulerDegrees): Placement[] {
  const place = within(placed(angles), placed([0, 0, 0], [0, 0, CLUSTER_DISTANCE_MM]));
  return TRIPLE.map((crystal) => within(place, crystal));
}

/** The full array of 180 crystals, turned as in the collaboration's simulation and at Legnaro. */
export const A180: readonly Placement[] = RINGS.flatMap((ring) =>
  TURNS_DEGREES.flatMap((turn) => ring.flatMap(([psi, theta, phi]) => cluster([psi, theta, phi + turn])))
);
