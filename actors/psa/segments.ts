import { type Basis, readSegments } from "../../kernels/basis/file.ts";
import { openSeekable } from "../../runtime/storage/seekable_file.ts";

/** A basis file's 36 segments, in order. Each is valid until the next. */
export function* segmentsOf(path: string): Generator<Basis> {
  using file = openSeekable(path);
  yield* readSegments(file);
}
