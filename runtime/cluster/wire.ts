// What goes through a pipe: a value, as threads would copy it, and perhaps a batch.
//
//   u32 length of the head | the head: the value and the frames' origins, by V8's serializer | the frames
//
// All parties run the same program, so it needs no version.
import { Buffer } from "node:buffer";
import { deserialize, serialize } from "node:v8";
import { Batch, type BatchPool, InputError, layout, lengthAt } from "../adf/mod.ts";

const LENGTH_BYTES = 4;
const JUMP = -(2 ** 31);

/** For each frame, how far its position is from the one before, or `JUMP` if `jumps` has its source and position. */
interface Origins {
  steps: Int32Array;
  jumps: Float64Array;
}

function originsOf(batch: Batch): Origins {
  const steps = new Int32Array(batch.count), jumps: number[] = [];
  for (let frame = 0, source = 0, position = 0; frame < batch.count; frame++) {
    const step = batch.position(frame) - position, isNear = batch.source(frame) === source && (step | 0) === step;
    source = batch.source(frame), position = batch.position(frame);
    if ((steps[frame] = isNear ? step : JUMP) === JUMP) jumps.push(source, position);
  }
  return { steps, jumps: new Float64Array(jumps) };
}

export function encode(value: unknown, batch?: Batch): Uint8Array {
  const head = serialize([value, batch && originsOf(batch)]);
  const bytes = Buffer.allocUnsafeSlow(LENGTH_BYTES + head.length + (batch?.length ?? 0));
  bytes.set(head, bytes.writeUInt32LE(head.length));
  if (batch) bytes.set(batch.frames, LENGTH_BYTES + head.length);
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

function readHead(reader: PieceReader): [value: unknown, origins?: Origins] {
  const head = reader.read(new DataView(reader.read(LENGTH_BYTES).buffer).getUint32(0, true));
  try {
    const [value, origins] = deserialize(head);
    if (!origins || (origins.steps instanceof Int32Array && origins.jumps instanceof Float64Array)) {
      return [value, origins];
    }
  } catch { /* It is as garbled as wrong origins. */ }
  throw garbled();
}

/** A batch that is mostly full gets a buffer from the pool. */
export function decode<Value>(pieces: Uint8Array[], pool?: BatchPool): { value: Value; batch?: Batch } {
  const reader = new PieceReader(pieces), [value, origins] = readHead(reader) as [Value, Origins?];
  if (!origins) return { value };
  const { steps, jumps } = origins, length = reader.left;
  const batch = pool && 2 * length > pool.batchBytes ? pool.take(length) : Batch.sized(length, steps.length);
  reader.read(length, batch.bytes);
  for (let frame = 0, jump = 0, source = 0, position = 0; frame < steps.length; frame++) {
    if (batch.length + layout.KEY_BYTES > length || lengthAt(batch.data, batch.length) < layout.KEY_BYTES) {
      throw garbled();
    }
    if (steps[frame] === JUMP) source = jumps[jump++], position = jumps[jump++];
    else position += steps[frame];
    batch.commit(source, position);
  }
  if (batch.length !== length) throw garbled();
  return { value, batch };
}
