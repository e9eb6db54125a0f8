// Calls one actor's hooks and keeps its account. The engine and the test harness both run actors through this.
import {
  type Account,
  AccountedOutput,
  Batch,
  type BatchPool,
  BatchWriter,
  emptyAccount,
  FrameError,
  InputError,
  type Origin,
  type Policy,
  TriggeredInput,
} from "../adf/mod.ts";
import type { Actor, Context, Hooks, Outcome } from "./actor.ts";
import { Spectrum } from "./spectrum.ts";
import type { Transition } from "./transition.ts";
import type { Turns } from "./turns.ts";

/** What a hook threw, and the frame that it was working on. */
export class Fault extends Error {
  origin?: Origin;
  timestamp?: number;

  constructor(override readonly cause: unknown, batch?: Batch, offset = -1) {
    super(cause instanceof Error ? cause.message : String(cause));
    if (cause instanceof FrameError) offset = cause.offset;
    if (!batch || offset < 0) return;
    const frame = batch.frameAt(offset);
    this.origin = { source: batch.source(frame), position: batch.position(frame) };
    if (batch.isTimed(frame)) this.timestamp = batch.timestamp(frame);
  }
}

/**
 * A running actor as the engine sees it, be it in this thread or in a sandbox, where each call is one round trip.
 * Every method throws only a `Fault`. Whatever was given out before the fault can still be collected.
 */
export interface ActorHandle {
  readonly account: Account;
  readonly stateless: boolean;
  /** What its hooks of these names say. */
  readonly state: Pick<Hooks, "endless" | "timeOffsets" | "coincidenceTicks"> & {
    progress?: number;
    hasSpectra?: boolean;
  };
  /** Up to date once it has been closed. */
  readonly spectra: ReadonlyMap<string, Spectrum>;
  /** The frames given out since the last call. */
  collect(): Batch[];
  transition(transition: Transition): Promise<void>;
  tick?(): Promise<void>;
  /** Shows the actor the first frames of its stream, and returns what it makes of them. Nothing is counted. */
  rehearse(batch: Batch): Promise<Batch>;
  /** Runs a batch through the actor, which keeps it, and returns the output's watermark. */
  process(batch: Batch | undefined, watermark: number): Promise<number>;
  produce(): Promise<boolean>;
  /** Calls the `endRun` hook ahead of its transition, as a producer needs. */
  flush(): Promise<void>;
  close(outcome: Outcome): Promise<void>;
}

/** What the driver's caller supplies of an actor's context. */
export type Circumstances = Omit<Context<Record<string, unknown>>, "spectrum">;

export class Driver implements ActorHandle {
  readonly account: Account = emptyAccount();
  #out: AccountedOutput;
  #input: TriggeredInput;
  #isConsumer: boolean;
  #flushed = false;
  readonly tick?: () => Promise<void>;

  /** Unlike the methods, it throws whatever the actor's `start` does. */
  static async start(actor: Actor, around: Circumstances, pool: BatchPool, policy: Policy = "copy"): Promise<Driver> {
    const spectra = new Map<string, Spectrum>();
    const hooks = await actor.start({
      ...around,
      spectrum(name, x, y): Spectrum {
        if (spectra.has(name)) throw new InputError(`there are two spectra called ${name}`);
        return spectra.set(name, new Spectrum(x, y)).get(name)!;
      },
    });
    return new Driver(actor, hooks, pool, policy, spectra);
  }

  constructor(
    readonly actor: Actor,
    readonly hooks: Hooks,
    readonly pool: BatchPool,
    policy: Policy = "copy",
    readonly spectra: ReadonlyMap<string, Spectrum> = new Map(),
  ) {
    if (hooks.tick) this.tick = () => this.#guard(() => hooks.tick!());
    Object.assign(this.account, hooks.tallies);
    this.#isConsumer = actor.role === "consumer";
    this.#out = new AccountedOutput(new BatchWriter(pool), this.account);
    const { needs } = actor.trigger ?? {};
    const trigger = this.#isConsumer ? { needs, consumes: needs } : actor.trigger ?? {};
    this.#input = new TriggeredInput(trigger, this.#isConsumer ? "consume" : policy, this.#out);
  }

  get stateless(): boolean {
    return this.actor.stateless ?? false;
  }

  get state(): ActorHandle["state"] {
    const { endless, timeOffsets, coincidenceTicks } = this.hooks;
    return {
      endless,
      timeOffsets,
      coincidenceTicks,
      progress: this.hooks.progress?.(),
      hasSpectra: this.spectra.size > 0,
    };
  }

  collect(): Batch[] {
    const batches = this.#out.writer.take();
    if (this.#isConsumer) batches.splice(0).forEach((batch) => this.pool.giveBack(batch));
    for (const batch of batches) this.#out.account.out += batch.count;
    return batches;
  }

  async transition(transition: Transition): Promise<void> {
    if (transition.kind === "beginRun") await this.#guard(() => this.hooks.beginRun?.());
    if (transition.kind === "endRun") await this.flush();
    await this.#guard(() => this.hooks.transition?.(transition, this.#out));
  }

  async process(batch: Batch | undefined, watermark: number): Promise<number> {
    if (batch) await this.#takeIn(batch);
    try {
      return this.hooks.advance?.(watermark, this.#out) ?? watermark;
    } catch (cause) {
      throw new Fault(cause);
    }
  }

  async #takeIn(batch: Batch): Promise<void> {
    const { account } = this.#out, frames = batch.count;
    account.in += frames;
    if (!this.#isConsumer) return await this.#feed(batch);
    // A consumer's frames end there, whatever it calls.
    this.#out.account = emptyAccount();
    try {
      await this.#feed(batch);
      account.consumed += frames;
    } finally {
      account.matched += this.#out.account.matched;
      this.#out.account = account;
    }
  }

  async rehearse(batch: Batch): Promise<Batch> {
    await this.#guard(() => this.hooks.prime?.(this.#input.load(batch)), batch);
    this.#out.account = emptyAccount();
    // A bad frame among them is reported when it comes again as data.
    await this.#feed(batch).catch(() => {});
    const made = Batch.join(this.collect());
    this.#out.account = this.account;
    for (const spectrum of this.spectra.values()) spectrum.clear();
    return made;
  }

  produce(): Promise<boolean> {
    return this.#guard(() => this.hooks.produce!(this.#out));
  }

  produceInTurn(turns: Turns): Promise<boolean> {
    return this.#guard(() => this.hooks.produceInTurn!(turns, this.#out));
  }

  /** What one turn gives, and whether more follows. Nothing is counted, and a fault is left for the real turn. */
  async preview(turns: Turns): Promise<[Batch[], boolean]> {
    this.#out.account = emptyAccount();
    const more = await this.produceInTurn(turns).catch(() => false), batches = this.collect();
    this.#out.account = this.account;
    return [batches, more];
  }

  async flush(): Promise<void> {
    if (this.#flushed) return;
    this.#flushed = true;
    await this.#guard(() => this.hooks.endRun?.(this.#out));
  }

  close(outcome: Outcome): Promise<void> {
    return this.#guard(() => this.hooks.close?.(outcome));
  }

  async #guard<Result>(hook: () => Result | Promise<Result>, batch?: Batch): Promise<Result> {
    try {
      return await hook();
    } catch (cause) {
      throw new Fault(cause, batch);
    }
  }

  async #feed(batch: Batch): Promise<void> {
    const { hooks } = this, input = this.#input.load(batch), out = this.#out;
    const visitAll = (): void => input.each((frame, _, event) => hooks.frame?.(frame, out, event));
    try {
      if (hooks.batch) await hooks.batch(input, out);
      else if (hooks.frame) visitAll();
      if (!input.handled && !this.#isConsumer && (input.policy === "consume" || this.actor.trigger?.consumes?.length)) {
        visitAll();
      }
    } catch (cause) {
      const fault = new Fault(cause, batch, input.current);
      if (cause instanceof FrameError && this.actor.stateless && !input.handled) {
        batch.truncate(batch.frameAt(cause.offset));
        if (batch.count > 0) await this.#feed(batch);
      }
      throw fault;
    }
    out.account.matched += input.matches.length;
    if (input.handled) return this.pool.giveBack(batch);
    out.account.passed += batch.count;
    out.writer.append(batch);
  }
}
