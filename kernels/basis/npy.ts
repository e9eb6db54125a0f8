// NumPy's .npy format: a short text header, then the numbers.
import { InputError } from "../../runtime/adf/error.ts";

const MAGIC = "\x93NUMPY";
const ALIGNMENT = 64;
/** A header is read from this many of a file's first bytes; NumPy refuses longer ones too. */
export const MOST_HEADER_BYTES = 10_012;

const TYPES = {
  u1: Uint8Array,
  i2: Int16Array,
  i4: Int32Array,
  i8: BigInt64Array,
  f2: Float16Array,
  f4: Float32Array,
  f8: Float64Array,
};
export type NpyType = keyof typeof TYPES;
export type NpyValues = InstanceType<typeof TYPES[NpyType]>;

/** A file that is read in pieces, since it may hold gigabytes. */
export interface SeekableFile {
  name: string;
  size: number;
  read(offset: number, length: number): Uint8Array;
}

export interface NpyHeader {
  type: NpyType;
  shape: number[];
  /** The first index runs fastest. */
  fortranOrder: boolean;
  /** Where the numbers start. */
  start: number;
}

export const bytesOfType = (type: NpyType): number => TYPES[type].BYTES_PER_ELEMENT;
export const typeName = (type: NpyType): string =>
  `${{ u: "uint", i: "int", f: "float" }[type[0]]}${8 * bytesOfType(type)}`;
export const shapeName = (shape: (number | string)[]): string =>
  `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;

/** Reads the header from the first bytes of a file of `fileBytes` bytes, and checks that the file is whole. */
export function readNpyHeader(head: Uint8Array, fileBytes: number, name: string): NpyHeader {
  const text = String.fromCharCode(...head.subarray(0, MOST_HEADER_BYTES));
  if (!text.startsWith(MAGIC) || head.length < 12) throw new InputError(`${name} is not a NumPy array (.npy)`);
  const data = new DataView(head.buffer, head.byteOffset);
  const start = head[MAGIC.length] === 1 ? 10 + data.getUint16(8, true) : 12 + data.getUint32(8, true);
  const field = (pattern: RegExp): string => {
    const match = pattern.exec(text.slice(0, start));
    if (!match) throw new InputError(`${name} is not a plain array of numbers, or its header is damaged`);
    return match[1];
  };
  const descriptor = field(/'descr':\s*'([^']*)'/), type = descriptor.slice(1) as NpyType;
  if (!"<|".includes(descriptor[0]) || !Object.hasOwn(TYPES, type)) {
    throw new InputError(`${name} holds values of type ${descriptor}; save it as little-endian integers or floats`);
  }
  const shape = field(/'shape':\s*\(([^)]*)\)/).match(/\d+/g)?.map(Number) ?? [];
  const expected = start + shape.reduce((count, size) => count * size, bytesOfType(type));
  if (fileBytes !== expected) {
    throw new InputError(`${name} has ${fileBytes} bytes, but its shape ${shapeName(shape)} needs ${expected}`);
  }
  return { type, shape, fortranOrder: field(/'fortran_order':\s*(True|False)/) === "True", start };
}

/** The numbers in `bytes`, which are copied only if they are not aligned. */
export function npyValues(bytes: Uint8Array, type: NpyType): NpyValues {
  const size = bytesOfType(type), aligned = bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);
  return new TYPES[type](aligned.buffer as ArrayBuffer, aligned.byteOffset, aligned.length / size);
}

/** A copy of an array in Fortran order, with the last index running fastest. */
export function inRowOrder(stored: NpyValues, shape: number[]): NpyValues {
  const values = stored.slice();
  const strides = shape.map((_, axis) => shape.slice(0, axis).reduce((stride, size) => stride * size, 1));
  let next = 0;
  const copy = (axis: number, from: number): void => {
    if (axis === shape.length) values[next++] = stored[from];
    else for (let index = 0; index < shape[axis]; index++) copy(axis + 1, from + index * strides[axis]);
  };
  copy(0, 0);
  return values;
}

/** A whole file's numbers, with the last index running fastest. */
export function readNpy(bytes: Uint8Array, name: string): NpyValues {
  const { type, shape, start, fortranOrder } = readNpyHeader(bytes, bytes.length, name);
  const stored = npyValues(bytes.subarray(start), type);
  return fortranOrder ? inRowOrder(stored, shape) : stored;
}

/** What goes before the numbers in a file. */
export function npyHeader(type: NpyType, shape: number[]): Uint8Array {
  const fields = `{'descr': '${type === "u1" ? "|" : "<"}${type}', 'fortran_order': False, 'shape': ${
    shapeName(shape)
  }}`;
  const length = Math.ceil((fields.length + 11) / ALIGNMENT) * ALIGNMENT - 10;
  const text = `${MAGIC}\x01\x00${String.fromCharCode(length & 255, length >> 8)}${fields.padEnd(length - 1)}\n`;
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}
