// Merges several inputs by timestamp. Ties go to the earlier input, so the result never depends on timing.
import { type BatchPool, BatchWriter, InputError } from "../adf/mod.ts";
import { Fault } from "../sdk/driver.ts";
import { breathe } from "./channel.ts";
import { Alignment, type Gather, listenTo } from "./gather.ts";
import { Lane, type MergeInput } from "./lane.ts";
import { carrying, type Clocks, cutShortAt, isEnd, type Message, messageAt, START } from "./message.ts";
import type { Complain } from "./slot.ts";
import { LONGEST_SWEEP_TICKS, Sweep } from "./sweep.ts";

/** A sweep should stay in the cache. It may hold `GROWTH` times as much, and be as many times longer than the last. */
const SWEEP_BYTES = 500_000, GROWTH = 4;
/** A release looks at every input, so it waits for a message from one in this many, if those are there. */
const INPUTS_A_MESSAGE = 16;

export interface MergeSettings {
  pool: BatchPool;
  limitBytes: number;
  /** Late frames go on out of order, in place of ending the run. */
  live: boolean;
  complain: Complain;
}

export class Merge {
  lateFrames = 0;
  #lanes: Lane[];
  /** The time of the earliest frame that is waiting; Infinity if none is. */
  #earliest = Infinity;
  #sweep = new Sweep();
  /** The ticks that lately held a sweep's worth of frames. */
  #span = 1;
  #writer: BatchWriter;
  #late?: BatchWriter;
  #alignment: Alignment;
  /** A transition lies in a gap wider than the offsets' spread, so it keeps its place if it is shifted by the least. */
  #leastOffset: number;
  #sent: Clocks = START;

  constructor(inputs: MergeInput[], private readonly settings: MergeSettings) {
    const { pool, live } = settings;
    this.#writer = new BatchWriter(pool);
    this.#late = live ? new BatchWriter(pool) : undefined;
    this.#lanes = inputs.map((input) => new Lane(input, pool, this.#late));
    this.#alignment = new Alignment(inputs.length);
    this.#leastOffset = Math.min(...inputs.map(({ offset }) => offset));
  }

  async *messages(): Gather {
    const alignment = this.#alignment, signal = listenTo(this.#lanes.map(({ input }) => input.inlet));
    while (!alignment.end || alignment.next || this.#earliest < Infinity) {
      // Taking more while frames can still be released would let them pile up.
      const releases = this.#canRelease(this.#safeTime()), took = !releases && this.#takeSome();
      this.#release(this.#safeTime());
      if (this.#transitionIsDue()) yield* this.#passTransition();
      else if (!took || this.#writer.full || this.#late?.full) {
        // A batch is full, or there is nothing to take: pass on all that is known before waiting.
        const messages = this.#news();
        if (messages.length > 0) yield* messages, await breathe();
        // Frames past a cut are dropped with no news, while more messages may be there already.
        else if (!took && !releases && !alignment.end) await signal.wait();
      }
    }
    yield* this.#passTransition(alignment.end);
  }

  #least(clock: keyof Clocks): number {
    let least = Infinity;
    for (const lane of this.#lanes) if (!lane.ended && lane[clock] < least) least = lane[clock];
    return least;
  }

  /** The frames before this time are all here, and no transition comes before them. */
  #safeTime(): number {
    return Math.min(this.#least("watermark"), this.#alignment.next?.watermark ?? Infinity);
  }

  #canRelease(time: number): boolean {
    return this.#earliest < time;
  }

  #transitionIsDue(): boolean {
    return this.#alignment.isDue && !this.#canRelease(this.#alignment.next!.watermark);
  }

  #passTransition(message = this.#alignment.take()): Message[] {
    // Frames without a time have no later frame left to wait for.
    if (message.watermark === Infinity || isEnd(message)) {
      for (const lane of this.#lanes) {
        lane.drain(this.#writer);
      }
    }
    // A merge downstream must not take the stream to be whole past the point where it is cut short.
    const before = this.#sent, watermark = Math.min(message.watermark, this.#alignment.horizon);
    this.#sent = { watermark: Math.max(before.watermark, watermark), progress: this.#least("progress") };
    return [
      ...this.#lateMessages(),
      ...carrying(this.#writer.take(), before, { ...message, watermark, progress: this.#sent.progress }),
    ];
  }

  #news(): Message[] {
    const before = this.#sent, late = this.#lateMessages();
    const clocks = {
      watermark: Math.min(this.#safeTime(), this.#earliest, this.#alignment.horizon),
      progress: this.#least("progress"),
    };
    const batches = this.#writer.take();
    if (batches.length === 0 && clocks.progress <= before.progress && clocks.watermark <= before.watermark) return late;
    return [...late, ...carrying(batches, before, messageAt(this.#sent = clocks))];
  }

  #lateMessages(): Message[] {
    const batches = this.#late?.take() ?? [];
    for (const { count } of batches) this.lateFrames += count;
    return batches.map((batch) => messageAt(START, { batch, late: true }));
  }

  #takeSome(): boolean {
    let taken = 0;
    for (let more; taken * INPUTS_A_MESSAGE < this.#lanes.length && (more = this.#takeFromSlowest());) taken += more;
    return taken > 0;
  }

  /** Only batches are held back. Returns how many messages it took. */
  #takeFromSlowest(): number {
    const slowest = this.#least("progress");
    let took = 0;
    this.#lanes.forEach((lane, rank) => {
      const { inlet } = lane.input;
      if (lane.ended) { while (inlet.take()); }
      else if (inlet.head && (lane.progress <= slowest || !inlet.head.batch)) {
        this.#take(lane, rank, inlet.take()!), took++;
      }
    });
    if (took > 0) this.#enforceLimit(slowest);
    return took;
  }

  #take(lane: Lane, rank: number, message: Message): void {
    const { offset, solitary } = lane.input;
    try {
      if (message.batch) lane.admit(message.batch);
      lane.watermark = Math.max(lane.watermark, message.watermark + offset);
      lane.progress = Math.max(lane.progress, message.progress + (solitary ? offset : 0));
      lane.ended = isEnd(message);
      const watermark = lane.ended ? lane.watermark : message.watermark + this.#leastOffset;
      if (message.transition) this.#alignment.bring(rank, { ...message, watermark });
    } catch (fault) {
      this.settings.complain(fault as Fault, message.progress);
      this.#cut(lane, rank);
    }
    this.#earliest = Math.min(this.#earliest, lane.nextTime);
  }

  #cut(lane: Lane, rank: number): void {
    lane.ended = true;
    this.#alignment.bring(rank, cutShortAt(lane.watermark));
  }

  /** Writes the frames earlier than `time`, until a batch is full. Past the horizon they could lack their partners. */
  #release(time: number): void {
    const { horizon } = this.#alignment;
    while (this.#earliest < time && !this.#writer.full) {
      const isWhole = this.#earliest <= horizon, counts = this.#gather(isWhole ? Math.min(time, horizon + 1) : time);
      if (isWhole) this.#sweep.write(this.#writer);
      this.#earliest = Infinity;
      this.#lanes.forEach((lane, rank) => {
        if (counts[rank] > 0) lane.drop(counts[rank]);
        this.#earliest = Math.min(this.#earliest, lane.nextTime);
      });
    }
  }

  /** Fills the sweep with the earliest frames before `time`. Returns how many each lane has given. */
  #gather(time: number): number[] {
    const sweep = this.#sweep,
      start = this.#earliest,
      wanted = Math.min(SWEEP_BYTES, GROWTH * this.settings.pool.batchBytes);
    for (;;) {
      const until = Math.min(time, start + this.#span), span = Math.ceil(until - start);
      sweep.clear();
      const counts = this.#lanes.map((lane) => lane.nextTime < until ? lane.offer(sweep, start, until) : 0);
      if (until < time || sweep.bytes > wanted) {
        this.#span = Math.ceil(Math.min(span * wanted / sweep.bytes, GROWTH * span, LONGEST_SWEEP_TICKS));
      }
      if (sweep.bytes <= GROWTH * wanted || span === 1) return counts;
    }
  }

  #enforceLimit(progress: number): void {
    const { limitBytes, complain } = this.settings, lanes = this.#lanes;
    if (lanes.reduce((sum, { heldBytes }) => sum + heldBytes, 0) <= limitBytes || lanes.every(({ ended }) => ended)) {
      return;
    }
    const { input, watermark } = lanes.filter(({ ended }) => !ended).reduce((a, b) =>
      b.watermark < a.watermark ? b : a
    );
    const place = watermark > -Infinity ? `is still at timestamp ${watermark}` : "has given no timestamp yet";
    const message = `the input ${input.name} ${place}, and the frames waiting for it have passed the limit of ${
      limitBytes / 1e6
    } MB`;
    complain(new Fault(new InputError(message)), progress);
    lanes.forEach((lane, rank) => lane.ended || this.#cut(lane, rank));
  }
}
