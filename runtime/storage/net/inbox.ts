// Frames that have come over the network, and wait for the run to take them.
import { type Batch, type BatchPool, BatchWriter, type Output } from "../../adf/mod.ts";
import { size } from "../../sdk/options.ts";
import { Bell } from "../waiting.ts";

/** A live producer returns within 100 ms. */
const LINGER_MS = 50;

export const BUFFER = size("Frames that may wait here while the run is busy.").min("2 MB").default("256 MB");

export class Inbox {
  readonly writer: BatchWriter;
  #batches: Batch[] = [];
  #bytes = 0;
  #filled = new Bell();

  constructor(pool: BatchPool, private readonly limitBytes: number) {
    this.writer = new BatchWriter(pool);
  }

  get isFull(): boolean {
    return this.#bytes >= this.limitBytes;
  }

  /** To be called when frames have been written. */
  update(): void {
    if (this.writer.full) this.#queue(this.writer.takeFull()), this.#filled.ring();
  }

  /** Gives one batch: a full one, or what has come in a short while. */
  async giveNext(out: Output): Promise<void> {
    if (this.#batches.length === 0) await this.#filled.wait(LINGER_MS);
    if (this.#batches.length === 0) this.#queue(this.writer.take());
    const batch = this.#batches.shift();
    if (batch) this.#bytes -= batch.bytes.length, out.send(batch);
  }

  giveAll(out: Output): void {
    for (const batch of [...this.#batches.splice(0), ...this.writer.take()]) out.send(batch);
    this.#bytes = 0;
  }

  #queue(batches: Batch[]): void {
    for (const batch of batches) this.#batches.push(batch), this.#bytes += batch.bytes.length;
  }
}
