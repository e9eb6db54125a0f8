// A batch as columns of numbers. Each variable is read from the frames once, however many entries and filters use it.
import {
  anyEvent,
  type Batch,
  type Catalogue,
  type Frame,
  type FrameType,
  idAt,
  isComposite,
  isTimed,
  layout,
  nextNested,
  timestampAt,
} from "../adf/mod.ts";
import type { Filter } from "./filter.ts";
import { TICKS_A_SECOND } from "./units.ts";
import { EVENT_ID, EVENT_TIME, isEventCode, type Variable } from "./variable.ts";

const FIRST_SIZE = 256;

/** Values in the order of the batch. An event is a frame that is not inside another. */
export class Column {
  count = 0;
  values: Float64Array = new Float64Array(FIRST_SIZE);
  /** For each value, its event's number in the batch, and the offset of the frame that holds it. */
  events: Int32Array = new Int32Array(FIRST_SIZE);
  offsets: Int32Array = new Int32Array(FIRST_SIZE);

  reserve(more: number): void {
    if (this.count + more <= this.values.length) return;
    const { values, events, offsets } = this, size = 2 * (this.count + more);
    (this.values = new Float64Array(size)).set(values);
    (this.events = new Int32Array(size)).set(events);
    (this.offsets = new Int32Array(size)).set(offsets);
  }

  /** There must be room. */
  push(value: number, event: number, offset: number): void {
    const at = this.count++;
    this.values[at] = value, this.events[at] = event, this.offsets[at] = offset;
  }
}

/** The value that run control had given a variable at a time. */
export type Settings = (name: string, timestamp: number) => number | undefined;

/** Stands for the events themselves among the frame types. */
const EVERY_EVENT = -1;

export class Columns {
  batch!: Batch;
  #types: Map<number, FrameType & { view: Frame }>;
  /** By frame type: where its frames are. */
  #places = new Map<number, Column>();
  #read = new Map<string, Column>();
  #spare: Column[] = [];
  #settings?: Settings;
  /** One for each level of a filter. */
  #masks: Uint8Array[] = [];

  constructor(catalogue: Catalogue) {
    this.#types = new Map(catalogue.types.map((type) => [type.id, { ...type, view: new type.View() }]));
    for (const id of [EVERY_EVENT, ...this.#types.keys()]) this.#places.set(id, new Column());
  }

  load(batch: Batch, settings?: Settings): void {
    this.batch = batch, this.#settings = settings;
    for (const column of this.#read.values()) this.#spare.push(column);
    this.#read.clear();
    for (const places of this.#places.values()) places.count = 0;
    const { data, count } = batch, events = this.framesOf(EVERY_EVENT), composites = this.framesOf(anyEvent.id);
    events.reserve(count), composites.reserve(count);
    let lastId = 0, places: Column | undefined;
    for (let event = 0; event < count; event++) {
      const start = batch.offset(event), end = batch.start(event + 1), outer = idAt(data, start);
      if (isTimed(outer)) events.push(0, event, start);
      if (isComposite(outer)) composites.push(0, event, start);
      for (let at = start; at < end; at = nextNested(data, at)) {
        const id = idAt(data, at) | 0;
        if (isComposite(id)) continue;
        if (id !== lastId) places = this.#places.get((lastId = id) >>> 0);
        if (places) places.reserve(1), places.push(0, event, at);
      }
    }
  }

  /** Only its events and offsets mean anything. */
  framesOf(type: number): Column {
    return this.#places.get(type)!;
  }

  typesPresent(): number[] {
    return [...this.#types.keys()].filter((id) => this.framesOf(id).count > 0);
  }

  /** Two variables have the same parts if their values go together one by one, like hit.x and hit.y. */
  partsOf({ name, types }: Variable): { type: number; count: unknown } {
    const type = types.find((id) => this.framesOf(id).count > 0) ?? EVERY_EVENT;
    return { type, count: this.#types.get(type)?.quantities[name].count };
  }

  /** It is valid until the next `load`. */
  of({ name, types }: Variable): Column {
    const key = `${name} ${types.join()}`;
    let column = this.#read.get(key);
    if (column) return column;
    this.#read.set(key, column = this.#spare.pop() ?? new Column());
    column.count = 0;
    for (const type of types) this.#readQuantity(column, type, name);
    if (types.length === 0) this.#readOfEvents(column, name);
    return column;
  }

  /**
   * 1 for each event that passes, else 0; valid until the next call. A term is true if any of the event's values is in
   * its range, and so false if the event has none.
   */
  passing(filter: Filter<Variable>, level = 0): Uint8Array {
    const { count } = this.batch;
    if (!(this.#masks[level]?.length >= count)) this.#masks[level] = new Uint8Array(2 * count);
    const mask = this.#masks[level];
    if (!("parts" in filter)) {
      const { low, high } = filter, { values, events, count: size } = this.of(filter.name);
      mask.fill(0, 0, count);
      // Without branches, which the values would make unpredictable.
      for (let i = 0; i < size; i++) mask[events[i]] |= +(values[i] >= low) & +(values[i] <= high);
      return mask;
    }
    this.passing(filter.parts[0], level);
    for (let part = 1; part < filter.parts.length; part++) {
      const other = this.passing(filter.parts[part], level + 1);
      if (filter.operator === "&") { for (let event = 0; event < count; event++) mask[event] &= other[event]; }
      else for (let event = 0; event < count; event++) mask[event] |= other[event];
    }
    return mask;
  }

  #readQuantity(column: Column, type: number, name: string): void {
    const { view, quantities: { [name]: quantity } } = this.#types.get(type)!;
    const { count, events, offsets } = this.framesOf(type), { data } = this.batch;
    for (let i = 0; i < count; i++) {
      view.moveTo(data, offsets[i]);
      const parts = quantity.count ? quantity.count(view) : 1;
      column.reserve(parts);
      for (let part = 0; part < parts; part++) column.push(quantity.value(view, part), events[i], offsets[i]);
    }
  }

  #readOfEvents(column: Column, name: string): void {
    const { count, events, offsets } = this.framesOf(EVERY_EVENT), { data } = this.batch;
    if (isEventCode(name)) return;
    column.reserve(count);
    for (let i = 0; i < count; i++) {
      const offset = offsets[i];
      const value = name === EVENT_ID
        ? data.getUint32(offset + layout.KEY_EVENT_NUMBER, true)
        : name === EVENT_TIME
        ? timestampAt(data, offset) / TICKS_A_SECOND
        : this.#settings?.(name, timestampAt(data, offset));
      if (value !== undefined) column.push(value, events[i], offset);
    }
  }
}
