// Decides which machine each actor runs on. Machine 0 is the one on which the run was started.
import { ccrystal, crystal } from "../adf/mod.ts";
import { type Layout, spreads } from "../engine/placement.ts";
import { refuse, suggest } from "../sdk/setting.ts";
import type { PlanNode } from "../topology/plan.ts";

export interface Candidate {
  name: string;
  workers: number;
  /** Whether it has the node's files. */
  canRun(node: PlanNode): boolean;
}

/** By node. */
type Pins = (number[] | undefined)[];

const HOME = 0;

/** Empty for one that is not an actor of an `each`, or of shards. */
const eachOf = ({ name, group, actor }: PlanNode): string => actor ? name.slice(group.length + 1) : "";
const needsTraces = ({ actor }: PlanNode): boolean =>
  actor!.manifest.needs.some(({ id }) => id === crystal.id || id === ccrystal.id);

/** An `each` takes its hosts in equal blocks, in order. */
function pinsOf(nodes: PlanNode[], candidates: Candidate[]): Pins {
  const names = candidates.map(({ name }) => name), groups = Map.groupBy(nodes, ({ group }) => group);
  return nodes.map((node) => {
    const { hosts, group } = node, members = groups.get(group)!;
    const machines = hosts?.map((host) =>
      names.includes(host)
        ? names.indexOf(host)
        : refuse(node, `${node.name} is pinned to "${host}", but no such agent has joined. ${suggest(host, names)}`)
    );
    if (!machines || machines.length === 1) return machines;
    if (eachOf(node)) return [machines[Math.floor(members.indexOf(node) * machines.length / members.length)]];
    if (spreads(node)) return [...new Set(machines)];
    return refuse(node, `${node.name} can run on only one host: several need an "each", or a stateless actor`);
  });
}

/** The actors of one value of an `each` that feed one another, such as a crystal's. */
function chainsOf(nodes: PlanNode[]): number[][] {
  const parents = nodes.map((_, node) => node);
  const rootOf = (node: number): number => parents[node] === node ? node : rootOf(parents[node]);
  nodes.forEach((node, index) => {
    for (const input of node.inputs) if (eachOf(nodes[input]) === eachOf(node)) parents[rootOf(index)] = rootOf(input);
  });
  return [...Map.groupBy([...nodes.keys()].filter((node) => eachOf(nodes[node])), rootOf).values()];
}

/** The machine that each actor of a chain would best be on. Chains that begin alike are spread by the agents' workers. */
function spreadChains(nodes: PlanNode[], candidates: Candidate[], pins: Pins): Map<number, number> {
  const agents = [...candidates.keys()].slice(1),
    loads = new Map<string, number[]>(),
    wishes = new Map<number, number>();
  const pinOf = (chain: number[]): number | undefined => pins[chain.find((node) => pins[node]) ?? -1]?.[0];
  const isFree = (chain: number[]): number => +(pinOf(chain) === undefined);
  for (const chain of chainsOf(nodes).sort((a, b) => isFree(a) - isFree(b))) {
    const { group } = nodes[chain[0]], load = loads.get(group) ?? loads.set(group, candidates.map(() => 0)).get(group)!;
    const misfits = (agent: number): number => chain.filter((node) => !candidates[agent].canRun(nodes[node])).length;
    const burden = (agent: number): number => (load[agent] + 1) / candidates[agent].workers;
    const chosen = pinOf(chain) ?? agents.toSorted((a, b) => misfits(a) - misfits(b) || burden(a) - burden(b))[0];
    load[chosen]++;
    // A pin holds for what follows it too.
    for (const node of chain) {
      const before = nodes[node].inputs.find((input) => chain.includes(input));
      wishes.set(node, pins[node]?.[0] ?? wishes.get(before ?? -1) ?? chosen);
    }
  }
  return wishes;
}

/** `candidates` are the run's own machine, and then at least one agent. */
export function assign(nodes: PlanNode[], candidates: Candidate[]): Layout {
  const pins = pinsOf(nodes, candidates), wishes = spreadChains(nodes, candidates, pins), machines: number[][] = [];

  function suitable(node: PlanNode, index: number): number[] {
    const [input] = node.inputs, before = node.inputs.length === 1 ? machines[input] : [];
    const isDealt = before.length > 0 && spreads(nodes[input]) && !eachOf(nodes[input]);
    // What only routes or writes frames sits where they come out.
    if (!node.actor || (wishes.has(index) && node.actor.manifest.role === "consumer")) return isDealt ? [] : before;
    if (wishes.has(index)) return [wishes.get(index)!];
    if (!spreads(node)) return [];
    // Stateless neighbours stay together, and traces stay on the agent that has them.
    const follows = isDealt || (needsTraces(node) && (before[0] ?? HOME) !== HOME);
    return follows ? before : [...candidates.keys()].slice(1);
  }

  nodes.forEach((node, index) => {
    const chosen = pins[index] ?? suitable(node, index).filter((machine) => candidates[machine].canRun(node));
    machines.push(chosen.length > 0 ? chosen : [HOME]);
  });
  return { workers: candidates.map(({ workers }) => workers), machines };
}
