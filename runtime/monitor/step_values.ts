import { InputError } from "../adf/error.ts";
import { splitNumber } from "../sdk/units.ts";

/** The values of a step, from words of the form NAME=VALUE. */
export function stepValues(assignments: string[]): Record<string, string | number> | undefined {
  const entries = assignments.map((assignment) => {
    const [name, text] = assignment.split(/=(.*)/s), [number, rest] = splitNumber(text ?? "") ?? [];
    if (!name || text === undefined) throw new InputError(`write "${assignment}" as NAME=VALUE`);
    return [name, rest === "" ? number : text];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
