// A cluster of a tree's entries as baskets, one for each branch: its values, big-endian, then where each entry starts.
import { Buffer } from "node:buffer";
import { ARRAYS, type Values, type ValueType } from "../../sdk/table/column.ts";
import { RootBuffer } from "./buffer.ts";
import { type Body, bodyOf, type Compression, type Piece, pieceOf } from "./compression.ts";
import { type Key, keyBytesOf } from "./file.ts";

const BASKET_VERSION = 3;
const LEAST_BUFFER_BYTES = 32000;

export interface Branch {
  name: string;
  type: ValueType;
  /** For an array: the branch that holds its length, which must come before it. */
  counter?: string;
}

export interface BranchData extends Branch {
  /** They are converted if `type` is i32 and they are of a smaller type. */
  values: Values;
  /** For an array: where each entry starts among the values, and where the last ends. */
  offsets?: Int32Array;
}

export interface Basket {
  branch: Branch;
  key: Key;
  body: Body;
  /** For a counter, its greatest value. */
  maximum?: number;
}

export const widthOf = (type: ValueType): number => ARRAYS[type].BYTES_PER_ELEMENT;

function bigEndian({ type, values }: BranchData): Uint8Array {
  const bytes = Buffer.allocUnsafeSlow(values.length * widthOf(type));
  const copy = new ARRAYS[type](bytes.buffer as ArrayBuffer);
  copy.set(values as never);
  if (widthOf(type) === 2) return bytes.swap16();
  if (widthOf(type) === 1) return bytes;
  const data = new DataView(bytes.buffer), words = new Int32Array(bytes.buffer);
  if (widthOf(type) === 4) { for (let i = 0; i < words.length; i++) data.setInt32(4 * i, words[i]); }
  else {
    for (let i = 0; i < words.length; i += 2) {
      const low = words[i];
      data.setInt32(4 * i, words[i + 1]), data.setInt32(4 * i + 4, low);
    }
  }
  return bytes;
}

/** Their number, then each one's byte from the start of the key; the last is left zero. */
function entryStarts(offsets: Int32Array, width: number, keyBytes: number): Uint8Array {
  const data = new DataView(new ArrayBuffer(4 * (offsets.length + 1)));
  data.setInt32(0, offsets.length);
  for (let i = 1; i < offsets.length; i++) data.setInt32(4 * i, keyBytes + width * offsets[i - 1]);
  return new Uint8Array(data.buffer);
}

function basketKey(tree: string, { name, type, counter }: Branch, entries: number, end: number, plainEnd: number): Key {
  const more = new RootBuffer().put("u16", BASKET_VERSION)
    .put("i32", Math.max(LEAST_BUFFER_BYTES, plainEnd), counter ? entries + 1 : widthOf(type), entries, end).put(
      "u8",
      0,
    );
  return { class: "TBasket", name, title: tree, more: more.bytes };
}

function greatest(values: Int32Array): number {
  let most = 0;
  for (let i = 0; i < values.length; i++) if (values[i] > most) most = values[i];
  return most;
}

export function makeBaskets(tree: string, entries: number, branches: BranchData[], compression: Compression): Basket[] {
  // Arrays with one counter, width and length of name have the same entry starts, which are compressed only once.
  const shared = new Map<string, Piece>(), counters = new Set(branches.map(({ counter }) => counter));
  return branches.map((data) => {
    const { name, type, counter, offsets, values } = data, keyBytes = keyBytesOf(basketKey(tree, data, 0, 0, 0));
    const pieces = [pieceOf(bigEndian(data), compression)], kind = `${counter} ${widthOf(type)} ${keyBytes}`;
    if (offsets) {
      if (!shared.has(kind)) shared.set(kind, pieceOf(entryStarts(offsets, widthOf(type), keyBytes), compression));
      pieces.push(shared.get(kind)!);
    }
    const body = bodyOf(...pieces);
    const key = basketKey(tree, data, entries, keyBytes + pieces[0].plain.length, keyBytes + body.plainBytes);
    const maximum = counters.has(name) ? greatest(values as Int32Array) : undefined;
    return { branch: { name, type, counter }, key, body, maximum };
  });
}

/** The baskets of entries that hold nothing: zeros, and empty arrays. */
export function blankBaskets(tree: string, entries: number, branches: Branch[], compression: Compression): Basket[] {
  const blanks = branches.map((branch) => ({
    ...branch,
    values: new ARRAYS[branch.type](branch.counter ? 0 : entries),
    offsets: branch.counter ? new Int32Array(entries + 1) : undefined,
  }));
  return makeBaskets(tree, entries, blanks, compression);
}
