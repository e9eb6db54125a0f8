// The alarms of one run. Twice a second it gathers what the probes have counted, and raises or ends them.
import { dirname } from "node:path";
import { crystalName } from "../../adf/mod.ts";
import type { Replies } from "../../engine/probe.ts";
import type { Run } from "../../engine/run.ts";
import type { RunStatus } from "../../engine/status.ts";
import { TICKS_A_SECOND } from "../../sdk/units.ts";
import { crystalOfNode } from "../../topology/plan.ts";
import type { Alarm, AlarmKind } from "../api.ts";
import type { Surroundings } from "../feature.ts";
import { PROBE, type Signs } from "../spectra/queries.ts";
import { Disks } from "./disks.ts";
import { Queues } from "./queues.ts";
import { Rates } from "./rates.ts";
import { Steadiness } from "./steadiness.ts";

export type Finding = Omit<Alarm, "since">;

const LOOK_MS = 500;
/** A live source that is behind the others gets this long before its frames count as missing. */
const GRACE_SECONDS = 3;
/** How far a source's frames may be out of order. */
const DISORDER_TICKS = TICKS_A_SECOND / 10;
/** A live run in which time itself stands still is silent after this long, if it should have had this many events. */
const STILL_SECONDS = 5, STILL_EVENTS = 50;

export class Alarms {
  readonly rates: Rates;
  readonly disks: Disks;
  /** How many of each kind there have been. */
  readonly raised: Record<AlarmKind, number> = {
    silent_crystal: 0,
    rate_change: 0,
    peak_drift: 0,
    lost_coincidences: 0,
    full_queue: 0,
    low_disk: 0,
    failed_actor: 0,
  };
  #queues: Queues;
  #coincidences = new Map<string, Steadiness>();
  #drifts = new Map<string, Finding>();
  #standing = new Map<string, Alarm>();
  #findings = new Map<string, Finding[]>();
  #still = { frames: 0, looks: 0 };
  #looking?: Promise<void>;
  #timer?: ReturnType<typeof setInterval>;

  constructor(private readonly run: Run, private readonly log: Surroundings["log"]) {
    const { nodes, out, outputs } = run.plan;
    this.rates = new Rates([...new Set(nodes.flatMap((node) => crystalOfNode(node) ?? []))]);
    this.disks = new Disks([out, ...outputs.map(dirname)]);
    this.#queues = new Queues(nodes, run.live, LOOK_MS);
  }

  get standing(): Alarm[] {
    return [...this.#standing.values()];
  }

  start(): void {
    this.#timer = setInterval(() => this.#lookOnce(), LOOK_MS);
  }

  /** Takes a last look, so that all of a replay is judged. */
  async finish(): Promise<void> {
    this.stop();
    await this.#looking;
    await this.#lookOnce();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #lookOnce(): Promise<void> {
    return this.#looking ??= this.#look().catch((error) => this.log("warning", `alarms: ${error.message}`))
      .finally(() => this.#looking = undefined);
  }

  async #look(): Promise<void> {
    // These are taken first, so that the counts reach at least as far.
    const { run } = this, { nodes } = run.plan, status = run.status(), end = this.#wholeSeconds();
    const ask = (concerns: (node: number) => boolean): Promise<Replies<Signs>> =>
      run.ask<Signs>(PROBE, { kind: "signs" }, { concerns, onLate: (signs) => this.#hear(signs as Signs) });
    this.disks.measure();
    const [producers, all] = await Promise.all([ask((node) => nodes[node].inputs.length === 0), ask(() => true)]);
    if (!all.partial) this.#drifts.clear();
    for (const signs of [...producers.replies, ...all.replies]) this.#hear(signs);
    const { seconds, fraction, actors } = status, secondsLeft = fraction ? seconds * (1 / fraction - 1) : Infinity;
    const failed = actors.flatMap(({ name, failed }): Finding | [] =>
      failed ? { kind: "failed_actor", subject: name, text: "it has failed" } : []
    );
    this.#settle("machine", [
      ...this.#queues.look(status),
      ...this.disks.all.flatMap((disk) => disk.findings(secondsLeft)),
      ...failed,
    ]);
    this.#settle("peaks", [...this.#drifts.values()]);
    if (producers.partial) return;
    for (const _ of this.rates.advance(end)) this.#settle("rates", this.rates.findings());
    if (run.live) this.#settle("clock", this.#stillness(status));
  }

  /** The second of the data's time before which every source has given all its frames. */
  #wholeSeconds(): number {
    const { live } = this.run, clocks = this.run.sourceClocks();
    const reaches = clocks.map(({ latest, watermark }) =>
      live ? Math.max(latest, watermark < Infinity ? watermark - GRACE_SECONDS * TICKS_A_SECOND : latest) : watermark
    );
    const reach = Math.min(...reaches, Math.max(...clocks.map(({ latest }) => latest)));
    return Math.floor((reach - DISORDER_TICKS) / TICKS_A_SECOND);
  }

  #hear({ seconds, tallies, drifts }: Signs): void {
    this.rates.add(seconds);
    for (const { stage, ancillary, both, chances } of tallies) {
      const key = `${stage} ${ancillary}`;
      if (!this.#coincidences.has(key)) this.#coincidences.set(key, new Steadiness({ tolerance: 2, blocks: 100 }));
      const share = this.#coincidences.get(key)!;
      if (!share.add(both, chances)) continue;
      const { change = 1 } = share, text = `coincidences in ${stage} are at ${Math.round(100 * change)} % of the usual`;
      this.#settle(key, change < 1 ? [{ kind: "lost_coincidences", subject: ancillary, text }] : []);
    }
    for (const { stage, crystal, drift } of drifts) {
      const subject = crystalName(crystal);
      this.#drifts.set(subject, { kind: "peak_drift", subject, text: `in ${stage}, ${drift}` });
    }
  }

  /** It counts looks, not time, so that a machine that stalls raises nothing. */
  #stillness({ state }: RunStatus): Finding[] {
    const frames = this.rates.crystals.reduce((sum, { frames }) => sum + frames, 0), still = this.#still;
    still.looks = frames === still.frames && state === "running" ? still.looks + 1 : 0;
    still.frames = frames;
    const seconds = Math.floor(still.looks * LOOK_MS / 1000);
    if (seconds < STILL_SECONDS || seconds * this.rates.leastEventRate < STILL_EVENTS) return [];
    return [{ kind: "silent_crystal", subject: "array", text: `no frames for ${seconds} s` }];
  }

  /** Replaces what one `judge` has found. An alarm stands for as long as any judge finds it. */
  #settle(judge: string, found: Finding[]): void {
    if (found.length === 0 && !this.#findings.get(judge)?.length) return;
    const before = this.#standing, now = this.#standing = new Map<string, Alarm>();
    for (const { kind, subject, text } of [...this.#findings.set(judge, found).values()].flat()) {
      const key = `${kind} ${subject}`;
      now.set(key, { kind, subject, text: `${subject}: ${text}`, since: before.get(key)?.since ?? Date.now() });
    }
    for (const [key, { text }] of before) if (!now.has(key)) this.log("info", `No longer so: ${text}`);
    for (const [key, { kind, text }] of now) {
      if (before.has(key)) continue;
      this.raised[kind]++;
      // The run has told of a failure itself, with the cause.
      if (kind !== "failed_actor") this.log("alarm", text);
    }
  }
}
