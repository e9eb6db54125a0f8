import {
  type Batch,
  checkOrderable,
  defineActor,
  duration,
  Frame,
  FrameError,
  InputError,
  layout,
  type Output,
  size,
  TimeHeap,
} from "agaflow";

/** A frame's rank is its batch's number times this, plus its place in the batch: its order of arrival. */
const RANKS_A_BATCH = 2 ** 20;

class Sorter {
  #heap = new TimeHeap();
  #held = new Map<number, { batch: Batch; waiting: number }>();
  #heldBytes = 0;
  #batches = 0;
  #view = new Frame();
  /** The latest timestamp among the frames, and among the frames and watermarks. */
  #latest = -Infinity;
  #clock = -Infinity;

  /** In a `live` run a late frame goes on as soon as it can, out of order. */
  constructor(readonly windowTicks: number, readonly limitBytes: number, readonly live: boolean) {}

  add(batch: Batch): void {
    const held = { batch: batch.copy(), waiting: 0 }, number = this.#batches++;
    this.#held.set(number, held);
    this.#heldBytes += batch.length;
    for (let frame = 0; frame < batch.count; frame++, held.waiting++) {
      // A frame without a time goes after all that came before it.
      this.#heap.push(batch.isTimed(frame) ? this.#admit(batch, frame) : this.#latest, number * RANKS_A_BATCH + frame);
    }
  }

  /** Gives out the frames that nothing can precede any more, and returns the time before which that holds. */
  advance(watermark: number, out: Output): number {
    this.#clock = Math.max(this.#clock, watermark);
    const safe = this.#clock - this.windowTicks, heap = this.#heap;
    for (; heap.size > 0 && heap.time < safe; heap.pop()) this.#release(heap.rank, out);
    if (this.#heldBytes <= this.limitBytes) return safe;
    throw new InputError(`the frames within one window take more than the max_buffer of ${this.limitBytes / 1e6} MB`);
  }

  #admit(batch: Batch, frame: number): number {
    const timestamp = checkOrderable(batch, frame), late = this.#clock - timestamp;
    if (late > this.windowTicks && !this.live) {
      const [lateNs, windowNs] = [late, this.windowTicks].map((ticks) => ticks * layout.TICK_NS);
      throw new FrameError(
        `the frame comes ${lateNs} ns late, which is more than the window of ${windowNs} ns`,
        batch.offset(frame),
      );
    }
    this.#latest = Math.max(this.#latest, timestamp);
    this.#clock = Math.max(this.#clock, timestamp);
    return timestamp;
  }

  #release(rank: number, out: Output): void {
    const number = Math.floor(rank / RANKS_A_BATCH),
      frame = rank - number * RANKS_A_BATCH,
      held = this.#held.get(number)!;
    out.from(held.batch.source(frame), held.batch.position(frame));
    out.keep(held.batch.view(frame, this.#view));
    if (--held.waiting === 0) this.#held.delete(number), this.#heldBytes -= held.batch.length;
  }
}

export default defineActor({
  summary: "Puts a stream that is slightly out of order into time order.",
  options: {
    window: duration("How late a frame may come. A later one ends a replay.").min(0).default("100 ms"),
    max_buffer: size("The most that it may hold.").min("1 MB").default("256 MB"),
  },
  memory: ({ max_buffer }) => ({ "frames being sorted": max_buffer }),
  start({ options, run }) {
    const sorter = new Sorter(Math.floor(options.window / layout.TICK_NS), options.max_buffer, run.live);
    return {
      batch(input): void {
        input.take();
        sorter.add(input.batch);
      },
      advance: (watermark, out) => sorter.advance(watermark, out),
      endRun: (out) => void sorter.advance(Infinity, out),
    };
  },
});
