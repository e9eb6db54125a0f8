// A growing buffer of ROOT's big-endian numbers and strings.

const BYTE_COUNT_MARK = 0x40000000;
const LONG_STRING = 255;

export const NUMBER_BYTES = { i8: 1, u8: 1, i16: 2, u16: 2, i32: 4, u32: 4, i64: 8, f32: 4, f64: 8 };
export type NumberType = keyof typeof NUMBER_BYTES;

export class RootBuffer {
  length = 0;
  #bytes = new Uint8Array(256);
  #data = new DataView(this.#bytes.buffer);

  get bytes(): Uint8Array {
    return this.#bytes.subarray(0, this.length);
  }

  /** Whole numbers may be given signed or unsigned. */
  put(type: NumberType, ...values: number[]): this {
    for (const value of values) {
      const at = this.#extend(NUMBER_BYTES[type]), data = this.#data;
      if (type === "f64") data.setFloat64(at, value);
      else if (type === "f32") data.setFloat32(at, value);
      else if (type === "i64") data.setBigInt64(at, BigInt(value));
      else if (NUMBER_BYTES[type] === 4) data.setUint32(at, value);
      else if (NUMBER_BYTES[type] === 2) data.setUint16(at, value);
      else data.setUint8(at, value);
    }
    return this;
  }

  doubles(values: ArrayLike<number>): this {
    const at = this.#extend(8 * values.length), data = this.#data;
    for (let i = 0; i < values.length; i++) data.setFloat64(at + 8 * i, values[i]);
    return this;
  }

  append(bytes: Uint8Array): this {
    const at = this.#extend(bytes.length);
    this.#bytes.set(bytes, at);
    return this;
  }

  strings(...texts: string[]): this {
    for (const bytes of texts.map((text) => new TextEncoder().encode(text))) {
      if (bytes.length < LONG_STRING) this.put("u8", bytes.length);
      else this.put("u8", LONG_STRING).put("u32", bytes.length);
      this.append(bytes);
    }
    return this;
  }

  /** Puts the number of bytes that `write` adds before them. */
  counted(write: () => void): void {
    const at = this.#extend(4);
    write();
    this.#data.setUint32(at, BYTE_COUNT_MARK | (this.length - at - 4));
  }

  #extend(more: number): number {
    const at = this.length;
    if ((this.length += more) > this.#bytes.length) {
      const larger = new Uint8Array(Math.max(2 * at, this.length + 256));
      larger.set(this.#bytes);
      this.#bytes = larger, this.#data = new DataView(larger.buffer);
    }
    return at;
  }
}
