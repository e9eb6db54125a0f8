// The actors and topologies that ship with the program. Each is loaded only when it is named.
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../package.json" with { type: "json" };
import { type Actor, InputError, suggest } from "../sdk/mod.ts";
import { type Manifest, manifestOf } from "../sdk/manifest.ts";
import type { Setting } from "../sdk/setting.ts";
import { hashOf } from "../storage/cache.ts";
import type { ActorEntry, Library, PlanNode, PluginIdentity, PluginSources } from "../topology/plan.ts";

const ACTORS = new URL("../../actors/", import.meta.url);
const TOPOLOGIES = new URL("../../topologies/", import.meta.url);

const namesIn = (folder: URL): string[] => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();

/** Actors that are trusted to be loaded into this process. Of a plugin, only the manifest is. */
export class TrustedActors implements Library {
  readonly names: string[];
  #entries = new Map<string, ActorEntry>();

  /** `modules` gives the URL for each name. */
  constructor(private readonly modules: Map<string, string>) {
    this.names = [...modules.keys()];
  }

  async actor(use: string): Promise<Actor> {
    return (await import(this.modules.get(use)!)).default;
  }

  async entry(use: string): Promise<ActorEntry> {
    if (!this.#entries.has(use)) {
      this.#entries.set(use, { module: this.modules.get(use)!, manifest: manifestOf(await this.actor(use)) });
    }
    return this.#entries.get(use)!;
  }

  async plugin(use: Setting, sources: PluginSources): Promise<ActorEntry> {
    return await (await import("../plugins/resolve.ts")).resolvePlugin(use, sources);
  }

  survey = async ({ use, actor, options }: PlanNode): Promise<number[] | undefined> =>
    actor!.plugin ? undefined : (await this.actor(use)).survey?.(options);

  async shareable({ use, actor, options }: PlanNode): Promise<boolean> {
    return !actor!.plugin && (await this.actor(use)).shareable?.(options) === true;
  }

  async manifests(): Promise<Map<string, Manifest>> {
    return new Map(
      await Promise.all(this.names.map(async (name) => [name, (await this.entry(name)).manifest] as const)),
    );
  }
}

export const builtInModules = (): Map<string, string> =>
  new Map(
    namesIn(ACTORS).filter((name) => !name.includes(".")).map((name) => [name, new URL(`${name}/mod.ts`, ACTORS).href]),
  );

export const builtInActors = (): TrustedActors => new TrustedActors(builtInModules());

let programHash: string | undefined;

function hashProgram(): string {
  const root = fileURLToPath(new URL("../", ACTORS));
  // Every run pays for this, and a glob takes six times as long.
  const files = ["actors", "kernels", "runtime"]
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && !/^\.|(_test\.ts|\.md)$/.test(entry.name))
    .map(({ parentPath, name }) => join(parentPath, name));
  return hashOf(...[...files.sort(), join(root, "deno.lock")].map((file) => Deno.readFileSync(file)));
}

/** A built-in actor depends on all of the program's sources, and so has their hash. */
export const identityOf = (actor?: ActorEntry): PluginIdentity =>
  actor?.plugin ?? { name: project.name, version: project.version, hash: programHash ??= hashProgram() };

export const isShipped = (topology: string): boolean =>
  dirname(Deno.realPathSync(topology)) === Deno.realPathSync(TOPOLOGIES);

/** A bare name such as `demo` means the shipped topology, unless a file has that name. */
export function findTopology(name: string): string {
  if (existsSync(name) && !Deno.statSync(name).isDirectory) return name;
  if (!/^[\w-]+$/.test(name)) {
    throw new InputError(existsSync(name) ? `${name} is a folder, not a topology` : `${name} does not exist`);
  }
  const shipped = namesIn(TOPOLOGIES).filter((file) => file.endsWith(".yaml")).map((file) =>
    file.slice(0, -".yaml".length)
  );
  if (!shipped.includes(name)) {
    throw new InputError(`"${name}" is neither a file nor a shipped topology. ${suggest(name, shipped)}`);
  }
  return fileURLToPath(new URL(`${name}.yaml`, TOPOLOGIES));
}
