// One run of a plan, from starting its threads to closing its files.
import { dirname } from "node:path";
import { type Account, sumAccounts } from "../adf/mod.ts";
import { Spectrum } from "../sdk/spectrum.ts";
import { type Fingerprint, Fingerprints } from "../storage/fingerprints.ts";
import type { Plan } from "../topology/plan.ts";
import { Ledger } from "./ledger.ts";
import { permissionsOf } from "./permissions.ts";
import { DEFAULT_LIMITS, type Limits, nodesOn, place } from "./placement.ts";
import type { Command, Failure, Notice } from "./protocol.ts";
import { Sandboxes } from "./sandboxes.ts";
import { mainThread, makePorts, type Thread, workerThread } from "./threads.ts";

export interface RunSettings extends Partial<Limits> {
  /** 0 runs everything in the main thread. */
  workers: number;
  /** In place of the size that the byte budget allows. */
  batchBytes?: number;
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
  /** Whether the actors all started. If not, nothing has been written. */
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

export class Run {
  #threads: Thread[] = [];
  #ledger: Ledger;
  #failures: Failure[] = [];
  /** Optional nodes that have failed, and all that they feed. */
  #lost = new Set<number>();
  #sandboxes: Sandboxes;
  #spectra: Record<string, Spectrum> = {};
  #warnings = new Set<string>();
  #files = new Fingerprints();
  #sources = new Map<number, { path: string; unit: string }>();
  #threadLost = Promise.withResolvers<void>();
  #interrupted = false;
  #began = 0;
  started = false;

  constructor(readonly plan: Plan, readonly settings: RunSettings, readonly observer: Observer = {}) {
    this.#ledger = new Ledger(plan.nodes);
    this.#sandboxes = new Sandboxes(plan.nodes, (line) => observer.log?.(line));
  }

  /** Producers stop, and what they have given is taken to the end. */
  interrupt(): void {
    this.#interrupted = true;
    this.#everyThread({ kind: "stop", progress: -Infinity });
  }

  async execute(): Promise<RunResult> {
    try {
      await this.#start();
      this.#began = performance.now();
      this.started = this.#failures.length === 0 && !this.#interrupted;
      if (this.started) this.#makeOutputFolders();
      // The others would wait for ever for a thread that has been lost.
      if (this.started) await Promise.race([this.#everyThread({ kind: "run" }), this.#threadLost.promise]);
      const endedEarly = !this.started || this.#failures.length > 0 || this.#ledger.cutShort;
      const { accounts, failures } = this.#ledger.settle(endedEarly, this.#lost), totals = this.#totals(accounts);
      for (const failure of failures) this.#fail(failure);
      if (!endedEarly) this.#warnOfIdleActors(totals);
      await this.#everyThread({
        kind: "close",
        outcome: { complete: !endedEarly && this.#failures.length === 0, accounts: totals },
        lost: this.#lost,
      });
      return {
        complete: !endedEarly && this.#failures.length === 0,
        started: this.started,
        interrupted: this.#interrupted,
        failures: this.#describeFailures(),
        warnings: [...this.#warnings],
        files: this.#files.all,
        accounts,
        totals,
        spectra: this.#spectra,
        seconds: this.#seconds,
      };
    } finally {
      for (const thread of this.#threads) thread.terminate();
      await this.#sandboxes.stop();
    }
  }

  get #seconds(): number {
    return (performance.now() - this.#began) / 1000;
  }

  async #start(): Promise<void> {
    const { workers, batchBytes, ...chosen } = this.settings,
      limits = { ...DEFAULT_LIMITS, ...chosen },
      { nodes } = this.plan;
    const placement = place(nodes, workers, limits.capacity), ports = makePorts(placement);
    placement.batchBytes = batchBytes ?? placement.batchBytes;
    const lose = (message: string): void => {
      this.#failures.push({ message, progress: -Infinity });
      this.#threadLost.resolve();
    };
    const sandboxes = await Promise.all(ports.map((_, thread) => this.#sandboxes.start(placement, thread)));
    this.#threads = workers === 0 ? [await mainThread((notice) => this.#hear(0, notice))] : ports.map((_, thread) => {
      const permissions = permissionsOf(nodesOn(placement, thread).map((node) => nodes[node]), sandboxes[thread]);
      return workerThread(permissions, (notice) => this.#hear(thread, notice), lose);
    });
    await Promise.all(
      this.#threads.map((own, thread) =>
        own.command({
          kind: "start",
          setup: { nodes, placement, limits, thread, ports: ports[thread], sandboxes: sandboxes[thread] },
        })
      ),
    );
  }

  /** Workers may write their files, but nothing else in those folders. */
  #makeOutputFolders(): void {
    for (const folder of new Set(this.plan.outputs.map(dirname))) Deno.mkdirSync(folder, { recursive: true });
  }

  #everyThread(command: Command): Promise<unknown> {
    return Promise.all(this.#threads.map((thread) => thread.command(command)));
  }

  #hear(thread: number, notice: Notice): void {
    switch (notice.kind) {
      case "status": {
        this.#ledger.record(thread, notice.status);
        const produced = this.#ledger.accounts().filter((_, node) => this.plan.nodes[node].inputs.length === 0);
        return this.observer.progress?.(sumAccounts(produced).out, this.#ledger.fraction, this.#seconds);
      }
      case "failure":
        if (!this.#fail(notice.failure)) return;
        // The other sources catch up first, so that all that was good before the fault is kept.
        return void this.#everyThread({ kind: "stop", progress: notice.failure.progress });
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
        this.#sources.set(notice.source, notice);
    }
  }

  /** Returns whether the failure ends the run. */
  #fail(failure: Failure): boolean {
    const { node } = failure, { nodes } = this.plan;
    if (node === undefined || !nodes[node].optional) return this.#failures.push(failure), true;
    // One process may take a whole `each` with it, and one warning is enough.
    const known = [...this.#lost].some((other) => nodes[other].group === nodes[node].group);
    if (!known) this.#warn(`${this.#describe(failure)} (it is optional, so the run goes on)`);
    this.#lost.add(node);
    nodes.forEach(({ inputs }, later) => inputs.some((input) => this.#lost.has(input)) && this.#lost.add(later));
    return false;
  }

  #warn(text: string): void {
    if (!this.#warnings.has(text)) this.observer.warning?.(text);
    this.#warnings.add(text);
  }

  #totals(accounts: Account[]): Record<string, Account> {
    const groups = Map.groupBy(accounts, (_, node) => this.plan.nodes[node].group);
    return Object.fromEntries([...groups].map(([group, members]) => [group, sumAccounts(members)]));
  }

  #warnOfIdleActors(totals: Record<string, Account>): void {
    for (const [node, { group, actor }] of this.plan.nodes.entries()) {
      const needs = actor?.manifest.needs.map(({ name }) => name).join(" with "), account = totals[group];
      if (needs && !this.#lost.has(node) && account.in > 0 && account.matched === 0) {
        this.#warn(`${group}: none of its ${account.in} frames was ${needs}`);
      }
    }
  }

  #describeFailures(): RunResult["failures"] {
    const time = ({ timestamp, progress }: Failure): number => timestamp ?? progress;
    return this.#failures.toSorted((a, b) => time(a) - time(b) || (a.node ?? 0) - (b.node ?? 0))
      .map((failure) => ({ text: this.#describe(failure), stack: failure.stack }));
  }

  #describe({ node, origin, timestamp, message }: Failure): string {
    const file = origin && this.#sources.get(origin.source);
    const place = [
      file?.path,
      file && `${file.unit} ${origin.position}`,
      timestamp !== undefined && `timestamp ${timestamp}`,
    ];
    const actor = node === undefined ? "a worker crashed" : this.plan.nodes[node].name;
    return [actor, place.filter(Boolean).join(", "), message].filter(Boolean).join(": ");
  }
}
