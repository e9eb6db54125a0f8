// A topology once it has been checked. It is plain data, so it can be sent to a worker.
import type { Policy } from "../adf/mod.ts";
import type { Manifest } from "../sdk/manifest.ts";

export interface ActorEntry {
  /** The URL of the module whose default export is the actor. */
  module: string;
  manifest: Manifest;
}

/** The actors that `use` may name. */
export interface Library {
  names: string[];
  entry(use: string): Promise<ActorEntry>;
  /** The message ids at the start of a producer's input, if it can look without running. */
  survey(node: PlanNode): Promise<number[] | undefined>;
}

export interface PlanNode {
  /** `psa`, or `psa/00A` for one of an `each`. */
  name: string;
  /** The name in the topology, which all of an `each` share. */
  group: string;
  use: string;
  /** File and line. */
  where: string;
  /** Absent for a split, which the planner puts in to give each crystal's actor its own frames. */
  actor?: ActorEntry;
  options: Record<string, unknown>;
  /** Indices of earlier nodes. */
  inputs: number[];
  policy: Policy;
  /** Its input channel drops batches rather than hold up the sender. */
  lossy: boolean;
  /** The crystal whose frames it takes from a split. */
  crystal?: number;
}

export interface Plan {
  file: string;
  /** The folder for relative outputs and the report. */
  out: string;
  /** Every node comes after its inputs. */
  nodes: PlanNode[];
  outputs: string[];
}

/** For each node, the nodes that it feeds. */
export function consumersOf(nodes: PlanNode[]): number[][] {
  const consumers = nodes.map((): number[] => []);
  nodes.forEach(({ inputs }, node) => inputs.forEach((input) => consumers[input].push(node)));
  return consumers;
}

/** The names that the user knows a node's inputs by. */
export function inputNames(nodes: PlanNode[], node: PlanNode): string[] {
  return node.inputs.flatMap((input) => nodes[input].actor ? nodes[input].name : inputNames(nodes, nodes[input]));
}
