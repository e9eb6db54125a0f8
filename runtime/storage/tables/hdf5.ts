// HDF5: a dataset of one dimension for each column, and under /offsets one for each that has lists.
import h5wasm, { type Dataset, type File } from "h5wasm/node";
import { InputError } from "../../adf/mod.ts";
import type { Values } from "../../sdk/table/mod.ts";
import { closeAfter, namesOf, OutputFile } from "../output_file.ts";
import type { Chunk, ChunkColumn, TableFile } from "./chunk.ts";
import { TABLE_VERSION } from "./formats.ts";

// Otherwise the library prints a failure and carries on.
(await h5wasm.ready).activate_throwing_error_handler();

/** Values in a piece of a dataset, whose last piece takes its full room on disk. */
const LEAST_PIECE = 1 << 10, MOST_PIECE = 1 << 16;

export class Hdf5File implements TableFile {
  #output: OutputFile;
  #file: File;
  #rows = 0;
  #datasets = new Map<string, { dataset: Dataset; length: number }>();
  /** The path of each group's offsets, to which its other columns link, and how many values it has so far. */
  #groups = new Map<string, { path: string; total: number }>();

  constructor(path: string) {
    this.#output = new OutputFile(path);
    this.#file = new h5wasm.File(namesOf(path)[1], "w");
    this.#file.create_attribute("agaflow_format", TABLE_VERSION, null, "<i");
    this.#file.create_group("offsets");
  }

  write({ rows, columns }: Chunk): void {
    this.#writing(() => {
      for (const { name, values, unit, list } of columns) {
        if (list && !this.#datasets.has(name)) this.#link(`/offsets/${name}`, list.group);
        this.#append(name, 0, values, unit);
      }
      for (const list of new Set(columns.flatMap(({ list }) => list ?? []))) this.#writeOffsets(list);
    });
    this.#rows += rows;
  }

  close(complete: boolean): Promise<void> {
    return closeAfter(this.#output, complete, () => (this.#writing(() => this.#file.close()), this.#output.takeIn()));
  }

  #writing(write: () => void): void {
    try {
      write();
    } catch (error) {
      // The library's own errors are pages long, with the system's message inside.
      const { message } = error as Error, cause = /error message = '([^']*)'/.exec(message)?.[1] ?? message;
      throw new InputError(`${this.#output.path} cannot be written: ${cause}`);
    }
  }

  #link(path: string, group: string): void {
    const known = this.#groups.get(group);
    if (known) this.#file.create_soft_link(known.path, path);
    else this.#groups.set(group, { path, total: 0 });
  }

  /** A dataset starts as zeros, which are the offsets of any rows from before the group came. */
  #writeOffsets({ group, offsets }: NonNullable<ChunkColumn["list"]>): void {
    const known = this.#groups.get(group)!, ends = new BigInt64Array(offsets.length - 1);
    const words = new Uint32Array(ends.buffer);
    for (let row = 0; row < ends.length; row++) {
      const end = known.total + offsets[row + 1];
      words[2 * row] = end, words[2 * row + 1] = end / 2 ** 32;
    }
    known.total += offsets[ends.length];
    this.#append(known.path.slice(1), this.#rows + 1, ends);
  }

  #append(name: string, zeros: number, values: Values | BigInt64Array, unit?: string): void {
    if (!this.#datasets.has(name)) {
      const chunks = [Math.min(MOST_PIECE, Math.max(LEAST_PIECE, values.length))];
      const dataset = this.#file.create_dataset({
        name,
        data: values.slice(0, 0),
        shape: [0],
        maxshape: [null],
        chunks,
      });
      if (unit) dataset.create_attribute("unit", unit);
      this.#datasets.set(name, { dataset, length: zeros });
    }
    const entry = this.#datasets.get(name)!, start = entry.length;
    entry.dataset.resize([entry.length += values.length]);
    if (values.length > 0) entry.dataset.write_slice([[start, entry.length]], values);
    this.#output.grewBy(values.byteLength);
  }
}
