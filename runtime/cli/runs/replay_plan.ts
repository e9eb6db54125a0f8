// Turns a run's record back into a plan, whose outputs all lie in a new folder.
import { dirname, join, resolve } from "node:path";
import { InputError } from "../../adf/error.ts";
import { type PathKind, pathsIn, replacePaths } from "../../sdk/access.ts";
import { vocabularyOf } from "../../sdk/manifest.ts";
import { readOptions, withoutNulls } from "../../sdk/read_options.ts";
import { settingOf } from "../../sdk/setting.ts";
import type { RecordedNode, RunEntry } from "../../storage/catalogue/entry.ts";
import type { Locate } from "../../storage/catalogue/locate.ts";
import { standInsFor } from "../../storage/catalogue/stand_ins.ts";
import { within } from "../../storage/folders.ts";
import { runName } from "../../storage/run/names.ts";
import type { ActorEntry, Plan, PlanNode } from "../../topology/plan.ts";
import { builtInActors } from "../built_ins.ts";

const READER = "adf-reader";

interface StandIn {
  /** The run's folder, where it was written. */
  folder: string;
  streams: string[];
  /** The files that the producer read, which are not needed now. */
  inputs: string[];
}

export interface Replay {
  plan: Plan;
  /** Each output of the run, and that of the replay. */
  outputs: Map<string, string>;
  /** By the producer's name. */
  standIns: Map<string, StandIn>;
}

/** An option that the actor has gained since takes its default. */
function completed(node: Pick<RecordedNode, "name" | "options">, { manifest }: ActorEntry): Record<string, unknown> {
  const lost = Object.keys(node.options).find((name) => !(name in manifest.options));
  if (lost) throw new InputError(`the actor of ${node.name} has changed: it no longer has the option "${lost}"`);
  const gained = Object.entries(manifest.options).filter(([name]) => !(name in node.options));
  const unchanged = (path: string): string => path;
  const defaults = readOptions(Object.fromEntries(gained), settingOf({}, "the record", "."), node.name, {
    ...{ ...vocabularyOf([manifest]), inputs: [] },
    ...{ inputPath: unchanged, inputFiles: (path) => [path], outputFile: unchanged, outputFolder: unchanged },
  });
  return { ...defaults, ...withoutNulls(node.options) };
}

/** A plugin is the very package that the run used, if the cache still has it. */
async function actorOf(
  { setup, topology }: RunEntry,
  { use, where }: RecordedNode,
  locate: Locate,
): Promise<ActorEntry> {
  const library = builtInActors(), { plugin, version, hash } = setup.versions[use];
  if (!plugin) {
    if (library.names.includes(use)) return await library.entry(use);
    throw new InputError(`this agaflow has no actor "${use}"; the run used agaflow ${version}`);
  }
  const [{ storedPackage }, { checkManifest }] = await Promise.all([
    import("../../plugins/package.ts"),
    import("../../plugins/manifest.ts"),
  ]);
  const stored = await storedPackage(hash), file = locate(topology);
  if (stored) return { plugin: { name: plugin, version, hash }, manifest: checkManifest(stored.manifest) };
  if (/^[./]/.test(use)) return await library.plugin({ value: use, where, folder: dirname(file) }, { file });
  throw new InputError(`${plugin}@${version} is no longer in the cache. "agaflow validate ${file}" fetches it again.`);
}

/** Leaves out the recorders of the streams that are being read, unless they are all that a stream goes to. */
function withoutCopies(nodes: PlanNode[], standIns: Replay["standIns"]): PlanNode[] {
  const needed = new Set<number>(),
    isLast = (node: number): boolean => !nodes.some(({ inputs }) => inputs.includes(node));
  const keep = (node: number): void => {
    if (!needed.has(node)) needed.add(node), nodes[node].inputs.forEach(keep);
  };
  const copies = new Set([...standIns.values()].flatMap(({ streams }) => streams));
  nodes.forEach(({ name }, node) => copies.has(name) || !isLast(node) || keep(node));
  nodes.forEach(({ name }, node) => {
    if (needed.has(node) || !standIns.has(name)) return;
    nodes.forEach((other, recorder) => standIns.get(name)!.streams.includes(other.name) && keep(recorder));
  });
  const kept = [...needed].sort((a, b) => a - b);
  return kept.map((node) => ({ ...nodes[node], inputs: nodes[node].inputs.map((input) => kept.indexOf(input)) }));
}

export async function planReplay(entry: RunEntry, locate: Locate, out: string): Promise<Replay> {
  const outputs: Replay["outputs"] = new Map(), standIns: Replay["standIns"] = new Map(), nodes: PlanNode[] = [];
  const actors = new Map<string, ActorEntry>();
  const actorFor = async (node: RecordedNode): Promise<ActorEntry> =>
    actors.get(node.use) ?? actors.set(node.use, await actorOf(entry, node, locate)).get(node.use)!;
  const place = (path: string, kind: PathKind): string => {
    if (kind === "inputPath" || kind === "inputFiles") return locate(path);
    const inside = resolve(join(out, within(entry.out, path) ?? path));
    if (kind === "outputFile") outputs.set(path, inside);
    return inside;
  };

  for (const [index, recorded] of entry.setup.nodes.entries()) {
    // What is dropped depends on the moment, so a replay drops nothing.
    const node = { ...recorded, lossy: false } as RecordedNode & PlanNode;
    nodes.push(node);
    if (!entry.setup.versions[node.use]) continue;
    let actor = await actorFor(recorded), options = completed(node, actor);
    const inputs = pathsIn(actor.manifest.options, options).inputFiles;
    const recorders = node.inputs.length === 0 ? standInsFor(entry, index, inputs.map(locate)) : [];
    if (recorders.length > 0) {
      const recorder = await actorFor(recorders[0]), streams = recorders.map(({ name }) => name);
      const [parent] = pathsIn(recorder.manifest.options, completed(recorders[0], recorder)).outputFolder;
      const folder = join(parent, runName(entry.number));
      standIns.set(node.name, { folder, streams, inputs });
      actor = await builtInActors().entry(READER);
      options = completed({ name: node.name, options: { files: [folder], streams, allow_empty: true } }, actor);
      Object.assign(node, { use: READER, sandbox: undefined });
    }
    if (node.sandbox?.grant.write?.length) {
      throw new InputError(`${node.name} may write to ${node.sandbox.grant.write[0]}, so a replay could overwrite it`);
    }
    Object.assign(node, { actor, options: replacePaths(actor.manifest.options, options, place) });
  }
  const plan = { file: entry.topology, out, nodes: withoutCopies(nodes, standIns), outputs: [...outputs.values()] };
  return { plan, outputs, standIns };
}
