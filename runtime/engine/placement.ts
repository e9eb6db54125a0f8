// Decides what runs where: fuses chains into stages, spreads stateless actors, and sizes the batches.
import { MAX_BATCH_BYTES } from "../adf/mod.ts";
import { consumersOf, isLive, type PlanNode, recordingNodes } from "../topology/plan.ts";

/** How a stage takes from its inputs. */
export type Gathering = "produce" | "share" | "any" | "merge" | "restore";
/** How it gives to its outputs. */
export type Scattering = "all" | "split" | "deal";

/** A run of actors that one task calls in turn, with no channel between them. */
export interface Stage {
  machine: number;
  thread: number;
  /** The node whose inputs it gathers, or that produces. */
  head: number;
  gathering: Gathering;
  /** Nodes, and the places where the first frames are set aside for `Hooks.prime`. */
  steps: (number | "primer")[];
  scattering: Scattering;
  /** The split, if it ends in one. */
  split?: number;
  /** The actors that its primer is for go on in another stage. */
  passesPrimer?: boolean;
  /** Its machine holds only replicas that others feed and drain, so its work can be done again elsewhere. */
  replaceable?: boolean;
  inputs: number[];
  outputs: number[];
}

export interface Channel {
  from: number;
  to: number;
  lossy: boolean;
  /** Its capacity, as a multiple of the usual. */
  depth: number;
  /** How many channels one batch is divided among, if its frames are dealt out by time slice. */
  parts: number;
}

export interface Placement {
  stages: Stage[];
  channels: Channel[];
  /** For each node, whether all that leads to it feeds nothing else. */
  solitary: boolean[];
  threads: number;
  batchBytes: number;
}

/** Which machines a run's actors are on. */
export interface Layout {
  /** By machine. */
  workers: number[];
  /** By node. Only one that `spreads` can have several. */
  machines: number[][];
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

export const threadsOf = ({ stages }: Placement, machine: number): number[] => [
  ...new Set(stages.flatMap((stage) => stage.machine === machine ? stage.thread : [])),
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
/** A credit takes longer to come back from another machine. */
const DISTANT_DEPTH = 3;
/** A writer with a thread of its own works in bursts, and its sender must be able to go on meanwhile. */
const WRITER_DEPTH = 6;

/** The most batches that can be in channels and stages at once. */
export const bufferCount = ({ stages, channels }: Pick<Placement, "stages" | "channels">, capacity: number): number =>
  channels.reduce((sum, channel) => sum + channel.depth * capacity / channel.parts, 2 * stages.length);

/** For all of those on one machine. */
const BUDGET_BYTES = 160e6;
/** Channels between machines are deeper, and each of their messages costs more. */
const CLUSTER_BUDGET_BYTES = 640e6;
/** A budget is taken several times to keep batches worth sending: with many crystals, or shards that get parts of them. */
const MOST_BUDGETS = 3;
const WORTHWHILE_BATCH_BYTES = 400_000;
const LEAST_BATCH_BYTES = 32_000;

const needsOwnThread = (node: PlanNode): boolean => node.lossy || node.actor?.manifest.blocks === true || isLive(node);

/** Whether copies of it can share its batches. */
export const spreads = ({ actor, lossy }: PlanNode): boolean =>
  actor?.manifest.stateless === true && actor.manifest.role === "filter" && !actor.manifest.blocks && !lossy;

/** Cuts a list between the neighbours that are not `together`. */
function cut(list: number[], together: (before: number, after: number) => boolean): number[][] {
  const parts: number[][] = [];
  list.forEach((node, place) =>
    place > 0 && together(list[place - 1], node) ? parts.at(-1)!.push(node) : parts.push([node])
  );
  return parts;
}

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
  /** How many of an `each` there are on a machine. */
  #sizes = new Map<string, number>();

  constructor(
    readonly nodes: PlanNode[],
    readonly consumers: number[][],
    readonly layout: Layout,
    readonly controlled: boolean,
  ) {
    const keys = nodes.flatMap(({ group }, node) => layout.machines[node].map((machine) => `${machine} ${group}`));
    for (const key of keys) this.#sizes.set(key, 1 + (this.#sizes.get(key) ?? 0));
  }

  /** Returns the chain's first and last stage. `feeders` are the stages that give it its frames. */
  addChain(chain: number[], feeders: Stage[]): [Stage, Stage] {
    const { nodes } = this, head = nodes[chain[0]], [home] = this.layout.machines[chain[0]];
    // Neighbours that can be spread stay together; every other node is a run of its own.
    const runs = cut(chain, (before, after) => spreads(nodes[before]) && spreads(nodes[after])), next = runs[1];
    const shares = head.shareable && !this.controlled && next && next.every((node) => this.#isOnlyOn(node, home)) &&
      this.#copiesOf(next).length > 1 && !this.#isSandboxed(next);
    const entrance = spreads(head) && feeders.length === 1 ? feeders[0].machine : home;
    const first = shares ? this.#share(chain[0], next) : this.#addStage(entrance, chain[0], gatheringOf(head));
    return [first, runs.slice(shares ? 2 : 0).reduce((stage, run) => this.#addRun(stage, run), first)];
  }

  connect(from: Stage, to: Stage, lossy = false): void {
    const { role, blocks, records } = this.nodes[to.head].actor?.manifest ?? {};
    const isWriter = role === "consumer" && blocks && !records && this.nodes[to.head].inputs.length === 1;
    const usual = isWriter ? WRITER_DEPTH : from.machine === to.machine ? 1 : DISTANT_DEPTH;
    const depth = lossy ? LOSSY_DEPTH : from.gathering === "share" ? SHARED_DEPTH : usual;
    const { split = -1 } = from,
      parts = this.nodes[split]?.sharding?.kind === "slices" ? this.consumers[split].length : 1;
    const ends = { from: this.stages.indexOf(from), to: this.stages.indexOf(to) };
    const channel = this.channels.push({ ...ends, lossy, depth, parts }) - 1;
    from.outputs.push(channel);
    to.inputs.push(channel);
  }

  /** Returns the stage in which the chain goes on. */
  #addRun(stage: Stage, run: number[]): Stage {
    const { nodes, layout: { machines } } = this, [node] = run, primer = this.#primerOf(run);
    if (!spreads(nodes[node]) && !this.#isOnlyOn(node, stage.machine)) {
      this.connect(stage, stage = this.#addStage(machines[node][0], node, "any"));
    }
    stage.steps.push(...primer);
    // Every shard waits for it.
    if (nodes[node].sharding?.kind === "borders") this.couriers.add(stage);
    if (!nodes[node].actor) return Object.assign(stage, { scattering: "split", split: node });
    // Its parts on different machines share one primer, as they would on one.
    for (const part of cut(run, (before, after) => String(machines[before]) === String(machines[after]))) {
      const copies = this.#copiesOf(part);
      if (copies.length === 1 && copies[0] === stage.machine) stage.steps.push(...part);
      else stage = this.#spread(stage, part, primer.length > 0 && part.at(-1) !== run.at(-1));
    }
    return stage;
  }

  #isOnlyOn(node: number, machine: number): boolean {
    return this.layout.machines[node].every((other) => other === machine);
  }

  /** The machine of each copy. */
  #copiesOf(run: number[]): number[] {
    const { workers, machines } = this.layout, node = this.nodes[run[0]];
    // Two copies share a worker's sandbox, so that it finds the next batch waiting when it has finished one.
    const perWorker = this.#isSandboxed(run) ? 2 : 1;
    return machines[run[0]].flatMap((machine) => {
      const copies = Math.ceil(perWorker * workers[machine] / this.#sizes.get(`${machine} ${node.group}`)!);
      return Array(spreads(node) ? Math.max(1, copies) : 1).fill(machine);
    });
  }

  #primerOf(run: number[]): "primer"[] {
    return run.some((node) => this.nodes[node].actor?.manifest.primed) ? ["primer"] : [];
  }

  #spread(dealer: Stage, run: number[], passesPrimer: boolean): Stage {
    dealer.scattering = "deal";
    const replicas = this.#copiesOf(run).map((machine) => this.#addStage(machine, run[0], "any", run));
    for (const replica of replicas) replica.passesPrimer = passesPrimer, this.connect(dealer, replica);
    // Order is state, so it is restored where there is state anyway.
    const [next] = this.consumers[run.at(-1)!],
      stays = this.#isOnlyOn(run[0], dealer.machine) || spreads(this.nodes[next]);
    const collector = this.#collect(stays ? dealer.machine : this.layout.machines[next][0], replicas, run[0]);
    // A worker mostly waits for its sandbox, and further threads would only take cores from that.
    if (!this.#isSandboxed(run)) this.couriers.add(dealer).add(collector);
    return collector;
  }

  /** Each replica reads for itself. */
  #share(producer: number, run: number[]): Stage {
    const steps = [producer, ...this.#primerOf(run), ...run];
    const replicas = this.#copiesOf(run).map((machine) => this.#addStage(machine, producer, "share", steps));
    return this.#collect(replicas[0].machine, replicas, run[0]);
  }

  #collect(machine: number, replicas: Stage[], head: number): Stage {
    const collector = this.#addStage(machine, head, "restore");
    for (const replica of replicas) this.connect(replica, collector);
    return collector;
  }

  #isSandboxed(run: number[]): boolean {
    return run.some((node) => this.nodes[node].actor?.plugin);
  }

  #addStage(machine: number, head: number, gathering: Gathering, steps: Stage["steps"] = []): Stage {
    const stage: Stage = {
      machine,
      thread: 0,
      head,
      gathering,
      steps: [...steps],
      scattering: "all",
      inputs: [],
      outputs: [],
    };
    this.stages.push(stage);
    return stage;
  }
}

/**
 * Workers take stages in turn. Couriers mostly wait, and a replica must not wait for one, so they share threads apart
 * from the workers. So does each actor that blocks, may fall behind or is bound to the clock. In a live run, what leads
 * to a recorder shares no thread with the analysis.
 */
function assignThreads({ stages, couriers, nodes, layout }: Placer): number {
  const threads = new Map<string, number>(), turns = new Map<string, number>();
  const guarded = nodes.some(isLive) ? recordingNodes(nodes) : [];
  function nameOf(stage: Stage): string {
    const { machine, head } = stage, workers = layout.workers[machine];
    if (workers === 0) return `${machine} main`;
    const node = nodes[head], own = needsOwnThread(node) && `${machine} own ${node.group}`;
    // One thread keeps up with only a few boards on the network.
    if (own && !(isLive(node) && node.actor!.manifest.blocks)) return own;
    const kind = own || `${machine} ${guarded[head] ? "recording " : ""}${couriers.has(stage) ? "courier" : "worker"}`,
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

function markReplaceable({ stages, channels }: Placer): void {
  const isGuest = ({ machine, inputs: [input], outputs: [output] }: Stage): boolean => {
    const dealer: Stage | undefined = stages[channels[input]?.from];
    return dealer?.scattering === "deal" && dealer.machine !== machine &&
      stages[channels[output].to].machine !== machine;
  };
  for (const own of Map.groupBy(stages, ({ machine }) => machine).values()) {
    if (own.every(isGuest)) own.forEach((stage) => stage.replaceable = true);
  }
}

function batchBytesOf({ stages, channels, layout }: Placer, capacity: number): number {
  const buffers = layout.workers.map((_, machine) =>
    bufferCount({
      stages: stages.filter((stage) => stage.machine === machine),
      channels: channels.filter(({ from, to }) => stages[from].machine === machine || stages[to].machine === machine),
    }, capacity)
  );
  const wanted = Math.max(1, Math.max(...buffers) * WORTHWHILE_BATCH_BYTES / BUDGET_BYTES);
  const budgets = Math.min(MOST_BUDGETS, channels.reduce((most, { parts }) => Math.max(most, parts), wanted));
  const budget = Math.max(buffers.length > 1 ? CLUSTER_BUDGET_BYTES : 0, budgets * BUDGET_BYTES);
  return Math.max(LEAST_BATCH_BYTES, Math.min(MAX_BATCH_BYTES, Math.floor(budget / Math.max(...buffers))));
}

/** `workers` are those of the only machine, or a layout. In a `controlled` run, transitions may come at any time. */
export function place(nodes: PlanNode[], workers: number | Layout, capacity: number, controlled = false): Placement {
  const layout = typeof workers === "number" ? { workers: [workers], machines: nodes.map(() => [0]) } : workers;
  const consumers = consumersOf(nodes),
    placer = new Placer(nodes, consumers, layout, controlled),
    lastStage = new Map<number, Stage>();
  for (const chain of chainsOf(nodes, consumers)) {
    const { inputs, lossy } = nodes[chain[0]], feeders = inputs.map((input) => lastStage.get(input)!);
    const [first, last] = placer.addChain(chain, feeders);
    for (const feeder of feeders) placer.connect(feeder, first, lossy);
    lastStage.set(chain.at(-1)!, last);
  }
  markReplaceable(placer);
  const solitary: boolean[] = [];
  for (const { inputs } of nodes) {
    solitary.push(inputs.every((input) => solitary[input] && consumers[input].length === 1));
  }
  const { stages, channels } = placer;
  return { stages, channels, solitary, threads: assignThreads(placer), batchBytes: batchBytesOf(placer, capacity) };
}
