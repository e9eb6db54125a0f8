// The routes that the pyami module uses.
import * as v from "valibot";
import { InputError } from "../../adf/mod.ts";
import type { Run } from "../../engine/run.ts";
import { variableNames } from "../../sdk/variable.ts";
import type { Feature, FeatureMaker, Surroundings } from "../feature.ts";
import { type Routes, withoutToken } from "../server.ts";
import { type Census, CRYSTAL_TYPES, discover, homesOf } from "./census.ts";
import { Leases } from "./lease.ts";
import { Level3 } from "./level3.ts";
import { EntryList, PATIENCE_MS, PROBE } from "./list.ts";
import type { Query } from "./probe.ts";
import { check, ListRequest, type Load, loadOf } from "./request.ts";
import { Streams } from "./streams.ts";

/** Of all clients together. Entries need no token, and must not be able to take the threads' time or memory. */
const MOST: Load = { entries: 1000, "filter terms": 4000, bins: 4_000_000 };
const MOST_PATIENCE_S = 60;

const Named = v.object({ id: v.string() });
const Get = v.object({ ...Named.entries, seconds: v.optional(v.number(), PATIENCE_MS / 1000) });
const SetFilter = v.object({ filter: v.string() });

class Entries implements Feature {
  readonly probe = PROBE;
  readonly routes: Routes = {
    "GET /api/variables": async () => variableNames((await this.#latestStreams()).types),
    "GET /api/detectors": async () => discover(await this.#latestStreams(), await this.#takeCensus()),
    "GET /api/entries": () => ({ used: this.#load(), most: MOST }),
    "POST /api/entries": withoutToken((body) => this.#latestStreams().then(() => this.#open(body))),
    "POST /api/entries/get": withoutToken((body) => {
      const { id, seconds } = check(Get, body);
      return this.#list(id).read(1000 * Math.min(seconds, MOST_PATIENCE_S));
    }),
    "POST /api/entries/clear": withoutToken((body) => this.#list(check(Named, body).id).clear().then(() => ({}))),
    "POST /api/l3t": async (body) => this.#level3.set(check(SetFilter, body).filter, await this.#latestStreams()),
  };

  #lists = new Map<string, EntryList>();
  #leases = new Leases();
  #level3: Level3;
  /** Of the run, or of the last one. */
  #streams?: Streams;
  #firstPlan = Promise.withResolvers<void>();
  /** While its threads take new lists. */
  #run?: Run;
  #census: [number, Census][] = [];

  constructor(surroundings: Surroundings) {
    this.#level3 = new Level3((level, text) => surroundings.log(level, text));
  }

  planned(run: Run): void {
    const streams = this.#streams = new Streams(run.plan.nodes);
    this.#census = [];
    this.#level3.follow(run, streams);
    for (const list of this.#lists.values()) list.follow(streams);
    this.#firstPlan.resolve();
  }

  async opening(run: Run): Promise<void> {
    this.#run = run;
    const nodes = CRYSTAL_TYPES.flatMap((type) => homesOf(this.#streams!, type)).flatMap(({ nodes }) => nodes);
    await Promise.all([
      run.ask(PROBE, { kind: "beginCensus", nodes } satisfies Query, { changes: true }),
      ...[...this.#lists.values()].map((list) => list.join(run)),
    ]);
  }

  async closing(): Promise<void> {
    const census = this.#takeCensus();
    this.#run = undefined;
    await Promise.all([census, ...[...this.#lists.values()].map((list) => list.leave())]);
  }

  [Symbol.dispose](): void {
    this.#leases[Symbol.dispose]();
    this.#firstPlan.resolve();
  }

  async #latestStreams(): Promise<Streams> {
    await this.#firstPlan.promise;
    if (!this.#streams) throw new InputError("the run was refused");
    return this.#streams;
  }

  async #takeCensus(): Promise<[number, Census][]> {
    const asked = await this.#run?.ask<[number, Census][]>(PROBE, { kind: "census" } satisfies Query);
    return this.#census = asked?.replies.flat() ?? this.#census;
  }

  #load(): Load {
    const loads = [...this.#lists.values()].map(({ binding }) => loadOf(binding));
    const sum = (key: keyof Load): number => loads.reduce((sum, load) => sum + load[key], 0);
    return { entries: sum("entries"), "filter terms": sum("filter terms"), bins: sum("bins") };
  }

  #open(body: unknown): Response {
    const { entries } = check(ListRequest, body);
    let list: EntryList | undefined;
    return this.#leases.grant(async () => {
      list = new EntryList(entries, this.#streams!);
      const used = this.#load(), wanted = loadOf(list.binding);
      for (const [what, most] of Object.entries(MOST) as [keyof Load, number][]) {
        if (used[what] + wanted[what] <= most) continue;
        throw new InputError(`${wanted[what]} more ${what} would pass the limit of ${most}; ${used[what]} are in use`);
      }
      this.#lists.set(list.id, list);
      const source = list.binding.stream.name;
      if (this.#run && !await list.join(this.#run)) throw new InputError(`a thread of ${source} does not answer`);
      return { id: list.id, source };
    }, () => list && (this.#lists.delete(list.id), list.free()));
  }

  #list(id: string): EntryList {
    const list = this.#lists.get(id);
    if (!list) throw new InputError("the entry is gone: its connection was lost, or the program was started again");
    return list;
  }
}

export const entries: FeatureMaker = (surroundings) => new Entries(surroundings);
