// The ADF files, recorded runs and timestamps that a command is given.
import { type Batch, BatchPool, Catalogue, hexId, InputError, layout } from "../adf/mod.ts";
import { parseQuantity } from "../sdk/units.ts";
import { findFiles } from "../storage/find_files.ts";
import { ChainedFiles } from "../storage/input/adf_files.ts";
import type { Reading } from "../storage/run/reader.ts";
import { EXIT, items, warn } from "./common.ts";

export interface ReadingFlags {
  stream?: string[];
  wait?: boolean;
}

export let catalogue: Catalogue = new Catalogue();

/** Adds the plugins' own frame types to `catalogue`, from their manifests. */
export async function learnFrameTypes(plugins?: string[]): Promise<void> {
  if (!plugins) return;
  const [{ checkedPackage }, { recordsAmong }] = await Promise.all([
    import("./plugin.ts"),
    import("../sdk/manifest.ts"),
  ]);
  const packages = await Promise.all(plugins.map(checkedPackage));
  const types = packages.flatMap(({ manifest: { needs, gives } }) => [...needs, ...gives]);
  for (const [id, alike] of Map.groupBy(types, ({ id }) => id)) {
    if (new Set(alike.map((type) => JSON.stringify(type))).size > 1) {
      throw new InputError(`the plugins do not agree on what the frames with the id ${hexId(id)} hold: give only one`);
    }
  }
  catalogue = new Catalogue(recordsAmong(types));
}

export const pathsOf = (patterns: string[]): string[] => patterns.flatMap((pattern) => findFiles(pattern, "."));

/** Each batch is valid until the next is asked for. Of a run it gives the data alone, unless `more` asks for marks. */
export async function* readBatches(
  paths: string[],
  { stream, wait }: ReadingFlags,
  more: Partial<Reading> = {},
): AsyncGenerator<Batch> {
  using files = new ChainedFiles(paths, { catalogue, warn, streams: items(stream), wait, ...more });
  const pool = new BatchPool();
  try {
    for (let batch; (batch = await files.next(pool)); pool.giveBack(batch)) yield batch;
  } catch (error) {
    Deno.exitCode = EXIT.incomplete;
    throw error;
  }
}

export function ticksOf(text: string, round: (ticks: number) => number): bigint {
  return /^\d+$/.test(text) ? BigInt(text) : BigInt(round(parseQuantity(text, "duration") / layout.TICK_NS));
}

/** In ticks. */
export function readTimestamp(text: string): number {
  const ticks = Number(ticksOf(text, Math.round));
  if (ticks >= 0 && Number.isSafeInteger(ticks)) return ticks;
  throw new InputError(`the timestamp ${text} does not lie between 0 and 2^53 ticks`);
}
