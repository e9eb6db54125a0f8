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
  /** Whether the merge's heap has an entry for it. */
  ranked = false;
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
    }
  }

  /** The time of its next frame that has one. */
  nextTime(): number | undefined {
    for (let index = 0, frame = this.#next; index < this.#batches.length; index++, frame = 0) {
      const batch = this.#batches[index];
      for (; frame < batch.count; frame++) {
        if (this.#hasTime(batch, frame)) return batch.anchorOf(frame) ?? batch.timestamp(frame);
      }
    }
  }

  /** Moves frames to `writer`, or drops them without one, up to and including the next that has a time. */
  release(writer?: BatchWriter): void {
    for (let timed = false; !timed && this.#batches.length > 0;) {
      const batch = this.#batches[0];
      timed = this.#hasTime(batch, this.#next);
      writer?.copyFrom(batch, this.#next);
      if (++this.#next < batch.count) continue;
      this.heldBytes -= batch.bytes.length;
      this.pool.giveBack(this.#batches.shift()!);
      this.#next = 0;
    }
  }

  #hasTime(batch: Batch, frame: number): boolean {
    return batch.isTimed(frame) || (this.input.anchored === true && batch.anchorOf(frame) !== undefined);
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
    if (offset !== 0) shift(batch, frame, offset);
    if (inTime) this.watermark = timestamp + offset;
    return inTime;
  }

  #hold(batch: Batch): void {
    this.#batches.push(batch);
    this.heldBytes += batch.bytes.length;
  }
}
