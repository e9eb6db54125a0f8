import { tally } from "../../adf/mod.ts";

/** What an actor has met on the network, as its `Hooks.tallies`. */
export class Incidents {
  readonly tallies: Record<"counted" | "lost", Record<string, number>> = { counted: {}, lost: {} };

  constructor(readonly warn: (message: string) => void) {}

  count(what: string, count = 1): void {
    tally(this.tallies.counted, what, count);
  }

  /** The first loss of each kind is announced at once. */
  lose(what: string, count = 1, detail?: string): void {
    if (count > 0 && !(what in this.tallies.lost)) {
      this.warn(`the run is incomplete, for it has lost ${what}${detail ? ` (${detail})` : ""}`);
    }
    tally(this.tallies.lost, what, count);
  }
}
