// Gathers the events that make one cluster of a tree. Where a cluster ends depends on the events alone, so the files
// are the same whatever the batches.
import { Batch, type Catalogue, findNested, idAt, isComposite, isTimed } from "agaflow";
import { hasColumns } from "../../runtime/sdk/table/mod.ts";

export interface Selection {
  require: number[];
  exclude: number[];
}

export class Cluster {
  events: Batch;
  #isEvent = new Map<number, boolean>();

  constructor(readonly bytes: number, readonly catalogue: Catalogue, readonly selection: Selection) {
    this.events = new Batch(new ArrayBuffer(bytes));
  }

  /** Takes the events from `first` on, and returns the number of the first that does not fit. */
  take(batch: Batch, first: number): number {
    let frame = first;
    while (frame < batch.count) {
      const start = frame, room = this.bytes - this.events.length + batch.offset(start);
      while (frame < batch.count && this.#wants(batch, frame) && batch.start(frame + 1) <= room) frame++;
      this.events.extend(batch, start, frame);
      if (frame === batch.count) break;
      if (!this.#wants(batch, frame)) frame++;
      else if (this.events.count > 0) break;
      else this.events = batch.slice(frame, ++frame); // One event that is larger than a cluster.
    }
    return frame;
  }

  clear(): void {
    if (this.events.bytes.length === this.bytes) this.events.truncate(0);
    else this.events = new Batch(new ArrayBuffer(this.bytes));
  }

  #wants(batch: Batch, frame: number): boolean {
    const { data } = batch,
      offset = batch.offset(frame),
      id = idAt(data, offset),
      { require, exclude } = this.selection;
    if (!isTimed(id)) return false;
    if (!isComposite(id) && !this.#isEvent.getOrInsertComputed(id, () => hasColumns(this.catalogue, id))) return false;
    for (let i = 0; i < require.length; i++) if (findNested(data, offset, require[i]) < 0) return false;
    for (let i = 0; i < exclude.length; i++) if (findNested(data, offset, exclude[i]) >= 0) return false;
    return true;
  }
}
