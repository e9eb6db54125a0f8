// The one definition of the output columns. ROOT trees and every other table are views of these.
import {
  anyEvent,
  type Batch,
  type Catalogue,
  Frame,
  type FrameType,
  idAt,
  InputError,
  isAncillary,
  isComposite,
  isTimed,
  layout,
  nextNested,
  stored,
} from "../../adf/mod.ts";
import { suggest } from "../setting.ts";
import { arrayColumns, type Placements } from "./array_columns.ts";
import { Loaded, type TableColumn, type ValueType } from "./column.ts";
import {
  Frames,
  payloadColumns,
  quantityColumn,
  quantityColumns,
  stemOf,
  timestampColumn,
  traceColumns,
} from "./frame_columns.ts";

export { ARRAYS, type Group, type TableColumn, type Values, type ValueType } from "./column.ts";

export interface TableOptions {
  /** The ids of the frame types that get columns. Those that `hasColumns` denies are ignored. */
  types: Iterable<number>;
  /** With it, data:psa also gives `hit.world_x` to `z`, and `addback.*`. */
  geometry?: Placements;
  /** Adds `trace.length` and `trace.samples` for data:crystal and data:ccrystal. */
  traces?: boolean;
}

const typeOf = (catalogue: Catalogue, id: number): FrameType | undefined =>
  catalogue.types.find((type) => type.id === id && Object.keys(type.quantities).length > 0);

/** Frames with named quantities have columns, and so have an ancillary detector's, as bytes. */
export const hasColumns = (catalogue: Catalogue, id: number): boolean =>
  !isComposite(id) && (isAncillary(id) || typeOf(catalogue, id) !== undefined);

/** Of types that have a quantity in common, the first here keeps the plain names, whatever the order of `types`. */
const FIRST_TYPES = [layout.PSA_ID, layout.GAMMAS_ID, layout.CCRYSTAL_ID, layout.CRYSTAL_ID];
const TRACE_UNITS = new Map([[layout.CCRYSTAL_ID, "keV"], [layout.CRYSTAL_ID, "ADC"]]);

/**
 * A batch as a table with a row for each event, that is, each timed frame that is not inside another. `event.*` have
 * one value a row. Every other column is in a group, and has a value for each frame of its type in the event, or for
 * each part of those. A column costs nothing until its values are asked for.
 */
export class EventTable {
  readonly columns: TableColumn[] = [];
  /** The ids of the types that have columns here. */
  readonly types: number[];
  /** The ids of frames that have been met and could have had columns, but were not among `types`. */
  readonly unlisted = new Set<number>();
  /** Those of frames that have been met and can have none. */
  readonly opaque = new Set<number>();
  #catalogue: Catalogue;
  #byType = new Map<number, TableColumn[]>();
  #loaded = new Loaded();
  #events = new Frames("event", this.#loaded);
  /** By id as a signed integer, which a map finds sooner. Null for a type without columns. */
  #frames = new Map<number, Frames | null>();

  constructor(catalogue: Catalogue, { types, geometry, traces }: TableOptions) {
    this.#catalogue = catalogue;
    const listed = new Set([...types].filter((id) => hasColumns(catalogue, id)).sort((a, b) => a - b));
    this.types = [...new Set([...FIRST_TYPES.filter((id) => listed.has(id)), ...listed])];
    const events = this.#events,
      quantities = { "event.number": stored("u32", layout.KEY_EVENT_NUMBER), ...anyEvent.quantities };
    this.columns.push(timestampColumn(events, { name: "event.timestamp" }));
    for (const [name, quantity] of Object.entries(quantities)) {
      this.columns.push(quantityColumn(this.#loaded, { name }, events, quantity, new Frame()));
    }
    for (const id of this.types) {
      this.#addType(id, traces);
      if (id === layout.PSA_ID && geometry) {
        this.columns.push(...arrayColumns(this.#loaded, geometry, (name) => this.column(name)));
      }
    }
  }

  get rows(): number {
    return this.#loaded.rows;
  }

  column<Type extends ValueType = ValueType>(name: string): TableColumn<Type> {
    const column = this.columns.find((column) => column.name === name);
    if (column) return column as TableColumn<Type>;
    throw new InputError(`unknown column "${name}". ${suggest(name, this.columns.map(({ name }) => name))}`);
  }

  /** The columns of one of `types`. */
  columnsOf(type: number): TableColumn[] {
    return this.#byType.get(type) ?? [];
  }

  /** The batch must stay as it is while the columns are read. `wanted` is given the offset of each event in it. */
  load(batch: Batch, wanted?: (offset: number) => boolean): void {
    const { data, count } = batch, loaded = this.#loaded;
    loaded.data = data, loaded.bytes = batch.bytes, loaded.serial++;
    this.#events.clear(count);
    for (const frames of this.#frames.values()) frames?.clear(count);
    let row = 0, lastId = 0, frames: Frames | null = null;
    for (let event = 0; event < count; event++) {
      const start = batch.offset(event), end = batch.start(event + 1);
      if (!isTimed(idAt(data, start)) || (wanted && !wanted(start))) continue;
      this.#events.add(row, start);
      for (let at = start; at < end; at = nextNested(data, at)) {
        const id = idAt(data, at) | 0;
        if (isComposite(id)) continue;
        if (id !== lastId) frames = this.#framesOf(lastId = id);
        frames?.add(row, at);
      }
      row++;
    }
    loaded.rows = row;
  }

  #framesOf(id: number): Frames | null {
    const frames = this.#frames.get(id);
    if (frames !== undefined) return frames;
    (hasColumns(this.#catalogue, id >>> 0) ? this.unlisted : this.opaque).add(id >>> 0);
    this.#frames.set(id, null);
    return null;
  }

  #addType(id: number, traces?: boolean): void {
    const type = typeOf(this.#catalogue, id), short = this.#catalogue.nameOf(id).split(":").at(-1)!;
    const names = Object.keys(type?.quantities ?? {}), taken = new Set(this.columns.map(({ name }) => name));
    const prefix = names.some((name) => taken.has(name)) ? `${short}.` : "";
    const stem = prefix + (type ? stemOf(names[0]) : short), frames = new Frames(stem, this.#loaded);
    // A record may have a field of its own that is called timestamp.
    const timestamp = names.includes(`${stem}.timestamp`) ? `${stem}.key_timestamp` : `${stem}.timestamp`;
    const columns = [
      timestampColumn(frames, { name: timestamp, group: frames }),
      ...type ? quantityColumns(frames, type, prefix) : payloadColumns(frames),
      ...traces && TRACE_UNITS.has(id) ? traceColumns(frames, prefix, TRACE_UNITS.get(id)) : [],
    ];
    this.#frames.set(id | 0, frames), this.#byType.set(id, columns), this.columns.push(...columns);
  }
}
