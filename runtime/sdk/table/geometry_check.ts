// A gamma ray starts at one of its event's hits, so tracked events show whether a geometry is the one that tracked them.
import { InputError } from "../../adf/mod.ts";
import type { EventTable } from "./mod.ts";

const TOLERANCE_MM = 0.1;
const MOST_GAMMAS = 100;

/** The table must have gamma rays and world positions. Returns false if its events have too little to tell. */
export function checkGeometry(table: EventTable): boolean {
  const [starts, hits] = ["gamma.", "hit.world_"].map((stem) =>
    ["x", "y", "z"].map((axis) => table.column<"f32">(stem + axis).values())
  );
  const [ofGammas, ofHits] = ["gamma.x", "hit.x"].map((name) => table.column(name).group!.offsets());
  let tried = 0, found = 0;
  for (let row = 0; row < table.rows && tried < MOST_GAMMAS; row++) {
    for (let gamma = ofGammas[row]; gamma < ofGammas[row + 1] && ofHits[row] < ofHits[row + 1]; gamma++, tried++) {
      let hit = ofHits[row];
      while (
        hit < ofHits[row + 1] && starts.some((start, axis) => Math.abs(start[gamma] - hits[axis][hit]) > TOLERANCE_MM)
      ) hit++;
      if (hit < ofHits[row + 1]) found++;
    }
  }
  if (found >= tried / 2) return tried > 0;
  throw new InputError(
    "the gamma rays were tracked with another geometry, so the hits' positions and the add-back would not agree with them: " +
      "set geometry to the position table that tracking had",
  );
}
