// The formats of tables, and the endings of their files.
import { extname } from "node:path";
import { InputError } from "../../adf/error.ts";

export const TABLE_FORMATS = ["parquet", "arrow", "hdf5", "jsonl"] as const;
export type TableFormat = typeof TABLE_FORMATS[number];

const BY_ENDING = new Map<string, TableFormat>([
  [".parquet", "parquet"],
  [".arrow", "arrow"],
  [".feather", "arrow"],
  [".h5", "hdf5"],
  [".hdf5", "hdf5"],
  [".jsonl", "jsonl"],
  [".ndjson", "jsonl"],
]);

export const formatByEnding = (path: string): TableFormat | undefined => BY_ENDING.get(extname(path).toLowerCase());

export function formatOf(path: string): TableFormat {
  const format = formatByEnding(path);
  if (format) return format;
  throw new InputError(`${path} must end in one of ${[...BY_ENDING.keys()].join(", ")}, to say which format it has`);
}

/** What an actor that writes tables declares. */
export const TABLE_CAPABILITIES = { env: "The HDF5 library reads its settings from the environment." };
