// Reads one stream of a run by its index, also while it is being written.
import { crc32 } from "node:zlib";
import { contentOfMark, InputError } from "../../adf/mod.ts";
import type { FileWindow } from "./file_window.ts";
import { isFinished, type State, type StreamFiles } from "./folder.ts";
import { bisect, type Entry, lastEntry, type Place, readEntry, type Span } from "./index_file.ts";
import { BLOCK_MARK_BYTES, damageIn, headOf, type StoredTransition } from "./marks.ts";

/** A block of frames, or one mark. It is valid until the next is asked for. */
export interface Piece {
  bytes: Uint8Array;
  isMark: boolean;
  /** The chunk that it is in, and where. */
  path: string;
  offset: number;
}

type Listed = Place & { checksum: number; mark?: Uint8Array };

const INDEX_READ_BYTES = 1 << 16;

export const recoveryAdvice = (folder: string): string => `Run: agaflow runs recover ${folder}`;

export class StreamReader implements Disposable {
  /** As last seen. */
  state: State = "missing";
  #index?: FileWindow;
  #position = 0;
  /** Where a growing index ended when it was opened, for a reader that does not wait. */
  #snapshot = Infinity;
  /** The timestamp past which the stream holds nothing more of the span. */
  #horizon?: bigint;
  #sawEnd = false;
  #queue: Listed[] = [];
  #chunk?: { number: number; path: string; file: FileWindow };

  /** With `waits` false, what has been written by now is all there is. */
  constructor(
    readonly files: StreamFiles,
    private readonly readBytes: number,
    private readonly waits: boolean,
    private readonly span?: Span,
  ) {}

  /** Once it has ended, `state` tells how. Damage is thrown after all that precedes it. */
  next(): Piece | "waiting" | "ended" {
    if (!this.#index && !this.#open()) return "waiting";
    if (this.#queue.length === 0) this.#list();
    if (this.#queue.length === 0 && !this.#spanIsRead && this.#snapshot === Infinity) {
      // All that was written before the state was asked for is found by looking again.
      this.#index!.forget();
      this.state = this.files.state();
      this.#list();
    }
    if (this.#queue.length > 0) return this.#fetch(this.#queue.shift()!);
    if (this.state === "still being written") return this.waits && !this.#sawEnd ? "waiting" : "ended";
    const stopsShort = this.#position < this.#index!.size || (this.state === "good" && !this.#sawEnd);
    if (isFinished(this.state) && !this.#spanIsRead && stopsShort) this.#refuseIndex(this.#position);
    return "ended";
  }

  [Symbol.dispose](): void {
    this.#index?.[Symbol.dispose]();
    this.#chunk?.file[Symbol.dispose]();
    this.#index = this.#chunk = undefined;
  }

  get #spanIsRead(): boolean {
    return this.#position === Infinity;
  }

  #open(): boolean {
    if ((this.state = this.files.state()) === "missing") return false;
    const index = this.#index = this.files.openIndex()!, head = readEntry(index, 0)?.mark;
    if (head) headOf(head, index.path);
    const grows = this.state === "still being written";
    if (grows && !this.waits) this.#snapshot = index.size;
    if (this.span) {
      const last = lastEntry(index);
      // Only the very last entry knows how far out of order the stream can be.
      if (last?.end === index.size && !(grows && this.waits)) this.#horizon = this.span[1] + last.lateness;
      this.#position = bisect(index, this.span[0]);
    } else index.readAhead = INDEX_READ_BYTES;
    return true;
  }

  /** Queues what one read can fetch: blocks for as long as each starts where the last one ended. */
  #list(): void {
    const queue = this.#queue;
    while (this.#position < this.#snapshot) {
      const entry = readEntry(this.#index!, this.#position);
      if (!entry) return;
      const { place, mark, checksum } = entry;
      if (this.#wants(entry, mark)) {
        if (queue.length > 0 && (mark || this.#cutsOff(place))) return;
        queue.push({ ...place, checksum, mark });
      }
      if (mark) this.#sawEnd = contentOfMark<StoredTransition>(mark).kind === "endRun";
      this.#position = this.#horizon !== undefined && entry.reached > this.#horizon ? Infinity : entry.end;
    }
  }

  #wants(entry: Entry, mark?: Uint8Array): boolean {
    if (!this.span) return true;
    // Transitions tell a live merge how far a quiet stream has come.
    return mark ? this.#horizon === undefined : entry.holdsFrameIn(this.span);
  }

  #cutsOff({ chunk, offset, size }: Place): boolean {
    const first = this.#queue[0], last = this.#queue.at(-1)!;
    return first.mark !== undefined || chunk !== last.chunk || offset !== last.offset + last.size + BLOCK_MARK_BYTES ||
      offset + size - first.offset > this.readBytes;
  }

  #fetch({ chunk, offset, size, checksum, mark }: Listed): Piece {
    if (mark) return { bytes: mark, isMark: true, path: this.files.chunkPath(chunk), offset };
    const { file, path } = this.#chunkAt(chunk), last = this.#queue.at(-1);
    file.readAhead = last ? last.offset + last.size - offset : 0;
    const bytes = file.read(offset, size);
    if (bytes.length < size) this.#refuse(`${file.path} is cut off: it ends at byte ${file.size}`);
    if (crc32(bytes) !== checksum) this.#refuse(damageIn(file.path, offset, offset + size));
    return { bytes, isMark: false, path, offset };
  }

  #chunkAt(number: number): { path: string; file: FileWindow } {
    if (this.#chunk?.number === number) return this.#chunk;
    const path = this.files.chunkPath(number),
      file = this.files.openChunk(number) ?? this.#refuse(`${path} is missing`);
    this.#chunk?.file[Symbol.dispose]();
    this.#chunk = { number, path, file };
    return this.#chunk;
  }

  #refuseIndex(position: number): never {
    const advice = recoveryAdvice(this.files.folder);
    throw new InputError(`${this.#index!.path} is damaged at byte ${position}, but can be rebuilt. ${advice}`);
  }

  #refuse(damage: string): never {
    throw new InputError(
      `${damage}. If no copy can restore it, the rest can still be read. ${recoveryAdvice(this.files.folder)}`,
    );
  }
}
