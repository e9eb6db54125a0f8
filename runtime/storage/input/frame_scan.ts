// Finds the frames in bytes that were read from a file, and says where damage lies.
import { type Batch, type Catalogue, checkedLength, FrameError, InputError, layout } from "../../adf/mod.ts";

/**
 * Takes into `batch` the whole frames among its first `filled` bytes, which start at `position` in their file. Returns
 * the length of the frame that is there only in part, or 0 if its key is not. Payloads are checked if there is a
 * `catalogue`.
 */
export function takeFrames(
  batch: Batch,
  filled: number,
  source: number,
  position: number,
  catalogue?: Catalogue,
): number {
  while (batch.length + layout.KEY_BYTES <= filled) {
    const length = checkedLength(batch.data, batch.length);
    if (batch.length + length > filled) return length;
    catalogue?.check(batch.data, batch.length);
    batch.commit(source, position + batch.length);
  }
  return 0;
}

/** For a file that ends after the batch's first `filled` bytes. `needed` is what `takeFrames` returned. */
export function cutOff(batch: Batch, filled: number, needed: number): FrameError {
  const part = needed > 0 ? `a frame of ${needed}` : "a frame's key";
  return new FrameError(`the file is cut off: it ends ${filled - batch.length} bytes into ${part}`, batch.length);
}

/** Adds file and byte to a fault in the batch that starts at `position`. */
export function located(error: unknown, path: string, position: number, compressed = false): unknown {
  if (!(error instanceof FrameError)) return error;
  return new InputError(
    `${path}, byte ${position + error.offset}${compressed ? " once decompressed" : ""}: ${error.message}`,
  );
}
