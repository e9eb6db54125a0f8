// The frame types that a run knows: their names, and the checks on frames that come from outside.
import { FrameError } from "./error.ts";
import { anyEvent, eventData, eventPsa } from "./events.ts";
import { type Frame, idAt, lengthAt, MAX_FRAME_BYTES, MAX_NESTING } from "./frame.ts";
import type { FrameType } from "./frame_type.ts";
import { gammas } from "./gammas.ts";
import { hasKnownForm, hexId, isComposite, MESSAGE_IDS } from "./ids.ts";
import { l3t } from "./l3t.ts";
import { KEY_BYTES, KEY_ID, KEY_LENGTH } from "./layout.ts";
import { psa } from "./psa.ts";
import { recoil } from "./recoil.ts";
import { ccrystal, crystal } from "./traces.ts";
import { MARK_TYPES } from "./transition.ts";
import { truth } from "./truth.ts";

const STANDARD_TYPES: FrameType[] = [crystal, ccrystal, psa, gammas, recoil, truth, l3t, eventData, eventPsa, anyEvent];

const isPossibleLength = (length: number): boolean => length >= KEY_BYTES && length <= MAX_FRAME_BYTES;

/** The length of the frame whose key is at `offset`; throws if no frame can have that key. */
export function checkedLength(data: DataView, offset: number): number {
  const length = lengthAt(data, offset);
  if (isPossibleLength(length) && hasKnownForm(idAt(data, offset))) return length;
  const swapped = isPossibleLength(data.getUint32(offset + KEY_LENGTH)) &&
    hasKnownForm(data.getUint32(offset + KEY_ID));
  if (swapped) throw new FrameError("the key is big-endian, and ADF's byte order is little-endian", offset);
  // Other arrays share the key and have ids of their own, so an odd id alone is no fault.
  if (isPossibleLength(length)) return length;
  const limit = length < KEY_BYTES ? `less than its own ${KEY_BYTES}-byte key` : `over the limit of ${MAX_FRAME_BYTES}`;
  throw new FrameError(
    `the frame's length is ${length} bytes, ${limit}: the file is damaged here, or is not ADF`,
    offset,
  );
}

interface Entry {
  type: FrameType;
  view: Frame;
}

export class Catalogue {
  #entries = new Map<number, Entry>();
  #ids = new Map(MESSAGE_IDS);
  #names: Map<number, string>;
  #lastId = -1;
  #lastEntry?: Entry;

  constructor(pluginTypes: Iterable<FrameType> = []) {
    for (const type of [...pluginTypes, ...STANDARD_TYPES, ...MARK_TYPES]) {
      this.#entries.set(type.id, { type, view: new type.View() });
      this.#ids.set(type.name, type.id);
    }
    this.#names = new Map([...this.#ids].map(([name, id]) => [id, name]));
  }

  get types(): FrameType[] {
    return [...this.#entries.values()].map(({ type }) => type);
  }

  /** Every name, with those of frames whose payload is opaque. */
  get ids(): ReadonlyMap<string, number> {
    return this.#ids;
  }

  nameOf(id: number): string {
    return this.#names.get(id) ?? hexId(id);
  }

  /** The payload as plain data, if its type can say it. */
  describe(frame: Frame): object | undefined {
    const entry = this.#entries.get(frame.id);
    return entry?.type.describe?.(entry.view.moveTo(frame.data, frame.offset));
  }

  /** Throws a `FrameError` unless the whole frame at `offset`, whose length is known to be good, is sound. */
  check(data: DataView, offset: number, depth = 0): void {
    const id = idAt(data, offset);
    if (isComposite(id)) return this.#checkChildren(data, offset, depth + 1);
    if (id !== this.#lastId) this.#lastEntry = this.#entries.get(this.#lastId = id);
    const entry = this.#lastEntry;
    const fault = entry?.type.check?.(entry.view.moveTo(data, offset));
    if (fault) throw new FrameError(`bad ${this.nameOf(id)} frame: ${fault}`, offset);
  }

  #checkChildren(data: DataView, offset: number, depth: number): void {
    if (depth > MAX_NESTING) {
      throw new FrameError(`composite frames nest deeper than the limit of ${MAX_NESTING}`, offset);
    }
    const end = offset + lengthAt(data, offset);
    for (let at = offset + KEY_BYTES; at < end; at += lengthAt(data, at)) {
      if (at + KEY_BYTES > end || at + checkedLength(data, at) > end) {
        throw new FrameError(
          `this frame's length takes it past the end of the ${this.nameOf(idAt(data, offset))} that holds it`,
          at,
        );
      }
      this.check(data, at, depth);
    }
  }
}
