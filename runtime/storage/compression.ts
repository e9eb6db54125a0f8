// Traces are compressed only in files and on the network. Whatever reads those expands them, so no actor meets one.
import { crc32 } from "node:zlib";
import { compressionKernel, eachFrame, holdsCompressed, TraceCodec } from "../../kernels/compression/mod.ts";
import { type Batch, BatchPool, BatchWriter, type Catalogue } from "../adf/mod.ts";
import { flag } from "../sdk/options.ts";

export const COMPRESS_OPTION = flag(
  "Compresses traces, without loss, to about a third. Readers expand them without being told.",
).default(false);

let shared: Promise<TraceCodec> | undefined;

/** This thread's codec: `codec.compress(batch, pool)` and `codec.expand(batch, pool)` each give one new batch. */
export const traceCodec = (): Promise<TraceCodec> =>
  shared ??= import("./kernels.ts").then(async ({ loadKernel }) =>
    new TraceCodec((await loadKernel(compressionKernel)).module, crc32)
  );

export interface Expansion {
  batches: Batch[];
  /** What was wrong with the frame after these. A `FrameError`'s offset counts in the stored batch. */
  fault?: unknown;
}

/**
 * For a reader: takes over a batch of checked frames, and gives them plain, in batches of the pool's size. The kernel is
 * loaded only when it is needed.
 */
export async function expandStored(stored: Batch, pool: BatchPool, catalogue?: Catalogue): Promise<Expansion> {
  if (!holdsCompressed(stored.data, stored.length)) return { batches: [stored] };
  const writer = new BatchWriter(pool), codec = await traceCodec();
  try {
    eachFrame(stored, writer, (offset) => codec.expandFrame(stored.data, offset, writer, catalogue));
    return { batches: writer.take() };
  } catch (fault) {
    return { batches: writer.take(), fault };
  } finally {
    pool.giveBack(stored);
  }
}

/** For a writer: a function that compresses a batch if that is `wanted`. Its result is valid until its next call. */
export async function compressor(wanted: boolean): Promise<(batch: Batch) => Batch> {
  if (!wanted) return (batch) => batch;
  const codec = await traceCodec(), pool = new BatchPool();
  let last: Batch | undefined;
  return (batch) => {
    if (last) pool.giveBack(last);
    return last = codec.compress(batch, pool);
  };
}
