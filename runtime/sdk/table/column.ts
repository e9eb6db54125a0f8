// The parts of an event table: groups, which say how many values each event has, and the columns that they hold.
import type { FieldType } from "../../adf/mod.ts";

export const ARRAYS = {
  u8: Uint8Array,
  i8: Int8Array,
  u16: Uint16Array,
  i16: Int16Array,
  u32: Uint32Array,
  i32: Int32Array,
  f32: Float32Array,
  f64: Float64Array,
  u64: BigUint64Array,
};

export type ValueType = FieldType | "u64";
export type Values<Type extends ValueType = ValueType> = InstanceType<typeof ARRAYS[Type]>;
export type Numbers = Values<FieldType>;

/** The batch that a table holds now. */
export class Loaded {
  data: DataView = new DataView(new ArrayBuffer(0));
  bytes: Uint8Array = new Uint8Array(0);
  rows = 0;
  /** Changes at each load. */
  serial = 0;
}

/** Makes a function that computes its result once for each batch, when it is first asked. */
export function oncePerLoad<Result>(loaded: Loaded, compute: () => Result): () => Result {
  let serial = -1, result: Result;
  return () => {
    if (serial !== loaded.serial) result = compute(), serial = loaded.serial;
    return result;
  };
}

/** `array` if it has room for `size` values, else a larger copy. */
export function withRoom(array: Int32Array, size: number): Int32Array {
  if (size <= array.length) return array;
  const larger = new Int32Array(2 * size);
  larger.set(array);
  return larger;
}

/** Things of which an event has any number: its crystals, its hits, its gamma rays. */
export interface Group {
  name: string;
  /** One more than the rows: the values of row `r` are those from `offsets[r]` up to `offsets[r + 1]`. */
  offsets(): Int32Array;
}

export interface TableColumn<Type extends ValueType = ValueType> {
  name: string;
  type: Type;
  unit?: string;
  /** Without one, it has one value a row. */
  group?: Group;
  /** Of all rows, end to end. Like a group's offsets, they are computed on demand and valid until the next load. */
  values(): Values<Type>;
}

/** `fill` is given an array of just the right length, whose memory is reused. */
export function defineColumn<Type extends ValueType>(
  loaded: Loaded,
  head: Omit<TableColumn<Type>, "values">,
  fill: (values: Values<Type>) => void,
): TableColumn<Type> {
  const Array = ARRAYS[head.type];
  let room = new Array(0);
  const values = oncePerLoad(loaded, () => {
    const size = head.group ? head.group.offsets()[loaded.rows] : loaded.rows;
    if (size > room.length) room = new Array(2 * size);
    const values = room.subarray(0, size) as Values<Type>;
    fill(values);
    return values;
  });
  return { ...head, values };
}
