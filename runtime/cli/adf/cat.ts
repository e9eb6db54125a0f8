import { BatchPool, BatchWriter, InputError } from "../../adf/mod.ts";
import { traceCodec } from "../../storage/compression.ts";
import { closeAfter, OutputFile } from "../../storage/output_file.ts";
import { formatByEnding, type TableFormat } from "../../storage/tables/names.ts";
import { Paths } from "../../topology/paths.ts";
import { writeOut } from "../common.ts";
import { checkedOutput } from "../outputs.ts";
import { Selection } from "./select.ts";
import type { TableFlags } from "./table.ts";

type Flags = TableFlags & { format?: TableFormat; compress?: boolean };

export async function cat(
  patterns: string[],
  flags: Flags,
): Promise<void> {
  const format = flags.format ?? formatByEnding(flags.output ?? "");
  if (format && flags.compress) throw new InputError("--compress is for ADF files, not for tables");
  if (format) return await (await import("./table.ts")).writeTable(patterns, format, flags);
  if (flags.columns || flags.geometry) {
    throw new InputError("--columns and --geometry are for tables, such as -o events.parquet");
  }
  const paths = new Paths("."),
    inputs = patterns.flatMap((pattern) => paths.inputFiles(pattern, ".")),
    selection = new Selection(flags);
  const writer = new BatchWriter(new BatchPool()), codec = flags.compress ? await traceCodec() : undefined;
  const copy = (write: (bytes: Uint8Array) => void): Promise<void> =>
    selection.read(
      inputs,
      ({ data, offset }) => codec ? codec.compressFrame(data, offset, writer) : writer.copy(data, offset),
      () => {
        for (const chosen of writer.take()) write(chosen.frames), writer.pool.giveBack(chosen);
      },
    );
  if (flags.output === undefined) {
    if (Deno.stdout.isTerminal()) {
      throw new InputError("ADF is binary: give a file with -o, or use adf dump to read it");
    }
    return await copy(writeOut);
  }
  const file = new OutputFile(checkedOutput(paths, flags)!);
  await closeAfter(file, true, () => copy((bytes) => file.write(bytes)));
}
