// The place of one actor in a run. In a live run it outlasts the actor: a failed one is isolated, and can be replaced.
import { type Account, type Batch, emptyAccount, sumAccounts, tally, unaccounted } from "../adf/mod.ts";
import { type ActorHandle, Fault } from "../sdk/driver.ts";
import type { Transition } from "../sdk/transition.ts";
import type { Stopwatch, Tap } from "./probe.ts";

/** Tells the run of a fault. `progress` is how far the sources had read by then. */
export type Complain = (fault: Fault, progress: number) => void;

const OPENS = ["configure", "beginRun", "beginStep", "enable"];
const ISOLATED = "isolated after a failure";

export class Slot {
  /** How many transitions have reached it; Infinity once its stream has ended. */
  seen = 0;
  failed = false;
  masked = false;
  /** A new actor has not been shown its first frames yet. */
  needsPrimer = false;
  /** For a watcher. */
  tap?: Tap;
  onTransition?: (transition: Transition) => void;
  stopwatch?: Stopwatch;
  busyMs = 0;

  /** Of earlier actors, and of frames that no actor saw. */
  #account = emptyAccount();
  /** The transitions that a new actor must be told of. */
  #inForce: Transition[] = [];
  #turn: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #halted = false;

  /** If it `isolates`, a failure leaves the stream open. */
  constructor(
    public driver: ActorHandle,
    private readonly start: () => Promise<ActorHandle>,
    readonly isolates: boolean,
    private readonly complain: Complain,
  ) {}

  get account(): Account {
    return sumAccounts([this.#account, this.driver.account]);
  }

  get calling(): boolean {
    return this.#waiting > 0;
  }

  /** Runs `job` when no other is calling the actor's hooks. */
  inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    this.#waiting++;
    const result = this.#turn.then(() => this.#halted ? new Promise<never>(() => {}) : job()).finally(() =>
      this.#waiting--
    );
    this.#turn = result.catch(() => {});
    return result;
  }

  /** The frames that the actor has given out since the last call. */
  collect(): Batch[] {
    const batches = this.driver.collect();
    if (this.tap) batches.forEach(this.tap);
    return batches;
  }

  /** Calls the actor, and counts the time for a watcher. */
  timed<Result>(call: (driver: ActorHandle) => Promise<Result>): Promise<Result> {
    return this.stopwatch ? this.stopwatch.time(() => call(this.driver), (ms) => this.busyMs += ms) : call(this.driver);
  }

  /** A failed actor hears no more, but its slot still acknowledges. */
  async pass(transition: Transition): Promise<void> {
    this.onTransition?.(transition);
    if (OPENS.includes(transition.kind)) this.#inForce.push(transition);
    else if (transition.kind !== "slowUpdate") this.#inForce.pop();
    try {
      if (!this.failed) await this.driver.transition(transition);
    } finally {
      this.seen = transition.kind === "endRun" ? Infinity : this.seen + 1;
    }
  }

  /** Counts a batch that the actor is not given. */
  bypass(batch: Batch, fate: "dropped" | "passed"): void {
    const account = this.#account;
    account.in += batch.count;
    if (fate === "passed") account.passed += batch.count, account.out += batch.count, this.tap?.(batch);
    else tally(account.rejected, this.masked ? "masked" : ISOLATED, batch.count);
  }

  /** Returns the last of the actor's frames: what was good, and what it still held. */
  async fail(error: unknown, progress: number, watermark: number): Promise<Batch[]> {
    if (!(error instanceof Fault)) throw error;
    this.complain(error, progress);
    this.failed = true;
    const batches = this.collect();
    if (this.seen < Infinity) await this.cutOff(Number.isFinite(watermark) ? watermark : 0);
    if (this.isolates) tally(this.#account.rejected, ISOLATED, unaccounted(this.driver.account));
    else this.seen = Infinity;
    return [...batches, ...this.collect()];
  }

  /** Tells the actor that its stream has been cut short. A fault now would only repeat the first. */
  cutOff(timestamp: number): Promise<void> {
    return this.driver.transition({ kind: "endRun", timestamp, whole: false }).catch(() => {});
  }

  /** No more frames reach an actor that is to be closed. Returns whether it is idle in the middle of its stream. */
  halt(): boolean {
    this.#halted = true;
    return !this.calling && !this.failed && this.seen > 0 && this.seen < Infinity;
  }

  /** Lifts a mask, and replaces an actor that has failed. */
  restart(): Promise<void> {
    return this.inTurn(async () => {
      if (this.failed && this.seen < Infinity) {
        const fresh = await this.start(), old = this.driver;
        for (const transition of this.#inForce) await fresh.transition(transition);
        await old.close({ complete: false, accounts: {} }).catch(() => {});
        this.#account = this.account;
        this.driver = fresh, this.failed = false, this.needsPrimer = true;
      }
      this.masked = false;
    });
  }

  tick(): void {
    if (!this.driver.tick || this.calling || this.failed || this.seen === Infinity) return;
    this.inTurn(() => this.driver.tick!().catch((fault) => this.fail(fault, -Infinity, -Infinity)));
  }
}
