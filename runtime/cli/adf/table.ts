// adf cat, when what it writes is a table.
import { BatchPool, BatchWriter, InputError } from "../../adf/mod.ts";
import { closeAfter } from "../../storage/output_file.ts";
import { EventWriter, readGeometry } from "../../storage/tables/event_writer.ts";
import { loadFormat } from "../../storage/tables/formats.ts";
import type { TableFormat } from "../../storage/tables/names.ts";
import { Paths } from "../../topology/paths.ts";
import { catalogue, readBatches } from "../adf_input.ts";
import { items, warn, writeOut } from "../common.ts";
import { checkedOutput, type OutputFlags } from "../outputs.ts";
import { Selection, type SelectionFlags } from "./select.ts";

export interface TableFlags extends SelectionFlags, OutputFlags {
  columns?: string[];
  geometry?: string;
}

async function writeSelected(inputs: string[], selection: Selection, writer: EventWriter): Promise<void> {
  const chosen = new BatchWriter(new BatchPool());
  await selection.read(inputs, ({ data, offset }) => chosen.copy(data, offset), () => {
    for (const batch of chosen.take()) writer.add(batch), chosen.pool.giveBack(batch);
  });
}

export async function writeTable(patterns: string[], format: TableFormat, flags: TableFlags): Promise<void> {
  const paths = new Paths("."), inputs = patterns.flatMap((pattern) => paths.inputFiles(pattern, "."));
  const selection = new Selection({ ...flags, plain: true });
  const geometry = await readGeometry(flags.geometry, (path) => paths.inputPath(path, "."));
  const writer = new EventWriter(catalogue, { columns: items(flags.columns), geometry }, warn);
  const output = checkedOutput(paths, flags);
  if (!output && format !== "jsonl" && Deno.stdout.isTerminal()) {
    throw new InputError(`${format} is binary: give a file with -o`);
  }

  writer.begin((await loadFormat(format))(output ?? { write: writeOut, close: () => Promise.resolve() }));
  const selects = [flags.type, flags.crystal, flags.from, flags.to, flags.limit].some((flag) => flag !== undefined);
  await closeAfter(writer, true, async () => {
    if (selects) await writeSelected(inputs, selection, writer);
    else for await (const batch of readBatches(inputs, flags)) writer.add(batch);
  });
}
