import type { Command } from "commander";
import type { RunEntry } from "../../storage/catalogue/entry.ts";
import { example, formatTable, print, printJson } from "../common.ts";
import { type CatalogueFlags, catalogueOf, withRun } from "./flags.ts";

const HASH_LETTERS = 16;

const optionsText = (options: Record<string, unknown>): string =>
  Object.entries(options).map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([, text]) => !["[]", "{}"].includes(text)).map(([name, text]) => `${name}=${text}`).join(" ");

function sections({ setup, outcome, files, ...run }: RunEntry): (string | number)[][][] {
  const { nodes, versions, conditions, replays } = setup;
  const groups = [...Map.groupBy(nodes.filter(({ use }) => versions[use]), ({ group }) => group)];
  return [
    [
      ["run", `${run.number}, ${run.state}`],
      ["started", run.started],
      ...run.ended ? [["ended", run.ended]] : [],
      ["topology", run.topology],
      ["command", ["agaflow", ...setup.command].join(" ")],
      ["program", `agaflow ${setup.agaflow} on Deno ${setup.deno}, at ${setup.host}`],
      ...replays ? [["replays", `run ${replays.number} of ${replays.catalogue}`]] : [],
      ...outcome?.failures.map((text) => ["error", text]) ?? [],
      ...outcome?.warnings.map((text) => ["warning", text]) ?? [],
    ],
    [
      ["actor", "use", "version", "hash", "options"],
      ...groups.map(([group, [{ name, use, options }, ...others]]) => [
        others.length > 0 ? `${name} and ${others.length} more` : group,
        ...[use, versions[use].version, versions[use].hash.slice(0, HASH_LETTERS), optionsText(options)],
      ]),
    ],
    [
      ["conditions of", "tag", "run", "revision", "database"],
      ...conditions.map((
        { actor, tag, run, revision, database },
      ) => [actor, tag, `${run ?? "any"}`, revision, database]),
    ],
    [
      ["file", "bytes", "checksum", "path"],
      ...files.map(({ role, bytes, checksum, path }) => [role, bytes, checksum, path]),
    ],
  ];
}

async function show(number: number | undefined, flags: CatalogueFlags): Promise<void> {
  const entry = (await catalogueOf(flags)).get(number);
  if (flags.json) return printJson(entry);
  const tables = sections(entry).filter((rows) => rows.length > 1).map(formatTable);
  if (entry.outcome) tables.push((await import("../run_report.ts")).formatAccounts(entry.outcome.totals));
  print(tables.join("\n\n"));
}

export function declare(runs: Command): void {
  withRun(runs.command("show").description("show a run's actors, conditions, files and counts"))
    .option("--json", "print the whole record as JSON")
    .addHelpText("after", example("runs show 42 --catalogue out"))
    .action(show);
}
