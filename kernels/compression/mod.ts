// Lossless compression of data:crystal and data:ccrystal frames, also inside events. Other frames stay as they are.
import {
  Batch,
  type BatchPool,
  BatchWriter,
  type Catalogue,
  FrameError,
  idAt,
  InputError,
  isComposite,
  layout as adf,
  lengthAt,
  nextNested,
  tracesLength,
} from "../../runtime/adf/mod.ts";
import * as layout from "./layout.ts";

export const compressionKernel = { entry: new URL("./assembly/index.ts", import.meta.url) };

const OWN_SUBSYSTEM = layout.COMPRESSED_CRYSTAL_ID - adf.CRYSTAL_ID;

const isCompressed = (id: number): boolean =>
  id === layout.COMPRESSED_CRYSTAL_ID || id === layout.COMPRESSED_CCRYSTAL_ID;

/** The offset of the first compressed frame from `start` up to `end`, inside events too, or -1. Any bytes will do. */
export function findCompressed(data: DataView, start: number, end: number): number {
  for (let at = start; at + adf.KEY_BYTES <= end; at = Math.max(nextNested(data, at), at + adf.KEY_BYTES)) {
    if (isCompressed(idAt(data, at))) return at;
  }
  return -1;
}

export const holdsCompressed = (data: DataView, end: number): boolean => findCompressed(data, 0, end) >= 0;

type Crc32 = (bytes: Uint8Array) => number;

const bytesAt = (data: DataView, offset: number, length: number): Uint8Array =>
  new Uint8Array(data.buffer, data.byteOffset + offset, length);

/** Whether the compressed frame at `offset` has a whole head, and matches its checksum. */
export function isIntact(data: DataView, offset: number, crc32: Crc32): boolean {
  const covered = lengthAt(data, offset) - layout.CRC_BYTES;
  return covered >= layout.HEAD_BYTES &&
    crc32(bytesAt(data, offset, covered)) >>> 0 === data.getUint32(offset + covered, true);
}

interface Exports {
  memory: WebAssembly.Memory;
  plain: WebAssembly.Global;
  compressed: WebAssembly.Global;
  compress(samples: number): number;
  expand(): number;
}

/** It keeps nothing from one frame to the next, so all users on a thread can share one. */
export class TraceCodec {
  #kernel: Exports;
  #data: DataView;
  #bytes: Uint8Array;
  #plain: number;
  #compressed: number;

  /** It is given its `crc32`, since a browser lacks the fast one. */
  constructor(module: WebAssembly.Module, private readonly crc32: Crc32) {
    const { memory, plain, compressed } = this.#kernel = new WebAssembly.Instance(module).exports as unknown as Exports;
    this.#data = new DataView(memory.buffer);
    this.#bytes = new Uint8Array(memory.buffer);
    this.#plain = plain.value;
    this.#compressed = compressed.value;
  }

  /** A new batch from `pool`, never longer, with as many frames and the same origins. `batch` is left as it is. */
  compress(batch: Batch, pool: BatchPool): Batch {
    return rewrite(batch, pool, (offset, writer) => this.compressFrame(batch.data, offset, writer));
  }

  /**
   * The reverse, also one new batch. The lengths of its frames must be sound, inside events too; damage to a compressed
   * frame is a `FrameError`. With a `catalogue`, the frames that come out of compressed ones are checked.
   */
  expand(batch: Batch, pool: BatchPool, catalogue?: Catalogue): Batch {
    return rewrite(batch, pool, (offset, writer) => this.expandFrame(batch.data, offset, writer, catalogue));
  }

  /** Traces that do not have the usual layout, or would not shrink, are copied. */
  compressFrame(data: DataView, offset: number, writer: BatchWriter): void {
    const id = idAt(data, offset);
    if (isComposite(id)) return rebuild(data, offset, writer, (child) => this.compressFrame(data, child, writer));
    const isTraces = id === adf.CRYSTAL_ID || id === adf.CCRYSTAL_ID;
    if (isTraces && this.#encode(data, offset)) writer.copy(this.#data, this.#compressed);
    else writer.copy(data, offset);
  }

  expandFrame(data: DataView, offset: number, writer: BatchWriter, catalogue?: Catalogue): void {
    const id = idAt(data, offset);
    if (isComposite(id)) {
      return rebuild(data, offset, writer, (child) => this.expandFrame(data, child, writer, catalogue));
    }
    try {
      if (!isCompressed(id)) return writer.copy(data, offset);
      this.#decode(data, offset);
      catalogue?.check(this.#data, this.#plain);
      writer.copy(this.#data, this.#plain);
    } catch (error) {
      throw error instanceof InputError ? new FrameError(error.message, offset) : error;
    }
  }

  #encode(data: DataView, offset: number): boolean {
    const length = lengthAt(data, offset), own = this.#data, start = this.#compressed;
    const samples = (length - tracesLength(0)) / (tracesLength(1) - tracesLength(0));
    if (!Number.isInteger(samples) || samples < 1 || samples > layout.MOST_SAMPLES) return false;
    this.#bytes.set(bytesAt(data, offset, length), this.#plain);
    const compressedLength = this.#kernel.compress(samples), covered = compressedLength - layout.CRC_BYTES;
    if (compressedLength === 0 || compressedLength >= length) return false;
    own.setUint32(start + adf.KEY_ID, idAt(data, offset) + OWN_SUBSYSTEM, true);
    own.setUint32(start + covered, this.crc32(this.#bytes.subarray(start, start + covered)), true);
    return true;
  }

  #decode(data: DataView, offset: number): void {
    if (!isIntact(data, offset, this.crc32)) {
      throw new InputError("this frame of compressed traces is damaged: it does not match its checksum");
    }
    const coding = data.getUint8(offset + layout.CODING), length = lengthAt(data, offset);
    if (coding !== layout.CURRENT_CODING) {
      throw new InputError(
        `these traces are compressed by coding ${coding}, and this agaflow reads ${layout.CURRENT_CODING}: update it`,
      );
    }
    const samples = data.getUint16(offset + layout.SAMPLE_COUNT, true);
    const fits = samples >= 1 && samples <= layout.MOST_SAMPLES && length < tracesLength(samples);
    if (fits) this.#bytes.set(bytesAt(data, offset, length), this.#compressed);
    if (!fits || !this.#kernel.expand()) {
      throw new InputError(`this frame's ${length} bytes are not the code of compressed traces of ${samples} samples`);
    }
    this.#data.setUint32(this.#plain + adf.KEY_ID, idAt(data, offset) - OWN_SUBSYSTEM, true);
  }
}

function rebuild(data: DataView, offset: number, writer: BatchWriter, write: (child: number) => void): void {
  writer.open(idAt(data, offset), data, offset);
  const end = offset + lengthAt(data, offset);
  for (let child = offset + adf.KEY_BYTES; child < end; child += lengthAt(data, child)) write(child);
  writer.close();
}

/** Calls `write` for each frame of the batch, with the writer set to its origin. */
export function eachFrame(batch: Batch, writer: BatchWriter, write: (offset: number) => void): void {
  for (let frame = 0; frame < batch.count; frame++) {
    writer.source = batch.source(frame);
    writer.position = batch.position(frame);
    write(batch.offset(frame));
  }
}

function rewrite(batch: Batch, pool: BatchPool, write: (offset: number, writer: BatchWriter) => void): Batch {
  const writer = new BatchWriter(pool);
  eachFrame(batch, writer, (offset) => write(offset, writer));
  const parts = writer.take();
  if (parts.length <= 1) return parts[0] ?? pool.take();
  const joined = Batch.join(parts);
  for (const part of parts) pool.giveBack(part);
  return joined;
}
