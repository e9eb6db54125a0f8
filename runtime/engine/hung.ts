// Finds the actor that keeps a run from ending.
import { setTimeout as sleep } from "node:timers/promises";
import type { Ledger } from "./ledger.ts";
import type { SlotStatus } from "./protocol.ts";

const POLL_MS = 50;

const progressOf = (slots: SlotStatus[]): string =>
  slots.map(({ account, seen }) => [account.in, account.consumed, account.out, seen]).join();

/** Resolves with a node once no actor has got any further for `patienceMs`, or with none when nothing `goesOn`. */
export async function findHung(ledger: Ledger, patienceMs: number, goesOn: () => boolean): Promise<number | undefined> {
  let before = ledger.slots(), since = performance.now();
  for (; goesOn(); await sleep(POLL_MS, undefined, { ref: false })) {
    const now = ledger.slots();
    if (progressOf(now) !== progressOf(before)) before = now, since = performance.now();
    else if (performance.now() - since > patienceMs) {
      // A thread that is in an endless loop has stopped reporting.
      const unfinished = now.filter(({ seen }) => seen < Infinity), calling = ledger.all("calling");
      const hung = unfinished.findLast(({ node }) => calling.includes(node)) ??
        unfinished.findLast(({ node, clock }) => clock === before[node].clock);
      if (hung) return hung.node;
    }
  }
}
