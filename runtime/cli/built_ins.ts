// The actors and topologies that ship with the program. Each is loaded only when it is named.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Actor, InputError, suggest } from "../sdk/mod.ts";
import { type Manifest, manifestOf } from "../sdk/manifest.ts";
import type { ActorEntry, Library, PlanNode } from "../topology/plan.ts";

const ACTORS = new URL("../../actors/", import.meta.url);
const TOPOLOGIES = new URL("../../topologies/", import.meta.url);

const namesIn = (folder: URL): string[] => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();

/** Actors that are trusted to be loaded into this process. */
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

  survey = async ({ use, options }: PlanNode): Promise<number[] | undefined> =>
    (await this.actor(use)).survey?.(options);

  async manifests(): Promise<Map<string, Manifest>> {
    return new Map(
      await Promise.all(this.names.map(async (name) => [name, (await this.entry(name)).manifest] as const)),
    );
  }
}

export const builtInModules = (): Map<string, string> =>
  new Map(namesIn(ACTORS).map((name) => [name, new URL(`${name}/mod.ts`, ACTORS).href]));

export const builtInActors = (): TrustedActors => new TrustedActors(builtInModules());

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
