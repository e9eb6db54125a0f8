// A topology once it has been checked. It is plain data, so it can be sent to a worker.
import { crystalId, type Policy } from "../adf/mod.ts";
import type { Access } from "../sdk/access.ts";
import type { Manifest } from "../sdk/manifest.ts";
import type { Setting } from "../sdk/setting.ts";
import type { Sharding } from "./sharding.ts";

export interface PluginIdentity {
  name: string;
  version: string;
  /** Of its package, as npm writes it: `sha512-...`. The cache holds the package under it. */
  hash: string;
}

/** It has either a module or a plugin. */
export interface ActorEntry {
  /** The URL of the module whose default export is a built-in actor. */
  module?: string;
  plugin?: PluginIdentity;
  manifest: Manifest;
}

/** Where a topology's plugins come from. */
export interface PluginSources {
  /** The topology's full path. The lock file is beside it. */
  file: string;
  registry?: Setting;
}

/** The actors that `use` may name. */
export interface Library {
  names: string[];
  entry(use: string): Promise<ActorEntry>;
  /** For a `use` that is a path, or a package with a range of versions. */
  plugin(use: Setting, sources: PluginSources): Promise<ActorEntry>;
  /** The message ids at the start of a producer's input, if it can look without running. */
  survey(node: PlanNode): Promise<number[] | undefined>;
  shareable(node: PlanNode): Promise<boolean>;
}

export interface PlanNode {
  /** `psa`, or `psa/00A` for one of an `each`. */
  name: string;
  /** The name in the topology, which all of an `each` share. */
  group: string;
  use: string;
  /** File and line. */
  where: string;
  /** Absent for a split, which the planner puts in to give each crystal's actor its own frames, and with `sharding`. */
  actor?: ActorEntry;
  options: Record<string, unknown>;
  /** Indices of earlier nodes. */
  inputs: number[];
  policy: Policy;
  /** Its input channel drops batches rather than hold up the sender. */
  lossy: boolean;
  /** It may fail without ending the run. So may all that it feeds. */
  optional: boolean;
  /** The agents that it is pinned to, in a run on a cluster. */
  hosts?: string[];
  /** For a plugin: its limits in bytes and ns, and what the topology grants it. */
  sandbox?: { memory: number; timeout: number; grant: Access };
  /** Copies of this producer can take turns at its input. */
  shareable?: boolean;
  /** The crystal whose frames it takes from a split. */
  crystal?: number;
  /** Which of a sharded actor's copies it is. */
  shard?: number;
  sharding?: Sharding;
  /** The ids of the frame types that its output may hold, inside events too. */
  carries?: number[];
}

export interface Plan {
  file: string;
  /** The folder for relative outputs and the report. */
  out: string;
  /** Every node comes after its inputs. */
  nodes: PlanNode[];
  outputs: string[];
  /** What `${run}` stood for, if the topology holds it. */
  runNumber?: number;
  /** What the user should know of how the topology was read. */
  warnings?: string[];
}

/** The crystal that one of an `each` is for, if its value names one. */
export const crystalOfNode = ({ name, group }: PlanNode): number | undefined => crystalId(name.slice(group.length + 1));

export function isLive({ actor, options }: PlanNode): boolean {
  const live = actor?.manifest.live ?? false;
  return typeof live === "string" ? options[live] === true : live;
}

/** For each node, whether it is a recorder or leads to one. */
export function recordingNodes(nodes: PlanNode[]): boolean[] {
  const recording = nodes.map(({ actor }) => actor?.manifest.records === true);
  for (let node = nodes.length - 1; node >= 0; node--) {
    if (recording[node]) { for (const input of nodes[node].inputs) recording[input] = true; }
  }
  return recording;
}

/** For each node, the nodes that it feeds. */
export function consumersOf(nodes: PlanNode[]): number[][] {
  const consumers = nodes.map((): number[] => []);
  nodes.forEach(({ inputs }, node) => inputs.forEach((input) => consumers[input].push(node)));
  return consumers;
}

/** The names that the user knows a node's inputs by. */
export function inputNames(nodes: PlanNode[], node: PlanNode): string[] {
  const hasName = ({ actor, sharding }: PlanNode): boolean => Boolean(actor || sharding && sharding.kind !== "slices");
  return node.inputs.flatMap((input) => hasName(nodes[input]) ? nodes[input].name : inputNames(nodes, nodes[input]));
}

/** Undefined for a plan that was not checked, as in the replay of a recorded run. */
export function inputTypesOf(nodes: PlanNode[], { inputs }: PlanNode): number[] | undefined {
  const lists = inputs.map((input) => nodes[input].carries);
  return lists.every((ids) => ids !== undefined) ? [...new Set(lists.flat())] : undefined;
}
