// Merges several inputs by timestamp. Ties go to the earlier input, so the result never depends on timing.
import {
  type Batch,
  type BatchPool,
  BatchWriter,
  checkOrderable,
  Frame,
  FrameError,
  idAt,
  InputError,
  isTimed,
  nextNested,
  TimeHeap,
} from "../adf/mod.ts";
import { Fault } from "../sdk/driver.ts";
import type { Inlet } from "./channel.ts";
import { type Gather, listenTo } from "./gather.ts";
import {
  beginRun,
  carrying,
  type Clocks,
  endRun,
  isCutShort,
  isEnd,
  type Message,
  messageAt,
  START,
} from "./message.ts";
import type { Complain } from "./steps.ts";

export interface MergeInput {
  name: string;
  inlet: Inlet;
  /** Ticks added to its timestamps. */
  offset: number;
  /** Nothing that leads to it feeds anything else, so its progress can be shifted along with its timestamps. */
  solitary: boolean;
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

/** One input's frames that are waiting for the others. A frame without a time goes with the next that has one. */
class Lane {
  watermark = -Infinity;
  progress = -Infinity;
  ended = false;
  /** Whether the merge's heap has an entry for it. */
  ranked = false;
  heldBytes = 0;
  #batches: Batch[] = [];
  #next = 0;

  constructor(readonly input: MergeInput, private readonly pool: BatchPool) {}

  /** Keeps the frames up to the first that is out of order, and throws for that one. */
  admit(batch: Batch): void {
    let frame = 0;
    try {
      for (; frame < batch.count; frame++) if (batch.isTimed(frame)) this.#admitFrame(batch, frame);
    } catch (cause) {
      throw new Fault(cause, batch);
    } finally {
      this.#hold(batch, frame);
    }
  }

  /** The time of its next frame that has one. */
  nextTime(): number | undefined {
    for (let index = 0, frame = this.#next; index < this.#batches.length; index++, frame = 0) {
      const batch = this.#batches[index];
      for (; frame < batch.count; frame++) if (batch.isTimed(frame)) return batch.timestamp(frame);
    }
  }

  /** Moves frames to `writer`, or drops them without one, up to and including the next that has a time. */
  release(writer?: BatchWriter): void {
    for (let timed = false; !timed && this.#batches.length > 0;) {
      const batch = this.#batches[0];
      timed = batch.isTimed(this.#next);
      writer?.copyFrom(batch, this.#next);
      if (++this.#next < batch.count) continue;
      this.heldBytes -= batch.bytes.length;
      this.pool.giveBack(this.#batches.shift()!);
      this.#next = 0;
    }
  }

  #admitFrame(batch: Batch, frame: number): void {
    const { name, offset } = this.input, timestamp = checkOrderable(batch, frame);
    if (timestamp + offset < this.watermark) {
      const remedy = "Put a time-sorter on that input, or read files that overlap in time with order: time.";
      throw new FrameError(
        `timestamps from ${name} run backwards: ${timestamp} comes after ${this.watermark - offset}. ${remedy}`,
        batch.offset(frame),
      );
    }
    if (offset !== 0) shift(batch, frame, offset);
    this.watermark = timestamp + offset;
  }

  #hold(batch: Batch, frames: number): void {
    batch.truncate(frames);
    const kept = 2 * batch.length > batch.bytes.length ? batch : batch.copy();
    if (frames > 0) this.#batches.push(kept), this.heldBytes += kept.bytes.length;
    if (kept !== batch) this.pool.giveBack(batch);
  }
}

export class Merge {
  #lanes: Lane[];
  #heap = new TimeHeap();
  #writer: BatchWriter;
  /** Where the first input to be cut short ends. Later frames could lack their partners, so they are dropped. */
  #horizon = Infinity;
  #latest = -Infinity;

  constructor(
    inputs: MergeInput[],
    pool: BatchPool,
    private readonly limitBytes: number,
    private readonly complain: Complain,
  ) {
    this.#lanes = inputs.map((input) => new Lane(input, pool));
    this.#writer = new BatchWriter(pool);
  }

  async *messages(): Gather {
    const lanes = this.#lanes, writer = this.#writer, signal = listenTo(lanes.map(({ input }) => input.inlet));
    for (const lane of lanes) {
      while (!lane.input.inlet.head) await signal.wait();
      if (!isEnd(lane.input.inlet.head)) lane.input.inlet.take();
    }
    yield beginRun();
    for (let sent: Clocks = START; !lanes.every(({ ended }) => ended) || this.#heap.size > 0;) {
      // Taking more while frames can still be released would let them pile up.
      const took = !this.#canRelease(this.#least("watermark")) && this.#takeFromSlowest();
      const watermark = this.#least("watermark");
      this.#release(watermark);
      if (took && !writer.full) continue;
      // A batch is full, or there is nothing to take: pass on all that is known before waiting.
      const next = this.#heap.size > 0 ? this.#heap.time : Infinity;
      const clocks = { watermark: Math.min(watermark, next, this.#horizon), progress: this.#least("progress") };
      const batches = writer.take();
      if (batches.length > 0 || clocks.progress > sent.progress || clocks.watermark > sent.watermark) {
        yield* carrying(batches, sent, messageAt(sent = clocks));
      } else if (!this.#canTake()) await signal.wait();
    }
    for (const lane of lanes) lane.release(writer);
    yield* carrying(writer.take(), START, endRun(Math.min(this.#latest, this.#horizon), this.#horizon === Infinity));
  }

  #least(clock: keyof Clocks): number {
    let least = Infinity;
    for (const lane of this.#lanes) if (!lane.ended && lane[clock] < least) least = lane[clock];
    return least;
  }

  #canTake(): boolean {
    const slowest = this.#least("progress");
    return this.#lanes.every(({ ended }) => ended) ||
      this.#lanes.some((lane) => lane.input.inlet.head && (lane.ended || lane.progress <= slowest));
  }

  #takeFromSlowest(): boolean {
    const slowest = this.#least("progress");
    let took = false;
    this.#lanes.forEach((lane, rank) => {
      const { inlet } = lane.input;
      if (lane.ended) { while (inlet.take()); }
      else if (lane.progress <= slowest && inlet.head) this.#take(lane, rank, inlet.take()!), took = true;
    });
    if (took) this.#enforceLimit(slowest);
    return took;
  }

  #take(lane: Lane, rank: number, message: Message): void {
    const { offset, solitary } = lane.input;
    try {
      if (message.batch) lane.admit(message.batch);
      lane.watermark = Math.max(lane.watermark, message.watermark + offset);
      lane.progress = Math.max(lane.progress, message.progress + (solitary ? offset : 0));
      if (isEnd(message)) this.#end(lane, isCutShort(message));
    } catch (fault) {
      this.complain(fault as Fault, message.progress);
      this.#end(lane, true);
    }
    const time = lane.ranked ? undefined : lane.nextTime();
    if (time !== undefined) this.#heap.push(time, rank), lane.ranked = true;
  }

  #end(lane: Lane, cutShort: boolean): void {
    lane.ended = true;
    this.#latest = Math.max(this.#latest, lane.watermark);
    if (cutShort) this.#horizon = Math.min(this.#horizon, lane.watermark);
  }

  #canRelease(watermark: number): boolean {
    return this.#heap.size > 0 && this.#heap.time < watermark;
  }

  /** Writes the frames earlier than `watermark`, until a batch is full. */
  #release(watermark: number): void {
    const heap = this.#heap, writer = this.#writer;
    while (this.#canRelease(watermark) && !writer.full) {
      const lane = this.#lanes[heap.rank];
      lane.release(heap.time <= this.#horizon ? writer : undefined);
      const time = lane.nextTime();
      if (time === undefined) heap.pop(), lane.ranked = false;
      else heap.replace(time, heap.rank);
    }
  }

  #enforceLimit(progress: number): void {
    const open = this.#lanes.filter(({ ended }) => !ended);
    if (open.length === 0 || this.#lanes.reduce((sum, { heldBytes }) => sum + heldBytes, 0) <= this.limitBytes) return;
    const { input, watermark } = open.reduce((a, b) => b.watermark < a.watermark ? b : a);
    const place = watermark > -Infinity ? `is still at timestamp ${watermark}` : "has given no timestamp yet";
    const message = `the input ${input.name} ${place}, and the frames waiting for it have passed the limit of ${
      this.limitBytes / 1e6
    } MB`;
    this.complain(new Fault(new InputError(message)), progress);
    for (const lane of open) this.#end(lane, true);
  }
}
