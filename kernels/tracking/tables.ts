// The tables that the kernel reads: the array, and germanium by energy.
import { CRYSTALS } from "../../runtime/adf/layout.ts";
import { attenuation, CRYSTAL_LENGTH, type Geometry, type Placement, toWorld, type Vector } from "../geometry/mod.ts";
import { CRYSTAL_BYTES, TABLE_FIRST_BITS, TABLE_ROWS, TABLE_SHIFT } from "./layout.ts";

/** How far a scattered gamma ray reaches, as the sigma of a Gaussian. */
const REACH_MM = 45;
/** The sum of that Gaussian over the crystals around one in the full array. */
const FULL_COVER = 2.5;
const SLOPE_STEP_MM = 25;
/** The energy below which half of the Compton scatterings end with absorption in the same segment. */
const LOCAL_KEV = 170;

export interface ArrayTable {
  crystals: Float32Array;
  innerRadius: number;
  /** The share of the full array that is present. */
  coverage: number;
}

export function arrayTable(geometry: Geometry): ArrayTable {
  const present = geometry.filter((placement) => placement !== undefined);
  const middles = present.map((placement) => toWorld(placement, [0, 0, CRYSTAL_LENGTH / 2]));
  const coverAt = (placement: Placement, x: number, y: number): number => {
    const point = toWorld(placement, [x, y, CRYSTAL_LENGTH / 2]);
    const squared = (to: Vector): number => (to[0] - point[0]) ** 2 + (to[1] - point[1]) ** 2 + (to[2] - point[2]) ** 2;
    return middles.reduce((sum, middle) => sum + Math.exp(-squared(middle) / (2 * REACH_MM ** 2)), 0) / FULL_COVER;
  };
  const floats = CRYSTAL_BYTES / Float32Array.BYTES_PER_ELEMENT, crystals = new Float32Array(CRYSTALS * floats);
  geometry.forEach((placement, id) => {
    if (!placement) return;
    const slope = (x: number, y: number): number =>
      (coverAt(placement, x, y) - coverAt(placement, -x, -y)) / (2 * SLOPE_STEP_MM);
    const axes = [slope(SLOPE_STEP_MM, 0), slope(0, SLOPE_STEP_MM), 0]
      .flatMap((last, axis) => [...placement.rotation.map((row) => row[axis]), last]);
    crystals.set([...axes, ...placement.translation, coverAt(placement, 0, 0)], floats * id);
  });
  const innerRadius = Math.min(...present.map(({ translation }) => Math.hypot(...translation)));
  return { crystals, innerRadius, coverage: present.length / CRYSTALS };
}

/** A table with the four floats that `row` gives for each energy. */
export function byEnergy(row: (keV: number) => number[]): number[] {
  const bits = Int32Array.from({ length: TABLE_ROWS }, (_, index) => TABLE_FIRST_BITS + (index << TABLE_SHIFT));
  return [...new Float32Array(bits.buffer)].flatMap((keV) => row(keV));
}

/** The attenuation per mm, then the rate at which a gamma ray ends in one segment, relative to a typical one. */
export function attenuationRow(keV: number): number[] {
  const { photo, compton, pair } = attenuation(keV);
  return [photo + compton + pair, 30 * (photo + 0.5 * compton / (1 + (keV / LOCAL_KEV) ** 1.4)), 0, 0];
}
