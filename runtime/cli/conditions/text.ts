// Intervals of validity, as they are printed.
import { dependsOnRun, dependsOnTime, type Validity } from "../../storage/conditions/validity.ts";

export function describeRuns(validity: Validity): string {
  const { firstRun, lastRun } = validity;
  return !dependsOnRun(validity) ? "all" : firstRun === lastRun ? `${firstRun}` : `${firstRun ?? ""}-${lastRun ?? ""}`;
}

export function describeTimes(validity: Validity): string {
  const { from, until } = validity;
  if (!dependsOnTime(validity)) return "all";
  return [from === null ? [] : `from ${from}`, until === null ? [] : `until ${until}`].flat().join(" ");
}
