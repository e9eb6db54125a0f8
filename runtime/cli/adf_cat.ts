import { BatchPool, BatchWriter, InputError } from "../adf/mod.ts";
import { OutputFile } from "../storage/output_file.ts";
import { Paths, refuseOverwriting } from "../topology/paths.ts";
import { Selection, type SelectionFlags } from "./adf_select.ts";
import { writeOut } from "./common.ts";

async function copy(paths: string[], selection: Selection, write: (bytes: Uint8Array) => void): Promise<void> {
  const writer = new BatchWriter(new BatchPool());
  await selection.read(paths, ({ data, offset }) => writer.copy(data, offset), () => {
    for (const chosen of writer.take()) write(chosen.frames), writer.pool.giveBack(chosen);
  });
}

export async function cat(
  patterns: string[],
  flags: SelectionFlags & { output?: string; force?: boolean },
): Promise<void> {
  const paths = new Paths("."),
    inputs = patterns.flatMap((pattern) => paths.inputFiles(pattern, ".")),
    selection = new Selection(flags);
  if (flags.output === undefined) {
    if (Deno.stdout.isTerminal()) {
      throw new InputError("ADF is binary: give a file with -o, or use adf dump to read it");
    }
    return await copy(inputs, selection, writeOut);
  }
  const output = paths.outputFile(flags.output);
  paths.refuseOutputsThatAreInputs();
  if (!flags.force) refuseOverwriting([output]);
  const file = new OutputFile(output);
  let complete = false;
  try {
    await copy(inputs, selection, (bytes) => file.write(bytes));
    complete = true;
  } finally {
    await file.close(complete);
  }
}
