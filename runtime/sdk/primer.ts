// Picks the first frames of a stream for `Hooks.prime`. The choice depends on the frames alone, not on the batches.
import { Batch, BatchPool, BatchWriter, lengthAt } from "../adf/mod.ts";

const PRIMER_FRAMES = 256;
const PRIMER_BYTES = 1 << 20;
/** 180 primers may be collected at once, so each grows in small pieces. */
const PIECE_BYTES = 64 << 10;
/** 100 ms. The stream is held back meanwhile, so a quiet crystal must not keep a builder waiting for long. */
const PRIMER_TICKS = 10_000_000;

export class PrimerCollector {
  /** The primer is complete once the stream's watermark has passed this. */
  deadline = Infinity;
  #writer = new BatchWriter(new BatchPool(PIECE_BYTES));
  #frames = 0;
  #bytes = 0;

  /** Returns whether the primer is complete. */
  add(batch: Batch): boolean {
    for (let frame = 0; frame < batch.count; frame++) {
      if (!batch.isTimed(frame)) continue;
      if (this.#frames === 0) this.deadline = batch.timestamp(frame) + PRIMER_TICKS;
      if (batch.timestamp(frame) > this.deadline) return true;
      this.#writer.copyFrom(batch, frame);
      this.#bytes += lengthAt(batch.data, batch.offset(frame));
      if (++this.#frames === PRIMER_FRAMES || this.#bytes >= PRIMER_BYTES) return true;
    }
    return false;
  }

  take(): Batch | undefined {
    return this.#frames > 0 ? Batch.join(this.#writer.take()) : undefined;
  }
}
