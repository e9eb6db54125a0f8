// Turns objects into the bytes of a record.
import { RootBuffer } from "./buffer.ts";
import { BASIC_TYPES, classOf, type Member, type RootObject } from "./classes.ts";

const NEW_CLASS = 0xffffffff, CLASS_MARK = 0x80000000;
/** References are offsets in the record plus this, so that none is taken for null. */
const REFERENCE_BASE = 2;
/** ROOT 6.22 takes an object's bits from the file, and one without these for an object that it has deleted. */
const ON_HEAP = 1 << 24, NOT_DELETED = 1 << 25;
const LIST_VERSION = 5, ARRAY_VERSION = 3;

type Members = Record<string, unknown>;

class Streamer {
  readonly buffer = new RootBuffer();
  /** Of the objects and the names of classes that have been written. */
  #references = new Map<RootObject | string, number>();

  constructor(readonly keyBytes: number) {}

  object(type: string, values: Members = {}): void {
    const { buffer } = this, items = (values.items ?? []) as RootObject[] & number[];
    if (type === "TObject") return void buffer.put("u16", 1).put("u32", 0, ON_HEAP | NOT_DELETED);
    if (type === "TArrayD" || type === "TArrayI") return void buffer.put("i32", items.length).doubles(items);
    buffer.counted(() => {
      if (type === "TList" || type === "TObjArray") return this.#collection(type === "TList", items);
      const { version, checksum, bases, members } = classOf(type);
      // A class that ROOT's own do not derive from has no version in the stream, and is known by its checksum.
      if (type === "ROOT::TIOFeatures") buffer.put("u16", 0).put("u32", checksum);
      else buffer.put("u16", version);
      for (const base of bases) this.object(base, values);
      for (const member of members) this.#member(member, values[member.name]);
    });
  }

  #collection(isList: boolean, items: RootObject[]): void {
    const { buffer } = this;
    buffer.put("u16", isList ? LIST_VERSION : ARRAY_VERSION);
    this.object("TObject");
    buffer.strings("").put("i32", items.length);
    if (!isList) buffer.put("i32", 0); // the lower bound
    for (const item of items) {
      this.#pointer(item);
      if (isList) buffer.strings(""); // the drawing option
    }
  }

  #member({ type, form, usual = 0 }: Member, value: unknown): void {
    const { buffer } = this, [stored] = BASIC_TYPES[type] ?? [];
    if (form === "pointer") this.#pointer(value as RootObject | undefined);
    else if (form === "array") {
      const values = (value ?? []) as number[];
      buffer.put("u8", +(values.length > 0));
      for (const one of values) buffer.put(stored!, one);
    } else if (stored) buffer.put(stored, Number(value ?? usual));
    else if (type === "TString") buffer.strings(value as string ?? "");
    else this.object(type, value as Members | undefined);
  }

  #pointer(object?: RootObject): void {
    const { buffer } = this, references = this.#references, known = object ? references.get(object) : 0;
    if (!object || known) return void buffer.put("u32", known!);
    const here = (): number => this.keyBytes + buffer.length + REFERENCE_BASE;
    references.set(object, here());
    buffer.counted(() => {
      if (references.has(object.class)) buffer.put("u32", CLASS_MARK | references.get(object.class)!);
      else {
        references.set(object.class, here());
        buffer.put("u32", NEW_CLASS).append(new TextEncoder().encode(`${object.class}\0`));
      }
      this.object(object.class, object);
    });
  }
}

/** References inside a record count from the start of its key. */
export function stream(object: RootObject, keyBytes: number): Uint8Array {
  const streamer = new Streamer(keyBytes);
  streamer.object(object.class, object);
  return streamer.buffer.bytes;
}
