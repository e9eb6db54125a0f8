// Rows of a table, gathered until there are enough to be worth writing.
import { bytesOf } from "../../adf/mod.ts";
import { ARRAYS, type Group, type TableColumn, type Values } from "../../sdk/table/mod.ts";

export interface ChunkColumn extends Pick<TableColumn, "name" | "type" | "unit"> {
  values: Values;
  /** For a list in each row: row `r` has the values from `offsets[r]` up to `offsets[r + 1]`. A group shares them. */
  list?: { group: string; offsets: Int32Array };
}

export interface Chunk {
  rows: number;
  columns: ChunkColumn[];
}

/** It is given at least one chunk, which is valid during the call. A chunk has all the columns of those before it. */
export interface TableFile {
  write(chunk: Chunk): void;
  close(complete: boolean): Promise<void>;
}

/** A column for rows that came before its type of frame did. */
export const emptyLists = (column: ChunkColumn, rows: number): ChunkColumn => ({
  ...column,
  values: new ARRAYS[column.type](0),
  list: { group: column.list!.group, offsets: new Int32Array(rows + 1) },
});

export class GrowingBytes {
  bytes: Uint8Array<ArrayBuffer> = new Uint8Array(0);
  length = 0;

  get filled(): Uint8Array {
    return this.bytes.subarray(0, this.length);
  }

  reserve(more: number): void {
    if (this.length + more <= this.bytes.length) return;
    const larger = new Uint8Array(2 * (this.length + more));
    larger.set(this.filled);
    this.bytes = larger;
  }

  append(array: ArrayBufferView): void {
    this.reserve(array.byteLength);
    this.bytes.set(bytesOf(array), this.length);
    this.length += array.byteLength;
  }
}

export class ChunkBuilder {
  rows = 0;
  bytes = 0;
  #values: GrowingBytes[];
  /** Each row's end, after a first 0. */
  #offsets = new Map<Group, GrowingBytes>();

  constructor(readonly columns: TableColumn[]) {
    this.#values = columns.map(() => new GrowingBytes());
    for (const { group } of columns) if (group) this.#offsets.set(group, new GrowingBytes());
    this.#clear();
  }

  /** Copies what the columns hold now. */
  add(rows: number): void {
    for (const [group, room] of this.#offsets) {
      room.append(group.offsets().subarray(1));
      const offsets = new Int32Array(room.bytes.buffer, 4 * this.rows, rows + 1), before = offsets[0];
      for (let row = 1; row <= rows; row++) offsets[row] += before;
    }
    this.columns.forEach((column, index) => {
      const values = column.values();
      this.#values[index].append(values);
      this.bytes += values.byteLength + (column.group ? 4 * rows : 0);
    });
    this.rows += rows;
  }

  /** It is valid until the next `add`. */
  take(): Chunk {
    const { rows } = this;
    const lists = new Map([...this.#offsets].map(([group, { bytes }]) => [
      group,
      { group: group.name, offsets: new Int32Array(bytes.buffer, 0, rows + 1) },
    ]));
    const columns = this.columns.map(({ name, type, unit, group }, index) => {
      const { bytes, length } = this.#values[index], Typed = ARRAYS[type];
      const values = new Typed(bytes.buffer, 0, length / Typed.BYTES_PER_ELEMENT);
      return { name, type, unit, values, list: group && lists.get(group) };
    });
    this.#clear();
    return { rows, columns };
  }

  #clear(): void {
    this.rows = this.bytes = 0;
    for (const room of this.#values) room.length = 0;
    for (const room of this.#offsets.values()) room.length = 0, room.append(Int32Array.of(0));
  }
}
