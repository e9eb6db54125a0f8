// From a plugin's folder to its package.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import * as v from "valibot";
import { InputError } from "../adf/error.ts";
import { bundle, confined } from "./bundle.ts";
import { readKernel } from "./kernels.ts";
import { checkManifest } from "./manifest.ts";
import {
  Identity,
  KernelName,
  makeArchive,
  parseJson,
  type PluginCode,
  type PluginPackage,
  readPackage,
  SOURCE_ROOT,
} from "./package.ts";
import { inspect } from "./sandbox/inspect.ts";

const DOCUMENTS = ["README.md", "LICENSE"];
const Passed = v.optional(v.unknown());

/** Scripts and dependencies are not among these, so they never reach a package. */
const Project = v.object({
  ...Identity,
  ...{ description: Passed, keywords: Passed, author: Passed, license: Passed, repository: Passed, homepage: Passed },
  agaflow: v.optional(v.strictObject({ kernels: v.optional(v.record(KernelName, v.string()), {}) }), {}),
});

export interface PluginSource {
  /** A real path. */
  folder: string;
  about: Omit<v.InferOutput<typeof Project>, "agaflow">;
  /** Paths by name. */
  kernels: Record<string, string>;
}

/** A package name made from a folder's. */
export const nameFor = (folder: string): string =>
  basename(folder).toLowerCase().replace(/[^a-z\d._-]+/g, "-").replace(/^[._-]+/, "") || "plugin";

/** A folder with only a mod.ts will do, for trying something out. */
export function readSource(path: string): PluginSource {
  if (!existsSync(join(path, "mod.ts"))) {
    throw new InputError(
      existsSync(path) ? "a plugin is a folder with a mod.ts, or a .tgz package" : "it does not exist",
    );
  }
  const folder = Deno.realPathSync(path);
  if (!existsSync(join(folder, "package.json"))) {
    return { folder, about: { name: nameFor(folder), version: "0.0.0" }, kernels: {} };
  }
  const { agaflow, ...about } = parseJson(Project, Deno.readFileSync(confined(folder, "package.json")), "package.json");
  return { folder, about, kernels: agaflow.kernels };
}

/** `entry` is the text of a module in the plugin's folder. */
export async function compile(
  { folder, kernels }: PluginSource,
  entry: string,
  sourceRoot: string,
): Promise<PluginCode> {
  const compiled = new Map<string, Uint8Array>();
  for (const [name, path] of Object.entries(kernels)) compiled.set(name, await readKernel(folder, path));
  return { code: await bundle(folder, entry, sourceRoot), kernels: compiled };
}

export async function packSource(path: string): Promise<PluginPackage> {
  const source = readSource(path), { folder, about } = source;
  const plugin = await compile(source, 'export { default } from "./mod.ts";', SOURCE_ROOT);
  const manifest = checkManifest(await inspect(plugin, `${about.name}@${about.version}`));
  const documents = DOCUMENTS.filter((name) => existsSync(join(folder, name)))
    .map((name): [string, Uint8Array] => [name, Deno.readFileSync(confined(folder, name))]);
  const described = { ...about, description: about.description ?? manifest.summary };
  return readPackage(await makeArchive(described, manifest, plugin, new Map(documents)));
}
