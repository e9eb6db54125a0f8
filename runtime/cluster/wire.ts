// What goes through a pipe: a value, as threads would copy it, and perhaps a batch.
//
//   u32 length of the value | the value, by V8's serializer | f64 source and position of each frame | the frames
//
// All parties run the same program, so it needs no version.
import { Buffer } from "node:buffer";
import { deserialize, serialize } from "node:v8";
import { Batch, type BatchPool, InputError, layout, lengthAt } from "../adf/mod.ts";

const LENGTH_BYTES = 4;
const ORIGIN_BYTES = 16;

export function encode(value: unknown, batch?: Batch): Uint8Array {
  const head = serialize([value, batch?.count]), origins = LENGTH_BYTES + head.length, count = batch?.count ?? 0;
  const bytes = Buffer.allocUnsafeSlow(origins + ORIGIN_BYTES * count + (batch?.length ?? 0));
  const data = new DataView(bytes.buffer);
  data.setUint32(0, head.length, true);
  bytes.set(head, LENGTH_BYTES);
  for (let frame = 0, at = origins; frame < count; frame++, at += ORIGIN_BYTES) {
    data.setFloat64(at, batch!.source(frame), true);
    data.setFloat64(at + 8, batch!.position(frame), true);
  }
  if (batch) bytes.set(batch.frames, origins + ORIGIN_BYTES * count);
  return bytes;
}

const garbled = (): InputError => new InputError("a message that came through NATS is garbled");

/** Reads across the ends of the pieces, so that frames are copied only once. */
class PieceReader {
  left: number;
  #piece = 0;
  #at = 0;

  constructor(private readonly pieces: Uint8Array[]) {
    this.left = pieces.reduce((sum, { length }) => sum + length, 0);
  }

  read(length: number, target?: Uint8Array): Uint8Array {
    if (!(length >= 0 && length <= this.left)) throw garbled();
    target ??= new Uint8Array(length);
    this.left -= length;
    for (let done = 0; done < length;) {
      const part = this.pieces[this.#piece].subarray(this.#at, this.#at + length - done);
      target.set(part, done);
      done += part.length, this.#at += part.length;
      if (this.#at === this.pieces[this.#piece].length) this.#piece++, this.#at = 0;
    }
    return target;
  }
}

function readHead(reader: PieceReader): [value: unknown, count?: number] {
  const head = reader.read(new DataView(reader.read(LENGTH_BYTES).buffer).getUint32(0, true));
  try {
    const [value, count] = deserialize(head);
    if (count === undefined || Number.isInteger(count)) return [value, count];
  } catch { /* It is as garbled as a wrong count. */ }
  throw garbled();
}

/** A batch that is mostly full gets a buffer from the pool. */
export function decode<Value>(pieces: Uint8Array[], pool?: BatchPool): { value: Value; batch?: Batch } {
  const reader = new PieceReader(pieces), [value, count] = readHead(reader) as [Value, number?];
  if (count === undefined) return { value };
  const origins = new Float64Array(reader.read(ORIGIN_BYTES * count).buffer), length = reader.left;
  const batch = pool && 2 * length > pool.batchBytes ? pool.take(length) : new Batch(new ArrayBuffer(length));
  reader.read(length, batch.bytes);
  for (let frame = 0; frame < count; frame++) {
    if (batch.length + layout.KEY_BYTES > length || lengthAt(batch.data, batch.length) < layout.KEY_BYTES) {
      throw garbled();
    }
    batch.commit(origins[2 * frame], origins[2 * frame + 1]);
  }
  if (batch.length !== length) throw garbled();
  return { value, batch };
}
