// How a monitor looks into a run: a probe in every thread sees what the actors give out, and answers queries.
import type { Account, Batch, Catalogue } from "../adf/mod.ts";
import type { Spectrum } from "../sdk/spectrum.ts";
import type { Transition } from "../sdk/transition.ts";
import type { PlanNode } from "../topology/plan.ts";

/** Is shown each batch that an actor gives out. It must neither change the batch nor keep it. */
export type Tap = (batch: Batch) => void;

export interface Probe<Query = unknown, Reply = unknown> {
  /** Called once for each actor of the thread. An actor that has replicas is in several threads. */
  tap(node: number): Tap | undefined;
  /** A transition has reached an actor. One that holds frames may still give out earlier ones. */
  pass?(node: number, transition: Transition): void;
  /** Called between batches, so it should be quick. Queries and replies are copied between threads. */
  answer(query: Query): Reply;
}

export interface ProbeContext {
  nodes: PlanNode[];
  /** With the plugins' frame types. */
  catalogue: Catalogue;
  /** Of an actor of this thread, as it stands. */
  accountOf(node: number): Account;
  /** Those that this thread's actors fill through their context. */
  actorSpectra(): { node: number; name: string; spectrum: Spectrum }[];
}

/** The default export of a probe's module. */
export type ProbeMaker<Query = unknown, Reply = unknown> = (context: ProbeContext) => Probe<Query, Reply>;

/** Follows a run from the main thread. */
export interface Watcher {
  /** The URLs of the probes' modules. */
  probes: string[];
  /** The probes answer, and no frame has moved yet. */
  opening(): Promise<unknown>;
  /** The last frame has moved, and the probes still answer. */
  closing(): Promise<unknown>;
  note(level: "info" | "warning", text: string): void;
}

export interface Asking {
  /** Only the threads that hold such a node are asked. */
  concerns?(node: number): boolean;
  /** It changes the probes, so a thread that is behind must get it too. */
  changes?: boolean;
  timeoutMs?: number;
  /** Is given a reply that came after its time. */
  onLate?(reply: unknown): void;
}

export interface Replies<Reply> {
  /** One from each thread that answered in time. */
  replies: Reply[];
  /** Some thread did not. */
  partial: boolean;
}

/** A query's outcome as it crosses threads. */
export type Probed = { reply: unknown } | { error: string };

/**
 * Shares a thread's time among its actors. A call is charged alone until it first waits; after that, the calls that
 * are under way share the time evenly, so that none is charged for the others.
 */
export class Stopwatch {
  #underWay = 0;
  /** What one call that had always been under way would have been charged. */
  #shareMs = 0;
  #since = 0;

  time<Result>(call: () => Promise<Result>, charge: (ms: number) => void): Promise<Result> {
    const share = this.#settle(), result = call(), now = performance.now();
    charge(now - this.#since);
    this.#since = now, this.#underWay++;
    return result.finally(() => (charge(this.#settle() - share), this.#underWay--));
  }

  #settle(): number {
    const now = performance.now();
    if (this.#underWay > 0) this.#shareMs += (now - this.#since) / this.#underWay;
    this.#since = now;
    return this.#shareMs;
  }
}

/** The probes of one thread. None can harm the run: a tap that throws is dropped. */
export class Probes {
  readonly stopwatch: Stopwatch = new Stopwatch();
  #taps = new Map<number, Tap>();
  #passed = new Map<number, number>();

  static async load(modules: string[], context: ProbeContext): Promise<Probes> {
    const made = modules.map(async (url): Promise<[string, Probe]> => [url, (await import(url)).default(context)]);
    return new Probes(new Map(await Promise.all(made)));
  }

  private constructor(private readonly probes: Map<string, Probe>) {}

  /** Replicas that share this thread share the tap. */
  tap(node: number, warn: (message: string) => void): Tap {
    if (!this.#taps.has(node)) this.#taps.set(node, this.#makeTap(node, warn));
    return this.#taps.get(node)!;
  }

  #makeTap(node: number, warn: (message: string) => void): Tap {
    const taps = new Set([...this.probes.values()].flatMap((probe) => probe.tap(node) ?? []));
    return (batch) => {
      for (const tap of taps) {
        try {
          tap(batch);
        } catch (error) {
          taps.delete(tap);
          warn(`its frames are no longer monitored: ${(error as Error).message}`);
        }
      }
    };
  }

  /** `seen` is how many transitions came before it. Only the first replica to get it tells the probes. */
  pass(node: number, transition: Transition, seen: number): void {
    if (seen < (this.#passed.get(node) ?? 0)) return;
    this.#passed.set(node, seen + 1);
    for (const probe of this.probes.values()) probe.pass?.(node, transition);
  }

  answer(probe: string, query: unknown): Probed {
    try {
      return { reply: this.probes.get(probe)!.answer(query) };
    } catch (error) {
      return { error: (error as Error).message };
    }
  }
}
