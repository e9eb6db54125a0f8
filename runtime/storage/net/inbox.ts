// Frames that have come over the network, and wait for the run to take them.
import { findCompressed, type TraceCodec } from "../../../kernels/compression/mod.ts";
import {
  type Batch,
  type BatchPool,
  BatchWriter,
  type Catalogue,
  FrameError,
  lengthAt,
  type Output,
} from "../../adf/mod.ts";
import { size } from "../../sdk/options.ts";
import { Bell } from "../waiting.ts";
import type { Incidents } from "./incidents.ts";

/** A live producer returns within 100 ms. */
const LINGER_MS = 50;

export const BUFFER = size("Frames that may wait here while the run is busy.").min("2 MB").default("256 MB");

export const DAMAGED = "frames that came damaged";

export interface Admission {
  catalogue: Catalogue;
  codec: TraceCodec;
  incidents: Incidents;
  limitBytes: number;
}

export class Inbox {
  #writer: BatchWriter;
  #batches: Batch[] = [];
  #bytes = 0;
  #filled = new Bell();

  constructor(pool: BatchPool, private readonly admission: Admission) {
    this.#writer = new BatchWriter(pool);
  }

  get isFull(): boolean {
    return this.#bytes >= this.admission.limitBytes;
  }

  /** Checks a frame whose length is known to be good, and expands its traces. A damaged one is lost. */
  add(data: DataView, at: number): void {
    const { catalogue, codec, incidents } = this.admission, writer = this.#writer;
    try {
      catalogue.check(data, at);
      if (findCompressed(data, at, at + lengthAt(data, at)) < 0) writer.copy(data, at);
      else codec.expandFrame(data, at, writer, catalogue);
    } catch (error) {
      if (!(error instanceof FrameError)) throw error;
      while (writer.depth > 0) writer.discard();
      incidents.lose(DAMAGED, 1, error.message);
    }
    if (writer.full) this.#queue(writer.takeFull()), this.#filled.ring();
  }

  /** Gives one batch: a full one, or what has come in a short while. */
  async giveNext(out: Output): Promise<void> {
    if (this.#batches.length === 0) await this.#filled.wait(LINGER_MS);
    if (this.#batches.length === 0) this.#queue(this.#writer.take());
    const batch = this.#batches.shift();
    if (batch) this.#bytes -= batch.bytes.length, out.send(batch);
  }

  giveAll(out: Output): void {
    for (const batch of [...this.#batches.splice(0), ...this.#writer.take()]) out.send(batch);
    this.#bytes = 0;
  }

  #queue(batches: Batch[]): void {
    for (const batch of batches) this.#batches.push(batch), this.#bytes += batch.bytes.length;
  }
}
