// The numbered files of one tree.
import { rmSync } from "node:fs";
import { namesOf } from "../../runtime/storage/output_file.ts";
import { laterInSeries, pathInSeries } from "../../runtime/storage/output_series.ts";
import { type Branch, type BranchData, makeBaskets } from "../../runtime/storage/root/baskets.ts";
import type { Compression } from "../../runtime/storage/root/compression.ts";
import { TreeFile } from "../../runtime/storage/root/tree.ts";

export interface FileOptions {
  file: string;
  tree: string;
  max_size: number;
  compression: Compression;
}

export class TreeFiles {
  /** Of the file that is being written. */
  number = 0;
  #file?: TreeFile;

  constructor(readonly options: FileOptions, branches: Branch[]) {
    this.#open().addBranches(branches);
  }

  async write(entries: number, branches: BranchData[]): Promise<void> {
    const { tree, compression, max_size } = this.options, baskets = makeBaskets(tree, entries, branches, compression);
    if (!this.#file!.isEmpty && this.#file!.sizeWith(baskets) > max_size) {
      await this.close(true);
      this.number++, this.#open();
    }
    this.#file!.addCluster(entries, baskets);
  }

  async close(complete: boolean): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    const name = await file?.close(complete);
    // Only a forced run finds any. Left beside its first file, they would be read as part of its tree.
    if (name === this.options.file) {
      for (const stale of laterInSeries(name).flatMap(namesOf)) rmSync(stale, { force: true });
    }
  }

  #open(): TreeFile {
    const { file, tree, compression } = this.options;
    return this.#file = new TreeFile(pathInSeries(file, this.number), tree, compression);
  }
}
