// Opens tables. Each format's library is loaded only when it is used.
import { InputError } from "../../adf/mod.ts";
import { OutputFile } from "../output_file.ts";
import type { TableFile } from "./chunk.ts";
import type { TableFormat } from "./names.ts";

/** Of the names and layout that docs/tables.md describes. */
export const TABLE_VERSION = 1;

/** Where bytes go in order: a file or a pipe. */
export type Sink = Pick<OutputFile, "write"> & { close(complete: boolean): Promise<unknown> };

/** Gives a function that opens a file, or a table on a pipe. */
export async function loadFormat(format: TableFormat): Promise<(output: string | Sink) => TableFile> {
  const sinkOf = (output: string | Sink): Sink => typeof output === "string" ? new OutputFile(output) : output;
  switch (format) {
    case "parquet": {
      const { ParquetFile } = await import("./parquet.ts");
      return (output) => new ParquetFile(sinkOf(output));
    }
    case "arrow": {
      const { ArrowFile, ArrowStream } = await import("./arrow.ts");
      return (output) => typeof output === "string" ? new ArrowFile(output) : new ArrowStream(output);
    }
    case "hdf5": {
      const { Hdf5File } = await import("./hdf5.ts");
      return (output) => {
        if (typeof output === "string") return new Hdf5File(output);
        throw new InputError("HDF5 cannot go down a pipe: give a file with -o");
      };
    }
    case "jsonl": {
      const { JsonLinesFile } = await import("./json_lines.ts");
      return (output) => new JsonLinesFile(sinkOf(output));
    }
  }
}
