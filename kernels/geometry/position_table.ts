// CrystalPositionLookUpTable: four lines a crystal, its translation and then the rows of its rotation.
import { InputError } from "../../runtime/adf/error.ts";
import { CRYSTALS } from "../../runtime/adf/layout.ts";
import { rowsOf } from "../common/text_table.ts";
import type { Geometry, Placement } from "./placements.ts";
import type { Vector } from "./shapes.ts";

const LINES_A_CRYSTAL = 4;
const ROTATION_TOLERANCE = 2e-3;

function isRotation([a, b, c]: Vector[]): boolean {
  const cross = [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
  const errors = [...[a, b, c].map((row) => Math.hypot(...row) - 1), ...cross.map((value, axis) => value - c[axis])];
  return errors.every((error) => Math.abs(error) < ROTATION_TOLERANCE);
}

/** `path` is for messages. */
export function parsePositionTable(text: string, path: string): Geometry {
  const rows = rowsOf(text, path), geometry: (Placement | undefined)[] = [];
  if (rows.length === 0) throw new InputError(`${path}: the position table holds no crystal`);
  for (let first = 0; first < rows.length; first += LINES_A_CRYSTAL) {
    const head = rows[first].expect(5, "crystal, 0, x, y, z"), id = head.integer(0, "the crystal", 0, CRYSTALS - 1);
    head.integer(1, "the second field", 0, 0);
    if (geometry[id]) head.fail(`crystal ${id} is given twice`);
    const rotation = [1, 2, 3].map((number) => {
      const row = rows[first + number] ?? head.fail(`the file ends before row ${number} of crystal ${id}'s rotation`);
      row.expect(4, "row number, x, y, z").integer(0, "the row number", number, number);
      return row.vector(1);
    }) as Placement["rotation"];
    if (!isRotation(rotation)) head.fail(`the matrix of crystal ${id} is not a rotation`);
    geometry[id] = { rotation, translation: head.vector(2) };
  }
  return geometry;
}
