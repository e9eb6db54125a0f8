// Finds the actors whose queues stay full.
import type { RunStatus } from "../../engine/status.ts";
import type { PlanNode } from "../../topology/plan.ts";
import type { Finding } from "./alarms.ts";

const FULL = 0.9;
const SECONDS = 5;

export class Queues {
  /** By group: for how many looks in a row, and how many frames it had taken in at the last. */
  #full = new Map<string, { looks: number; taken: number }>();
  #dropped = new Map<string, number>();

  /** A replay goes as fast as its slowest actor, so there a full queue counts only if nothing moves. */
  constructor(private readonly nodes: PlanNode[], private readonly live: boolean, private readonly lookMs: number) {}

  look({ actors, channels }: Pick<RunStatus, "actors" | "channels">): Finding[] {
    const { nodes } = this, groupOf = new Map(nodes.map(({ name, group }) => [name, group]));
    const taken = new Map<string, number>(), full = new Map<string, { looks: number; taken: number }>();
    nodes.forEach(({ group }, node) => taken.set(group, (taken.get(group) ?? 0) + actors[node].account.in));
    for (const { from, to, fill, dropped } of channels) {
      const group = groupOf.get(to)!, before = this.#full.get(group), key = `${from} ${to}`;
      const drops = dropped > (this.#dropped.get(key) ?? 0), goesOn = this.live || before?.taken === taken.get(group);
      this.#dropped.set(key, dropped);
      if (fill >= FULL || drops) {
        full.set(group, { looks: goesOn ? (before?.looks ?? 0) + 1 : 0, taken: taken.get(group)! });
      }
    }
    this.#full = full;
    // Queues fill backwards from the actor that is to blame, as far as one that drops.
    const heldUp = new Set<string>();
    for (const { group, inputs, lossy } of nodes.toReversed()) {
      if (lossy || !(full.has(group) || heldUp.has(group))) continue;
      for (const input of inputs) if (nodes[input].group !== group) heldUp.add(nodes[input].group);
    }
    return [...full].flatMap(([subject, { looks }]): Finding | [] => {
      const seconds = Math.floor(looks * this.lookMs / 1000), text = `its queue has been full for ${seconds} s`;
      return seconds >= SECONDS && !heldUp.has(subject) ? { kind: "full_queue", subject, text } : [];
    });
  }
}
