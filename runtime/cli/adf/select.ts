// Reads the files of an adf command, and picks the frames that its flags ask for.
import {
  type Batch,
  BatchPool,
  Catalogue,
  crystalOf,
  Frame,
  hexId,
  idAt,
  InputError,
  isMark,
  isTimed,
  layout,
  lengthAt,
  nextNested,
} from "../../adf/mod.ts";
import { readCrystal, readFrameId } from "../../sdk/read_options.ts";
import { parseQuantity } from "../../sdk/units.ts";
import { ChainedFiles } from "../../storage/adf_files.ts";
import { findFiles } from "../../storage/find_files.ts";
import type { Span } from "../../storage/run/index_file.ts";
import type { Reading } from "../../storage/run/reader.ts";
import { EXIT } from "../common.ts";

export interface ReadingFlags {
  stream?: string[];
  wait?: boolean;
}

export interface SelectionFlags extends ReadingFlags {
  plain?: boolean;
  type?: string[];
  crystal?: string[];
  from?: string;
  to?: string;
  limit?: number;
}

export let catalogue: Catalogue = new Catalogue();

/** Adds the plugins' own frame types to `catalogue`, from their manifests. */
export async function learnFrameTypes(plugins?: string[]): Promise<void> {
  if (!plugins) return;
  const [{ checkedPackage }, { recordsAmong }] = await Promise.all([
    import("../plugin.ts"),
    import("../../sdk/manifest.ts"),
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

export const warn = (message: string): void => console.error(`warning: ${message}`);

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

export const items = (texts?: string[]): string[] | undefined =>
  texts?.flatMap((text) => text.split(",")).map((text) => text.trim());

export class Selection {
  #types?: number[];
  #crystals?: number[];
  #span?: Span;
  #left: number;
  #frame = new Frame();

  constructor(private readonly flags: SelectionFlags) {
    const { type, crystal, from, to, limit = Infinity } = flags;
    this.#types = items(type)?.map((name) => readFrameId(name, catalogue.ids));
    this.#crystals = items(crystal)?.map(readCrystal);
    this.#left = limit;
    if (from === undefined && to === undefined) return;
    this.#span = [
      from === undefined ? 0n : ticksOf(from, Math.ceil),
      to === undefined ? 1n << 64n : ticksOf(to, Math.floor),
    ];
    if (this.#span[0] > this.#span[1]) throw new InputError(`--from ${from} is later than --to ${to}`);
  }

  /** Calls `take` with each chosen frame, and `flush` after each batch. */
  async read(paths: string[], take: (frame: Frame) => void, flush: () => void): Promise<void> {
    const { plain = false } = this.flags;
    for (const path of paths) {
      // A run knows its own marks from any that were among the data that it was given.
      const dropsMarks = plain && !Deno.statSync(path).isDirectory;
      for await (const batch of readBatches([path], this.flags, { marks: !plain, span: this.#span })) {
        this.#pick(batch, dropsMarks, take);
        flush();
        if (this.#left === 0) return;
      }
    }
  }

  #pick({ data, length }: Batch, dropsMarks: boolean, take: (frame: Frame) => void): void {
    for (let at = 0; at < length && this.#left > 0;) {
      if (this.#types && !this.#types.includes(idAt(data, at))) {
        at = nextNested(data, at);
        continue;
      }
      const isDropped = dropsMarks && isMark(idAt(data, at));
      if (!isDropped && this.#isInSpan(data, at) && this.#holdsCrystal(data, at)) {
        take(this.#frame.moveTo(data, at)), this.#left--;
      }
      at += lengthAt(data, at);
    }
  }

  #isInSpan(data: DataView, offset: number): boolean {
    if (!this.#span) return true;
    const { id, exactTimestamp } = this.#frame.moveTo(data, offset);
    return isTimed(id) && exactTimestamp >= this.#span[0] && exactTimestamp <= this.#span[1];
  }

  #holdsCrystal(data: DataView, offset: number): boolean {
    if (!this.#crystals) return true;
    for (let at = offset, end = offset + lengthAt(data, offset); at < end; at = nextNested(data, at)) {
      if (this.#crystals.includes(crystalOf(this.#frame.moveTo(data, at)))) return true;
    }
    return false;
  }
}
