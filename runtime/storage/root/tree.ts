// A file that holds one TTree of flat branches, written a cluster of entries at a time.
import { sum } from "../../../kernels/common/statistics.ts";
import type { ValueType } from "../../sdk/table/column.ts";
import { type Basket, blankBaskets, type Branch, widthOf } from "./baskets.ts";
import type { RootObject } from "./classes.ts";
import { type Compression, lengthOf, settingOf } from "./compression.ts";
import { keyBytesOf, RootFile } from "./file.ts";

/** As in a leaf list. The class of the leaf ends in the capital. */
const LETTERS: Record<ValueType, string> = {
  i8: "B",
  u8: "b",
  i16: "S",
  u16: "s",
  i32: "I",
  u32: "i",
  u64: "l",
  f32: "F",
  f64: "D",
};

// The most that the records at the end of a file take.
const END_BYTES = 20_000, END_BYTES_A_BRANCH = 1500, END_BYTES_A_BASKET = 24;

interface Written extends Branch {
  seeks: number[];
  sizes: number[];
  plainBytes: number;
  maximum?: number;
}

export class TreeFile {
  #file: RootFile;
  #branches = new Map<string, Written>();
  /** The entries in each cluster. */
  #clusters: number[] = [];

  constructor(path: string, readonly name: string, readonly compression: Compression) {
    this.#file = new RootFile(path, compression);
  }

  get isEmpty(): boolean {
    return this.#clusters.length === 0;
  }

  /** The most bytes that the file would have if these were its last. */
  sizeWith(baskets: Basket[]): number {
    const end = END_BYTES + baskets.length * (END_BYTES_A_BRANCH + END_BYTES_A_BASKET * this.#clusters.length);
    return this.#file.length + sum(baskets.map(({ key, body }) => keyBytesOf(key) + lengthOf(body.parts))) + end;
  }

  /** In the entries so far, those that are new hold zeros and empty arrays. */
  addBranches(branches: Branch[]): void {
    const fresh = branches.filter(({ name }) => !this.#branches.has(name));
    if (fresh.length === 0) return;
    for (const branch of fresh) this.#branches.set(branch.name, { ...branch, seeks: [], sizes: [], plainBytes: 0 });
    for (const entries of this.#clusters) this.#write(blankBaskets(this.name, entries, fresh, this.compression));
  }

  /** There must be a basket for every branch. */
  addCluster(entries: number, baskets: Basket[]): void {
    this.addBranches(baskets.map(({ branch }) => branch));
    this.#write(baskets);
    this.#clusters.push(entries);
  }

  close(complete: boolean): Promise<string> {
    return this.#file.close(complete, () => this.#file.addObject(this.#tree()));
  }

  #write(baskets: Basket[]): void {
    for (const { branch: { name }, key, body, maximum = 0 } of baskets) {
      const branch = this.#branches.get(name)!, placed = this.#file.addRecord(key, body);
      branch.seeks.push(placed.seek), branch.sizes.push(placed.bytes);
      branch.plainBytes += placed.key.length + body.plainBytes;
      branch.maximum = Math.max(branch.maximum ?? 0, maximum);
    }
    this.#file.flush();
  }

  #tree(): RootObject {
    const starts = [0], written = [...this.#branches.values()], leaves = new Map<string | undefined, RootObject>();
    for (const entries of this.#clusters) starts.push(starts.at(-1)! + entries);
    const fEntries = starts.at(-1), counters = new Set(written.map(({ counter }) => counter));
    const branches = written.map(({ name, type, counter, seeks, sizes, plainBytes, maximum }) => {
      const title = counter ? `${name}[${counter}]` : name;
      const leaf = {
        ...{ class: `TLeaf${LETTERS[type].toUpperCase()}`, fName: name, fTitle: title },
        ...{ fLenType: widthOf(type), fIsUnsigned: type.startsWith("u"), fLeafCount: leaves.get(counter) },
        // Readers size their arrays by a counter's maximum.
        ...{ fIsRange: counters.has(name), fMaximum: maximum },
      };
      leaves.set(name, leaf);
      return {
        ...{ class: "TBranch", fName: name, fTitle: `${title}/${LETTERS[type]}`, fLeaves: { items: [leaf] } },
        ...{ fCompress: settingOf(this.compression), fEntryOffsetLen: counter ? 1000 : 0 },
        ...{ fEntries, fEntryNumber: fEntries, fTotBytes: plainBytes, fZipBytes: sum(sizes) },
        ...{ fWriteBasket: seeks.length, fMaxBaskets: starts.length },
        ...{ fBasketBytes: [...sizes, 0], fBasketEntry: starts, fBasketSeek: [...seeks, 0] },
      };
    });
    const fZipBytes = sum(branches.map(({ fZipBytes }) => fZipBytes));
    return {
      ...{ class: "TTree", fName: this.name, fTitle: this.name, fEntries },
      ...{ fTotBytes: sum(branches.map(({ fTotBytes }) => fTotBytes)), fZipBytes, fFlushedBytes: fZipBytes },
      // ROOT reads ahead, and shares a tree among threads, by these clusters.
      fNClusterRange: this.#clusters.length,
      fClusterRangeEnd: starts.slice(1).map((start) => start - 1),
      fClusterSize: this.#clusters,
      fAutoFlush: this.#clusters.at(-1),
      fBranches: { items: branches },
      fLeaves: { items: [...leaves.values()] },
    };
  }
}
