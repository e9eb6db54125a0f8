// A run as it stands, for those who watch it.
import type { Transition } from "../sdk/transition.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Ledger } from "./ledger.ts";
import { endsOf, type Limits, type Placement } from "./placement.ts";
import type { SlotStatus } from "./protocol.ts";
import type { State } from "./states.ts";

export interface RunStatus {
  state: State;
  step?: Transition["values"];
  seconds: number;
  warnings: string[];
  /** How much of the input has been read, if the producers know. */
  fraction?: number;
  /** By node. `threads` has one for each replica. */
  actors: ({ name: string; threads: number[] } & Omit<SlotStatus, "node" | "seen">)[];
  /** Only for a watcher. Those to an actor's replicas count as one. */
  channels: { from: string; to: string; capacity: number; fill: number; lossy: boolean; dropped: number }[];
}

export function actorStatuses(nodes: PlanNode[], { stages }: Placement, ledger: Ledger): RunStatus["actors"] {
  const threads = nodes.map((): number[] => []);
  for (const { steps, split, thread } of stages) {
    for (const node of [...steps, split]) if (typeof node === "number") threads[node].push(thread);
  }
  return ledger.slots().map(({ node, seen: _, ...slot }) => ({
    name: nodes[node].name,
    threads: threads[node],
    ...slot,
  }));
}

export function channelStatuses(
  nodes: PlanNode[],
  placement: Placement,
  ledger: Ledger,
  limits: Limits,
): RunStatus["channels"] {
  const all = ledger.all("channels").sort((a, b) => a.channel - b.channel).flatMap(({ channel, ...load }) => {
    const [from, to] = endsOf(nodes, placement, channel)?.map((node) => nodes[node].name) ?? [];
    const ends = placement.channels[channel], capacity = ends.depth * limits.capacity;
    return from ? { from, to, capacity, lossy: ends.lossy, ...load } : [];
  });
  return [...Map.groupBy(all, ({ from, to }) => `${from} ${to}`).values()].map((parallel) =>
    parallel.reduce((a, b) => ({
      ...a,
      capacity: a.capacity + b.capacity,
      fill: (a.fill * a.capacity + b.fill * b.capacity) / (a.capacity + b.capacity),
      dropped: a.dropped + b.dropped,
    }))
  );
}
