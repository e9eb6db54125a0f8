// Runs the stages that were placed on one thread.
import { crc32 } from "node:zlib";
import { BatchPool, Catalogue, emptyAccount } from "../adf/mod.ts";
import type { SandboxClient } from "../plugins/sandbox/client.ts";
import type { Actor, Outcome } from "../sdk/actor.ts";
import { type ActorHandle, type Circumstances, Driver, Fault, isExpected } from "../sdk/driver.ts";
import { frameTypesOf, recordsAmong } from "../sdk/manifest.ts";
import { withFingerprints } from "../storage/fingerprints.ts";
import { inputNames } from "../topology/plan.ts";
import { Inlet, Link, Outlet } from "./channel.ts";
import { discardForEver, type Gather, produce, restoreOrder, takeAny } from "./gather.ts";
import { Merge } from "./merge.ts";
import { isCutShort, isEnd, type Message } from "./message.ts";
import type { Stage } from "./placement.ts";
import type { Command, Notice, Setup, Status } from "./protocol.ts";
import type { SandboxedNodes } from "./sandboxes.ts";
import { dealTo, type Scatter, Split, toAll } from "./scatter.ts";
import { ActorStep, type Complain, PrimerStep, type Step } from "./steps.ts";

const STATUS_MS = 200;

export class Host {
  #setup!: Setup;
  #pool!: BatchPool;
  #stages: Stage[] = [];
  #inlets = new Map<number, Inlet>();
  #outlets = new Map<number, Outlet>();
  #drivers = new Map<Stage, Map<number, ActorHandle>>();
  #sandboxes = new Map<SandboxedNodes, SandboxClient>();
  #splits = new Map<Stage, Split>();
  #stopAt = Infinity;
  #cutShort = false;

  constructor(private readonly tell: (notice: Notice) => void) {}

  obey(command: Command): Promise<void> {
    return withFingerprints((file) => this.tell({ kind: "file", file }), () => this.#obey(command));
  }

  async #obey(command: Command): Promise<void> {
    if (command.kind === "start") await this.#start(command.setup);
    else if (command.kind === "run") await this.#run();
    else if (command.kind === "stop") this.#stopAt = Math.min(this.#stopAt, command.progress);
    else await this.#close(command.outcome, command.lost);
    this.tell({ kind: "done", command: command.kind });
  }

  async #start(setup: Setup): Promise<void> {
    this.#setup = setup;
    this.#pool = new BatchPool(setup.placement.batchBytes);
    this.#stages = setup.placement.stages.filter(({ thread }) => thread === setup.thread);
    this.#openChannels();
    const modules = [...new Set(setup.nodes.flatMap(({ actor }) => actor?.module ?? []))];
    const actors = new Map(
      await Promise.all(modules.map(async (url): Promise<[string, Actor]> => [url, (await import(url)).default])),
    );
    const manifests = new Set(setup.nodes.flatMap(({ actor }) => actor?.plugin ? actor.manifest : []));
    const records = recordsAmong([...manifests].flatMap(({ needs, gives }) => [...needs, ...gives]));
    const catalogue = new Catalogue([...[...actors.values()].flatMap(frameTypesOf), ...records]);
    for (const stage of this.#stages) {
      const drivers = new Map<number, ActorHandle>();
      this.#drivers.set(stage, drivers);
      for (const node of stage.steps.filter((step) => step !== "primer")) {
        const { actor: entry, policy, optional } = setup.nodes[node], context = this.#context(node, catalogue);
        try {
          const actor = entry!.module && actors.get(entry!.module);
          drivers.set(
            node,
            await (actor ? Driver.start(actor, context, this.#pool, policy) : this.#plugin(node, context)),
          );
        } catch (cause) {
          if (!optional) return this.#complainer(node)(new Fault(cause), -Infinity);
          // The run will begin, and this stream must end as that of any failed actor does.
          const hooks = { beginRun: () => Promise.reject(cause) };
          drivers.set(node, new Driver({ summary: "", start: () => hooks }, hooks, this.#pool));
        }
      }
    }
  }

  async #plugin(node: number, context: Circumstances): Promise<ActorHandle> {
    const [{ SandboxClient }, { SandboxedDriver }] = await Promise.all([
      import("../plugins/sandbox/client.ts"),
      import("../plugins/sandbox/driver.ts"),
    ]);
    const planned = this.#setup.nodes[node], link = this.#setup.sandboxes.find(({ nodes }) => nodes.includes(node))!;
    if (!this.#sandboxes.has(link)) this.#sandboxes.set(link, await SandboxClient.forRun(link, planned, this.#pool));
    return await SandboxedDriver.start(this.#sandboxes.get(link)!, planned, context);
  }

  async #close(outcome: Outcome, lost: Set<number>): Promise<void> {
    for (const [node, driver] of this.#allDrivers()) {
      await driver.close({ ...outcome, complete: outcome.complete && !lost.has(node) })
        .catch((fault) => this.#complainer(node)(fault, Infinity));
      for (const [name, spectrum] of driver.spectra) this.tell({ kind: "spectrum", node, name, spectrum });
    }
  }

  #openChannels(): void {
    const { placement: { stages, channels }, limits: { capacity }, thread, ports } = this.#setup;
    const links = new Map([...ports].map(([peer, port]) => [peer, new Link(port, this.#pool)]));
    channels.forEach((ends, channel) => {
      const from = stages[ends.from], to = stages[ends.to];
      const keepsSequence = from.scattering === "deal" || to.gathering === "restore";
      if (from.thread === thread && to.thread === thread) {
        const inlet: Inlet = new Inlet(() => outlet.grant(), keepsSequence);
        const outlet = new Outlet(capacity, (message) => inlet.deliver(message));
        this.#inlets.set(channel, inlet), this.#outlets.set(channel, outlet);
      } else if (from.thread === thread) this.#outlets.set(channel, links.get(to.thread)!.outlet(channel, capacity));
      else if (to.thread === thread) this.#inlets.set(channel, links.get(from.thread)!.inlet(channel, keepsSequence));
    });
  }

  #context(node: number, catalogue: Catalogue): Circumstances {
    const { nodes } = this.#setup, { name, options } = nodes[node];
    return {
      name,
      options,
      inputs: inputNames(nodes, nodes[node]),
      catalogue,
      warn: (message) => this.tell({ kind: "warning", node, message }),
      report: (activity, fraction) => this.tell({ kind: "activity", activity, fraction }),
      source: (path, unit) => {
        // A checksum needs no agreement between threads; the second term all but rules out a clash.
        const source = 1 + crc32(path) + 2 ** 32 * (crc32(path.repeat(2)) >>> 12);
        this.tell({ kind: "source", source, path, unit });
        return source;
      },
    };
  }

  #complainer(node: number): Complain {
    return ({ message, origin, timestamp, cause }, progress) => {
      const stack = isExpected(cause) ? undefined : (cause as Error | undefined)?.stack;
      this.tell({ kind: "failure", failure: { node, message, origin, timestamp, progress, stack } });
    };
  }

  async #run(): Promise<void> {
    const tellStatus = (): void => this.tell({ kind: "status", status: this.#status() });
    const timer = setInterval(tellStatus, STATUS_MS);
    try {
      await Promise.all(this.#stages.map((stage) => this.#runStage(stage)));
    } finally {
      clearInterval(timer);
    }
    tellStatus();
  }

  async #runStage(stage: Stage): Promise<void> {
    const drivers = this.#drivers.get(stage)!, inlets = stage.inputs.map((channel) => this.#inlets.get(channel)!);
    const steps: Step[] = stage.steps.slice(stage.gathering === "produce" ? 1 : 0).map((step) =>
      step === "primer" ? new PrimerStep() : new ActorStep(drivers.get(step)!, this.#complainer(step))
    );
    const scatter = this.#scatter(stage), needed = !this.#setup.nodes[stage.head].optional;
    let ended = false;
    const push = async (message: Message, step: number): Promise<void> => {
      if (step < steps.length) { for (const next of await steps[step].handle(message)) await push(next, step + 1); }
      else ended = isEnd(message), this.#cutShort ||= needed && isCutShort(message), await scatter(message);
    };
    for await (const message of this.#gather(stage, inlets)) {
      await push(message, 0);
      if (ended) break;
    }
    discardForEver(inlets);
  }

  #gather(stage: Stage, inlets: Inlet[]): Gather {
    const { nodes, placement: { solitary }, limits } = this.#setup, complain = this.#complainer(stage.head);
    const driver = this.#drivers.get(stage)!.get(stage.head);
    if (stage.gathering === "produce") return produce(driver!, () => this.#stopAt, complain);
    if (stage.gathering === "restore") return restoreOrder(inlets);
    if (stage.gathering === "any") return takeAny(inlets);
    const names = inputNames(nodes, nodes[stage.head]);
    const inputs = inlets.map((inlet, index) => ({
      name: names[index],
      inlet,
      offset: driver?.state.timeOffsets?.[index] ?? 0,
      solitary: solitary[nodes[stage.head].inputs[index]] && this.#feedsOne(stage.inputs[index]),
    }));
    return new Merge(inputs, this.#pool, limits.mergeBytes, complain).messages();
  }

  #feedsOne(channel: number): boolean {
    const { stages, channels } = this.#setup.placement;
    return stages[channels[channel].from].outputs.length === 1;
  }

  #scatter(stage: Stage): Scatter {
    const { nodes, placement: { stages, channels, solitary } } = this.#setup;
    const routes = stage.outputs.map((channel) => ({
      outlet: this.#outlets.get(channel)!,
      lossy: channels[channel].lossy,
      crystal: nodes[stages[channels[channel].to].head].crystal!,
    }));
    if (stage.scattering === "all") return toAll(routes, this.#pool);
    if (stage.scattering === "deal") return dealTo(routes.map(({ outlet }) => outlet));
    const split = new Split(routes, this.#pool, emptyAccount(), solitary[stage.split!]);
    this.#splits.set(stage, split);
    return split.scatter;
  }

  #allDrivers(): [number, ActorHandle][] {
    return [...this.#drivers.values()].flatMap((drivers) => [...drivers]);
  }

  #status(): Status {
    const { nodes, placement: { stages, channels } } = this.#setup;
    const drivers = this.#allDrivers(), splits = [...this.#splits];
    return {
      accounts: [...drivers, ...splits.map(([stage, split]) => [stage.split!, split] as const)]
        .map(([node, { account }]) => [node, account]),
      routed: splits.flatMap(([stage, { routed }]) =>
        routed.map((
          frames,
          output,
        ): Status["routed"][number] => [stage.split!, stages[channels[stage.outputs[output]].to].head, frames])
      ),
      fractions: drivers.filter(([node]) => nodes[node].inputs.length === 0).map(([, { state }]) =>
        state.progress ?? NaN
      ),
      cutShort: this.#cutShort,
    };
  }
}
