// Turns a builder that asks for `shards` into that many, each with its own slices of time. See docs/sharding.md.
import { anyEvent, layout } from "../adf/mod.ts";
import { refuse } from "../sdk/setting.ts";
import type { PlanNode } from "./plan.ts";

/** How time is cut, in ticks. */
export interface Slicing {
  slice: number;
  window: number;
  /** The least offset of an input. Slices go by the clock of that input, so that no time on it is negative. */
  least: number;
}

/** What a node without an actor does for the shards. */
export type Sharding =
  /** Deals one input's frames to the shards. `offset` puts its timestamps on the clock that the slices go by. */
  | Slicing & { kind: "slices"; offset: number }
  /** Decides which slice gets the frames just after a border. `offsets` has that of each input. */
  | Slicing & { kind: "borders"; offsets: number[] }
  /** Merges the shards' frames into the order of one builder. */
  | { kind: "join" };

/** Those of a built-in builder that can be sharded, in ns. */
type BuilderOptions = { shards?: number; slice?: number; window: number; offsets: (number | undefined)[] };

/** Then one frame in 500 is close to a border. */
const WINDOWS_A_SLICE = 500;
const USUAL_SLICE_NS = 250e3, LONGEST_SLICE_NS = 1e9;
const MOST_CHANNELS = 100_000;

const ticksOf = (nanoseconds = 0): number => Math.floor(nanoseconds / layout.TICK_NS);
const isBuiltIn = ({ actor }: PlanNode, role: string): boolean => !actor?.plugin && actor?.manifest.role === role;
const shardsOf = (node: PlanNode): number => isBuiltIn(node, "builder") && node.options.shards as number || 1;
const asksForShards = (node: PlanNode): boolean => isBuiltIn(node, "consumer") && node.options.per_shard === true;

/**
 * Each shard has first frames of its own, so an actor that measures those comes after the join. The built-in actors that
 * take whole events only check that the later ones are alike.
 */
function followsShards(node: PlanNode): boolean {
  const { role, stateless, primed, needs } = node.actor?.manifest ?? {};
  if (role !== "filter" || !stateless) return false;
  return !primed || (isBuiltIn(node, role) && needs!.some(({ id }) => id === anyEvent.id));
}

function slicingOf(node: PlanNode, least: number): Slicing {
  const { window, slice } = node.options as BuilderOptions;
  const length = slice ?? Math.min(LONGEST_SLICE_NS, Math.max(USUAL_SLICE_NS, WINDOWS_A_SLICE * window));
  if (length < window) refuse(node, `${node.name} cannot be sharded: its window is longer than a slice`);
  return { slice: ticksOf(length), window: ticksOf(window), least: ticksOf(least) };
}

class Sharder {
  nodes: PlanNode[] = [];
  /** For each node of the topology, what it has become: one node, or one for each shard. */
  #copies: number[][] = [];
  #joins = new Map<number, number>();

  constructor(private readonly written: PlanNode[]) {}

  add(node: PlanNode): void {
    const [first] = node.inputs, fed = node.inputs.length === 1 ? this.#copies[first] : [];
    if (shardsOf(node) > 1) this.#copies.push(this.#shardBuilder(node));
    else if (fed.length > 1 && (followsShards(node) || asksForShards(node))) {
      this.#copies.push(fed.map((input, shard) => this.#addShard(node, shard, { inputs: [input] })));
    } else if (asksForShards(node) && node.inputs.some((input) => this.#copies[input].length > 1)) {
      refuse(node, `${node.name} has per_shard, so it must take from one actor`);
    } else {
      const needsNoOrder = isBuiltIn(node, "consumer") && node.actor!.manifest.unordered;
      const inputs = node.inputs.flatMap((input) => needsNoOrder ? this.#copies[input] : this.#whole(input));
      this.#copies.push([this.#push({ ...node, inputs })]);
    }
  }

  #shardBuilder(node: PlanNode): number[] {
    const shards = shardsOf(node), { offsets } = node.options as BuilderOptions;
    const lanes = node.inputs.flatMap((input, rank) =>
      this.#copies[input].map((lane) => ({ lane, offset: offsets[rank] ?? 0 }))
    );
    if (lanes.length * shards > MOST_CHANNELS) {
      refuse(node, `${lanes.length} inputs to each of ${shards} shards pass the limit of ${MOST_CHANNELS} channels`);
    }
    const least = Math.min(...lanes.map(({ offset }) => offset)),
      ticks = lanes.map(({ offset }) => ticksOf(offset - least));
    const slicing = slicingOf(node, least);
    // A slicer has its input's value of `each`, and so stays on its host.
    const slicers = lanes.map(({ lane }, rank) => {
      const input = this.nodes[lane], group = `${input.group}>${node.name}`, { lossy, crystal } = node;
      const own = { name: group + input.name.slice(input.group.length), group, lossy, crystal };
      return this.#addHelper(node, [lane], { kind: "slices", offset: ticks[rank], ...slicing }, own);
    });
    const borders = this.#addHelper(node, slicers, { kind: "borders", offsets: ticks, ...slicing });
    const options = { ...node.options, offsets: [...lanes.map(({ offset }) => offset), least] };
    return Array.from(
      { length: shards },
      (_, shard) =>
        this.#addShard(node, shard, { inputs: [...slicers, borders], options, lossy: false, crystal: undefined }),
    );
  }

  /** The node that gives all of an actor's frames. A join goes by the actor's name, as its takers know it. */
  #whole(input: number): number {
    const copies = this.#copies[input], node = this.written[input];
    if (copies.length === 1) return copies[0];
    if (!this.#joins.has(input)) {
      this.#joins.set(input, this.#addHelper(node, copies, { kind: "join" }, { name: node.name }));
    }
    return this.#joins.get(input)!;
  }

  #addShard(node: PlanNode, shard: number, own: Partial<PlanNode>): number {
    return this.#push({ ...node, name: `${node.name}/s${shard}`, shard, ...own });
  }

  #addHelper(served: PlanNode, inputs: number[], sharding: Sharding, own: Partial<PlanNode> = {}): number {
    const { where, optional } = served, name = `${served.name}>${sharding.kind}`;
    const carries = [...new Set(inputs.flatMap((input) => this.nodes[input].carries ?? []))];
    return this.#push({
      ...{ name, group: name, use: sharding.kind, where, options: {}, inputs, policy: "copy", lossy: false },
      ...{ optional, carries, sharding, ...own },
    });
  }

  #push(node: PlanNode): number {
    return this.nodes.push(node) - 1;
  }
}

/** Takes nodes that have been checked. The stateless filters after a sharded builder are sharded with it. */
export function withShards(nodes: PlanNode[]): PlanNode[] {
  if (nodes.every((node) => shardsOf(node) === 1)) return nodes;
  const sharder = new Sharder(nodes);
  for (const node of nodes) sharder.add(node);
  return sharder.nodes;
}
