// TkT spectra: a bare little-endian array, whose name gives its shape and type: `Prod__4-38-32768-UI__Ampli.spec`.
import { basename } from "node:path";
import { InputError } from "../adf/error.ts";
import { MOST_BINS } from "../sdk/spectrum.ts";

const ARRAYS = {
  C: Int8Array,
  UC: Uint8Array,
  S: Int16Array,
  US: Uint16Array,
  I: Int32Array,
  UI: Uint32Array,
  L: BigInt64Array,
  UL: BigUint64Array,
  F: Float32Array,
  D: Float64Array,
};

export type SpecType = keyof typeof ARRAYS;

export interface SpecFormat {
  /** The last dimension runs fastest. A first dimension of 0 is open-ended. */
  shape: number[];
  type: SpecType;
}

export interface Spec extends SpecFormat {
  /** The rows of the last dimension that the file holds, which may be fewer than its shape says. */
  count: number;
  /** A row that the file's end cuts short is shorter. */
  row(index: number): Float64Array;
}

const MOST_FILE_BYTES = 2 ** 30;
const FORMAT_IN_NAME = /__((?:\d{1,10}-)+)([a-z]+\d?)__/i;

export const specName = (prefix: string, { shape, type }: SpecFormat, label: string, extension = "spec"): string =>
  `${prefix}__${[...shape, type].join("-")}__${label}.${extension}`;

export function formatInName(path: string): SpecFormat {
  const [, dimensions, code] = FORMAT_IN_NAME.exec(basename(path)) ?? [];
  if (!dimensions) {
    throw new InputError(`${path}: the name must give the shape and the type, as Prod__4-38-32768-UI__Ampli.spec does`);
  }
  const shape = dimensions.split("-").slice(0, -1).map(Number), type = code.toUpperCase();
  if (!Object.hasOwn(ARRAYS, type)) {
    throw new InputError(`${path}: the type ${code} is not supported. These are: ${Object.keys(ARRAYS).join(", ")}`);
  }
  if (shape.slice(1).includes(0)) throw new InputError(`${path}: only the first dimension may be 0`);
  return { shape, type: type as SpecType };
}

/** `path` gives the format. */
export function decodeSpec(bytes: Uint8Array, path: string): Spec {
  const { shape, type } = formatInName(path), Elements = ARRAYS[type], size = Elements.BYTES_PER_ELEMENT;
  const elements = bytes.length / size, named = shape.reduce((product, length) => product * length);
  if (elements === 0) throw new InputError(`${path} is empty`);
  if (!Number.isInteger(elements) || elements > (named || Infinity)) {
    throw new InputError(`${path} has ${bytes.length} bytes, which does not fit ${shape.join(" x ")} of type ${type}`);
  }
  const bins = shape.at(-1) || elements;
  if (bins > MOST_BINS) throw new InputError(`${path}: a spectrum has ${bins} bins, over the limit of ${MOST_BINS}`);
  const row = (index: number): Float64Array => {
    // A copy, since a typed array must be aligned.
    const stored = new Elements(new Uint8Array(bytes.subarray(index * bins * size, (index + 1) * bins * size)).buffer);
    return type.endsWith("L") ? Float64Array.from(stored, Number) : new Float64Array(stored as Float64Array);
  };
  return { shape, type, count: Math.ceil(elements / bins), row };
}

export function readSpec(path: string): Spec {
  formatInName(path);
  try {
    if (Deno.statSync(path).size > MOST_FILE_BYTES) throw new InputError(`${path} is over the limit of 1 GiB`);
    return decodeSpec(Deno.readFileSync(path), path);
  } catch (error) {
    if (error instanceof InputError) throw error;
    if (error instanceof Deno.errors.NotFound) throw new InputError(`${path} does not exist`);
    throw new InputError(`${path} cannot be read: ${(error as Error).message}`);
  }
}

/** The usual type, UI, if it holds all these counts exactly, and otherwise D. */
export const typeFor = (counts: Float64Array): SpecType => counts.every((count) => count === count >>> 0) ? "UI" : "D";

/** The bytes of a file. Whole-number types refuse a value that they cannot hold. */
export function encodeSpec(counts: Float64Array, type: SpecType): Uint8Array {
  const stored = type === "L" || type === "UL"
    ? new ARRAYS[type](Array.from(counts, (count) => BigInt(Number.isInteger(count) ? count : 0)))
    : new ARRAYS[type](counts);
  const lost = type === "F" || type === "D" ? undefined : counts.find((count, bin) => Number(stored[bin]) !== count);
  if (lost !== undefined) throw new InputError(`a spectrum of type ${type} cannot hold ${lost}`);
  return new Uint8Array(stored.buffer);
}
