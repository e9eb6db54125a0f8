// Frame types that are a table of numbers. The table is plain JSON, so such frames can be checked, printed and counted
// without running the code of the plugin that declared them.
import { InputError } from "./error.ts";
import { CODECS, FIELD_TYPES, type FieldType } from "./field.ts";
import { Frame } from "./frame.ts";
import { defineFrameType, type FrameType, type Quantity, stored } from "./frame_type.ts";
import { isComposite } from "./ids.ts";
import { KEY_BYTES } from "./layout.ts";

/** In the order in which they lie in the frame, little-endian and packed. */
export type Fields = Record<string, { type: FieldType; unit?: string }>;

export interface RecordLayout<Head extends Fields = Fields, Repeated extends Fields = Fields> {
  /** What follows the key. */
  fields: Head;
  /** What follows that, as many times as the frame's length allows. */
  parts?: Repeated;
}

type Values<Declared extends Fields> = { -readonly [Name in keyof Declared]: number };

export type RecordView<Head extends Fields, Repeated extends Fields> = Frame & Values<Head> & {
  readonly partCount: number;
  /** A reusable view, which moves at the next call. */
  part(index: number): Values<Repeated>;
};

type Place = Pick<Frame, "data" | "offset">;

/** Gives `prototype` a property for each field, and returns the offset after the last. */
function addFields(prototype: object, fields: Fields, start: number): number {
  for (const [name, { type }] of Object.entries(fields)) {
    if (!/^[a-z]\w*$/i.test(name) || name in prototype || name in new Frame()) {
      throw new InputError(`"${name}" cannot name a field: it is taken, or is not a plain word`);
    }
    if (!FIELD_TYPES.includes(type)) {
      throw new InputError(`the type of ${name} must be one of ${FIELD_TYPES.join(", ")}`);
    }
    const [bytes, read, write] = CODECS[type], at = start;
    Object.defineProperty(prototype, name, {
      get(this: Place): number {
        return read(this.data, this.offset + at);
      },
      set(this: Place, value: number): void {
        write(this.data, this.offset + at, value);
      },
    });
    start += bytes;
  }
  return start;
}

/**
 * Declares a frame type by its fields. Each is a property of the view and a named quantity: the field `time` of
 * `data:tof` is `tof.time`. Its size, for `out.create`, is the number of parts.
 */
export function defineRecord<Head extends Fields, Repeated extends Fields = Record<never, never>>(
  { name, id, version, fields, parts }: Pick<FrameType, "name" | "id" | "version"> & RecordLayout<Head, Repeated>,
): FrameType<RecordView<Head, Repeated>> {
  if (isComposite(id)) throw new InputError(`the id of ${name} must start with FA`);
  const both = Object.keys(parts ?? {}).find((field) => Object.hasOwn(fields, field));
  if (both) throw new InputError(`${name} has "${both}" among both its fields and its parts`);

  class PartView extends Frame {}
  class View extends Frame {
    #part = new PartView();

    get partCount(): number {
      return partBytes && Math.floor((this.length - headBytes) / partBytes);
    }

    part(index: number): PartView {
      if (!(index >= 0 && index < this.partCount)) throw new RangeError(`this ${name} frame has no part ${index}`);
      return this.#part.moveTo(this.data, this.offset + headBytes + partBytes * index);
    }
  }
  const headBytes = addFields(View.prototype, fields, KEY_BYTES);
  const partBytes = addFields(PartView.prototype, parts ?? {}, 0);

  const length = (size: number): number => headBytes + partBytes * size,
    count = (frame: View): number => frame.partCount;
  const read = (view: Frame, field: string): number => (view as unknown as Record<string, number>)[field];
  const valuesOf = (view: Frame, table: Fields): object =>
    Object.fromEntries(Object.keys(table).map((field) => [field, read(view, field)]));
  const quantities: Record<string, Quantity<View>> = {}, prefix = name.split(":").at(-1);
  let at = KEY_BYTES;
  for (const [field, { type, unit }] of Object.entries({ ...fields, ...parts })) {
    const repeat = Object.hasOwn(fields, field) ? undefined : { count, stride: partBytes };
    quantities[`${prefix}.${field}`] = stored(type, at, unit, repeat);
    at += CODECS[type][0];
  }
  return defineFrameType({
    ...{ name, id, version, View, length, quantities, record: { fields, parts } },
    check(frame): string | undefined {
      if (frame.length === length(Math.max(0, frame.partCount))) return;
      return `its length is ${frame.length} bytes, not ${headBytes}${
        partBytes ? ` and ${partBytes} for each part` : ""
      }`;
    },
    describe: (frame) => ({
      ...valuesOf(frame, fields),
      ...parts && { parts: Array.from({ length: frame.partCount }, (_, index) => valuesOf(frame.part(index), parts)) },
    }),
  }) as unknown as FrameType<RecordView<Head, Repeated>>;
}
