// What an agent lets a run do. It trusts nothing in the plan that says which code runs or what that may touch.
import { isAbsolute, resolve } from "node:path";
import { InputError } from "../adf/error.ts";
import { checkManifest } from "../plugins/manifest.ts";
import { storedPackage } from "../plugins/package.ts";
import { isSpecialPath, joinAccess, pathsIn } from "../sdk/access.ts";
import { isFolder, within } from "../storage/folders.ts";
import { realPathOf } from "../storage/links.ts";
import { namesOf } from "../storage/output_file.ts";
import type { ActorEntry, Library, PlanNode } from "../topology/plan.ts";

export interface Allowance {
  read?: string[];
  /** They can be read too. */
  write?: string[];
  allowNet?: boolean;
}

function realFolder(given: string): string {
  if (!isFolder(given)) throw new InputError(`${given} is not a folder`);
  const folder = realPathOf(resolve(given));
  if (isSpecialPath(folder)) {
    throw new InputError(`a worker cannot be confined to ${given}, or any folder in /dev, /proc or /sys`);
  }
  return folder;
}

export class Bounds {
  #folders: Record<"read" | "write", string[]>;

  constructor(private readonly allowance: Allowance, private readonly library: Library) {
    const { read = [], write = [] } = allowance;
    this.#folders = { read: [...read, ...write].map(realFolder), write: write.map(realFolder) };
  }

  /** A link counts as where it leads. */
  permits = (path: string, use: "read" | "write"): boolean => {
    if (!isAbsolute(path) || path !== resolve(path) || isSpecialPath(path)) return false;
    const real = realPathOf(path);
    return !isSpecialPath(real) && this.#folders[use].some((folder) => within(folder, real) !== undefined);
  };

  /** The agent's own code for the node: a built-in actor by its name, or a plugin by its hash. */
  async actorOf({ use, actor }: PlanNode): Promise<ActorEntry | undefined> {
    if (!actor) return undefined;
    if (!actor.plugin && this.library.names.includes(use)) return await this.library.entry(use);
    const stored = actor.plugin && await storedPackage(actor.plugin.hash);
    if (!stored) throw new InputError(`it has no actor "${use}"`);
    const { name, version, hash, manifest } = stored;
    return { plugin: { name, version, hash }, manifest: checkManifest(manifest) };
  }

  /** Refuses a node that would step outside. The paths that are `brought` came by hash. */
  check({ name, actor, options, sandbox }: PlanNode, brought: (path: string) => boolean): void {
    const { manifest, plugin } = actor!, paths = pathsIn(manifest.options, options);
    const grant = joinAccess(plugin ? [sandbox!.grant] : []);
    const wanted = {
      read: [...paths.inputFiles, ...paths.inputPath.filter((path) => !brought(path)), ...grant.read],
      write: [...paths.outputFile.flatMap(namesOf), ...paths.outputFolder, ...grant.write],
    };
    for (const use of ["read", "write"] as const) {
      const path = wanted[use].find((path) => !this.permits(path, use));
      if (path !== undefined) {
        throw new InputError(`${name} would ${use} ${path}, which is outside its --${use} folders`);
      }
    }
    const never = (["env", "run", "ffi"] as const).find((capability) => grant[capability].length > 0);
    if (never) throw new InputError(`${name} is granted ${never}, which no plugin gets on an agent`);
    if (!this.allowance.allowNet && (plugin ? grant.net.length > 0 : manifest.capabilities.net)) {
      throw new InputError(`${name} would use the network, which needs --allow-net`);
    }
  }
}
