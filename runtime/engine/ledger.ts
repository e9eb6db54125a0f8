// Adds up what the threads report, and checks that every frame is accounted for, in actors and between them.
import { type Account, sumAccounts, tally, unaccounted } from "../adf/mod.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Failure, SlotStatus, Status } from "./protocol.ts";
import type { NodeAccounts } from "./venue.ts";

export class Ledger {
  #statuses = new Map<number, Status>();
  /** By node: what threads that have been replaced had counted. */
  #inherited = new Map<number, Account[]>();

  constructor(private readonly nodes: PlanNode[]) {}

  record(thread: number, status: Status): void {
    this.#statuses.set(thread, status);
  }

  /** Their successors count from nought. */
  replace(threads: number[], accounts: NodeAccounts): void {
    for (const thread of threads) this.#statuses.delete(thread);
    for (const [node, account] of accounts) this.#inherited.set(node, [...this.#inherited.get(node) ?? [], account]);
  }

  /** Of all threads. */
  all<Key extends keyof Status>(key: Key): Status[Key][number][] {
    return [...this.#statuses.values()].flatMap((status): Status[Key][number][] => status[key]);
  }

  /** The mean over the producers; NaN unless all of them know. */
  get fraction(): number {
    const sources = this.all("sources");
    return sources.reduce((sum, { fraction }) => sum + fraction, 0) / sources.length;
  }

  /** By node, its replicas taken together, as things stand now. */
  slots(): SlotStatus[] {
    const byNode = Map.groupBy(this.all("slots"), ({ node }) => node);
    return this.nodes.map((_, node) => {
      const copies = byNode.get(node) ?? [];
      return {
        node,
        account: sumAccounts([...copies.map(({ account }) => account), ...this.#inherited.get(node) ?? []]),
        seen: copies.length > 0 ? Math.min(...copies.map(({ seen }) => seen)) : 0,
        failed: copies.some(({ failed }) => failed),
        masked: copies.some(({ masked }) => masked),
        busySeconds: copies.reduce((sum, { busySeconds }) => sum + busySeconds, 0),
        clock: copies.reduce((sum, { clock }) => sum + clock / copies.length, 0),
      };
    });
  }

  /** The final accounts. Frames that were sent and not dealt with are rejected with the reason, or else are a failure. */
  settle(endedEarly: boolean, lost: Set<number>): { accounts: Account[]; failures: Failure[] } {
    const accounts = this.slots().map(({ account }) => account), failures: Failure[] = [];
    const routed = new Map(this.all("routed").map(([split, node, frames]) => [`${split} ${node}`, frames]));
    this.nodes.forEach(({ inputs, lossy, optional }, node) => {
      const account = accounts[node];
      const sent = inputs.reduce((sum, input) => sum + (routed.get(`${input} ${node}`) ?? accounts[input].out), 0);
      if (lossy) tally(account.rejected, "dropped: the actor fell behind", sent - account.in);
      // The last count of a sender that was lost may be behind its receiver's.
      account.in = endedEarly ? Math.max(sent, account.in) : sent;
      const missing = unaccounted(account);
      if (endedEarly) tally(account.rejected, "the run ended early", missing);
      else if (lost.has(node)) tally(account.rejected, `${optional ? "an optional" : "an"} actor had failed`, missing);
      else if (missing !== 0) {
        const message =
          `its account is off by ${missing}: of ${sent} frames, each must be passed, consumed or rejected once`;
        failures.push({ node, message, progress: Infinity });
      }
    });
    return { accounts, failures };
  }

  /** By name in the topology. */
  totalsOf(accounts: Account[]): Record<string, Account> {
    const groups = Map.groupBy(accounts, (_, node) => this.nodes[node].group);
    return Object.fromEntries([...groups].map(([group, members]) => [group, sumAccounts(members)]));
  }

  /** What a run that has reached its end should warn of. */
  oddities(totals: Record<string, Account>, lost: Set<number>): string[] {
    const unmatched = this.nodes.flatMap(({ group, actor }, node) => {
      const needs = actor?.manifest.needs.map(({ name }) => name).join(" with "), account = totals[group];
      const isOdd = needs && !lost.has(node) && account.passed + account.consumed > 0 && account.matched === 0;
      return isOdd ? `${group}: none of its ${account.in} frames was ${needs}` : [];
    });
    const late = this.all("late").filter(([, frames]) => frames > 0).map(([node, frames]) =>
      `${this.nodes[node].name}: ${frames} frames came late, and went on unbuilt and out of order`
    );
    return [...unmatched, ...late];
  }
}
