// Starts the actors of one thread, here or in their sandboxes, and gives each its context.
import { crc32 } from "node:zlib";
import { BatchPool, Catalogue } from "../adf/mod.ts";
import type { SandboxClient } from "../plugins/sandbox/client.ts";
import type { Actor } from "../sdk/actor.ts";
import { type ActorHandle, type Circumstances, Driver } from "../sdk/driver.ts";
import { frameTypesOf, recordsAmong } from "../sdk/manifest.ts";
import { inputNames, inputTypesOf, isLive } from "../topology/plan.ts";
import type { Notice, Setup } from "./protocol.ts";
import type { SandboxedNodes } from "./sandboxes.ts";

const LEAST_BATCH_BYTES = 1000;

type Needed = Pick<Setup, "run" | "nodes" | "placement" | "sandboxes">;

export class Starter {
  readonly pool: BatchPool;
  readonly catalogue: Catalogue;
  #sandboxes = new Map<SandboxedNodes, SandboxClient>();
  #started = new Set<number>();

  static async load(setup: Needed, tell: (notice: Notice) => void): Promise<Starter> {
    const modules = [...new Set(setup.nodes.flatMap(({ actor }) => actor?.module ?? []))];
    const actors = await Promise.all(
      modules.map(async (url): Promise<[string, Actor]> => [url, (await import(url)).default]),
    );
    return new Starter(setup, new Map(actors), tell);
  }

  private constructor(
    private readonly setup: Needed,
    private readonly actors: Map<string, Actor>,
    private readonly tell: (notice: Notice) => void,
  ) {
    const { nodes, placement } = setup;
    // A live run's chunks wait for the hold-off anyway, and small batches could make it fall behind.
    const preferred = nodes.some(isLive)
      ? []
      : nodes.map(({ actor, options }) => actors.get(actor?.module ?? "")?.preferredBatchBytes?.(options) ?? Infinity);
    this.pool = new BatchPool(
      Math.min(placement.batchBytes, Math.max(LEAST_BATCH_BYTES, Math.floor(Math.min(...preferred)))),
    );
    const manifests = new Set(nodes.flatMap(({ actor }) => actor?.plugin ? actor.manifest : []));
    const records = recordsAmong([...manifests].flatMap(({ needs, gives }) => [...needs, ...gives]));
    this.catalogue = new Catalogue([...[...actors.values()].flatMap(frameTypesOf), ...records]);
  }

  /** `seen` gives how many transitions the actor has had. */
  async start(node: number, seen: () => number): Promise<ActorHandle> {
    const planned = this.setup.nodes[node], { module } = planned.actor!, context = this.#context(node, seen);
    if (module) return await Driver.start(this.actors.get(module)!, context, this.pool, planned.policy);
    const [{ SandboxClient }, { SandboxedDriver }] = await Promise.all([
      import("../plugins/sandbox/client.ts"),
      import("../plugins/sandbox/driver.ts"),
    ]);
    const link = this.setup.sandboxes.find(({ nodes }) => nodes.includes(node))!;
    let client = this.#sandboxes.get(link) ?? await SandboxClient.forRun(link, planned, this.pool);
    // Only a restart gets a new process, or a plugin that hangs in its start would do so for each of an `each`.
    if (this.#started.has(node)) client = await client.alive();
    this.#sandboxes.set(link, client), this.#started.add(node);
    return await SandboxedDriver.start(client, planned, context);
  }

  /** Throws for what a built-in actor can find wrong without a run. */
  async check(node: number): Promise<void> {
    const check = this.actors.get(this.setup.nodes[node].actor?.module ?? "")?.check, seen = (): number => 0;
    await (check === "start" ? this.start(node, seen) : check?.(this.#context(node, seen)));
  }

  /** Stands in for an optional actor that could not start: the run begins, and its stream ends as any failed one's. */
  failing(cause: unknown): ActorHandle {
    const hooks = { beginRun: () => Promise.reject(cause) };
    return new Driver({ summary: "", start: () => hooks }, hooks, this.pool);
  }

  #context(node: number, seen: () => number): Circumstances {
    const { nodes } = this.setup, { name, options } = nodes[node], { tell } = this;
    return {
      name,
      options,
      inputs: inputNames(nodes, nodes[node]),
      inputTypes: inputTypesOf(nodes, nodes[node]),
      catalogue: this.catalogue,
      run: this.setup.run,
      requestChunk: () => tell({ kind: "chunk", seen: seen() }),
      warn: (message) => tell({ kind: "warning", node, message }),
      report: (activity, fraction) => tell({ kind: "activity", activity, fraction }),
      source(path, unit): number {
        // A checksum needs no agreement between threads; the second term all but rules out a clash.
        const source = 1 + crc32(path) + 2 ** 32 * (crc32(path.repeat(2)) >>> 12);
        tell({ kind: "source", source, path, unit });
        return source;
      },
    };
  }
}
