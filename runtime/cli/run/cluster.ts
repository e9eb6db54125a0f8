// Finds a run its cluster, and says where its actors went.
import { Cluster } from "../../cluster/cluster.ts";
import type { Plan } from "../../topology/plan.ts";
import { identityOf } from "../built_ins.ts";
import { type ClusterFlags, DEFAULT_PATIENCE_S } from "../cluster_flags.ts";

function describePlacement({ nodes }: Plan, cluster: Cluster): string[] {
  const placed = nodes.flatMap(({ actor, group }, node) =>
    actor ? cluster.hostsOf(node).map((host) => ({ host, group })) : []
  );
  return [...Map.groupBy(placed, ({ host }) => host)].map(([host, actors]) => {
    const groups = [...Map.groupBy(actors, ({ group }) => group)];
    return `${host}: ${groups.map(([group, { length }]) => length > 1 ? `${group} (${length})` : group).join(", ")}`;
  });
}

export async function openCluster(
  plan: Plan,
  flags: ClusterFlags & { workers: number; force?: boolean },
  say: (text: string) => void,
): Promise<Cluster> {
  const patienceMs = 1000 * (flags.patience ?? DEFAULT_PATIENCE_S),
    warn = (text: string): void => say(`warning: ${text}`);
  const cluster = await Cluster.open(plan.nodes, { ...flags, program: identityOf().hash, patienceMs, say, warn });
  describePlacement(plan, cluster).forEach((line) => say(`On ${line}`));
  if (cluster.layout.machines.flat().every((machine) => machine === 0)) {
    warn("no agent has any work: none of these actors is stateless, pinned, or of an each whose files the agents see");
  }
  return cluster;
}
