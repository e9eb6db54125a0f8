// One input of a merge: its frames that are waiting for the other inputs.
import {
  type Batch,
  type BatchPool,
  type BatchWriter,
  checkOrderable,
  Frame,
  FrameError,
  idAt,
  isTimed,
  nextNested,
} from "../adf/mod.ts";
import { Fault } from "../sdk/driver.ts";
import type { Inlet } from "./channel.ts";
import type { Sweep } from "./sweep.ts";

export interface MergeInput {
  name: string;
  inlet: Inlet;
  /** Ticks added to its timestamps. */
  offset: number;
  /** Nothing that leads to it feeds anything else, so its progress can be shifted along with its timestamps. */
  solitary: boolean;
  /** It is a shard, whose next frame with a time may be slices away. So one without goes by its anchor. */
  anchored?: boolean;
}

const UNTIMED = -Infinity;

const view = new Frame();

function shift(batch: Batch, frame: number, ticks: number): void {
  const { data } = batch, { offset, length } = batch.view(frame, view);
  for (let at = offset; at < offset + length; at = nextNested(data, at)) {
    if (!isTimed(idAt(data, at))) continue;
    const shifted = view.moveTo(data, at).timestamp + ticks;
    if (shifted < 0) throw new FrameError(`the time offset takes timestamp ${view.timestamp} below zero`, offset);
    view.timestamp = shifted;
  }
}

/** A frame without a time goes with the next that has one. */
export class Lane {
  watermark = -Infinity;
  progress = -Infinity;
  ended = false;
  /** Of its next frame that has one; Infinity if it holds none. */
  nextTime = Infinity;
  heldBytes = 0;
  #batches: Batch[] = [];
  #next = 0;

  /** Frames that come after their time go to `late`. Without it they are a fault. */
  constructor(readonly input: MergeInput, private readonly pool: BatchPool, private readonly late?: BatchWriter) {}

  /** Keeps the frames up to the first that is at fault, and throws for that one. */
  admit(batch: Batch): void {
    let first = 0, frame = 0;
    try {
      for (; frame < batch.count; frame++) {
        if (!batch.isTimed(frame) || this.#admitFrame(batch, frame)) continue;
        this.late!.copyFrom(batch, frame);
        if (frame > first) this.#hold(batch.slice(first, frame));
        first = frame + 1;
      }
    } catch (cause) {
      throw new Fault(cause, batch);
    } finally {
      // A batch that is mostly empty would pin its whole buffer.
      const keepsBuffer = first === 0 && frame === batch.count && 2 * batch.length > batch.bytes.length;
      if (frame > first) this.#hold(keepsBuffer ? batch : batch.slice(first, frame));
      if (!keepsBuffer) this.pool.giveBack(batch);
      if (this.nextTime === Infinity) this.#findNextTime();
    }
  }

  /**
   * Adds to `sweep`, which starts at `start`, the frames that are earlier than `until`. They stay here until `drop`,
   * which takes the number that this returns.
   */
  offer(sweep: Sweep, start: number, until: number): number {
    const before = sweep.count;
    // Places in the sweep: of the next frame to be looked at, and the first that has no time yet.
    let place = before, untimed = before, latest = start;
    search: for (let index = 0, frame = this.#next; index < this.#batches.length; index++, frame = 0) {
      for (const batch = this.#batches[index]; frame < batch.count; frame++, place++) {
        const time = this.#timeOf(batch, frame);
        if (time >= until) break search;
        if (time === UNTIMED) continue;
        if (time > latest) latest = time;
        while (untimed <= place) sweep.setTime(untimed++, latest - start);
      }
    }
    for (let index = 0, first = this.#next; sweep.count < untimed; index++, first = 0) {
      const batch = this.#batches[index];
      sweep.add(batch, first, Math.min(batch.count, first + untimed - sweep.count));
    }
    return untimed - before;
  }

  /** Forgets its first frames. */
  drop(frames: number): void {
    for (this.#next += frames; this.#batches.length > 0 && this.#next >= this.#batches[0].count;) {
      const batch = this.#batches.shift()!;
      this.#next -= batch.count;
      this.heldBytes -= batch.bytes.length;
      this.pool.giveBack(batch);
    }
    this.#findNextTime();
  }

  /** Moves all that it holds to `writer`. */
  drain(writer: BatchWriter): void {
    while (this.#batches.length > 0) {
      const [batch] = this.#batches;
      for (let frame = this.#next; frame < batch.count; frame++) writer.copyFrom(batch, frame);
      this.drop(batch.count - this.#next);
    }
  }

  #findNextTime(): void {
    for (let index = 0, frame = this.#next; index < this.#batches.length; index++, frame = 0) {
      for (const batch = this.#batches[index]; frame < batch.count; frame++) {
        if ((this.nextTime = this.#timeOf(batch, frame)) !== UNTIMED) return;
      }
    }
    this.nextTime = Infinity;
  }

  #timeOf(batch: Batch, frame: number): number {
    if (batch.isTimed(frame)) return batch.timestamp(frame);
    return (this.input.anchored ? batch.anchorOf(frame) : undefined) ?? UNTIMED;
  }

  /** Returns whether the frame is in time. */
  #admitFrame(batch: Batch, frame: number): boolean {
    const { name, offset } = this.input,
      timestamp = checkOrderable(batch, frame),
      inTime = timestamp + offset >= this.watermark;
    if (!inTime && !this.late) {
      const fault = `timestamps from ${name} run backwards: ${timestamp} comes after ${this.watermark - offset}`;
      const remedy = "Put a time-sorter on that input, or read files that overlap in time with order: time.";
      throw new FrameError(`${fault}. ${remedy}`, batch.offset(frame));
    }
    if (offset !== 0) shift(batch, frame, offset), checkOrderable(batch, frame);
    if (inTime) this.watermark = timestamp + offset;
    return inTime;
  }

  #hold(batch: Batch): void {
    this.#batches.push(batch);
    this.heldBytes += batch.bytes.length;
  }
}
