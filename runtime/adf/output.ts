import { type Account, tally } from "./account.ts";
import type { Batch, BatchPool } from "./batch.ts";
import { eventData } from "./events.ts";
import { type Frame, idAt, lengthAt } from "./frame.ts";
import type { FrameType } from "./frame_type.ts";
import { KEY_BYTES, KEY_EVENT_NUMBER, KEY_TIMESTAMP } from "./layout.ts";
import type { BatchWriter } from "./writer.ts";

/** Where an actor puts its frames. Inside an event, what it adds stays in that event. */
export interface Output {
  /** Passes a frame on as it is now. The frame at hand goes on without this, unless the trigger consumes its type. */
  keep(frame: Frame): void;
  /** Drops the frame at hand and counts it. Use a few fixed reasons: each gets a line in the report. */
  reject(reason: string): void;
  /**
   * Adds a zeroed frame with `size` parts, and with the timestamp and event number of the frame at hand if there is
   * one. Fill it before the next call on this output.
   */
  create<View extends Frame>(type: FrameType<View>, size?: number): View;
  /** Adds a copy of the finished frame at `offset`, such as one that a kernel made. */
  add(data: DataView, offset: number): void;
  /** Starts a composite with the timestamp and event number of `like`; frames go into it until `close`. */
  open(type: { id: number }, like: Frame): Frame;
  close(): void;

  /** For producers: true once a whole batch is ready, which is the time to return. */
  readonly full: boolean;
  /** For producers, and actors that hold frames back: the origin of the frames that follow, which errors will name. */
  from(source: number, position: number): void;
  /** For producers that fill buffers themselves: they take an empty batch from here, and give it to `send`. */
  readonly pool: BatchPool;
  send(batch: Batch): void;
  /** For actors that hold frames back: counts one that they took as used up. */
  consume(): void;
}

export type Verdict = "passed" | "consumed" | "rejected";

/** The `Output` of one running actor. It keeps the account, and places new frames around the frame at hand. */
export class AccountedOutput implements Output {
  #views = new Map<FrameType, Frame>();
  #opened: Frame = new eventData.View();
  #subject?: Frame;
  #verdict?: Verdict;
  #consumes = false;
  /** Set when the frame at hand is a whole event: the types that the trigger takes out of it. */
  #strips?: number[];
  #eventIsOpen = false;
  /** Why the last frame was rejected. */
  reason = "";

  constructor(readonly writer: BatchWriter, public account: Account) {}

  get full(): boolean {
    return this.writer.full;
  }

  from(source: number, position: number): void {
    this.writer.source = source;
    this.writer.position = position;
  }

  get pool(): BatchPool {
    return this.writer.pool;
  }

  send(batch: Batch): void {
    this.account.created += batch.count;
    this.writer.append(batch);
  }

  consume(): void {
    this.account.consumed++;
  }

  keep(frame: Frame): void {
    const subject = this.#subject;
    if (!subject) {
      if (this.writer.depth === 0) this.account.passed++;
      else this.account.consumed++;
      this.writer.copy(frame.data, frame.offset);
    } else if (frame.data === subject.data && frame.offset === subject.offset) {
      if (this.#verdict === "rejected") throw new Error("A frame cannot be kept once it has been rejected.");
      if (this.#verdict !== "passed") this.#pass(subject);
    } else this.add(frame.data, frame.offset);
  }

  reject(reason: string): void {
    if (!this.#subject) return tally(this.account.rejected, reason);
    if (this.#verdict === "passed") throw new Error("A frame cannot be rejected once it has been kept or added to.");
    this.#verdict = "rejected";
    this.reason = reason;
  }

  create<View extends Frame>(type: FrameType<View>, size = 0): View {
    this.#beforeNewFrame();
    const at = this.writer.blank(type.id, type.length(size));
    this.#countNewFrame();
    const data = this.writer.data, subject = this.#subject;
    if (subject) {
      data.setUint32(at + KEY_EVENT_NUMBER, subject.eventNumber, true);
      data.setBigUint64(at + KEY_TIMESTAMP, subject.exactTimestamp, true);
    }
    if (!this.#views.has(type)) this.#views.set(type, new type.View());
    const view = (this.#views.get(type) as View).moveTo(data, at);
    type.initialise?.(view, size);
    return view;
  }

  add(data: DataView, offset: number): void {
    this.#beforeNewFrame();
    this.writer.copy(data, offset);
    this.#countNewFrame();
  }

  open(type: { id: number }, like: Frame): Frame {
    this.#beforeNewFrame();
    const at = this.writer.open(type.id, like.data, like.offset);
    return this.#opened.moveTo(this.writer.data, at);
  }

  close(): void {
    this.writer.close();
    this.#countNewFrame();
  }

  /** Makes `subject` the frame at hand. `strips` is given if it is a whole event. */
  begin(subject: Frame, consumes: boolean, strips: number[] | undefined): void {
    this.#subject = subject;
    this.#consumes = consumes;
    this.#strips = strips;
    this.#verdict = undefined;
  }

  /** Says what became of the frame at hand. */
  end(): Verdict {
    if (!this.#verdict && !this.#consumes) this.#pass(this.#subject!);
    if (this.#eventIsOpen) this.writer.close();
    this.release();
    return this.#verdict ?? "consumed";
  }

  release(): void {
    this.#subject = undefined;
    this.#eventIsOpen = false;
  }

  #beforeNewFrame(): void {
    const subject = this.#subject;
    if (!subject) return;
    if (!this.#verdict && !this.#consumes) this.#pass(subject, true);
    else if (this.#verdict === "passed" && this.#strips && !this.#eventIsOpen) {
      throw new Error("Add frames to an event before keeping it.");
    }
  }

  #countNewFrame(): void {
    if (this.writer.depth === 0) this.account.created++;
  }

  #pass({ data, offset, id }: Frame, grows = false): void {
    this.#verdict = "passed";
    const strips = this.#strips, writer = this.writer;
    if (!strips) return writer.copy(data, offset);
    // Other tools expect one kind of frame in a composite like event:data:psa, so additions go beside it.
    if (grows && id !== eventData.id) writer.open(eventData.id, data, offset);
    writer.open(id, data, offset);
    for (let at = offset + KEY_BYTES, end = offset + lengthAt(data, offset); at < end; at += lengthAt(data, at)) {
      if (!strips.includes(idAt(data, at))) writer.copy(data, at);
    }
    if (!grows || id !== eventData.id) writer.close();
    this.#eventIsOpen = grows;
  }
}
