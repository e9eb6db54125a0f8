// Runs the stages that were placed on one thread.
import process from "node:process";
import { type BatchPool, type Catalogue, emptyAccount, sumAccounts } from "../adf/mod.ts";
import type { Outcome } from "../sdk/actor.ts";
import { type ActorHandle, Fault } from "../sdk/driver.ts";
import { isExpected } from "../sdk/errors.ts";
import { Turns } from "../sdk/turns.ts";
import { withFingerprints } from "../storage/fingerprints.ts";
import { inputNames, isLive } from "../topology/plan.ts";
import type { Inlet } from "./channel.ts";
import { discardForEver, type Gather, restoreOrder, takeAny } from "./gather.ts";
import { isolatingNodes } from "./live.ts";
import { Merge } from "./merge.ts";
import { isCutShort, isEnd, type Message } from "./message.ts";
import type { Stage } from "./placement.ts";
import type { Probes } from "./probe.ts";
import type { Command, Notice, Setup, SourceCommand, Status } from "./protocol.ts";
import { dealTo, type Scatter, Split, toAll } from "./scatter.ts";
import { type Router, routerFor } from "./shards/mod.ts";
import { SharedSource } from "./shared_source.ts";
import { type Complain, Slot } from "./slot.ts";
import { Source } from "./source.ts";
import { Starter } from "./starter.ts";
import { ActorStep, PrimerStep, type Step } from "./steps.ts";
import { type Ends, openChannels, receiverOf, senderOf } from "./wiring.ts";

const TICK_MS = 200;

function threadCpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

function applyTo(source: Source | SharedSource, command: SourceCommand): unknown {
  if (command.kind === "stop") return source.stop(command.progress);
  if (command.kind === "mark") return source.mark(command.transitions, command.boundary, command.limit);
  if (source instanceof SharedSource) return;
  switch (command.kind) {
    case "hold":
      return source.hold();
    case "scout":
      return source.scout(command.limit, command.wantsTimes);
    case "timeOut":
      return source.timeOut(command.floor);
  }
}

/** Spectra would be lost with their thread, so a stage that fills them offers no accounts to go on from. */
function withAccounts(message: Message, slots: Map<number, Slot>): Message {
  if (slots.values().some(({ driver }) => driver.state.hasSpectra)) return message;
  return { ...message, accounts: [...slots].map(([node, { account }]) => [node, account]) };
}

export class Host {
  #setup!: Setup;
  #pool!: BatchPool;
  #stages: Stage[] = [];
  #ends!: Ends;
  #slots = new Map<Stage, Map<number, Slot>>();
  /** By node, like `#merges`. */
  #sources = new Map<number, Source | SharedSource>();
  #merges = new Map<number, Merge>();
  #splits = new Map<Stage, Split | Router>();
  #probes?: Probes;
  #began = performance.now();
  #cpuMsBefore = 0;

  constructor(private readonly tell: (notice: Notice) => void) {}

  obey(command: Command): Promise<unknown[]> {
    if (command.kind === "query") return Promise.resolve([this.#probes!.answer(command.probe, command.query)]);
    return withFingerprints((file) => this.tell({ kind: "file", file }), async () => await this.#obey(command) ?? []);
  }

  #obey(command: Exclude<Command, { kind: "query" }>): Promise<unknown[] | void> {
    switch (command.kind) {
      case "start":
        return this.#start(command.setup);
      case "run":
        return this.#run();
      case "mask":
      case "restart":
        return this.#intervene(command.kind, command.nodes);
      case "close":
        return this.#close(command.outcome, command.lost);
      default:
        return Promise.all([...this.#sources.values()].map((source) => applyTo(source, command)));
    }
  }

  async #start(setup: Setup): Promise<[number, number][] | void> {
    const { nodes } = this.#setup = setup,
      starter = await Starter.load(setup, this.tell),
      isolating = isolatingNodes(nodes);
    this.#pool = starter.pool;
    this.#stages = setup.placement.stages.filter(({ thread }) => thread === setup.thread);
    this.#ends = openChannels(setup, starter.pool);
    if (setup.probes) await this.#loadProbes(setup.probes, starter.catalogue);
    for (const stage of this.#stages) {
      const slots = new Map<number, Slot>();
      this.#slots.set(stage, slots);
      for (const node of stage.steps.filter((step) => step !== "primer")) {
        const start = (): Promise<ActorHandle> => starter.start(node, () => slots.get(node)!.seen),
          complain = this.#complainer(node);
        const driver = await start().catch((cause) =>
          nodes[node].optional ? starter.failing(cause) : complain(new Fault(cause), -Infinity)
        );
        if (!driver) return;
        const slot = new Slot(driver, start, isolating[node], complain);
        slots.set(node, slot);
        slot.tap = this.#probes?.tap(node, (message) => this.tell({ kind: "warning", node, message }));
        if (!isLive(nodes[node])) slot.stopwatch = this.#probes?.stopwatch;
        slot.onTransition = (transition) => this.#probes?.pass(node, transition, slot.seen);
      }
      if (stage.inputs.length === 0) this.#sources.set(stage.head, this.#sourceOf(stage, slots.get(stage.head)!));
    }
    return this.#allSlots().map(([node, { driver }]) => [node, driver.state.coincidenceTicks ?? 0]);
  }

  #sourceOf({ gathering, head, steps }: Stage, slot: Slot): Source | SharedSource {
    const { nodes, turns } = this.#setup, onEnd = (latest: number): void => this.tell({ kind: "ended", latest });
    return gathering === "share"
      ? new SharedSource(slot, new Turns(turns.get(head)), steps.includes("primer"), onEnd)
      : new Source(slot, isLive(nodes[head]), this.#pool.batchBytes, onEnd);
  }

  async #loadProbes(modules: string[], catalogue: Catalogue): Promise<void> {
    const { Probes } = await import("./probe.ts");
    this.#probes = await Probes.load(modules, {
      nodes: this.#setup.nodes,
      catalogue,
      accountOf: (node) => sumAccounts(this.#allSlots().flatMap(([other, slot]) => other === node ? slot.account : [])),
      actorSpectra: () =>
        this.#allSlots().flatMap(([node, { driver }]) =>
          [...driver.spectra].map(([name, spectrum]) => ({ node, name, spectrum }))
        ),
    });
  }

  /** Returns what went wrong. */
  async #intervene(kind: "mask" | "restart", nodes: number[]): Promise<string[]> {
    const faults: string[] = [];
    for (const [node, slot] of this.#allSlots().filter(([node]) => nodes.includes(node))) {
      if (kind === "mask") slot.masked = true;
      else await slot.restart().catch((error) => faults.push(`${this.#setup.nodes[node].name}: ${error.message}`));
      const source = this.#sources.get(node);
      if (source instanceof Source) source.wake();
    }
    this.#tellStatus();
    return faults;
  }

  async #close(outcome: Outcome, lost: Set<number>): Promise<void> {
    const owesEnd = this.#allSlots().filter(([, slot]) => slot.halt()).map(([, slot]) => slot);
    for (const [node, slot] of this.#allSlots()) {
      const { driver } = slot;
      if (owesEnd.includes(slot) && this.#setup.nodes[node].actor!.manifest.role === "consumer") await slot.cutOff(0);
      await driver.close({ ...outcome, complete: outcome.complete && !lost.has(node) })
        .catch((fault) => this.#complainer(node)(fault, Infinity));
      for (const [name, spectrum] of driver.spectra) this.tell({ kind: "spectrum", node, name, spectrum });
    }
  }

  #complainer(node: number): Complain {
    return ({ message, origin, timestamp, cause }, progress) => {
      const stack = isExpected(cause) ? undefined : (cause as Error | undefined)?.stack;
      this.tell({ kind: "failure", failure: { node, message, origin, timestamp, progress, stack } });
    };
  }

  async #run(): Promise<void> {
    this.#began = performance.now(), this.#cpuMsBefore = threadCpuMs();
    const timer = setInterval(() => {
      for (const [, slot] of this.#allSlots()) slot.tick();
      this.#tellStatus();
    }, TICK_MS);
    try {
      await Promise.all(this.#stages.map((stage) => this.#runStage(stage)));
    } finally {
      clearInterval(timer);
    }
    this.#tellStatus();
  }

  async #runStage(stage: Stage): Promise<void> {
    const slots = this.#slots.get(stage)!, inlets = stage.inputs.map((channel) => this.#ends.inlets.get(channel)!);
    const isBuilder = (node: number): boolean => this.#setup.nodes[node].actor!.manifest.role === "builder";
    // A source runs its producer, and one that is shared sees to the primer too.
    const sourced = inlets.length > 0 ? 0 : stage.gathering === "share" && stage.steps[1] === "primer" ? 2 : 1;
    const steps: Step[] = stage.steps.slice(sourced).map((step) =>
      step === "primer" ? new PrimerStep() : new ActorStep(slots.get(step)!, isBuilder(step))
    );
    const scatter = this.#scatter(stage), { placement } = this.#setup;
    const drainsSharedSources = stage.inputs.some((channel) => senderOf(placement, channel).gathering === "share");
    let ended = false;
    const push = async (message: Message, step: number): Promise<void> => {
      if (step < steps.length) {
        for (const next of await steps[step].handle(message)) await push(next, step + 1);
        return;
      }
      ended = isEnd(message);
      await scatter(stage.replaceable && message.last ? withAccounts(message, slots) : message);
    };
    for await (const message of this.#gather(stage, inlets)) {
      if (isCutShort(message) && drainsSharedSources) this.tell({ kind: "cut", progress: message.watermark });
      await push(message, 0);
      if (ended) break;
    }
    // Those before a failed actor get no more messages, and must not be waited for.
    for (const slot of slots.values()) slot.seen = Infinity;
    discardForEver(inlets);
  }

  #gather(stage: Stage, inlets: Inlet[]): Gather {
    const { nodes, placement, limits } = this.#setup, { head } = stage;
    if (inlets.length === 0) return this.#sources.get(head)!.messages();
    if (stage.gathering === "restore") return restoreOrder(inlets);
    if (stage.gathering === "any") return takeAny(inlets);
    const names = inputNames(nodes, nodes[head]), { sharding } = nodes[head];
    const offsets = sharding?.kind === "borders"
      ? sharding.offsets
      : this.#slots.get(stage)!.get(head)?.driver.state.timeOffsets;
    const inputs = inlets.map((inlet, index) => ({
      name: names[index],
      inlet,
      offset: offsets?.[index] ?? 0,
      solitary: placement.solitary[nodes[head].inputs[index]] &&
        senderOf(placement, stage.inputs[index]).outputs.length === 1,
      anchored: sharding?.kind === "join",
    }));
    const settings = {
      pool: this.#pool,
      limitBytes: limits.mergeBytes,
      live: nodes.some(isLive),
      complain: this.#complainer(head),
    };
    return this.#merges.set(head, new Merge(inputs, settings)).get(head)!.messages();
  }

  #scatter(stage: Stage): Scatter {
    const { nodes, placement } = this.#setup, { channels, solitary } = placement;
    const routes = stage.outputs.map((channel) => ({
      outlet: this.#ends.outlets.get(channel)!,
      lossy: channels[channel].lossy,
      crystal: nodes[receiverOf(placement, channel).head].crystal!,
    }));
    if (stage.scattering === "all") return toAll(routes, this.#pool, stage.passesPrimer);
    if (stage.scattering === "deal") return dealTo(routes.map(({ outlet }) => outlet));
    const { sharding } = nodes[stage.split!];
    const split = sharding ? routerFor(sharding, routes, this.#pool) : new Split(
      routes,
      this.#pool,
      emptyAccount(),
      solitary[stage.split!] && !this.#setup.controlled,
    );
    this.#splits.set(stage, split);
    return split.scatter;
  }

  #allSlots(): [number, Slot][] {
    return [...this.#slots.values()].flatMap((slots) => [...slots]);
  }

  /** A live producer mostly waits, and may work between its calls. It has its own thread, and is charged for that. */
  #chargeLiveProducers(): void {
    const slots = this.#allSlots();
    if (!this.#probes || !slots.every(([node]) => isLive(this.#setup.nodes[node]))) return;
    for (const [, slot] of slots) slot.busyMs = (threadCpuMs() - this.#cpuMsBefore) / slots.length;
  }

  #tellStatus(): void {
    this.#chargeLiveProducers();
    const slots = this.#allSlots(), splits = [...this.#splits], byNode = new Map(slots);
    const clock = (performance.now() - this.#began) / 1000;
    const status: Status = {
      channels: this.#probes
        ? [...this.#ends.outlets].map(([channel, outlet]) => ({
          channel,
          fill: outlet.sampleFill(),
          dropped: outlet.dropped,
        }))
        : [],
      slots: [
        ...slots.map(([node, { account, seen, failed, masked, busyMs }]) => {
          return { node, account, seen, failed, masked, busySeconds: busyMs / 1000, clock };
        }),
        ...splits.map(([{ split }, { account }]) => ({
          node: split!,
          account,
          seen: Infinity,
          failed: false,
          masked: false,
          busySeconds: 0,
          clock,
        })),
      ],
      calling: slots.flatMap(([node, { calling }]) => calling ? node : []),
      routed: splits.flatMap(([stage, { routed }]) =>
        stage.outputs.map((channel, output): Status["routed"][number] => {
          return [stage.split!, receiverOf(this.#setup.placement, channel).head, routed[output]];
        })
      ),
      late: [...this.#merges].map(([node, { lateFrames }]) => [node, lateFrames]),
      sources: [...this.#sources].map(([node, { latest, watermark, cutShort }]) => {
        return { node, latest, watermark, cutShort, fraction: byNode.get(node)!.driver.state.progress ?? NaN };
      }),
    };
    this.tell({ kind: "status", status });
  }
}
