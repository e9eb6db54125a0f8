// Reproduces a run: checks what it rests on, runs it again, and compares the checksums.
import { resolve } from "node:path";
import { InputError } from "../../adf/error.ts";
import { formatCount } from "../../sdk/format.ts";
import type { RunEntry } from "../../storage/catalogue/entry.ts";
import { changeOf, type Locate, locator } from "../../storage/catalogue/locate.ts";
import { Conditions } from "../../storage/conditions/database.ts";
import type { Fingerprint } from "../../storage/fingerprints.ts";
import { namesOf } from "../../storage/output_file.ts";
import { numberInSeries, pathInSeries } from "../../storage/output_series.ts";
import { RunFolder } from "../../storage/run/folder.ts";
import { runName, streamLabel } from "../../storage/run/names.ts";
import { freeName } from "../../topology/paths.ts";
import { EXIT, formatTable, print, printJson, warn } from "../common.ts";
import { refuseFilledFolder } from "../outputs.ts";
import { runPlan } from "../run/execute.ts";
import { filesOf, versionsOf } from "../run/record.ts";
import type { RunReport } from "../run_report.ts";
import { type CatalogueFlags, catalogueOf } from "./flags.ts";
import { planReplay, type Replay } from "./replay_plan.ts";

export interface ReplayFlags extends CatalogueFlags {
  out?: string;
  workers: number;
}

interface Comparison {
  path: string;
  verdict: "same" | "different" | "not on record" | "not written";
  original?: Fingerprint;
  replayed?: Fingerprint;
}

const MOST_CHANGES_LISTED = 10;

/** What the replay will read. A stream's index has the checksums of its frames, which the reader checks. */
async function needed({ files }: RunEntry, { standIns }: Replay, locate: Locate): Promise<Fingerprint[]> {
  const unused = new Set([...standIns.values()].flatMap(({ inputs }) => inputs)), indexes: string[] = [];
  for (const { folder, streams } of standIns.values()) {
    const run = await RunFolder.open(locate(folder)), own = run.streams.filter(({ name }) => streams.includes(name));
    indexes.push(...own.map(({ indexPath }) => indexPath));
  }
  return files.filter(({ role, path }) =>
    role === "setting" || role === "input" && !unused.has(path) || indexes.includes(locate(path))
  );
}

async function refuseChanges(entry: RunEntry, replay: Replay, locate: Locate): Promise<void> {
  const found = entry.setup.conditions.map((pinned) => new Conditions(locate(pinned.database)).changeSince(pinned));
  for (const file of await needed(entry, replay, locate)) found.push(await changeOf(file, locate(file.path)));
  const changes = [...new Set(found.filter(Boolean))], unlisted = changes.length - MOST_CHANGES_LISTED;
  if (changes.length === 0) return;
  throw new InputError([
    `run ${entry.number} cannot be replayed, since its inputs are not as they were:`,
    ...changes.slice(0, MOST_CHANGES_LISTED),
    ...unlisted > 0 ? [`and ${unlisted} more`] : [],
    "If the same bytes are elsewhere, say where with --moved OLD=NEW.",
  ].join("\n"));
}

/** Other code may well give the same frames, which the comparison will show. */
function actorChanges({ setup: { versions } }: RunEntry, { plan }: Replay): string[] {
  const changes = Object.entries(versionsOf(plan.nodes)).flatMap(([use, now]) => {
    const then = versions[use] ?? now, subject = now.plugin ? `the plugin ${use}` : "agaflow, with its actors,";
    if (then.hash === now.hash) return [];
    const how = then.version === now.version ? `other code as version ${now.version}` : `version ${now.version}`;
    return `${subject} has changed: the run used version ${then.version}, and this is ${how}`;
  });
  return [...new Set(changes)];
}

function compare({ files: before }: RunEntry, { plan, outputs }: Replay, after: Fingerprint[]): Comparison[] {
  const output = (files: Fingerprint[], wanted: string): Fingerprint | undefined =>
    files.find(({ role, path }) => role === "output" && namesOf(wanted).includes(path));
  const stream = (files: Fingerprint[], name: string): Fingerprint | undefined =>
    files.find(({ role, path }) => role === "stream" && path.endsWith(streamLabel("", name)));
  const numbers = (files: Fingerprint[], first: string): number[] =>
    files.flatMap(({ role, path }) => role === "output" && numberInSeries(first, path) || []);
  const paths = [...outputs].flatMap(([old, path]) =>
    [...new Set([0, ...numbers(before, old), ...numbers(after, path)])]
      .map((number) => [pathInSeries(old, number), pathInSeries(path, number)])
  );
  const pairs = [
    ...paths.map(([old, path]) => ({ path, original: output(before, old), replayed: output(after, path) })),
    ...plan.nodes.map(({ name }) => ({ path: name, original: stream(before, name), replayed: stream(after, name) }))
      .filter(({ original, replayed }) => original || replayed),
  ];
  return pairs.map(({ path, original, replayed }) => {
    const same = original?.checksum === replayed?.checksum && original?.bytes === replayed?.bytes;
    const verdict = !original ? "not on record" : !replayed ? "not written" : same ? "same" : "different";
    return { path: replayed?.path ?? path, verdict, original, replayed };
  });
}

/** What else may explain a difference, such as frames that a live run dropped. */
function reasons({ state, outcome, files }: RunEntry, report: RunReport, locate: Locate): string[] {
  if (!outcome) return [`the run was ${state} before it could record its checksums`];
  const known = new Set(files.map(({ path }) => locate(path)));
  const unknown = report.files.filter(({ role, path }) => ["input", "setting"].includes(role) && !known.has(path));
  const lost = Object.entries(outcome.totals).flatMap(([actor, { rejected }]) =>
    Object.entries(rejected).filter(([reason]) => report.totals[actor] && !report.totals[actor].rejected[reason])
      .map(([reason, frames]) => `only in the run, ${actor} rejected ${formatCount(frames)}: ${reason}`)
  );
  return [
    ...unknown.map(({ path }) => `the run did not read ${path}`),
    ...lost,
    ...outcome.warnings.filter((text) => !report.warnings.includes(text)).map((text) => `only in the run, ${text}`),
  ];
}

export async function replay(wanted: number | undefined, flags: ReplayFlags): Promise<void> {
  const catalogue = await catalogueOf(flags), entry = catalogue.get(wanted), { number } = entry;
  if (entry.state === "running") throw new InputError(`run ${number} is still running`);
  const usual = (suffix: string): string => runName(number).replace("run", "replay") + suffix;
  const out = resolve(flags.out ?? freeName(usual)), locate = locator(entry, catalogue.path, flags.moved);
  refuseFilledFolder(out);
  const replay = await planReplay(entry, locate, out), changes = actorChanges(entry, replay);
  await refuseChanges(entry, replay, locate);
  for (const change of changes) warn(change);

  const conclude = (report: RunReport): void => {
    if (Deno.exitCode === EXIT.interrupted) return console.error("Interrupted, so nothing was compared.");
    const files = filesOf(replay.plan, report), outputs = compare(entry, replay, files);
    const same = outputs.length > 0 && outputs.every(({ verdict }) => verdict === "same");
    const causes = same ? [] : [...new Set([...changes, ...reasons(entry, { ...report, files }, locate)])];
    const standIns = [...replay.standIns].map(([producer, { folder }]) => ({ producer, folder: locate(folder) }));
    Deno.exitCode = same ? EXIT.complete : EXIT.incomplete;
    if (flags.json) return printJson({ run: number, same, out, standIns, changes, causes, outputs });
    for (const { producer, folder } of standIns) print(`The recording in ${folder} stood in for ${producer}.`);
    print(formatTable([
      ["output", "bytes", "checksum", "path"],
      ...outputs.map(({ verdict, replayed, path }) => [verdict, replayed?.bytes ?? "", replayed?.checksum ?? "", path]),
    ]));
    print(
      same ? `Run ${number} is reproduced.` : [`Run ${number} is not shown to be reproduced.`, ...causes].join("\n- "),
    );
  };
  const replays = { number, catalogue: catalogue.path, source: entry.setup.source };
  await runPlan(replay.plan, { workers: flags.workers, replays }, conclude);
}
