// From a `use` in a topology to a checked manifest, with the plugin's package in the cache.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { maxSatisfying, satisfies, sort, valid, validRange } from "semver";
import { InputError } from "../adf/error.ts";
import { concerning } from "../sdk/errors.ts";
import { type Setting, textOf } from "../sdk/setting.ts";
import { hashOf } from "../storage/cache.ts";
import type { ActorEntry, PluginSources } from "../topology/plan.ts";
import { lockFileOf, type Pin, readPins, writePins } from "./lock.ts";
import { checkManifest } from "./manifest.ts";
import { PACKAGE_NAME, type PluginPackage, readPackage, storedPackage, storePackage } from "./package.ts";
import { openRegistry, readArchive } from "./registry.ts";

const MOST_VERSIONS_LISTED = 8;

/** A plugin's folder, or its .tgz package. */
export async function packageAt(path: string): Promise<PluginPackage> {
  if (path.endsWith(".tgz") && existsSync(path)) return readPackage(await readArchive(path));
  return await (await import("./source.ts")).packSource(path);
}

function parseUse(use: string): { name: string; range: string } {
  const [, name, range] = /^(@?[^@]+)@(.+)$/.exec(use) ?? [];
  if (name && PACKAGE_NAME.test(name) && validRange(range)) return { name, range };
  throw new InputError(
    'give a package with a range of versions, as in "@lab/gate@^1.2", or a path that starts with ./',
  );
}

/** The pinned release, or else the newest in the range. */
async function download(use: string, { file, registry: place }: PluginSources, pin?: Pin): Promise<PluginPackage> {
  if (!place) throw new InputError('the topology has no "registry" to get it from: give a URL or a folder');
  const { name, range } = parseUse(use), registry = openRegistry(textOf(place, "registry"), place.folder);
  const releases = await registry.releases(name),
    versions: string[] = sort([...releases.keys()].filter((text) => valid(text) === text));
  const version = pin?.version ?? maxSatisfying(versions, range), release = releases.get(version);
  if (!release) {
    const known = versions.length > 0 ? `has ${versions.slice(-MOST_VERSIONS_LISTED).join(", ")}` : `has no ${name}`;
    throw new InputError(
      `${pin ? `the locked version ${version} is gone` : "no version fits"}: ${registry.place} ${known}`,
    );
  }
  const archive = await release.download(), hash = hashOf(archive), wanted = pin?.hash ?? release.hash ?? hash;
  if (hash !== wanted) {
    throw new InputError(
      `version ${version} from ${registry.place} has the hash ${hash}, but ${
        pin ? lockFileOf(file) : "the registry"
      } says ${wanted}. It has been changed, so it is refused.`,
    );
  }
  return checkIdentity(readPackage(archive), name, version);
}

function checkIdentity(plugin: PluginPackage, name: string, version: string): PluginPackage {
  if (plugin.name === name && plugin.version === version) return plugin;
  throw new InputError(`the package that stands for ${name}@${version} is ${plugin.name}@${plugin.version}`);
}

async function published(use: string, sources: PluginSources, renew: boolean): Promise<PluginPackage> {
  const { name, range } = parseUse(use), lock = lockFileOf(sources.file), pin = renew ? undefined : readPins(lock)[use];
  if (pin && !satisfies(pin.version, range)) {
    throw new InputError(`${lock} pins it to ${pin.version}, which does not fit`);
  }
  const stored = pin && await storedPackage(pin.hash);
  if (stored) return checkIdentity(stored, name, pin.version);
  const plugin = await download(use, sources, pin), { version, hash } = plugin;
  if (pin) return plugin;
  checkManifest(plugin.manifest);
  const pins = readPins(lock);
  if (pins[use]?.version === version && pins[use].hash !== hash) {
    throw new InputError(`version ${version} has been changed since ${lock} pinned it, so it is refused`);
  }
  writePins(lock, { ...pins, [use]: { version, hash } });
  return plugin;
}

/** With `renew`, a package moves to the newest version in its range, whatever the lock file says. */
export function resolvePlugin(setting: Setting, sources: PluginSources, renew = false): Promise<ActorEntry> {
  const use = textOf(setting, "use"), isPath = /^(\.\.?(\/|$)|\/)/.test(use);
  return concerning(`${setting.where}: the plugin ${use}`, async () => {
    const plugin = await (isPath ? packageAt(resolve(setting.folder, use)) : published(use, sources, renew));
    const { name, version, hash } = plugin, manifest = checkManifest(plugin.manifest);
    await storePackage(plugin);
    return { plugin: { name, version, hash }, manifest };
  });
}
