// A run's entry in the catalogue. A catalogue that cannot be written is worth a warning, and never the run.
import { hostname } from "node:os";
import { resolve } from "node:path";
import { type CalibrationSettings, DEFAULT_TAG } from "../../../kernels/calibration/options.ts";
import project from "../../../package.json" with { type: "json" };
import type { Account } from "../../adf/mod.ts";
import { pathsIn } from "../../sdk/access.ts";
import { concerning } from "../../sdk/errors.ts";
import { cacheFolder, fileDigest } from "../../storage/cache.ts";
import { type OpenEntry, RunCatalogue } from "../../storage/catalogue/catalogue.ts";
import type { ActorVersion, PinnedConditions, RunSetup } from "../../storage/catalogue/entry.ts";
import { Conditions } from "../../storage/conditions/database.ts";
import { type Fingerprint, readChecksum, withFingerprints } from "../../storage/fingerprints.ts";
import { isFile, isFolder, within } from "../../storage/folders.ts";
import { listRunFiles } from "../../storage/run/names.ts";
import { isLive, type Plan, type PlanNode } from "../../topology/plan.ts";
import { identityOf } from "../built_ins.ts";
import type { RunReport } from "../run_report.ts";

export interface RecordSettings {
  /** By default, the one in the plan's output folder. */
  catalogue?: string;
  warn(text: string): void;
  /** Of a run that reproduces another. */
  replays?: RunSetup["replays"] & { source: string };
}

export interface RunRecord {
  number: number;
  /** For a run that was refused, or interrupted, before its start. It leaves no file behind. */
  withdraw(): void;
  finish(report: RunReport): void;
}

const pathsOf = ({ actor, options }: PlanNode): ReturnType<typeof pathsIn> =>
  pathsIn(actor?.manifest.options ?? {}, actor ? options : {});

export const versionsOf = (nodes: PlanNode[]): Record<string, ActorVersion> =>
  Object.fromEntries(
    nodes.filter(({ actor }) => actor).map(({ use, actor }) => {
      const { version, hash } = identityOf(actor);
      return [use, { plugin: actor!.plugin?.name, version, hash }];
    }),
  );

function storedCalibration({ actor, options }: PlanNode): CalibrationSettings | undefined {
  const settings = options as CalibrationSettings;
  const declares = actor?.manifest.options.conditions?.kind === "group" && typeof settings.calibration === "string";
  return declares && Conditions.isAt(settings.calibration) ? settings : undefined;
}

/**
 * Writes the revisions into the plan, so that every copy of an actor sees the same files, also if it is restarted.
 * The function that it returns does the same with the run's number, once that is known.
 */
function pinConditions(nodes: PlanNode[]): (number: number) => PinnedConditions[] {
  // Files may hold the data of any run, so only the user can say which.
  const takesData = nodes.every((node) => node.inputs.length > 0 || pathsOf(node).inputFiles.length === 0);
  const known = new Map<string, Pick<PinnedConditions, "revision" | "digest">>();
  const pins = nodes.flatMap((node) => {
    const settings = storedCalibration(node);
    if (!settings) return [];
    const { calibration: database, conditions } = settings, { tag = DEFAULT_TAG, run, revision } = conditions;
    const key = JSON.stringify([database, tag, revision]);
    const pin = () => concerning(`${node.where}: ${node.group}`, () => new Conditions(database).pin(tag, revision));
    return { settings, pinned: { actor: node.group, database, tag, run, ...known.getOrInsertComputed(key, pin) } };
  });
  return (number) => {
    const all = pins.map(({ settings, pinned }) => {
      const { tag, revision, run = takesData ? number : undefined } = pinned;
      settings.conditions = { tag, run, revision };
      return { ...pinned, run };
    });
    return [...new Map(all.map((pinned) => [JSON.stringify(pinned), pinned])).values()];
  };
}

/** The files that options name one by one. Actors tell of those that they take from a folder. */
async function namedSettings(nodes: PlanNode[]): Promise<Fingerprint[]> {
  const paths = nodes.flatMap((node) =>
    pathsOf(node).inputPath.filter((path) => path !== storedCalibration(node)?.calibration)
  );
  const files: Fingerprint[] = [];
  await withFingerprints((file) => files.push(file), async () => {
    for (const path of new Set(paths.filter(isFile))) await fileDigest(path);
  });
  return files;
}

/**
 * What the actors told of, and what has to be read again: a plugin opens its files in its own process, and a
 * recorded run is known by its indexes, which have the checksums of its frames.
 */
export function filesOf({ nodes }: Plan, report: RunReport): Fingerprint[] {
  const told = new Set(report.files.map(({ path }) => path));
  const untold = (paths: string[]): string[] => [...new Set(paths)].filter((path) => !told.has(path) && isFile(path));
  const indexes = (path: string): string[] =>
    isFolder(path) ? listRunFiles(path).filter(({ chunk }) => chunk === undefined).map((index) => index.path) : [];
  const inputs = nodes.flatMap((node) =>
    pathsOf(node).inputFiles.flatMap((path) => node.actor!.plugin ? [path] : indexes(path))
  );
  return [
    // What is in the cache, such as a nominal basis, follows from the actor's code.
    ...report.files.filter(({ role, path }) => role !== "setting" || within(cacheFolder(), path) === undefined),
    ...untold(inputs).map((path) => readChecksum("input", path)),
    ...untold(report.outputs).map((path) => readChecksum("output", path)),
  ];
}

function finish(entry: OpenEntry, plan: Plan, report: RunReport): void {
  const { complete, interrupted, workers, seconds, failures, warnings, totals } = report;
  const accounts = report.actors.map((
    { in: taken, passed, consumed, rejected, created, out, trimmed, matched },
  ): Account => ({ in: taken, passed, consumed, rejected, created, out, trimmed, matched }));
  entry.close({
    state: complete ? "complete" : failures.length > 0 ? "failed" : "interrupted",
    frames: accounts.reduce((sum, { out }, node) => sum + (plan.nodes[node].inputs.length === 0 ? out : 0), 0),
    outcome: { interrupted, workers, seconds, failures: failures.map(({ text }) => text), warnings, accounts, totals },
    files: filesOf(plan, report),
  });
}

const foldersOf = (
  { out, nodes }: Plan,
): string[] => [...new Set([out, ...nodes.flatMap((node) => pathsOf(node).outputFolder)])];
const catalogueOf = ({ out }: Plan, file?: string): RunCatalogue =>
  file ? RunCatalogue.at(file) : RunCatalogue.inFolder(out);

/** The number that a run gets if no other takes it first. */
export const nextRunNumber = (plan: Plan, catalogue?: string): number =>
  catalogueOf(plan, catalogue).guessNumber(foldersOf(plan));

/**
 * Call it just before the run starts: it gives the run its number, and pins the conditions in the plan's options.
 * It throws only if the conditions are at fault, and has then written nothing.
 */
export async function recordRun(plan: Plan, settings: RecordSettings): Promise<RunRecord> {
  const { nodes, out } = plan, pin = pinConditions(nodes);
  const folders = foldersOf(plan), catalogue = catalogueOf(plan, settings.catalogue);
  const complain = (error: unknown): void =>
    settings.warn(`the catalogue has no full record of this run: ${(error as Error).message}`);
  const attempt = (write: () => void): void => {
    try {
      write();
    } catch (error) {
      complain(error);
    }
  };
  try {
    const { replays } = settings, topology = resolve(plan.file);
    const source = replays?.source ?? (isFile(topology) ? Deno.readTextFileSync(topology) : "");
    const setup = (number: number): RunSetup => ({
      ...{ agaflow: project.version, deno: Deno.version.deno, host: hostname(), command: Deno.args, source },
      conditions: pin(number),
      nodes: nodes.map((node) => ({ ...node, actor: undefined, carries: undefined, live: isLive(node) })),
      versions: versionsOf(nodes),
      catalogue: catalogue.path,
      replays: replays && { number: replays.number, catalogue: replays.catalogue },
    });
    const entry = catalogue.open({ topology, out, folders, setup, files: await namedSettings(nodes) });
    return {
      number: entry.number,
      withdraw: () => attempt(entry.withdraw),
      finish: (report) => attempt(() => finish(entry, plan, report)),
    };
  } catch (error) {
    complain(error);
    const number = catalogue.guessNumber(folders);
    pin(number);
    return { number, withdraw() {}, finish() {} };
  }
}
