import type { Transform } from "node:stream";
import { finished } from "node:stream/promises";
import { createGunzip, createZstdDecompress } from "node:zlib";
import type { ByteSource } from "./byte_source.ts";
import { isZstdSkippable, ZSTD_MAGIC } from "./magic.ts";

const CHUNK_BYTES = 1 << 18;
// Small, because the decoder holds all that one piece expands to, which can be a thousand times more.
const GZIP_PIECE_BYTES = 1 << 16;

/** The decoder is never paused, since a paused stream drops the good data that it holds when it meets damage. */
async function* decode(pieces: AsyncIterable<Uint8Array>, decoder: Transform): AsyncGenerator<Uint8Array> {
  const decoded: Uint8Array[] = [];
  let fault: unknown, wake = (): void => {};
  const ended = finished(decoder.on("data", (chunk) => decoded.push(chunk))).catch((
    error,
  ) => (fault ??= error, wake()));
  try {
    for await (const piece of pieces) {
      const ready = decoded.splice(0);
      const written = new Promise<void>((resolve) => wake = resolve);
      decoder.write(piece, () => wake());
      yield* ready;
      await written;
      if (fault) break;
    }
  } catch (error) {
    fault = error;
  }
  decoder.end();
  await ended;
  yield* decoded;
  if (fault) throw fault;
}

export function gunzip(source: ByteSource): AsyncGenerator<Uint8Array> {
  async function* pieces(): AsyncGenerator<Uint8Array> {
    for (let piece; (piece = await source.take(GZIP_PIECE_BYTES)).length > 0;) yield piece;
  }
  return decode(pieces(), createGunzip({ chunkSize: CHUNK_BYTES }));
}

const RUN_LENGTH_BLOCK = 1;

async function takeAll(source: ByteSource, length: number): Promise<Uint8Array> {
  const bytes = await source.take(length);
  if (bytes.length < length) throw new Error("unexpected end of file");
  return bytes;
}

/** The bytes of one zstd frame, a block at a time (RFC 8878, 3.1.1). */
async function* zstdFrame(source: ByteSource): AsyncGenerator<Uint8Array> {
  const descriptor = (await source.peek(5))[4], singleSegment = descriptor >> 5 & 1;
  const dictionaryBytes = [0, 1, 2, 4][descriptor & 3], sizeBytes = [singleSegment, 2, 4, 8][descriptor >> 6];
  yield await takeAll(source, 5 + (1 - singleSegment) + dictionaryBytes + sizeBytes);
  for (let last = false; !last;) {
    const head = await source.peekNumber(3);
    last = (head & 1) === 1;
    yield await takeAll(source, 3 + ((head >> 1 & 3) === RUN_LENGTH_BLOCK ? 1 : head >> 3));
  }
  if (descriptor & 4) yield await takeAll(source, 4);
}

/** node:zlib stops after a file's first zstd frame and does not notice a cut, so the frames are walked here. */
export async function* unzstd(source: ByteSource): AsyncGenerator<Uint8Array> {
  while ((await source.peek(1)).length > 0) {
    const magic = await source.peekNumber(4);
    if (magic === ZSTD_MAGIC) yield* decode(zstdFrame(source), createZstdDecompress({ chunkSize: CHUNK_BYTES }));
    else if (isZstdSkippable(magic)) {
      await takeAll(source, 4);
      let left = 4 + await source.peekNumber(4);
      while (left > 0) left -= (await takeAll(source, Math.min(left, CHUNK_BYTES))).length;
    } else throw new Error(`no zstd frame starts at compressed byte ${source.position}`);
  }
}
