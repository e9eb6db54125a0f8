// Reads the start of a dropped file, and finds its sound frames.
import crc32 from "crc-32";
import { compressionKernel, holdsCompressed, TraceCodec } from "../../../kernels/compression/mod.ts";
import {
  Batch,
  BatchPool,
  BatchWriter,
  Catalogue,
  checkedLength,
  FrameError,
  InputError,
  layout,
  lengthAt,
} from "../../adf/mod.ts";
import { isGzip, isZstd } from "../../storage/input/magic.ts";
import { loadKernel } from "../stand_ins/kernels.ts";

const MOST_BYTES = 128e6;

export interface Contents {
  data: DataView;
  /** Of the frames that are not inside another. */
  offsets: number[];
  /** Why the rest of the file is left out. */
  note?: string;
}

/** One byte over the limit shows that the file goes on. */
async function readStart(stream: ReadableStream<Uint8Array>): Promise<{ data: DataView; fault?: string }> {
  const bytes = new Uint8Array(MOST_BYTES + 1), reader = stream.getReader();
  let length = 0, fault;
  try {
    for (let piece; length < bytes.length && (piece = (await reader.read()).value);) {
      const used = piece.subarray(0, bytes.length - length);
      bytes.set(used, length);
      length += used.length;
    }
    await reader.cancel();
  } catch {
    fault = "the file is cut off or damaged, or is several gzip files joined";
  }
  return { data: new DataView(bytes.buffer, 0, length), fault };
}

/** Collects sound frames: where they lie, or as copies if there are traces to expand. */
interface Collector {
  /** False once no more will fit. */
  add(offset: number): boolean;
  finish(): Contents;
}

async function collectorFor(data: DataView, catalogue: Catalogue): Promise<Collector> {
  const offsets: number[] = [];
  if (!holdsCompressed(data, data.byteLength)) {
    return { add: (offset) => offsets.push(offset) > 0, finish: () => ({ data, offsets }) };
  }
  const codec = new TraceCodec((await loadKernel(compressionKernel)).module, crc32.buf);
  const writer = new BatchWriter(new BatchPool(MOST_BYTES));
  return {
    add: (offset) => (codec.expandFrame(data, offset, writer, catalogue), !writer.full),
    finish(): Contents {
      const batch = writer.take()[0] ?? Batch.join([]);
      return { data: batch.data, offsets: Array.from({ length: batch.count }, (_, frame) => batch.offset(frame)) };
    },
  };
}

export async function readAdf(file: Blob): Promise<Contents> {
  if (file.size === 0) throw new InputError("the file is empty");
  const head = new DataView(await file.slice(0, 4).arrayBuffer());
  const magic = head.byteLength === 4 ? head.getUint32(0, true) : 0;
  if (isZstd(magic)) throw new InputError("the lab reads plain and gzip files; unpack this one with zstd -d");
  const stream = isGzip(magic) ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const { data, fault } = await readStart(stream), end = data.byteLength, catalogue = new Catalogue();
  const collector = await collectorFor(data, catalogue);
  const located = (offset: number, message: string): string =>
    `byte ${offset}${isGzip(magic) ? " once decompressed" : ""}: ${message}`;
  let at = 0, hasRoom = true, problem;
  try {
    for (; hasRoom && at + layout.KEY_BYTES <= end && at + checkedLength(data, at) <= end; at += lengthAt(data, at)) {
      catalogue.check(data, at);
      hasRoom = collector.add(at);
    }
    if (end > MOST_BYTES || !hasRoom) {
      const note = `Only its first ${MOST_BYTES / 1e6} MB are shown; agaflow adf cat cuts out another part.`;
      return { ...collector.finish(), note };
    }
    if (fault || at < end) problem = located(at, fault ?? "the file ends inside a frame: it is cut off, or is not ADF");
  } catch (error) {
    if (!(error instanceof FrameError)) throw error;
    problem = located(error.offset, error.message);
  }
  const contents = collector.finish();
  if (problem && contents.offsets.length === 0) throw new InputError(problem);
  return { ...contents, note: problem && `Shown up to ${problem}.` };
}
