// Writes batches of events as a table. Its columns follow the types of frame that the stream turns out to hold.
import { A180, parsePositionTable } from "../../../kernels/geometry/mod.ts";
import { type Batch, type Catalogue, gammas, InputError, psa } from "../../adf/mod.ts";
import { EventTable, hasColumns, type TableColumn, type TableOptions } from "../../sdk/table/mod.ts";
import { suggest } from "../../sdk/setting.ts";
import { checkGeometry } from "../../sdk/table/geometry_check.ts";
import { ChunkBuilder, type TableFile } from "./chunk.ts";

const CHUNK_BYTES = 8 << 20;

export interface Choice extends Pick<TableOptions, "geometry"> {
  /** Names such as `gamma.energy`, or their starts such as `gamma`. */
  columns?: string[];
  /** Only these get columns. */
  types?: number[];
}

export async function readGeometry(path?: string, find = (path: string): string => path): Promise<Choice["geometry"]> {
  if (path !== undefined) return path === "A180" ? A180 : parsePositionTable(await Deno.readTextFile(find(path)), path);
}

const isNamed = (wanted: string, { name }: TableColumn): boolean => `${name.toLowerCase()}.`.startsWith(`${wanted}.`);

export class EventWriter {
  events = 0;
  #wanted?: string[];
  #table: EventTable;
  #builder: ChunkBuilder;
  #file?: TableFile;
  /** Types that have columns only because one was asked for by name, until a frame of theirs comes. */
  #awaited = new Set<number>();
  #opaque = new Set<number>();
  #isGeometryChecked = false;
  #failed = false;

  /** It writes nothing yet, and refuses a name that no frame could have. */
  constructor(
    private readonly catalogue: Catalogue,
    private readonly choice: Choice,
    private readonly warn: (message: string) => void,
  ) {
    this.#wanted = choice.columns?.map((name) => name.trim().toLowerCase().replace(/\.\*$/, ""));
    if (this.#wanted?.length === 0) throw new InputError("name at least one column");
    const without = choice.types?.find((id) => !hasColumns(catalogue, id));
    if (without !== undefined) throw new InputError(`${catalogue.nameOf(without)} frames have no columns`);
    const possible = choice.types ?? [...new Set(catalogue.ids.values())].filter((id) => hasColumns(catalogue, id));
    const alone = possible.map((id) => this.#tableOf([id]));
    const known = [this.#tableOf(possible), ...alone].flatMap(({ columns }) => columns);
    for (const name of this.#wanted ?? []) {
      if (!known.some((column) => isNamed(name, column))) throw new InputError(this.#unknown(name, known));
      const having = alone.filter(({ columns }) => columns.some((column) => isNamed(name, column)));
      if (having.length === 1) this.#awaited.add(having[0].types[0]);
    }
    this.#table = this.#tableOf(choice.types ?? this.#awaited);
    this.#builder = new ChunkBuilder(this.#chosenOf(this.#table));
  }

  begin(file: TableFile): void {
    this.#file = file;
  }

  add(batch: Batch): void {
    this.#table.load(batch);
    if (this.#table.unlisted.size > 0 && !this.choice.types) this.#widen(), this.#table.load(batch);
    const table = this.#table, { rows } = table;
    if (rows === 0) return;
    this.#ensureColumn();
    for (const id of this.#awaited) if (table.columnsOf(id)[0].values().length > 0) this.#awaited.delete(id);
    if (this.choice.geometry && [psa, gammas].every(({ id }) => table.types.includes(id))) {
      this.#isGeometryChecked ||= checkGeometry(table);
    }
    // A column that refuses a frame does so here, before any has been copied.
    for (const column of this.#builder.columns) column.values();
    this.#builder.add(rows);
    this.events += rows;
    if (this.#builder.bytes >= CHUNK_BYTES) this.#flush();
  }

  async close(complete: boolean): Promise<void> {
    if (!this.#file) return;
    try {
      if (!this.#failed) this.#ensureColumn(), this.#flush();
    } finally {
      await this.#file.close(complete && !this.#failed);
    }
    if (!complete) return;
    const { catalogue } = this, present = this.#table.types.filter((id) => !this.#awaited.has(id));
    for (const name of this.#wanted ?? []) {
      const isFilled = this.#tableOf(present).columns.some((column) => isNamed(name, column));
      if (!isFilled) this.warn(`no frame of the input holds ${name}`);
    }
    if (this.#wanted || this.choice.types) return;
    for (const id of this.#opaque.union(this.#table.opaque)) {
      const name = catalogue.nameOf(id), isKnown = catalogue.ids.has(name);
      const advice = isKnown
        ? ""
        : ". If they are a plugin's, name it to adf cat with --plugin, or to read with plugins=";
      this.warn(`${name} frames have no named quantities, so the table lacks what they hold${advice}`);
    }
  }

  #unknown(name: string, known: TableColumn[]): string {
    if (/^(addback|hit\.world_)/.test(name) && !this.choice.geometry) return `the column ${name} needs a geometry`;
    return `unknown column "${name}". ${suggest(name, new Set(known.map((column) => column.name)))}`;
  }

  #tableOf(types: Iterable<number>): EventTable {
    return new EventTable(this.catalogue, { types, geometry: this.choice.geometry, traces: true });
  }

  #chosenOf({ columns }: EventTable): TableColumn[] {
    if (!this.#wanted) return columns;
    return [...new Set(this.#wanted.flatMap((name) => columns.filter((column) => isNamed(name, column))))];
  }

  /** A table without columns could not say how many rows it has. */
  #ensureColumn(): void {
    if (this.#builder.columns.length > 0) return;
    this.#wanted!.unshift(this.#table.columns[0].name);
    this.#builder = new ChunkBuilder(this.#chosenOf(this.#table));
  }

  #flush(): void {
    this.#failed = true;
    this.#file!.write(this.#builder.take());
    this.#failed = false;
  }

  #widen(): void {
    const before = this.#table, table = this.#tableOf([...before.types, ...before.unlisted]);
    const renamed = before.types.find((id) => table.columnsOf(id)[0].name !== before.columnsOf(id)[0].name);
    if (renamed !== undefined && this.events > 0) {
      const [late, early] = [[...before.unlisted], [renamed]].map((ids) => ids.map((id) => this.catalogue.nameOf(id)));
      throw new InputError(
        `${late.join(", ")} frames come late and would rename the columns of ${early}: name the types`,
      );
    }
    if (this.#builder.rows > 0) this.#flush();
    this.#opaque = this.#opaque.union(before.opaque);
    this.#table = table;
    this.#builder = new ChunkBuilder(this.#chosenOf(table));
  }
}
