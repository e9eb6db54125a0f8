import { existsSync } from "node:fs";
import { join } from "node:path";
import { defineActor, flag, InputError, outputFolder, size } from "agaflow";
import { COMPRESS_OPTION, compressor } from "../../runtime/storage/compression.ts";
import { runName } from "../../runtime/storage/run/names.ts";
import { StreamWriter } from "../../runtime/storage/run/writer.ts";

/** A chunk overshoots its limit by the batches that are on their way when it asks for the next. */
const BATCHES_A_CHUNK = 32;
const SYNC_MS = 400;

const eachOf = (name: string): string | undefined => name.split("/")[1];

export default defineActor({
  summary: "Records its input as one stream of a run: in chunks, with an index and checksums, and safe from a crash.",
  role: "consumer",
  blocks: true,
  records: true,
  options: {
    folder: outputFolder("Where the run's folder, such as run_0001, is made. A relative path starts from --out.")
      .default("."),
    chunk_size: size("The size past which the stream asks for a new chunk.").min("1 kB").default("2 GB"),
    compress: COMPRESS_OPTION,
    per_shard: flag("After a sharded builder, records a stream for each shard, and does not join them.").default(false),
  },
  preferredBatchBytes: ({ chunk_size }) => chunk_size / BATCHES_A_CHUNK,

  async start({ name, options, run, requestChunk }) {
    const folder = join(options.folder, runName(run.number));
    if (existsSync(folder)) {
      throw new InputError(`${folder} exists, and a run is never overwritten. Choose another folder with --out.`);
    }
    const { use } = run.actors.find((actor) => actor.name === name)!;
    const streams = run.actors.filter((actor) => actor.use === use && actor.options.folder === options.folder)
      .map(({ name }) => name);
    // Each of 180 streams would otherwise hold the settings of all 180 chains.
    const actors = run.actors.filter((actor) =>
      !eachOf(name) || options.per_shard || [eachOf(name), undefined].includes(eachOf(actor.name))
    );
    const stored = await compressor(options.compress);
    let writer: StreamWriter | undefined, asked = false, syncedAt = 0;

    return {
      async transition(transition): Promise<void> {
        if (transition.kind === "beginRun") {
          const stream = streams.indexOf(name);
          writer = new StreamWriter({ folder, run: run.number, stream, streams, limit: options.chunk_size, actors });
          await writer.transition({ kind: "configure", timestamp: 0 });
        }
        if (transition.kind === "enable") asked = false;
        await writer?.transition(transition);
      },
      batch({ batch }): void {
        writer!.write(stored(batch));
        if (asked || !writer!.pastLimit) return;
        asked = true;
        requestChunk();
      },
      tick(): void {
        if (performance.now() - syncedAt < SYNC_MS) return;
        syncedAt = performance.now();
        writer?.sync();
      },
      close: ({ complete }) => writer?.close(complete),
    };
  },
});
