// Gathers the gamma rays of events, and the quantities kept with them, into blocks.
import {
  type Batch,
  type Catalogue,
  findNested,
  FrameError,
  gammas,
  InputError,
  layout,
  timestampAt,
} from "../../runtime/adf/mod.ts";
import { Column, Columns } from "../../runtime/sdk/columns.ts";
import { named } from "../../runtime/sdk/manifest.ts";
import { EVENT_TIME, isEventCode, isSetByControl, readVariable, type Variable } from "../../runtime/sdk/variable.ts";
import { type Block, type Loose, MOST_FOLD, type StoredQuantity } from "./block.ts";

/** Values in the longest column. A block of this size stays in the processor's cache while it is gated. */
const BLOCK_VALUES = 1 << 17;

interface Kept extends StoredQuantity {
  /** Either a named quantity, or the time of a type of frame. */
  source: Variable | number;
  type?: number;
  parts: number;
  /** Of the block so far. Its offsets count from each event's start. */
  gathered: Column;
}

function keep(written: string, catalogue: Catalogue): Kept {
  const id = catalogue.ids.get(written.toLowerCase()), common = { parts: 0, gathered: new Column() };
  if (id !== undefined) return { ...common, name: catalogue.nameOf(id), unit: "ns", ofGammas: false, source: id };
  const source = readVariable(written, named(catalogue.types));
  if (source.actor || isSetByControl(source) || isEventCode(written)) throw new InputError(`no frame holds ${written}`);
  const quantity = catalogue.types.find(({ id }) => id === source.types[0])?.quantities[source.name];
  const unit = source.name === EVENT_TIME ? "s" : quantity?.unit ?? "";
  const ofGammas = quantity?.count === gammas.quantities["gamma.energy"].count;
  return { ...common, name: written, unit, ofGammas, source };
}

export class Collector {
  readonly quantities: StoredQuantity[];
  #kept: Kept[];
  #columns: Columns;
  #starts = [0];
  /** The functions that count parts, each standing for its index. */
  #parts: unknown[] = [];

  /** The first of `names` is a quantity of gamma rays. Events without gamma rays are left out. */
  constructor(names: string[], private readonly catalogue: Catalogue, private readonly take: (block: Block) => void) {
    this.#kept = [...new Map(names.map((name) => keep(name, catalogue)).map((kept) => [kept.name, kept])).values()];
    this.quantities = this.#kept.map(({ name, unit, ofGammas }) => ({ name, unit, ofGammas }));
    this.#columns = new Columns(catalogue);
  }

  add(batch: Batch): void {
    this.#columns.load(batch);
    const kept = this.#kept, read = kept.map((one) => this.#read(one, batch)), next = new Int32Array(kept.length);
    while (next[0] < read[0].count) {
      const event = read[0].events[next[0]], row = this.#starts.length - 1, start = batch.offset(event);
      let longest = 0;
      for (let index = 0; index < kept.length; index++) {
        const { count, events, values, offsets } = read[index], { gathered } = kept[index];
        let at = next[index];
        while (at < count && events[at] < event) at++;
        gathered.reserve(count - at);
        for (; at < count && events[at] === event; at++) gathered.push(values[at], row, offsets[at] - start);
        next[index] = at, longest = Math.max(longest, gathered.count);
      }
      const end = kept[0].gathered.count, fold = end - this.#starts[row];
      if (fold > MOST_FOLD) {
        for (const { gathered } of kept) while (gathered.events[gathered.count - 1] === row) gathered.count--;
        throw new FrameError(`the event has ${fold} gamma rays, over the limit of ${MOST_FOLD}`, start);
      }
      this.#starts.push(end);
      if (longest >= BLOCK_VALUES) this.flush();
    }
  }

  flush(): void {
    if (this.#starts.length === 1) return;
    const block: Block = { starts: Uint32Array.from(this.#starts), gammas: new Map(), loose: new Map() };
    for (const kept of this.#kept) {
      const { name, ofGammas, gathered } = kept;
      if (ofGammas) block.gammas.set(name, new Float32Array(gathered.values.subarray(0, gathered.count)));
      else block.loose.set(name, looseOf(kept));
      gathered.count = 0;
    }
    this.#starts = [0];
    this.take(block);
  }

  #read(kept: Kept, batch: Batch): Column {
    const { source } = kept;
    if (typeof source === "number") return kept.type = source, timesOf(source, batch);
    for (const type of source.types.filter((id) => this.#columns.framesOf(id).count > 0)) {
      if (type !== (kept.type ??= type)) {
        const [one, other] = [kept.type, type].map((id) => this.catalogue.nameOf(id));
        throw new InputError(`both ${one} and ${other} frames hold ${kept.name}: write ${one}:${kept.name}`);
      }
      const { count } = this.#columns.partsOf(source);
      if (!this.#parts.includes(count)) this.#parts.push(count);
      kept.parts = this.#parts.indexOf(count);
    }
    return this.#columns.of(source);
  }
}

const looseOf = ({ gathered: { values, events, offsets, count }, type = 0, parts }: Kept): Loose => ({
  values: values.slice(0, count),
  events: new Uint32Array(events.subarray(0, count)),
  frames: new Uint32Array(offsets.subarray(0, count)),
  type,
  parts,
});

/** For each event's first frame of a type: its time, counted like gamma.time. */
function timesOf(type: number, batch: Batch): Column {
  const { data, count } = batch, column = new Column();
  column.reserve(count);
  for (let event = 0; event < count; event++) {
    const at = findNested(data, batch.offset(event), type);
    const origin = at < 0 ? -1 : findNested(data, batch.offset(event), gammas.id);
    if (origin >= 0) column.push((timestampAt(data, at) - timestampAt(data, origin)) * layout.TICK_NS, event, at);
  }
  return column;
}
