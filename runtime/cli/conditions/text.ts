// Intervals of validity, as they are typed and printed.
import { InputError } from "../../adf/mod.ts";
import { dependsOnRun, dependsOnTime, type Validity } from "../../storage/conditions/validity.ts";
import { ticksOf } from "../adf/select.ts";

/** In ticks. */
export function readTimestamp(text: string): number {
  const ticks = Number(ticksOf(text, Math.round));
  if (ticks >= 0 && Number.isSafeInteger(ticks)) return ticks;
  throw new InputError(`the timestamp ${text} does not lie between 0 and 2^53 ticks`);
}

export function describeRuns(validity: Validity): string {
  const { firstRun, lastRun } = validity;
  return !dependsOnRun(validity) ? "all" : firstRun === lastRun ? `${firstRun}` : `${firstRun ?? ""}-${lastRun ?? ""}`;
}

export function describeTimes(validity: Validity): string {
  const { from, until } = validity;
  if (!dependsOnTime(validity)) return "all";
  return [from === null ? [] : `from ${from}`, until === null ? [] : `until ${until}`].flat().join(" ");
}
