// JSON Lines: an object for each row. Digits go straight into the bytes, several times faster than through strings.
import { type Chunk, type ChunkColumn, GrowingBytes, type TableFile } from "./chunk.ts";
import type { Sink } from "./formats.ts";

const [MINUS, POINT, ZERO, COMMA, OPEN, CLOSE] = new TextEncoder().encode("-.0,[]");
const MOST_NUMBER_BYTES = 26;
const WRITE_BYTES = 1 << 20;

const POWERS = Float64Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));
/** Floats of these sizes need no exponent, and their nine digits fit in 32 bits. */
const LEAST_PLAIN = 1e-3, MOST_PLAIN = 1e8;

/** Each of these writes at `at`, and returns the end. */
type Put = (bytes: Uint8Array, at: number, value: number) => number;

function putText(bytes: Uint8Array, at: number, text: string): number {
  for (let i = 0; i < text.length; i++) bytes[at++] = text.charCodeAt(i);
  return at;
}

/** The digits of a whole number below 2^32, with a point before the last `decimals`. */
function putDigits(bytes: Uint8Array, at: number, whole: number, decimals: number): number {
  let digits = decimals + 1;
  while (whole >= POWERS[digits]) digits++;
  const end = at + digits + +(decimals > 0);
  for (let digit = 0, place = end; digit < digits; digit++) {
    if (digit === decimals && digit > 0) bytes[--place] = POINT;
    const rest = whole / 10 >>> 0;
    bytes[--place] = ZERO + whole - 10 * rest, whole = rest;
  }
  return end;
}

const putInteger: Put = (bytes, at, value) => {
  if (value < 0) bytes[at++] = MINUS;
  return putDigits(bytes, at, Math.abs(value), 0);
};

/** Always with a point or an exponent, so that a reader takes the whole column for floats. */
const putDouble: Put = (bytes, at, value) =>
  putText(bytes, at, Number.isFinite(value) ? String(value).replace(/^-?\d+$/, "$&.0") : "null");

/** With no more digits than it takes to get the same 32-bit float back. */
const putFloat: Put = (bytes, at, value) => {
  const size = Math.abs(value);
  if (size === 0) return putDigits(bytes, at, 0, 1);
  if (!(size >= LEAST_PLAIN && size < MOST_PLAIN)) return putDouble(bytes, at, Number(value.toPrecision(9)));
  let decimals = 1;
  while (size * POWERS[decimals] < 1e5) decimals++;
  let whole = Math.round(size * POWERS[decimals]);
  while (Math.fround(whole / POWERS[decimals]) !== size) whole = Math.round(size * POWERS[++decimals]);
  while (decimals > 1 && whole % 10 === 0) whole /= 10, decimals--;
  if (value < 0) bytes[at++] = MINUS;
  return putDigits(bytes, at, whole, decimals);
};

function putValues(bytes: Uint8Array, at: number, { type, values }: ChunkColumn, first: number, end: number): number {
  for (let i = first; i < end; i++) {
    if (i > first) bytes[at++] = COMMA;
    if (type === "f32") at = putFloat(bytes, at, (values as Float32Array)[i]);
    else if (type === "f64") at = putDouble(bytes, at, (values as Float64Array)[i]);
    else if (type === "u64") at = putText(bytes, at, String(values[i]));
    else at = putInteger(bytes, at, values[i] as number);
  }
  return at;
}

export class JsonLinesFile implements TableFile {
  #text = new GrowingBytes();

  constructor(private readonly sink: Sink) {}

  write({ rows, columns }: Chunk): void {
    const text = this.#text, encoder = new TextEncoder();
    const keys = columns.map(({ name }, index) => encoder.encode(`${index ? "," : "{"}${JSON.stringify(name)}:`));
    for (let row = 0; row < rows; row++) {
      for (let index = 0; index < columns.length; index++) {
        const column = columns[index], key = keys[index], offsets = column.list?.offsets;
        const first = offsets ? offsets[row] : row, end = offsets ? offsets[row + 1] : row + 1;
        text.reserve(key.length + MOST_NUMBER_BYTES * (end - first + 1));
        const { bytes } = text;
        let at = text.length;
        for (let i = 0; i < key.length; i++) bytes[at++] = key[i];
        if (offsets) bytes[at++] = OPEN;
        at = putValues(bytes, at, column, first, end);
        if (offsets) bytes[at++] = CLOSE;
        text.length = at;
      }
      text.length = putText(text.bytes, text.length, "}\n");
      if (text.length >= WRITE_BYTES || row === rows - 1) this.sink.write(text.filled), text.length = 0;
    }
  }

  async close(complete: boolean): Promise<void> {
    await this.sink.close(complete);
  }
}
