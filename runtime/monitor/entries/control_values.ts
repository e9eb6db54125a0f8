// The scan variables and slow readings that one actor has been sent. It may still give out frames from before the last.
import type { Transition } from "../../sdk/transition.ts";
import { SLOW, STEP } from "../../sdk/variable.ts";

const MOST_PERIODS = 64;

export class ControlValues {
  /** All that have had a value. */
  readonly names: Set<string> = new Set();
  #periods = [{ from: -Infinity, values: new Map<string, number>() }];

  pass({ kind, timestamp, values: given = {} }: Transition): void {
    if (kind !== "beginStep" && kind !== "endStep" && kind !== "slowUpdate") return;
    const prefix = kind === "slowUpdate" ? SLOW : STEP, before = [...this.#periods.at(-1)!.values];
    const values = new Map(before.filter(([name]) => prefix === SLOW || name.startsWith(SLOW)));
    for (const [name, value] of Object.entries(given)) {
      if (typeof value === "number") values.set(prefix + name, value), this.names.add(prefix + name);
      else values.delete(prefix + name);
    }
    if (this.#periods.push({ from: timestamp, values }) > MOST_PERIODS) this.#periods.shift();
  }

  at = (name: string, timestamp: number): number | undefined => {
    let period = this.#periods.length - 1;
    while (period >= 0 && this.#periods[period].from > timestamp) period--;
    return this.#periods[period]?.values.get(name);
  };
}
