// The routes of the spectra, which are merged from the threads on demand.
import { setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { axis } from "../../../kernels/spectra/table.ts";
import { crystalId, InputError } from "../../adf/mod.ts";
import type { Replies } from "../../engine/probe.ts";
import { suggest } from "../../sdk/setting.ts";
import { Spectrum } from "../../sdk/spectrum.ts";
import type { SpectraTree, SpectrumInfo, SpectrumReply, StageSpectra } from "../api.ts";
import type { FeatureMaker, Surroundings } from "../feature.ts";
import { readRequest } from "../server.ts";
import { sumElastic } from "./elastic.ts";
import type { Choice, Holdings, Share } from "./holdings.ts";
import { answerFrom, PROBE, type SpectraQuery, type SpectraReply } from "./queries.ts";

/** However eager the clients, answering takes no more than this share of a thread's time, but for short bursts. */
const MOST_SHARE = 0.02;
const BURST_MS = 100;
const MESSAGE_MS = 0.1;
const BINS_COPIED_A_MS = 100_000;
const HAND_OVER_MS = 5000;

const Crystal = v.pipe(v.string(), v.transform(crystalId), v.number("crystal must be a name from 00A to 59C"));
const Segment = v.pipe(v.string(), v.regex(/^([12]?\d|3[0-5])$/, "segment must be from 0 to 35"), v.transform(Number));
const Clearing = v.strictObject({
  stage: v.optional(v.string()),
  name: v.optional(v.string()),
  crystal: v.optional(Crystal),
});
const Reading = v.object({
  stage: v.string(),
  name: v.string(),
  crystal: v.optional(Crystal),
  segment: v.optional(Segment),
  across: v.optional(v.picklist(["crystal", "segment"])),
});

function joinStages(replies: SpectraReply[]): StageSpectra[] {
  const byName = Map.groupBy(replies.flatMap(({ stages }) => stages), ({ name }) => name);
  return [...byName].map(([name, shares]) => ({
    name,
    crystals: [...new Set(shares.flatMap(({ crystals }) => crystals))].sort(),
    spectra: [...new Map(shares.flatMap(({ spectra }) => spectra).map((info) => [info.name, info])).values()],
  })).filter(({ spectra }) => spectra.length > 0);
}

function check(choice: Choice, [stage]: StageSpectra[], partial: boolean): SpectrumInfo {
  const { name, crystal, segment, across } = choice, info = stage?.spectra.find((info) => info.name === name);
  if (!info && partial) throw new InputError(`${choice.stage} does not answer`);
  if (!stage) throw new InputError(`no stage called "${choice.stage}" has spectra yet`);
  if (!info) {
    const hint = suggest(name!, stage.spectra.map((other) => other.name));
    throw new InputError(`${stage.name} has no spectrum called "${name}". ${hint}`);
  }
  if ((crystal !== undefined || across === "crystal") && !info.byCrystal) {
    throw new InputError(`${name} is not by crystal`);
  }
  if ((segment !== undefined || across === "segment") && !info.bySegment) {
    throw new InputError(`${name} is not by segment`);
  }
  if (across && info.kind !== "1d") throw new InputError(`${name} is not of one dimension, which "across" needs`);
  return info;
}

function join(shares: Share[]): Pick<Spectrum, "x" | "y" | "outside"> & { counts: Iterable<number> } {
  const elastics = shares.flatMap((share) => "elastic" in share ? share.elastic : []);
  if (elastics.length > 0) return sumElastic(elastics);
  const fixed = shares.filter((share) => "counts" in share);
  if (fixed.length > 0) {
    const sum = new Spectrum(fixed[0].x, fixed[0].y);
    // The actors of an `each` may give their own spectra different axes.
    for (const share of fixed) {
      if (JSON.stringify([share.x, share.y]) === JSON.stringify([sum.x, sum.y])) sum.add(share);
      else throw new InputError("its parts have different axes: choose a crystal");
    }
    return sum;
  }
  const traces = shares.flatMap((share) => "traces" in share && share.traces.samples.length > 0 ? share.traces : []);
  const [latest] = traces.sort((a, b) => b.timestamp - a.timestamp), counts = latest?.samples ?? [0];
  return { x: axis("sample", "", 0, counts.length), counts, outside: 0 };
}

class Spectra {
  /** Of the run that ended last. */
  #kept: Holdings[] = [];
  #order: string[] = [];
  #turn: Promise<unknown> = Promise.resolve();
  /** When the time that answers have taken will have been made up for. */
  #paidAt = 0;

  constructor(private readonly around: Surroundings) {}

  open(order: string[]): void {
    this.#kept = [], this.#order = order;
  }

  async keep(): Promise<void> {
    const { replies } = await this.around.run!.ask<SpectraReply>(PROBE, { kind: "handOver" }, {
      timeoutMs: HAND_OVER_MS,
    });
    this.#kept = replies.flatMap(({ holdings }) => holdings);
  }

  async tree(): Promise<SpectraTree> {
    const { replies, partial } = await this.#inTurn({ kind: "list" }), order = this.#order;
    return { stages: joinStages(replies).sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name)), partial };
  }

  async read(choice: Choice): Promise<SpectrumReply> {
    const { replies, partial } = await this.#inTurn({ kind: "read", ...choice });
    const { title, kind } = check(choice, joinStages(replies), partial);
    const { x, y, outside, counts } = join(replies.flatMap(({ shares }) => shares));
    return { title, kind: y ? "2d" : kind, x, y, outside, counts: Array.from(counts), partial };
  }

  async clear(choice: Choice): Promise<Pick<SpectraTree, "partial">> {
    const { replies, partial } = await this.#ask({ kind: "clear", ...choice });
    if (choice.stage !== undefined && choice.name !== undefined) check(choice, joinStages(replies), partial);
    return { partial };
  }

  #inTurn(query: SpectraQuery): Promise<Replies<SpectraReply>> {
    const answer = this.#turn.then(async () => {
      const waitMs = this.#paidAt - performance.now() - BURST_MS / MOST_SHARE;
      if (waitMs > 0 && this.around.run) await sleep(waitMs);
      return await this.#ask(query);
    });
    this.#turn = answer.catch(() => {});
    return answer;
  }

  async #ask(query: SpectraQuery): Promise<Replies<SpectraReply>> {
    const { run } = this.around;
    if (!run) return { replies: [answerFrom(this.#kept, query)], partial: false };
    const concerns = (node: number): boolean => query.stage === undefined || run.plan.nodes[node].group === query.stage;
    const answer = await run.ask<SpectraReply>(PROBE, query, { concerns, changes: query.kind === "clear" });
    const costs = answer.replies.map(({ ms, shares }) =>
      shares.reduce((sum, share) => sum + ("counts" in share ? share.counts.length / BINS_COPIED_A_MS : MESSAGE_MS), ms)
    );
    this.#paidAt = Math.max(this.#paidAt, performance.now()) + (MESSAGE_MS + Math.max(0, ...costs)) / MOST_SHARE;
    return answer;
  }
}

export const spectra: FeatureMaker = (around) => {
  const spectra = new Spectra(around);
  return {
    probe: PROBE,
    routes: {
      "GET /api/spectra": () => spectra.tree(),
      "GET /api/spectrum": (_, query) => spectra.read(readRequest(Reading, Object.fromEntries(query))),
      "POST /api/spectra/clear": (body) => spectra.clear(readRequest(Clearing, body)),
    },
    opening: ({ plan }) => spectra.open(plan.nodes.map(({ group }) => group)),
    closing: () => spectra.keep(),
  };
};
