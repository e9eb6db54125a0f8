// ADF's trigger: picks the frames that an actor needs out of a batch, and deals with all the others for it.
import { tally } from "./account.ts";
import type { Batch } from "./batch.ts";
import { anyEvent } from "./events.ts";
import { findNested, Frame, idAt, lengthAt, nextNested } from "./frame.ts";
import type { FrameType } from "./frame_type.ts";
import { isComposite } from "./ids.ts";
import { KEY_BYTES } from "./layout.ts";
import type { AccountedOutput, Verdict } from "./output.ts";

export interface Trigger<View extends Frame = Frame> {
  /**
   * The actor is called for each frame of the first type, also inside events, if its event holds the other types too.
   * `anyEvent` first asks for whole events. Without `needs` it is called for every frame.
   */
  needs?: readonly [FrameType<View>, ...FrameType[]];
  /** Types that are left out of the output wherever the trigger fired. */
  consumes?: readonly FrameType[];
  /** Types that the actor may add. */
  gives?: readonly FrameType[];
}

/** What happens to frames that do not fire the trigger. */
export type Policy = "copy" | "consume";

/** Called for a frame that fired the trigger. `match` counts these in the batch; `event` is the outermost frame. */
export type Visitor<View> = (frame: View, match: number, event: Frame) => void;

/** A batch on its way through an actor. If the actor calls neither `each` nor `take`, the batch goes on whole. */
export interface Input<View extends Frame = Frame> {
  readonly batch: Batch;
  /** The offsets in the batch of the frames that fired the trigger, in order. */
  readonly matches: Uint32Array;
  /** Visits each match, and puts what is not consumed or rejected in the output, in order. */
  each(visit: Visitor<View>): void;
  /** Takes charge of every frame: the actor must keep, consume or reject each by the end of the run. */
  take(): void;
}

export class TriggeredInput<View extends Frame = Frame> implements Input<View> {
  batch!: Batch;
  /** Whether the actor has called `each` or `take`. */
  handled = false;
  /** The offset of the frame that the actor was last given, to blame if it fails. */
  current = -1;

  #view: View;
  #event = new Frame();
  #subject?: number;
  #wholeEvents: boolean;
  #companions: number[];
  #consumed: number[];
  #consumesSubject: boolean;
  #offsets = new Uint32Array(256);
  #matchCount = 0;
  #next = 0;

  constructor(trigger: Trigger<View>, readonly policy: Policy, readonly out: AccountedOutput) {
    const [subject, ...companions] = trigger.needs ?? [];
    this.#view = subject ? new subject.View() : new Frame() as View;
    this.#subject = subject?.id;
    this.#wholeEvents = subject?.id === anyEvent.id;
    this.#companions = companions.map(({ id }) => id);
    this.#consumed = (trigger.consumes ?? []).map(({ id }) => id);
    this.#consumesSubject = subject !== undefined && this.#consumed.includes(subject.id);
  }

  load(batch: Batch): this {
    this.batch = batch;
    this.handled = false;
    this.current = -1;
    this.#matchCount = 0;
    for (let frame = 0; frame < batch.count; frame++) this.#match(batch.data, batch.offset(frame));
    return this;
  }

  get matches(): Uint32Array {
    return this.#offsets.subarray(0, this.#matchCount);
  }

  take(): void {
    this.handled = true;
  }

  each(visit: Visitor<View>): void {
    this.handled = true;
    this.#next = 0;
    const { batch, out } = this, { account, writer } = out, data = batch.data;
    try {
      for (let frame = 0; frame < batch.count; frame++) {
        const offset = batch.offset(frame);
        out.from(batch.source(frame), batch.position(frame));
        if (this.#matchesBefore(offset + lengthAt(data, offset))) this.#visitOutermost(visit, offset);
        else if (this.policy === "consume") account.consumed++;
        else writer.copy(data, offset), account.passed++;
      }
    } finally {
      out.release();
    }
    this.current = -1;
  }

  #match(data: DataView, offset: number): void {
    const id = idAt(data, offset), companions = this.#companions;
    for (let i = 0; i < companions.length; i++) if (findNested(data, offset, companions[i]) < 0) return;
    if (this.#subject === undefined || id === this.#subject) return this.#note(offset);
    if (!isComposite(id)) return;
    if (this.#wholeEvents) return this.#note(offset);
    for (let at = offset, end = offset + lengthAt(data, offset); at < end;) {
      if (idAt(data, at) === this.#subject) this.#note(at), at += lengthAt(data, at);
      else at = nextNested(data, at);
    }
  }

  #note(offset: number): void {
    if (this.#matchCount === this.#offsets.length) {
      const larger = new Uint32Array(2 * this.#matchCount);
      larger.set(this.#offsets);
      this.#offsets = larger;
    }
    this.#offsets[this.#matchCount++] = offset;
  }

  #matchesBefore(end: number): boolean {
    return this.#next < this.#matchCount && this.#offsets[this.#next] < end;
  }

  #visitOutermost(visit: Visitor<View>, offset: number): void {
    const { account } = this.out;
    this.#event.moveTo(this.batch.data, offset);
    const verdict = this.#offsets[this.#next] === offset ? this.#visit(visit, offset) : this.#rebuild(visit, offset);
    if (verdict === "rejected") tally(account.rejected, this.out.reason);
    else if (verdict === "passed") account.passed++;
    else account.consumed++;
  }

  #visit(visit: Visitor<View>, offset: number): Verdict {
    const view = this.#view.moveTo(this.batch.data, this.current = offset);
    this.out.begin(view, this.#consumesSubject, this.#wholeEvents ? this.#consumed : undefined);
    visit(view, this.#next++, this.#event);
    return this.out.end();
  }

  /** Copies a composite that has matches inside. If nothing is left in it, it shares the fate of its last match. */
  #rebuild(visit: Visitor<View>, offset: number): Verdict {
    const { out } = this, { writer } = out, data = this.batch.data;
    let verdict: Verdict = "passed";
    writer.open(idAt(data, offset), data, offset);
    for (let at = offset + KEY_BYTES, end = offset + lengthAt(data, offset); at < end; at += lengthAt(data, at)) {
      if (!this.#matchesBefore(at + lengthAt(data, at))) {
        if (!this.#consumed.includes(idAt(data, at))) writer.copy(data, at);
      } else if (this.#offsets[this.#next] !== at) verdict = this.#rebuild(visit, at);
      else if ((verdict = this.#visit(visit, at)) === "rejected") tally(out.account.trimmed, out.reason);
    }
    if (writer.hollow) return writer.discard(), verdict;
    writer.close();
    return "passed";
  }
}
