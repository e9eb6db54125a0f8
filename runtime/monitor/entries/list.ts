// A client's list of entries, as the main thread has it. It outlasts the runs, whose threads do the filling.
import { setTimeout as sleep } from "node:timers/promises";
import { InputError } from "../../adf/mod.ts";
import type { Replies } from "../../engine/probe.ts";
import type { Run } from "../../engine/run.ts";
import { isSetByControl } from "../../sdk/variable.ts";
import { CRYSTAL_TYPES } from "./census.ts";
import type { Query } from "./probe.ts";
import { bind, type Binding, type EntryRequest } from "./request.ts";
import type { Streams } from "./streams.ts";
import { Tally, type TallyState } from "./tally.ts";

export const PROBE: string = new URL("./probe.ts", import.meta.url).href;

/** How long a thread may take to confirm a change, or to give up its last counts. */
export const PATIENCE_MS = 4000;
const RETRY_MS = 50;

export interface Reading {
  /** Before any filter. */
  events: number;
  /** The actor whose output is read. */
  source: string;
  results: object[];
}

export class EntryList {
  readonly id: string = crypto.randomUUID();
  binding: Binding;
  #streams: Streams;
  /** Why it cannot follow the present topology. */
  #misfit?: string;
  /** The run whose threads fill it. */
  #run?: Run;
  /** Of the runs that have ended. */
  #earlier?: TallyState;
  #clears = 0;

  constructor(private readonly requests: EntryRequest[], streams: Streams) {
    this.binding = bind(requests, this.#streams = streams);
  }

  /** The next run may have another topology. Counts from two different places are never added. */
  follow(streams: Streams): void {
    try {
      const binding = bind(this.requests, streams), [was, is] = [this.binding.stream.name, binding.stream.name];
      if (was !== is) throw new InputError(`its events now come from ${is}, not ${was}`);
      this.binding = binding, this.#streams = streams, this.#misfit = undefined;
    } catch (error) {
      this.#misfit = `the topology has changed, and the entry does not fit it: ${(error as Error).message}`;
    }
  }

  /** Returns whether all the threads have confirmed it. */
  async join(run: Run): Promise<boolean> {
    if (this.#misfit) this.#earlier = this.#sum([], "a run was missed");
    else this.#run = run;
    return await this.#startAfresh();
  }

  async clear(): Promise<void> {
    if (this.#misfit) throw new InputError(this.#misfit);
    this.#earlier = undefined, this.#clears++;
    if (!await this.#startAfresh()) throw new InputError(this.#silence);
  }

  /** Keeps what the run's threads hold, before they go. */
  async leave(): Promise<void> {
    if (!this.#run) return;
    const clears = this.#clears, { replies, partial } = await this.#askAll(PATIENCE_MS, () => this.#read());
    this.#run = undefined;
    if (clears !== this.#clears) return;
    this.#earlier = this.#sum(replies, partial ? `${this.#silence} at the end of a run` : undefined);
  }

  async read(patienceMs: number): Promise<Reading> {
    let earlier: TallyState | undefined;
    // The run may end while its threads are asked, and they must not be counted twice.
    const { replies, partial } = await this.#askAll(patienceMs, () => (earlier = this.#earlier, this.#read()));
    if (this.#misfit) throw new InputError(this.#misfit);
    if (partial) throw new InputError(this.#silence);
    const total = this.#total(earlier, replies);
    if (total.fault) throw new InputError(`${total.fault}, so the entry is not right until it is cleared`);
    this.#checkReadout(total);
    return { events: total.events, source: this.binding.stream.name, results: total.results() };
  }

  free(): void {
    this.#ask({ kind: "free", id: this.id }).catch(() => {});
    this.#run = undefined;
  }

  get #silence(): string {
    return `a thread of ${this.binding.stream.name} has not answered in time`;
  }

  async #startAfresh(): Promise<boolean> {
    const { specs, stream: { nodes } } = this.binding;
    if (!(await this.#ask({ kind: "open", id: this.id, specs, nodes })).partial) return true;
    // A thread answers in order, so one that answers this has had the other.
    return !(await this.#askAll(PATIENCE_MS, () => this.#read())).partial;
  }

  #read(): Promise<Replies<TallyState>> {
    return this.#ask({ kind: "read", id: this.id });
  }

  #ask<Reply>(query: Query): Promise<Replies<Reply>> {
    const nodes = new Set(this.binding.stream.nodes), changes = query.kind !== "read";
    return this.#run?.ask(PROBE, query, { concerns: (node) => nodes.has(node), changes }) ??
      Promise.resolve({ replies: [], partial: false });
  }

  async #askAll<Reply>(patienceMs: number, ask: () => Promise<Replies<Reply>>): Promise<Replies<Reply>> {
    for (const deadline = performance.now() + patienceMs;; await sleep(RETRY_MS)) {
      const answer = await ask();
      if (!answer.partial || performance.now() > deadline) return answer;
    }
  }

  #total(earlier: TallyState | undefined, parts: TallyState[]): Tally {
    const total = new Tally(this.binding.specs);
    for (const state of earlier ? [earlier, ...parts] : parts) total.add(state);
    total.fault ??= this.#doubling(new Set(parts.flatMap(({ seen }) => [...seen])));
    return total;
  }

  #sum(parts: TallyState[], fault?: string): TallyState {
    const total = this.#total(this.#earlier, parts);
    total.fault ??= fault;
    total.age();
    return total.state();
  }

  #nameOf(id: number): string {
    return this.#streams.types.find((type) => type.id === id)!.name;
  }

  #doubling(seen: TallyState["seen"]): string | undefined {
    for (const { name, types } of this.binding.needs) {
      const [one, other] = types.filter((id) => seen.has(id)).map((id) => this.#nameOf(id));
      if (other) return `both ${one} and ${other} frames hold ${name} (choose one by writing ${one}:${name})`;
    }
  }

  /** An actor declares all that it may give, so some lacks show only once its frames have come. */
  #checkReadout({ events, seen }: Tally): void {
    const { needs, stream } = this.binding, hasCrystals = CRYSTAL_TYPES.some((id) => seen.has(id));
    for (const need of needs) {
      const { name, types } = need, lack = `${name} is not in the readout`;
      if (isSetByControl(need) && events > 0 && !seen.has(name)) {
        throw new InputError(`${lack}: run control has given no number of that name`);
      }
      if (hasCrystals && types.length > 0 && types.every((id) => CRYSTAL_TYPES.includes(id) && !seen.has(id))) {
        throw new InputError(`${lack}: ${stream.name} gives no ${types.map((id) => this.#nameOf(id)).join(" or ")}`);
      }
    }
  }
}
