// Picks the frames that an adf command's flags ask for.
import {
  type Batch,
  crystalOf,
  Frame,
  idAt,
  InputError,
  isMark,
  isTimed,
  lengthAt,
  nextNested,
} from "../../adf/mod.ts";
import { readCrystal, readFrameId } from "../../sdk/read_options.ts";
import type { Span } from "../../storage/run/index_file.ts";
import { catalogue, readBatches, type ReadingFlags, ticksOf } from "../adf_input.ts";
import { items } from "../common.ts";

export interface SelectionFlags extends ReadingFlags {
  plain?: boolean;
  type?: string[];
  crystal?: string[];
  from?: string;
  to?: string;
  limit?: number;
}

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
