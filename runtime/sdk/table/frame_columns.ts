// Columns that are read from the frames of one type: its named quantities, its key, its payload and its traces.
import {
  channelStart,
  type FieldType,
  type Frame,
  type FrameType,
  layout,
  lengthAt,
  type Quantity,
} from "../../adf/mod.ts";
import {
  defineColumn,
  type Group,
  type Loaded,
  type Numbers,
  oncePerLoad,
  type TableColumn,
  withRoom,
} from "./column.ts";

const { CHANNELS_START, CORE_HEAD_BYTES, CORES, KEY_BYTES, SEGMENT_HEAD_BYTES, SEGMENTS } = layout;

/** For each member of a group: the offset of its frame in the batch, and its index among that frame's parts. */
interface Places {
  frames: Int32Array;
  indices: Int32Array;
}

export interface PlacedGroup extends Group {
  places(): Places;
}

/** The frames of one type, which the table enters as it walks through a batch. */
export class Frames implements PlacedGroup {
  #size = 0;
  #rows = 0;
  #offsets: Int32Array = new Int32Array(1);
  #places: Places = { frames: new Int32Array(0), indices: new Int32Array(0) };

  constructor(readonly name: string, readonly loaded: Loaded) {}

  clear(mostRows: number): void {
    this.#size = this.#rows = 0;
    this.#offsets = withRoom(this.#offsets, mostRows + 1);
  }

  add(row: number, offset: number): void {
    const places = this.#places, size = this.#size++;
    while (this.#rows < row) this.#offsets[++this.#rows] = size;
    if (size === places.frames.length) {
      places.frames = withRoom(places.frames, size + 1), places.indices = new Int32Array(places.frames.length);
    }
    places.frames[size] = offset;
  }

  offsets(): Int32Array {
    const { rows } = this.loaded;
    this.#offsets.fill(this.#size, this.#rows + 1, rows + 1);
    this.#rows = rows;
    return this.#offsets.subarray(0, rows + 1);
  }

  places(): Places {
    return this.#places;
  }
}

/** The things of which the frame at an offset has `count(offset)`. */
function groupWithin(frames: Frames, name: string, count: (offset: number) => number): PlacedGroup {
  const { loaded } = frames, places: Places = { frames: new Int32Array(0), indices: new Int32Array(0) };
  let starts: Int32Array = new Int32Array(1), room: Int32Array = new Int32Array(1);
  const offsets = oncePerLoad(loaded, () => {
    const { rows } = loaded, outer = frames.offsets(), size = outer[rows], at = frames.places().frames;
    const first = starts = withRoom(starts, size + 1), inner = room = withRoom(room, rows + 1);
    for (let frame = 0; frame < size; frame++) first[frame + 1] = first[frame] + count(at[frame]);
    for (let row = 0; row <= rows; row++) inner[row] = first[outer[row]];
    return inner.subarray(0, rows + 1);
  });
  return {
    name,
    offsets,
    places: oncePerLoad(loaded, () => {
      const size = offsets()[loaded.rows], at = frames.places().frames, first = starts;
      const owners = places.frames = withRoom(places.frames, size);
      const indices = places.indices = withRoom(places.indices, size);
      for (let frame = 0, part = 0; part < size; frame++) {
        for (let index = 0; part < first[frame + 1]; index++, part++) owners[part] = at[frame], indices[part] = index;
      }
      return places;
    }),
  };
}

type Copy = (values: Numbers, data: DataView, places: Places, at: number, stride: number) => void;

// A loop for each type, so that each is compiled for one kind of array.
const COPIES: Partial<Record<FieldType, Copy>> = {
  f32(values, data, { frames, indices }, at, stride): void {
    for (let i = 0; i < values.length; i++) values[i] = data.getFloat32(frames[i] + stride * indices[i] + at, true);
  },
  u16(values, data, { frames, indices }, at, stride): void {
    for (let i = 0; i < values.length; i++) values[i] = data.getUint16(frames[i] + stride * indices[i] + at, true);
  },
  i16(values, data, { frames, indices }, at, stride): void {
    for (let i = 0; i < values.length; i++) values[i] = data.getInt16(frames[i] + stride * indices[i] + at, true);
  },
};

/** `group` is absent for a quantity of the event itself, whose `places` are the rows. */
export function quantityColumn(
  loaded: Loaded,
  head: { name: string; group?: Group },
  source: PlacedGroup,
  quantity: Quantity,
  view: Frame,
): TableColumn {
  const { type = "f32", unit, place } = quantity, copy = COPIES[type];
  return defineColumn(loaded, { ...head, type, unit }, (values) => {
    const { data } = loaded, places = source.places(), { frames, indices } = places;
    if (place && copy) return copy(values, data, places, place.at, place.stride);
    for (let i = 0; i < values.length; i++) values[i] = quantity.value(view.moveTo(data, frames[i]), indices[i]);
  });
}

export const stemOf = (name: string): string => name.slice(0, name.lastIndexOf("."));

/** Where an event has several records, only this says which parts belong to which. */
function withPartCount({ quantities, record }: FrameType): FrameType["quantities"] {
  const repeated = record && Object.keys(quantities).find((name) => quantities[name].count);
  if (!repeated) return quantities;
  const counter = `${stemOf(repeated)}.part_count`, count = quantities[repeated].count!;
  return { ...quantities, [counter]: quantities[counter] ?? { type: "u32", value: count } };
}

/** A group takes its name from its first quantity: `hit` from `hit.x`. `prefix` goes before every name. */
export function quantityColumns(frames: Frames, type: FrameType, prefix: string): TableColumn[] {
  const { loaded } = frames, view = new type.View(), groups = new Map<unknown, PlacedGroup>([[undefined, frames]]);
  return Object.entries(withPartCount(type)).map(([short, quantity]) => {
    const name = prefix + short, { count } = quantity;
    if (!groups.has(count)) {
      const stem = stemOf(name), taken = [...groups.values()].some((group) => group.name === stem);
      groups.set(
        count,
        groupWithin(frames, taken ? `${stem}.parts` : stem, (at) => count!(view.moveTo(loaded.data, at))),
      );
    }
    const group = groups.get(count)!;
    return quantityColumn(loaded, { name, group }, group, quantity, view);
  });
}

/** All 64 bits of each frame's timestamp. */
export function timestampColumn(frames: Frames, head: { name: string; group?: Group }): TableColumn<"u64"> {
  return defineColumn(frames.loaded, { ...head, type: "u64", unit: "ticks" }, (values) => {
    const words = new Uint32Array(values.buffer), { data } = frames.loaded, at = frames.places().frames;
    for (let i = 0; i < values.length; i++) {
      words[2 * i] = data.getUint32(at[i] + layout.KEY_TIMESTAMP, true);
      words[2 * i + 1] = data.getUint32(at[i] + layout.KEY_TIMESTAMP + 4, true);
    }
  });
}

/** An event's payloads lie end to end in `bytes`, and `length` says where each ends. */
export function payloadColumns(frames: Frames): TableColumn[] {
  const { loaded, name } = frames, lengthOf = (offset: number): number => lengthAt(loaded.data, offset) - KEY_BYTES;
  const ofFrames = (field: string, read: (offset: number) => number): TableColumn =>
    defineColumn(loaded, { name: `${name}.${field}`, type: "u32", group: frames }, (values) => {
      const at = frames.places().frames;
      for (let i = 0; i < values.length; i++) values[i] = read(at[i]);
    });
  const group = groupWithin(frames, `${name}.bytes`, lengthOf);
  return [
    ofFrames("number", (offset) => loaded.data.getUint32(offset + layout.KEY_EVENT_NUMBER, true)),
    ofFrames("length", lengthOf),
    defineColumn(loaded, { name: group.name, type: "u8", group }, (values) => {
      const at = frames.places().frames;
      for (let frame = 0, done = 0; done < values.length; frame++) {
        const start = at[frame] + KEY_BYTES, length = lengthOf(at[frame]);
        values.set(loaded.bytes.subarray(start, start + length), done);
        done += length;
      }
    }),
  ];
}

/** Each frame gives 36 segments and then 2 cores, of `trace.length` samples each. */
export function traceColumns(frames: Frames, prefix: string, unit?: string): TableColumn[] {
  const { loaded } = frames, channels = SEGMENTS + CORES;
  const samplesOf = (offset: number): number =>
    loaded.data.getUint32(offset + CHANNELS_START + layout.SEGMENT_SAMPLE_COUNT, true);
  const group = groupWithin(frames, `${prefix}trace`, (offset) => channels * samplesOf(offset));
  return [
    defineColumn(loaded, { name: `${prefix}trace.length`, type: "u32", group: frames }, (values) => {
      const at = frames.places().frames;
      for (let i = 0; i < values.length; i++) values[i] = samplesOf(at[i]);
    }),
    defineColumn(loaded, { name: `${prefix}trace.samples`, type: "i16", unit, group }, (values) => {
      const bytes = new Uint8Array(values.buffer), at = frames.places().frames;
      for (let frame = 0, done = 0; done < values.byteLength; frame++) {
        const samples = samplesOf(at[frame]), length = samples * values.BYTES_PER_ELEMENT;
        for (let channel = 0; channel < channels; channel++, done += length) {
          const head = channel < SEGMENTS ? SEGMENT_HEAD_BYTES : CORE_HEAD_BYTES;
          const start = at[frame] + channelStart(channel, samples) + head;
          bytes.set(loaded.bytes.subarray(start, start + length), done);
        }
      }
    }),
  ];
}
