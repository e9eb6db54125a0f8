// Runs a producer, and lets run control hold its frames back to put a transition among them.
import type { Batch } from "../adf/mod.ts";
import type { Transition } from "../sdk/transition.ts";
import { breathe, Signal } from "./channel.ts";
import type { Outlook } from "./gap.ts";
import type { Gather } from "./gather.ts";
import { cutShortAt, isEnd, latestOf, type Message, messageAt, takeUntil } from "./message.ts";
import type { Slot } from "./slot.ts";

/** How long run control waits for a live source to say what comes next. Three of its batches. */
const PATIENCE_MS = 300;
/** A live source goes on taking frames while it is held, up to this much. */
const MOST_LIVE_BACKLOG_BYTES = 64e6;
/** A source that is behind through no fault of its own gets this long before it can time out. */
const CATCH_UP_MS = 2000;
const TRICKLE_MS = 15;
const MOST_TIMES = 20_000;

export class Source {
  /** The greatest timestamp that the producer has given. */
  latest = -Infinity;
  cutShort = false;

  #phase: "waiting" | "producing" | "exhausted" | "ended" = "waiting";
  /** Frames that have been produced and must not go on yet. */
  #backlog: Batch[] = [];
  #ready: Message[] = [];
  #watermark = -Infinity;
  /** Frames before this time go on by themselves. */
  #limit = -Infinity;
  #stopAt = Infinity;
  /** Its frames come slowly, as from a pipe, so they must not wait for more while a crash could lose them. */
  #trickles = false;
  /** When a full channel last kept it waiting; Infinity while one may be doing so. */
  #heldUpAt = -Infinity;
  #signal = new Signal();
  #answer?: () => void;

  /** `onEnd` is called once, when its last frame is on its way. */
  constructor(
    private readonly slot: Slot,
    private readonly live: boolean,
    private readonly batchBytes: number,
    private readonly onEnd: (latest: number) => void,
  ) {}

  get watermark(): number {
    return this.#watermark;
  }

  async *messages(): Gather {
    try {
      for (;;) {
        const message = this.#ready.shift();
        if (message?.transition) await this.#attempt(() => this.slot.pass(message.transition!));
        const offered = performance.now(), heldUpAt = this.#heldUpAt;
        this.#heldUpAt = Infinity;
        if (message) yield message;
        this.#heldUpAt = performance.now() - offered > PATIENCE_MS ? performance.now() : heldUpAt;
        if (message && isEnd(message)) return;
        if (!message) await this.#work();
      }
    } finally {
      this.#backlog.length = 0;
      this.#end();
      this.#answer?.();
    }
  }

  /** Stops once the producer has read as far as `progress`. */
  stop(progress: number): void {
    this.#stopAt = Math.min(this.#stopAt, progress);
    this.wake();
  }

  /** Lets nothing more go on, and returns a time that no frame which has gone is later than. */
  hold(): number {
    this.#limit = -Infinity;
    return this.#watermark < Infinity ? this.#watermark : this.latest;
  }

  /** Lets the frames up to `limit` go on, and says what follows them. */
  async scout(limit: number, wantsTimes: boolean): Promise<Outlook> {
    this.#release((timestamp) => timestamp > limit, this.#limit = limit);
    if (this.#phase !== "ended") {
      const { promise, resolve } = Promise.withResolvers<void>(),
        timer = this.live ? setTimeout(resolve, PATIENCE_MS) : undefined;
      this.#answer = resolve;
      await promise;
      clearTimeout(timer);
    }
    const times = wantsTimes ? this.#times() : [];
    if (times.length === MOST_TIMES) return { times, reach: times.at(-1)! };
    return { times, reach: this.#phase === "producing" && this.#backlog.length > 0 ? this.latest : Infinity };
  }

  /** Puts transitions after the frames that are earlier than `boundary`, and then goes on to `limit`. */
  mark(transitions: Transition[], boundary: number, limit: number): void {
    this.#release((timestamp) => timestamp >= boundary, boundary);
    if (transitions.some(({ kind }) => kind === "enable") && this.#phase === "waiting") this.#phase = "producing";
    this.#watermark = Math.max(this.#watermark, boundary);
    for (const transition of transitions) {
      this.#ready.push(messageAt({ watermark: boundary, progress: this.#watermark }, { transition }));
    }
    this.#release((timestamp) => timestamp >= limit, this.#limit = limit);
  }

  /** A live source that is silent must not hold up the others' events: its time moves on without it. */
  timeOut(floor: number): void {
    const isFree = this.#limit === Infinity && this.#ready.length === 0 &&
      performance.now() - this.#heldUpAt > CATCH_UP_MS;
    if (this.live && isFree) this.#advance(floor);
    this.wake();
  }

  wake(): void {
    this.#signal.notify();
  }

  async #work(): Promise<void> {
    const active = this.#phase === "waiting" || this.#phase === "producing";
    if (active && this.latest >= this.#stopAt) {
      return await this.#finish(this.live || this.slot.driver.state.endless === true);
    }
    if (this.#phase === "exhausted" && this.#backlog.length === 0) return this.#advance(Infinity), this.#end();
    const bytes = this.#backlog.reduce((sum, { length }) => sum + length, 0), producing = this.#phase === "producing";
    // Half a batch is sure to be reached by one whole one.
    const knowsWhatFollows = !producing || (this.live || this.#trickles ? bytes > 0 : 2 * bytes >= this.batchBytes);
    if (knowsWhatFollows) this.#answer?.();
    if (producing && !this.slot.failed && (this.live ? bytes < MOST_LIVE_BACKLOG_BYTES : !knowsWhatFollows)) {
      await this.#produce();
    } else await this.#signal.wait();
  }

  async #produce(): Promise<void> {
    let more = true;
    const start = performance.now();
    await this.#attempt(async () => void (more = await this.slot.timed((driver) => driver.produce())));
    this.#trickles = performance.now() - start > TRICKLE_MS;
    if (!more) await this.#finish(true);
    await breathe();
  }

  async #finish(whole: boolean): Promise<void> {
    if (!this.slot.failed) await this.#attempt(() => this.slot.driver.flush());
    if (this.#phase === "ended") return;
    if (whole) this.#phase = "exhausted";
    else this.cutShort = true, this.#abort();
  }

  /** Calls a hook, and takes in what the producer has given. */
  #attempt(hook: () => Promise<void>): Promise<void> {
    return this.slot.inTurn(async () => {
      const batches = await hook().then(
        () => this.slot.collect(),
        (error) => this.slot.fail(error, this.latest, this.latest),
      );
      this.#backlog.push(...batches);
      const before = this.latest;
      this.latest = latestOf(batches, before);
      // Where time stands still or runs back, no limit would ever stop the frames, so each batch waits for leave.
      const awaitsLeave = batches.length > 0 && this.latest === before && !this.live && this.#limit < Infinity;
      if (!awaitsLeave) this.#release((timestamp) => timestamp >= this.#limit, this.#limit);
      if (this.slot.failed && !this.slot.isolates && this.#phase !== "ended") this.#abort();
    });
  }

  #abort(): void {
    this.#release(() => false, -Infinity);
    this.#ready.push(cutShortAt(this.#watermark));
    this.#end();
  }

  #end(): void {
    if (this.#phase !== "ended") this.onEnd(this.latest);
    this.#phase = "ended";
  }

  /** Frames that stay behind are no earlier than `until`. */
  #release(isBeyond: (timestamp: number) => boolean, until: number): void {
    // Where all can go, as it mostly can, no frame needs another look.
    const all = !isBeyond(this.latest), batches = all ? this.#backlog.splice(0) : takeUntil(this.#backlog, isBeyond);
    for (const batch of batches) {
      this.#watermark = Math.max(this.#watermark, all && batch === batches.at(-1) ? this.latest : batch.latest());
      this.#ready.push(messageAt({ watermark: this.#watermark, progress: this.#watermark }, { batch }));
    }
    if (this.#backlog.length > 0) this.#advance(until);
    this.wake();
  }

  #advance(watermark: number): void {
    if (watermark <= this.#watermark) return;
    this.#watermark = watermark;
    this.#ready.push(messageAt({ watermark, progress: watermark }));
  }

  /** A frame that is out of order counts as being as late as the latest before it. */
  #times(): number[] {
    const times: number[] = [];
    for (const batch of this.#backlog) {
      for (let frame = 0; frame < batch.count && times.length < MOST_TIMES; frame++) {
        if (batch.isTimed(frame)) times.push(Math.max(batch.timestamp(frame), times.at(-1) ?? 0));
      }
    }
    return times;
  }
}
