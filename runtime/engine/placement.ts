// Decides what runs where: fuses chains into stages, spreads stateless actors, and sizes the batches.
import { MAX_BATCH_BYTES } from "../adf/mod.ts";
import { consumersOf, isLive, type PlanNode, recordingNodes } from "../topology/plan.ts";

/** How a stage takes from its inputs. */
export type Gathering = "produce" | "share" | "any" | "merge" | "restore";
/** How it gives to its outputs. */
export type Scattering = "all" | "split" | "deal";

/** A run of actors that one task calls in turn, with no channel between them. */
export interface Stage {
  thread: number;
  /** The node whose inputs it gathers, or that produces. */
  head: number;
  gathering: Gathering;
  /** Nodes, and the places where the first frames are set aside for `Hooks.prime`. */
  steps: (number | "primer")[];
  scattering: Scattering;
  /** The split, if it ends in one. */
  split?: number;
  inputs: number[];
  outputs: number[];
}

export interface Channel {
  from: number;
  to: number;
  lossy: boolean;
  /** Its capacity, as a multiple of the usual. */
  depth: number;
}

export interface Placement {
  stages: Stage[];
  channels: Channel[];
  /** For each node, whether all that leads to it feeds nothing else. */
  solitary: boolean[];
  threads: number;
  batchBytes: number;
}

export interface Limits {
  /** Batches that a channel holds. */
  capacity: number;
  /** Bytes that a merge may hold while it waits for an input. */
  mergeBytes: number;
  /** How long an actor may take to acknowledge a transition. */
  transitionMs: number;
  /** In a live run, how long after an enable a request for a chunk has to wait. */
  holdOffMs: number;
}

export const DEFAULT_LIMITS: Limits = { capacity: 4, mergeBytes: 256e6, transitionMs: 10_000, holdOffMs: 2000 };

/** The actors on a thread. */
export const nodesOn = ({ stages }: Placement, thread: number): number[] => [
  ...new Set(stages.flatMap((stage) => stage.thread === thread ? stage.steps.filter((step) => step !== "primer") : [])),
];

/** The nodes that the user sees at a channel's ends. One that leaves a replica joins no two. */
export function endsOf(
  nodes: PlanNode[],
  { stages, channels }: Placement,
  channel: number,
): [number, number] | undefined {
  const { head, gathering, inputs } = stages[channels[channel].to];
  return gathering === "restore" ? undefined : [nodes[head].inputs[inputs.indexOf(channel)], head];
}

/** A live source gives several batches at once, and a lossy channel must not drop those of an actor that keeps up. */
const LOSSY_DEPTH = 8;
/** Replicas that read for themselves are drained by one of their own threads, which looks up only now and then. */
const SHARED_DEPTH = 6;

/** The most batches that can be in channels and stages at once. */
export const bufferCount = ({ stages, channels }: Pick<Placement, "stages" | "channels">, capacity: number): number =>
  channels.reduce((sum, channel) => sum + channel.depth * capacity, 2 * stages.length);

/** For all of those together. */
const BUDGET_BYTES = 160e6;
const LEAST_BATCH_BYTES = 32_000;

const needsOwnThread = (node: PlanNode): boolean => node.lossy || node.actor?.manifest.blocks === true || isLive(node);

function chainsOf(nodes: PlanNode[], consumers: number[][]): number[][] {
  const chains: number[][] = [], chainOf: number[][] = [];
  const standsAlone = (node: PlanNode): boolean => node.optional || needsOwnThread(node);
  nodes.forEach((node, index) => {
    const [input] = node.inputs;
    // In a stage of its own, a plugin works while its next batch is being made. Those of an `each` overlap anyway.
    const overlaps = node.actor?.plugin && !node.actor.manifest.stateless && node.name === node.group;
    const fuses = !overlaps && node.inputs.length === 1 && consumers[input].length === 1 && nodes[input].actor &&
      node.actor?.manifest.role !== "builder" && !standsAlone(node) && !standsAlone(nodes[input]);
    if (fuses) (chainOf[index] = chainOf[input]).push(index);
    else chains.push(chainOf[index] = [index]);
  });
  return chains;
}

function gatheringOf({ inputs, actor }: PlanNode): Gathering {
  if (inputs.length === 0) return "produce";
  const needsOrder = actor?.manifest.role === "builder" || (inputs.length > 1 && !actor?.manifest.unordered);
  return needsOrder ? "merge" : "any";
}

class Placer {
  stages: Stage[] = [];
  channels: Channel[] = [];
  /** Stages that only feed and drain replicas. */
  couriers = new Set<Stage>();
  #sizes: Map<string, PlanNode[]>;

  constructor(readonly nodes: PlanNode[], readonly workers: number, readonly controlled: boolean) {
    this.#sizes = Map.groupBy(nodes, ({ group }) => group);
  }

  /** Returns the chain's first and last stage. */
  addChain(chain: number[]): [Stage, Stage] {
    const runs = this.#runsOf(chain), head = this.nodes[chain[0]], next = runs[1];
    const shares = head.shareable && !this.controlled && next && this.#copiesOf(next) > 1 && !this.#isSandboxed(next);
    const first = shares ? this.#share(chain[0], next) : this.#addStage(chain[0], gatheringOf(head));
    let stage = first;
    for (const run of shares ? runs.slice(2) : runs) {
      stage.steps.push(...this.#primerOf(run));
      if (!this.nodes[run[0]].actor) Object.assign(stage, { scattering: "split", split: run[0] });
      else if (this.#copiesOf(run) > 1) stage = this.#spread(stage, run);
      else stage.steps.push(...run);
    }
    return [first, stage];
  }

  connect(from: Stage, to: Stage, lossy = false): void {
    const depth = lossy ? LOSSY_DEPTH : from.gathering === "share" ? SHARED_DEPTH : 1;
    const channel = this.channels.push({ from: this.stages.indexOf(from), to: this.stages.indexOf(to), lossy, depth }) -
      1;
    from.outputs.push(channel);
    to.inputs.push(channel);
  }

  #spreads(node: number): boolean {
    const { actor, lossy } = this.nodes[node];
    return actor?.manifest.stateless === true && actor.manifest.role === "filter" && !actor.manifest.blocks && !lossy;
  }

  /** Neighbours that can be spread stay together; every other node is a run of its own. */
  #runsOf(chain: number[]): number[][] {
    const runs: number[][] = [];
    chain.forEach((node, place) => {
      if (place > 0 && this.#spreads(node) && this.#spreads(chain[place - 1])) runs.at(-1)!.push(node);
      else runs.push([node]);
    });
    return runs;
  }

  #copiesOf(run: number[]): number {
    // Two copies share a worker's sandbox, so that it finds the next batch waiting when it has finished one.
    const perWorker = this.#isSandboxed(run) ? 2 : 1;
    return this.#spreads(run[0])
      ? Math.ceil(perWorker * this.workers / this.#sizes.get(this.nodes[run[0]].group)!.length)
      : 1;
  }

  #primerOf(run: number[]): "primer"[] {
    return run.some((node) => this.nodes[node].actor?.manifest.primed) ? ["primer"] : [];
  }

  #spread(dealer: Stage, run: number[]): Stage {
    dealer.scattering = "deal";
    const replicas = Array.from({ length: this.#copiesOf(run) }, () => this.#addStage(run[0], "any", run));
    for (const replica of replicas) this.connect(dealer, replica);
    const collector = this.#collect(replicas, run[0]);
    // A worker mostly waits for its sandbox, and further threads would only take cores from that.
    if (!this.#isSandboxed(run)) this.couriers.add(dealer).add(collector);
    return collector;
  }

  /** Each replica reads for itself. */
  #share(producer: number, run: number[]): Stage {
    const steps = [producer, ...this.#primerOf(run), ...run];
    const replicas = Array.from({ length: this.#copiesOf(run) }, () => this.#addStage(producer, "share", steps));
    return this.#collect(replicas, run[0]);
  }

  #collect(replicas: Stage[], head: number): Stage {
    const collector = this.#addStage(head, "restore");
    for (const replica of replicas) this.connect(replica, collector);
    return collector;
  }

  #isSandboxed(run: number[]): boolean {
    return run.some((node) => this.nodes[node].actor?.plugin);
  }

  #addStage(head: number, gathering: Gathering, steps: Stage["steps"] = []): Stage {
    const stage: Stage = { thread: 0, head, gathering, steps: [...steps], scattering: "all", inputs: [], outputs: [] };
    this.stages.push(stage);
    return stage;
  }
}

/**
 * Workers take stages in turn. Couriers mostly wait, and a replica must not wait for one, so they share threads apart
 * from the workers. So does each actor that blocks, may fall behind or is bound to the clock. In a live run, what leads
 * to a recorder shares no thread with the analysis.
 */
function assignThreads({ stages, couriers, nodes, workers }: Placer): number {
  const threads = new Map<string, number>(), turns = new Map<string, number>();
  const guarded = nodes.some(isLive) ? recordingNodes(nodes) : [];
  function nameOf(stage: Stage): string {
    if (workers === 0) return "main";
    if (needsOwnThread(nodes[stage.head])) return `own ${nodes[stage.head].group}`;
    const kind = `${guarded[stage.head] ? "recording " : ""}${couriers.has(stage) ? "courier" : "worker"}`,
      turn = turns.get(kind) ?? 0;
    turns.set(kind, turn + 1);
    return `${kind} ${turn % workers}`;
  }
  for (const stage of stages) {
    const name = nameOf(stage);
    if (!threads.has(name)) threads.set(name, threads.size);
    stage.thread = threads.get(name)!;
  }
  return threads.size;
}

/** In a `controlled` run, transitions may come between the first and the last. */
export function place(nodes: PlanNode[], workers: number, capacity: number, controlled = false): Placement {
  const consumers = consumersOf(nodes),
    placer = new Placer(nodes, workers, controlled),
    lastStage = new Map<number, Stage>();
  for (const chain of chainsOf(nodes, consumers)) {
    const [first, last] = placer.addChain(chain), { inputs, lossy } = nodes[chain[0]];
    for (const input of inputs) placer.connect(lastStage.get(input)!, first, lossy);
    lastStage.set(chain.at(-1)!, last);
  }
  const solitary: boolean[] = [];
  for (const { inputs } of nodes) {
    solitary.push(inputs.every((input) => solitary[input] && consumers[input].length === 1));
  }
  const { stages, channels } = placer, buffers = bufferCount(placer, capacity);
  const batchBytes = Math.max(LEAST_BATCH_BYTES, Math.min(MAX_BATCH_BYTES, Math.floor(BUDGET_BYTES / buffers)));
  return { stages, channels, solitary, threads: assignThreads(placer), batchBytes };
}
