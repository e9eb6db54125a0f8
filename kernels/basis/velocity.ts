// How fast electrons and holes drift in germanium.
import { SAMPLE_NS } from "../../runtime/adf/layout.ts";
import { VELOCITY_ROW_BYTES, VELOCITY_ROW_FIELD, VELOCITY_ROWS } from "./layout.ts";

interface Carrier {
  /** In mm/ns at 77 K, at each of FIELDS, along <100>, <110> and <111>. */
  speeds: number[][];
  /** The mobility at low field falls as this power of the temperature. */
  mobilityPower: number;
}

/** In V/mm. */
const FIELDS = [10, 30, 50, 100, 150, 200, 300, 500];
const TABLE_KELVIN = 77;

// The speeds are those that David Radford's siggen tabulates.
export const ELECTRONS: Carrier = {
  speeds: [
    [0.027, 0.057, 0.074, 0.101, 0.116, 0.122, 0.1275, 0.1293],
    [0.027, 0.056, 0.071, 0.095, 0.106, 0.113, 0.1175, 0.1193],
    [0.027, 0.054, 0.065, 0.078, 0.086, 0.088, 0.0925, 0.0933],
  ],
  mobilityPower: 1.68,
};
export const HOLES: Carrier = {
  speeds: [
    [0.036, 0.06, 0.072, 0.086, 0.0925, 0.097, 0.1025, 0.1047],
    [0.033, 0.055, 0.065, 0.077, 0.082, 0.086, 0.091, 0.097],
    [0.031, 0.0525, 0.062, 0.073, 0.078, 0.082, 0.086, 0.096],
  ],
  mobilityPower: 2.33,
};

/** Field over speed grows almost linearly with the field, so that is what is interpolated. */
function tabulatedSpeed(speeds: number[], field: number): number {
  const above = FIELDS.findIndex((knot) => knot >= field);
  if (above < 0) return speeds.at(-1)!;
  const high = Math.max(1, above), low = high - 1, share = (field - FIELDS[low]) / (FIELDS[high] - FIELDS[low]);
  return field / ((1 - share) * FIELDS[low] / speeds[low] + share * FIELDS[high] / speeds[high]);
}

/** Gives the change with temperature only: a speed that starts as mobility x field and saturates. */
function saturatingSpeed({ mobilityPower, speeds }: Carrier, field: number, kelvin: number): number {
  const PHONON_KELVIN = 200;
  const saturated = (kelvin: number): number => Math.sqrt(Math.tanh(PHONON_KELVIN / (2 * kelvin)));
  const mobility = tabulatedSpeed(speeds[0], 1e-3) / 1e-3;
  const free = mobility * (TABLE_KELVIN / kelvin) ** mobilityPower * field;
  const limit = speeds[0].at(-1)! * saturated(kelvin) / saturated(TABLE_KELVIN);
  return free / Math.hypot(1, free / limit);
}

/** The table that layout.ts describes. */
export function velocityTable(carrier: Carrier, kelvin: number): Float32Array {
  const width = VELOCITY_ROW_BYTES / Float32Array.BYTES_PER_ELEMENT, table = new Float32Array(VELOCITY_ROWS * width);
  let sumA = 0, sumB = 0;
  for (let row = 1; row < VELOCITY_ROWS; row++) {
    const field = row * VELOCITY_ROW_FIELD;
    const warming = saturatingSpeed(carrier, field, kelvin) / saturatingSpeed(carrier, field, TABLE_KELVIN);
    const [v100, v110, v111] = carrier.speeds.map((speeds) => SAMPLE_NS * warming * tabulatedSpeed(speeds, field));
    // K4 and K6 are 1/4 and 0 along <110>, and 1/3 and 1/27 along <111>.
    const a = 4 * (v110 - v100), b = 27 * (v111 - v100 - a / 3);
    sumA += a, sumB += b;
    table.set([v100, a, b, 0, 0, (sumA - a / 2) / row, (sumB - b / 2) / row], row * width);
  }
  return table;
}
