// Reads the options that describe the array and the emitter, which tracking and simulation have in common.
import { InputError } from "../../runtime/adf/error.ts";
import { readCrystal } from "../../runtime/sdk/read_options.ts";
import type { Geometry, Vector } from "../geometry/mod.ts";

/** Keeps the crystals that are named: single ones, or ranges such as `0-44` or `00A..14C`. */
export function withCrystals(geometry: Geometry, ranges: string[]): Geometry {
  if (ranges.length === 0) throw new InputError("crystals: the list is empty");
  const named = ranges.map((range) => {
    const [first, last = first, ...more] = range.split(/-|\.\./).map((end) => readCrystal(end.trim()));
    if (last < first || more.length > 0) throw new InputError(`crystals: "${range}" is not a rising range`);
    return { first, last };
  });
  const kept = geometry.map((place, id) =>
    named.some(({ first, last }) => first <= id && id <= last) ? place : undefined
  );
  if (!kept.some(Boolean)) throw new InputError("crystals: none of them is in the geometry");
  return kept;
}

/** As a fraction of the speed of light. */
export function velocityOf({ beta = 0, direction }: { beta?: number; direction: Vector }): Vector {
  const norm = Math.hypot(...direction);
  if (norm === 0) throw new InputError("recoil.direction has no length");
  return direction.map((component) => beta * component / norm) as Vector;
}
