// One run, as an agent serves it.
import { InputError } from "../adf/error.ts";
import { nodesOn, threadsOf } from "../engine/placement.ts";
import type { Notice } from "../engine/protocol.ts";
import type { Spans } from "../engine/venue.ts";
import { readPackage, storePackage } from "../plugins/package.ts";
import { replacePaths } from "../sdk/access.ts";
import { cacheFolder } from "../storage/cache.ts";
import { within } from "../storage/folders.ts";
import { Paths, refuseOverwriting } from "../topology/paths.ts";
import type { ActorEntry, PlanNode } from "../topology/plan.ts";
import type { Bounds } from "./bounds.ts";
import type { Connection } from "./connection.ts";
import { type Bundle, Depot, isInCache } from "./depot.ts";
import { type Assignment, type News, Shares, type ShareService } from "./share.ts";
import { stampOf } from "./stamps.ts";

/** What comes by hash. */
export interface Cargo {
  /** The SHA-256 of each package. */
  plugins: string[];
  bundles: Bundle[];
}

export interface AgentService extends ShareService {
  /** Those that it may read, and that are there as the run sees them. */
  sees(stamps: [path: string, stamp: string][]): string[];
  mayWrite(paths: string[]): string[];
  lacks(hashes: string[]): string[];
  start(assignment: Assignment, cargo: Cargo, force: boolean): Promise<Spans>;
  end(): void;
}

/** What a run hears from an agent, by the address of the share. */
export type RunService = { [Name in keyof News]: (address: string, ...given: Parameters<News[Name]>) => void };

const RUNTIME = new URL("../", import.meta.url).href;

/** The program may lie in another folder here. Only the monitor's probes are loaded. */
function localProbe(url: string): string {
  const [, path] = /\/(monitor\/\w+\/probe\.ts)$/.exec(url) ?? [];
  if (!path) throw new InputError(`${url} is not one of its probes`);
  return RUNTIME + path;
}

export class Visit implements AsyncDisposable {
  #shares: Shares;
  #depot: Depot;
  /** By the path in the plan. */
  #standIns = new Map<string, string>();

  constructor(connection: Connection, private readonly bounds: Bounds) {
    this.#shares = new Shares(connection, { permits: bounds.permits });
    this.#depot = new Depot(connection);
  }

  service(run: () => RunService, end: () => void): AgentService {
    const { permits } = this.bounds, { command, cut, resume } = this.#shares.service;
    return {
      ...{ cut, resume, end },
      sees: (stamps) => stamps.flatMap(([path, stamp]) => permits(path, "read") && stampOf(path) === stamp ? path : []),
      mayWrite: (paths) => paths.filter((path) => permits(path, "write")),
      lacks: (hashes) => hashes.filter((hash) => !isInCache(hash)),
      start: (assignment, cargo, force) => this.#start(assignment, cargo, force, run()),
      command: (address, thread, given) =>
        command(address, thread, given.kind === "query" ? { ...given, probe: localProbe(given.probe) } : given),
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#shares[Symbol.asyncDispose]();
  }

  async #start(assignment: Assignment, cargo: Cargo, force: boolean, run: RunService): Promise<Spans> {
    const { setup, route: { machine, addresses } } = assignment, { placement } = setup, address = addresses[machine];
    for (const hash of cargo.plugins) {
      await storePackage(readPackage(await Deno.readFile(await this.#depot.fetch(hash))));
    }
    for (const bundle of cargo.bundles) this.#standIns.set(bundle.path, await this.#depot.unpack(bundle));

    const nodes = await this.#withOwnActors(setup.nodes), paths = new Paths("/");
    for (const node of new Set(threadsOf(placement, machine).flatMap((thread) => nodesOn(placement, thread)))) {
      nodes[node] = this.#admit(nodes[node], paths);
    }
    paths.refuseOutputsThatAreInputs();
    if (!force) refuseOverwriting(paths.outputs);

    const news: News = {
      hear: (thread, notice) => this.#retell(notice).forEach((told) => run.hear(address, thread, told)),
      lose: (message, subject) => run.lose(address, message, subject),
      log: (line) => run.log(address, line),
    };
    const own = { ...setup, nodes, probes: setup.probes?.map(localProbe) };
    return await this.#shares.start({ ...assignment, setup: own }, news, paths.outputs);
  }

  async #withOwnActors(planned: PlanNode[]): Promise<PlanNode[]> {
    const actors = new Map<string, ActorEntry | undefined>(), nodes = [];
    for (const node of planned) {
      const key = JSON.stringify([node.use, node.actor && (node.actor.plugin?.hash ?? "")]);
      if (!actors.has(key)) actors.set(key, await this.bounds.actorOf(node));
      nodes.push({ ...node, actor: actors.get(key) });
    }
    return nodes;
  }

  /** Checks its paths as planning did on the run's machine, and puts in the stand-ins. */
  #admit(node: PlanNode, paths: Paths): PlanNode {
    const standIns = this.#standIns, specs = node.actor!.manifest.options;
    this.bounds.check(node, (path) => standIns.has(path));
    const options = replacePaths(specs, node.options, (path, kind, series) => {
      if (kind === "outputFile") return paths.outputFile(path, series);
      if (kind === "outputFolder") return paths.outputFolder(path);
      return kind === "inputPath" && standIns.get(path) || paths.inputPath(path, "/");
    });
    return { ...node, options };
  }

  /** The run knows files by the names in its plan, and nothing of this cache. */
  #retell(notice: Notice): Notice[] {
    const named = (text: string): string =>
      [...this.#standIns].reduce((told, [path, standIn]) => told.replaceAll(standIn, () => path), text);
    if (notice.kind === "warning") return [{ ...notice, message: named(notice.message) }];
    if (notice.kind === "failure") {
      return [{ ...notice, failure: { ...notice.failure, message: named(notice.failure.message) } }];
    }
    if (notice.kind !== "file") return [notice];
    const path = named(notice.file.path);
    return within(cacheFolder(), path) === undefined ? [{ ...notice, file: { ...notice.file, path } }] : [];
  }
}
