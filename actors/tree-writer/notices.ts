// What a tree's user should know of the events that went into it.
import { type Batch, findNested, isAncillary, MESSAGE_IDS } from "agaflow";
import type { TreeView } from "./view.ts";

const THEIR_TRACKED = MESSAGE_IDS.get("data:tracked")!;
const NOT_DECODED = "A detector's own reconstruction, such as PRISMA's or VAMOS's, is not part of agaflow; " +
  "a plugin can add it (see docs/root.md)";

export class Notices {
  #entries = 0;
  #ancillariesMet = new Set<number>();

  constructor(readonly view: TreeView, readonly warn: (message: string) => void) {}

  /** For events that the view has just read, which went into the file of this number and brought these new types. */
  afterCluster(events: Batch, file: number, added: number[]): void {
    const { view, warn } = this;
    const untracked = this.#entries === 0 && view.table.column("gamma.fold").values().length === 0;
    if (untracked && findNested(events.data, 0, THEIR_TRACKED) >= 0) {
      warn("the layout of data:tracked is not public, so the track branches are empty: put a tracking actor first");
    }
    for (const id of view.table.types.filter(isAncillary)) {
      if (this.#ancillariesMet.has(id) || view.timestampsOf(id).length === 0) continue;
      this.#ancillariesMet.add(id);
      if (!view.isDecoded(id)) warn(`the payloads of ${view.nameOf(id)} are kept as bytes. ${NOT_DECODED}`);
    }
    for (const id of file > 0 ? added : []) {
      const hint = isAncillary(id) ? ": name it in ancillaries" : "";
      warn(`the first ${view.nameOf(id)} frame came in file ${file}, and earlier files lack its branches${hint}`);
    }
    this.#entries += events.count;
  }

  atEnd(): void {
    if (this.#entries === 0) this.warn("the tree has no entries");
  }
}
