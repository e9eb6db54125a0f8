// What the main thread asks the probe of the spectra.
import type { StageSpectra } from "../api.ts";
import type { Tally } from "./coincidences.ts";
import { type Choice, clear, detached, type Holdings, list, read, type Share } from "./holdings.ts";

export const PROBE: string = new URL("./probe.ts", import.meta.url).href;

export type SpectraQuery = { kind: "list" | "read" | "clear" | "handOver" } & Choice;
export type Query = SpectraQuery | { kind: "signs" };

export interface SpectraReply {
  stages: StageSpectra[];
  shares: Share[];
  holdings: Holdings[];
  /** How long the thread was kept from the data. */
  ms: number;
}

/** What alarms are made from. Counts are those since the last time. */
export interface Signs {
  /** By second of the data's time, the frames that the producers have given of each crystal. */
  seconds: Map<number, Uint32Array>;
  tallies: (Tally & { stage: string })[];
  drifts: { stage: string; crystal: number; drift: string }[];
}

export function answerFrom(all: Holdings[], query: SpectraQuery): SpectraReply {
  const began = performance.now(),
    { kind } = query,
    chosen = all.filter(({ stage }) => stage === (query.stage ?? stage));
  if (kind === "clear") { for (const holdings of chosen) clear(holdings, query); }
  return {
    stages: chosen.map(list),
    shares: kind === "read" ? chosen.flatMap((holdings) => read(holdings, query)) : [],
    holdings: kind === "handOver" ? chosen.map(detached) : [],
    ms: performance.now() - began,
  };
}
