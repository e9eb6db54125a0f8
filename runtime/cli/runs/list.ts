import { basename } from "node:path";
import type { Command } from "commander";
import { formatSeconds } from "../../sdk/format.ts";
import { example, formatTable, print, printJson } from "../common.ts";
import { type CatalogueFlags, catalogueOf, withCatalogue } from "./flags.ts";

async function list(flags: CatalogueFlags): Promise<void> {
  const runs = (await catalogueOf(flags)).list();
  if (flags.json) return printJson(runs);
  print(formatTable([
    ["run", "state", "started", "took", "frames", "topology", "out"],
    ...runs.map(({ number, state, started, ended, frames, topology, out }) => [
      ...[String(number), state, started.replace(/\.\d+/, "")],
      ended ? formatSeconds((Date.parse(ended) - Date.parse(started)) / 1000) : "",
      ...[frames ?? "", basename(topology), out],
    ]),
  ]));
}

export function declare(runs: Command): void {
  withCatalogue(runs.command("list").description("list the runs in a catalogue"))
    .option("--json", "print JSON")
    .addHelpText("after", example("runs list --catalogue out"))
    .action(list);
}
