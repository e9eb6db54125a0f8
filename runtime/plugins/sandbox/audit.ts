// Checks what one sandboxed actor gives back against what it was given, and against its manifest.
import {
  type Account,
  anyEvent,
  type Batch,
  type Catalogue,
  checkedLength,
  eventData,
  FrameError,
  idAt,
  isComposite,
  layout,
  nextNested,
  unaccounted,
} from "../../adf/mod.ts";
import type { Manifest } from "../../sdk/manifest.ts";
import { type Delivery, Violation } from "./wire.ts";

const MOST_SOURCES = 100_000;

export class Audit {
  #in = 0;
  #out = 0;
  /** The types that it has declared, or been given. */
  #ids: Set<number>;
  /** From the number that the plugin knows a source by to the run's. */
  #sources = new Map([[0, 0]]);
  #ownSources = 0;

  constructor(private readonly manifest: Manifest, private readonly catalogue: Catalogue) {
    // Adding a frame to an event wraps both in an event:data.
    this.#ids = new Set([eventData.id, ...manifest.gives.map(({ id }) => id)]);
  }

  /** The frames of a primer are not `counted`. */
  noteInput(batch: Batch, counted: boolean): void {
    if (counted) this.#in += batch.count;
    this.#noteSources(batch);
    if (this.manifest.role === "consumer") return;
    for (let at = 0, last = -1; at < batch.length; at = nextNested(batch.data, at)) {
      const id = idAt(batch.data, at);
      if (id !== last) this.#ids.add(last = id);
    }
  }

  /** `register` gives the run's number for the next file that the plugin has named. */
  addSource(register: () => number): void {
    if (++this.#ownSources > MOST_SOURCES) throw new Violation(`it names more than ${MOST_SOURCES} files`);
    this.#sources.set(-this.#ownSources, register());
  }

  sourceOf(known: number): number | undefined {
    return this.#sources.get(known);
  }

  /** Returns the batch with its frames taken in. */
  admit(delivery: Delivery, counted: boolean): Batch {
    const { batch } = delivery;
    try {
      this.#takeIn(delivery);
    } catch (error) {
      throw error instanceof FrameError ? new Violation(`it gave a malformed batch: ${error.message}`) : error;
    }
    if (batch.count > 0 && this.manifest.role === "consumer") throw new Violation("it is a consumer, and gave frames");
    if (!this.manifest.givesAnything) this.#checkTypes(batch);
    if (counted) this.#out += batch.count;
    return batch;
  }

  /** An actor that has `failed` may have been stopped between writing a frame and counting it. */
  checkAccount(account: Account, failed: boolean): void {
    const balanced = failed || this.manifest.role === "consumer" || account.out === account.passed + account.created;
    if (account.in === this.#in && account.out === this.#out && unaccounted(account) >= 0 && balanced) return;
    throw new Violation(
      `its account does not fit the ${this.#in} frames that it took and the ${this.#out} that it gave`,
    );
  }

  #noteSources(batch: Batch): void {
    for (let frame = 0, last = 0; frame < batch.count; frame++) {
      if (batch.source(frame) !== last) this.#sources.set(last = batch.source(frame), last);
    }
  }

  #takeIn({ batch, length, origins }: Delivery): void {
    const { data } = batch;
    for (let entry = 0, known = 0, source: number | undefined = 0; entry < origins.length; entry += 2) {
      const at = batch.length, position = origins[entry + 1];
      if (at + layout.KEY_BYTES > length || at + checkedLength(data, at) > length) {
        throw new FrameError("a frame's length takes it past the end", at);
      }
      this.catalogue.check(data, at);
      if (origins[entry] !== known) source = this.#sources.get(known = origins[entry]);
      if (source === undefined || !(position >= 0 && position < Infinity)) {
        throw new FrameError("a frame's origin is no place in a file that the actor knows", at);
      }
      batch.commit(source, position);
    }
    if (batch.length !== length) throw new FrameError("its frames do not fill it", batch.length);
  }

  #checkTypes({ data, length }: Batch): void {
    for (let at = 0, last = -1; at < length; at = nextNested(data, at)) {
      const id = idAt(data, at);
      if (id === last || this.#ids.has(last = id) || (isComposite(id) && this.#ids.has(anyEvent.id))) continue;
      throw new Violation(`it gave a ${this.catalogue.nameOf(id)} frame, which is not in the "gives" of its trigger`);
    }
  }
}
