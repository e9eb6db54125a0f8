// One run of a plan, from starting its threads to closing its files. Runs share nothing.
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Account, InputError, sumAccounts } from "../adf/mod.ts";
import { Spectrum } from "../sdk/spectrum.ts";
import type { Transition, TransitionKind } from "../sdk/transition.ts";
import { type Fingerprint, Fingerprints } from "../storage/fingerprints.ts";
import { resultWithin } from "../storage/waiting.ts";
import { isLive, type Plan, recordingNodes } from "../topology/plan.ts";
import { Control } from "./control.ts";
import { Failures } from "./failures.ts";
import { findHung } from "./hung.ts";
import { Ledger } from "./ledger.ts";
import { isolatingNodes, LiveClock, nodesNamed } from "./live.ts";
import { Machine } from "./machine.ts";
import { DEFAULT_LIMITS, type Limits, place } from "./placement.ts";
import type { Asking, Replies, Watcher } from "./probe.ts";
import type { Failure, Notice, Status } from "./protocol.ts";
import { type State, stepsToRunning } from "./states.ts";
import { actorStatuses, channelStatuses, type RunStatus } from "./status.ts";
import { Threads } from "./threads.ts";
import type { Venue } from "./venue.ts";

export interface RunSettings extends Partial<Limits> {
  /** 0 runs everything in the main thread. */
  workers: number;
  number?: number;
  /** Someone may call `transition`. */
  controlled?: boolean;
  /** Stay configured until told to begin. */
  wait?: boolean;
  /** In place of the size that the byte budget allows. */
  batchBytes?: number;
  /** In place of this machine alone. The run disposes of it. */
  venue?: Venue;
}

export interface Observer {
  /** A slow step of an actor's start. */
  activity?(activity: string, fraction?: number): void;
  /** `frames` have left the producers. */
  progress?(frames: number, fraction: number, seconds: number): void;
  warning?(text: string): void;
  /** What a plugin has printed. */
  log?(line: string): void;
}

export interface RunResult {
  complete: boolean;
  /** Whether the run began. If not, nothing has been written. */
  started: boolean;
  interrupted: boolean;
  /** The earliest in the data comes first. */
  failures: { text: string; stack?: string }[];
  warnings: string[];
  /** What the actors read and wrote. */
  files: Fingerprint[];
  /** By node. */
  accounts: Account[];
  /** By name in the topology. */
  totals: Record<string, Account>;
  /** Those that actors filled through their context, as `actor/name`. */
  spectra: Record<string, Spectrum>;
  /** From the first frame to the last file closed. */
  seconds: number;
}

/** Frames a microsecond apart are kept together even where no builder says so. */
const LEAST_COINCIDENCE_TICKS = 100;
const POLL_MS = 20;

export class Run {
  readonly live: boolean;
  /** True once the run is configured, false if it has been refused. */
  readonly ready: Promise<boolean>;
  started = false;
  /** Set it before `execute`. */
  watcher?: Watcher;
  /** The level-3 filter, which takes effect at the next enable. */
  filter?: string;

  #limits: Limits;
  #records: boolean;
  #controlled: boolean;
  #threads: Threads;
  #control?: Control;
  #ledger: Ledger;
  #failures: Failures;
  #clock = new LiveClock();
  #spectra: Record<string, Spectrum> = {};
  #warnings = new Set<string>();
  #files = new Fingerprints();
  #configured = Promise.withResolvers<boolean>();
  /** Resolves when some stage can never end. */
  #stuck = Promise.withResolvers<void>();
  #sourcesLeft: number;
  #latest = -Infinity;
  #interrupted = false;
  #over = false;
  #began = 0;

  constructor(readonly plan: Plan, readonly settings: RunSettings, readonly observer: Observer = {}) {
    const { nodes } = plan, { workers, batchBytes, venue: given, ...rest } = settings;
    const venue: Venue = given ?? new Machine({ machine: 0, inMainThread: workers === 0 });
    this.live = nodes.some(isLive);
    this.ready = this.#configured.promise;
    this.#limits = { ...DEFAULT_LIMITS, ...rest };
    this.#ledger = new Ledger(nodes);
    this.#failures = new Failures(nodes, isolatingNodes(nodes), (text) => this.#warn(text));
    this.#records = nodes.some(({ actor }) => actor?.manifest.records);
    this.#controlled = settings.controlled || this.live || this.#records;
    const placement = place(nodes, venue.layout ?? workers, this.#limits.capacity, this.#controlled);
    this.#sourcesLeft = placement.stages.filter(({ inputs }) => inputs.length === 0).length;
    this.#threads = new Threads(nodes, { ...placement, batchBytes: batchBytes ?? placement.batchBytes }, venue, {
      hear: (thread, notice) => this.#hear(thread, notice),
      lose: (message, subject) => (this.#fail({ subject, message, progress: -Infinity }), this.#stuck.resolve()),
      replace: (threads, accounts, warning) => (this.#ledger.replace(threads, accounts), this.#warn(warning)),
      log: (line) => (observer.log?.(line), this.watcher?.note("info", line)),
    });
  }

  async execute(): Promise<RunResult> {
    await using threads = this.#threads;
    for (const text of this.plan.warnings ?? []) this.#warn(text);
    const running = await this.#start().finally(() => this.#configured.resolve(this.#control !== undefined));
    await Promise.race([Promise.all(running), this.#stuck.promise]);
    this.#over = true;
    if (this.#control) await this.watcher?.closing();
    const failures = this.#failures,
      endedEarly = !this.started || failures.fatal || this.#ledger.all("sources").some(({ cutShort }) => cutShort);
    const { accounts, failures: imbalances } = this.#ledger.settle(endedEarly, failures.lost),
      totals = this.#ledger.totalsOf(accounts);
    for (const imbalance of imbalances) this.#fail(imbalance);
    failures.addLosses(accounts);
    if (!endedEarly) this.#ledger.oddities(totals, failures.lost).forEach((text) => this.#warn(text));
    const outcome = { complete: !endedEarly && !failures.fatal, accounts: totals };
    // A thread that is stuck may never answer; the others must be left to finish their files.
    await Promise.all(
      threads.tellEach({ kind: "close", outcome, lost: failures.lost }).map(async (closed, thread) => {
        const hasEnded = await Promise.race([running[thread]?.then(() => true) ?? true, sleep(0)]);
        await (hasEnded ? closed : this.#within(closed));
      }),
    );
    return {
      complete: !endedEarly && !failures.any,
      started: this.started,
      interrupted: this.#interrupted,
      failures: failures.describeAll(),
      warnings: [...this.#warnings],
      files: this.#files.all,
      accounts,
      totals,
      spectra: this.#spectra,
      seconds: this.#seconds,
    };
  }

  /** Producers stop, and what they have given is taken to the end. */
  interrupt(): void {
    if (!this.#interrupted) this.#giveUpIfHung();
    this.#interrupted = true;
    this.#threads.askSources({ kind: "stop", progress: -Infinity });
  }

  /** Sends the transitions that `choose` picks for the run's state, and waits until every actor has had them. */
  async transition(choose: (state: State) => TransitionKind[], values?: Transition["values"]): Promise<void> {
    if (!this.#control || this.#over) throw new InputError("the run is over");
    const sent = await this.#within(this.#send(choose, values)) ?? this.#control.sent + 1,
      laggard = await this.#laggard(sent);
    if (laggard !== undefined) throw new InputError(`${this.plan.nodes[laggard].name}: ${this.#noAcknowledgement}`);
  }

  /** Masks, or unmasks and restarts, an actor, all of an `each`, or a crystal's. */
  async intervene(kind: "mask" | "restart", name: string): Promise<void> {
    if (!this.live) throw new InputError(`only a live run can ${kind} an actor`);
    const { nodes } = this.plan, slots = this.#ledger.slots(), recording = recordingNodes(nodes);
    const chosen = nodesNamed(nodes, name).filter((node) => {
      const { role } = nodes[node].actor!.manifest, { failed, masked } = slots[node];
      return kind === "mask" ? role === "filter" && !recording[node] : role !== "consumer" && (failed || masked);
    });
    if (chosen.length === 0) {
      const rule = kind === "mask" ? "a filter that no recorder depends on" : "failed or masked, and not a consumer";
      throw new InputError(`nothing called ${name} is ${rule}`);
    }
    const faults = await this.#within(this.#threads.ask({ kind, nodes: chosen }, (node) => chosen.includes(node))) as
      | string[]
      | undefined;
    if (faults?.length !== 0) throw new InputError(faults?.[0] ?? `${name} does not answer`);
  }

  /** Puts a query to a watcher's probe in each thread. What a probe throws comes back as an `InputError`. */
  ask<Reply>(probe: string, query: unknown, asking: Asking = {}): Promise<Replies<Reply>> {
    return this.#threads.query(probe, query, asking);
  }

  /** For each source, the latest timestamp that it has given, and the time before which it will give no more. */
  sourceClocks(): { latest: number; watermark: number }[] {
    const heard = this.#ledger.all("sources"), all = this.plan.nodes.filter(({ inputs }) => inputs.length === 0);
    return heard.length < all.length ? [{ latest: -Infinity, watermark: -Infinity }] : heard;
  }

  status(): RunStatus {
    const { nodes } = this.plan, { fraction } = this.#ledger, { placement } = this.#threads;
    return {
      state: this.#control?.state ?? "idle",
      step: this.#control?.step,
      seconds: this.#seconds,
      warnings: [...this.#warnings],
      fraction: fraction >= 0 ? fraction : undefined,
      actors: actorStatuses(nodes, placement, this.#ledger),
      channels: channelStatuses(nodes, placement, this.#ledger, this.#limits),
    };
  }

  get #seconds(): number {
    return this.started ? (performance.now() - this.#began) / 1000 : 0;
  }

  get #noAcknowledgement(): string {
    return `it has not acknowledged a transition within ${this.#limits.transitionMs / 1000} s`;
  }

  /** Returns each thread's promise to end, or none if the run is refused. */
  async #start(): Promise<Promise<unknown>[]> {
    const { nodes } = this.plan, { number = 1, wait } = this.settings, threads = this.#threads;
    const actors = nodes.flatMap(({ actor, name, use, options }) => actor ? { name, use, options } : []);
    const common = { controlled: this.#controlled, limits: this.#limits, probes: this.watcher?.probes };
    const spans = await threads.start({ ...common, run: { number, live: this.live, actors } });
    if (!this.#failures.fatal) await this.watcher?.opening();
    if (this.#failures.fatal || this.#interrupted) return [];
    // A merger widens the builder's events, and all of an `each` work side by side.
    const widest = [...Map.groupBy(spans, ([node]) => nodes[node].group).values()].map((own) =>
      Math.max(...own.map(([, ticks]) => ticks))
    );
    this.#control = new Control(
      {
        metered: !this.live && this.#records,
        coincidenceTicks: Math.max(LEAST_COINCIDENCE_TICKS, widest.reduce((a, b) => a + b, 0)),
        builds: nodes.some(({ actor }) => actor?.manifest.role === "builder"),
        holdOffMs: this.live ? this.#limits.holdOffMs : 0,
        filter: () => this.filter,
      },
      threads.askSources,
      (text) => this.#warn(text),
    );
    const running = threads.tellEach({ kind: "run" });
    await this.#send(wait ? () => ["configure"] : stepsToRunning);
    return running;
  }

  #send(choose: (state: State) => TransitionKind[], values?: Transition["values"]): Promise<number> {
    return this.#control!.send((state) => {
      const kinds = choose(state);
      if (kinds.includes("beginRun") && !this.started) {
        // Workers may write their files, but nothing else in those folders.
        for (const folder of new Set(this.plan.outputs.map(dirname))) Deno.mkdirSync(folder, { recursive: true });
        this.started = true, this.#began = performance.now();
      }
      return kinds;
    }, values);
  }

  /** Undefined if it takes longer than a transition may. */
  #within<Result>(promise: Promise<Result>): Promise<Result | undefined> {
    return resultWithin(this.#limits.transitionMs, promise);
  }

  /** The first node that has not had `count` transitions when the time is up. */
  async #laggard(count: number): Promise<number | undefined> {
    for (const deadline = performance.now() + this.#limits.transitionMs; !this.#over; await sleep(POLL_MS)) {
      const node = this.#ledger.slots().find(({ seen }) => seen < count)?.node;
      if (node === undefined || performance.now() > deadline) return node;
    }
  }

  /** A replay may take its time. A live run must close its recording, whatever the analysis does. */
  async #endRun(): Promise<void> {
    await this.#control!.close(this.#latest);
    if (!this.live) return;
    const { nodes } = this.plan, recording = recordingNodes(nodes);
    for (let node; (node = await this.#laggard(Infinity)) !== undefined;) {
      const late = this.#ledger.slots().filter(({ seen }) => seen < Infinity).map(({ node }) => node);
      if (late.some((other) => recording[other])) this.#warn(`${nodes[node].name}: ${this.#noAcknowledgement}`);
      else {
        this.#fail({ node, message: this.#noAcknowledgement, progress: Infinity });
        for (const other of late) this.#failures.lost.add(other);
        return this.#stuck.resolve();
      }
    }
  }

  /** An actor that hangs keeps its source waiting, so that the end of the run would never set out. */
  async #giveUpIfHung(): Promise<void> {
    const { nodes } = this.plan, { transitionMs } = this.#limits, recording = recordingNodes(nodes);
    const goesOn = (): boolean => !this.#over && !(this.live && this.#sourcesLeft === 0);
    for (let node; (node = await findHung(this.#ledger, transitionMs, goesOn)) !== undefined;) {
      const message = `it has made no progress for ${transitionMs / 1000} s since the run was told to end`;
      if (this.live && recording[node]) this.#warn(`${nodes[node].name}: ${message}`);
      else {
        this.#fail({ node, message, progress: Infinity });
        this.#failures.fatal = true;
        return this.#stuck.resolve();
      }
    }
  }

  #hear(thread: number, notice: Notice): void {
    switch (notice.kind) {
      case "status":
        return this.#hearStatus(thread, notice.status);
      case "failure":
        return this.#fail(notice.failure);
      case "ended":
        this.#latest = Math.max(this.#latest, notice.latest);
        if (--this.#sourcesLeft === 0) this.#endRun();
        return;
      case "cut":
        return void this.#threads.askSources({ kind: "stop", progress: notice.progress });
      case "chunk":
        return this.#control!.requestChunk(notice.seen);
      case "warning":
        return this.#warn(`${this.plan.nodes[notice.node].group}: ${notice.message}`);
      case "spectrum": {
        const { x, y } = notice.spectrum, name = `${this.plan.nodes[notice.node].name}/${notice.name}`;
        return (this.#spectra[name] ??= new Spectrum(x, y)).add(notice.spectrum);
      }
      case "file":
        return this.#files.add(notice.file);
      case "activity":
        return this.observer.activity?.(notice.activity, notice.fraction);
      case "source":
        return this.#failures.nameSource(notice.source, notice.path, notice.unit);
    }
  }

  #hearStatus(thread: number, status: Status): void {
    this.#ledger.record(thread, status);
    if (status.sources.length === 0) return;
    const { nodes } = this.plan, producers = this.#ledger.slots().filter(({ node }) => nodes[node].inputs.length === 0);
    this.observer.progress?.(
      sumAccounts(producers.map(({ account }) => account)).out,
      this.#ledger.fraction,
      this.#seconds,
    );
    if (!this.live) return;
    if (producers.every(({ failed }) => failed)) this.#threads.askSources({ kind: "stop", progress: -Infinity });
    const floor = this.#clock.floor(
      this.#ledger.all("sources").flatMap(({ node, latest }) => isLive(nodes[node]) ? [[node, latest]] : []),
    );
    if (floor !== undefined) this.#threads.askSources({ kind: "timeOut", floor });
  }

  #fail(failure: Failure): void {
    this.#failures.add(failure, this.started);
    // The other sources catch up first, so that all that was good before the fault is kept.
    if (this.#failures.fatal && this.#control) {
      this.#threads.askSources({ kind: "stop", progress: this.live ? -Infinity : failure.progress });
    }
  }

  #warn(text: string): void {
    if (!this.#warnings.has(text)) this.observer.warning?.(text), this.watcher?.note("warning", text);
    this.#warnings.add(text);
  }
}
