import { CODECS, type FieldType } from "./field.ts";
import { Frame } from "./frame.ts";
import { hasKnownForm, hexId } from "./ids.ts";
import { KEY_BYTES } from "./layout.ts";
import type { RecordLayout } from "./record.ts";

/** A number that a frame holds, once or for each of its parts. Spectra, gates and columns are made from these. */
export interface Quantity<View extends Frame = Frame> {
  unit?: string;
  /** How many values the frame has; one if absent. Quantities with the same function go together, index by index. */
  count?(frame: View): number;
  value(frame: View, index: number): number;
  /** The type of its column in a table; f32 if absent. */
  type?: FieldType;
  /** Where its values lie in the frame, if they need no arithmetic: tables then copy them without calling `value`. */
  place?: { at: number; stride: number };
}

/** A quantity that lies `at` bytes from the start of the key, and with `repeat` again every `stride` bytes. */
export function stored<View extends Frame>(
  type: FieldType,
  at: number,
  unit?: string,
  repeat?: { count(frame: View): number; stride: number },
): Quantity<View> {
  const read = CODECS[type][1], stride = repeat?.stride ?? 0;
  const value = (frame: View, index = 0): number => read(frame.data, frame.offset + at + stride * index);
  return { type, unit, count: repeat?.count, place: { at, stride }, value };
}

export interface FrameType<View extends Frame = Frame> {
  name: string;
  id: number;
  /** `major.minor`. Frames do not carry it: it is checked on every channel before a run starts. */
  version: string;
  View: new () => View;
  /** The bytes of a frame, key included, that has `size` parts. By default the size is the payload's bytes. */
  length(size: number): number;
  /** Writes the counts and markers of a new, zeroed frame. */
  initialise?(frame: View, size: number): void;
  /** Says what is wrong with a frame that comes from outside, if anything. Only its key has been checked. */
  check?(frame: View): string | undefined;
  /** The payload as plain data, for `adf dump`. */
  describe?(frame: View): object;
  quantities: Record<string, Quantity<View>>;
  /** The table that `defineRecord` made all this from. */
  record?: RecordLayout;
}

type Declaration<View extends Frame> = Pick<FrameType<View>, "name" | "id" | "version"> & Partial<FrameType<View>>;

/** Declares a frame type. A plugin's own types take ids FA7B01xx to FA7F01xx, which no one else uses. */
export function defineFrameType<View extends Frame = Frame>(declaration: Declaration<View>): FrameType<View> {
  const { name, id, version } = declaration;
  if (id >>> 0 !== id || !hasKnownForm(id)) {
    throw new Error(`The id of ${name}, ${hexId(id)}, must start with FA or CA.`);
  }
  if (!/^\d+\.\d+$/.test(version)) throw new Error(`The version of ${name}, "${version}", must be major.minor.`);
  return { View: Frame as new () => View, length: (size) => KEY_BYTES + size, quantities: {}, ...declaration };
}
