// A run's status boiled down to one entry for each actor of the topology. The page and `agaflow top` both show it.
import { crystalId, total } from "../../adf/mod.ts";
import type { ActorStatus, ChannelStatus, Status } from "../../monitor/api.ts";

/** All of an `each`. */
export interface Group {
  name: string;
  use: string;
  count: number;
  members: ActorStatus[];
  /** Frames a second: those that it gives, or for a consumer those that it takes. */
  rate: number;
  rejected: number;
  rejectedRate: number;
  /** The share that it takes of the thread where it takes most. */
  busy: number;
  failed: number;
  masked: number;
}

/** All the channels between two groups. It has no fill if they are fused. */
export interface Link {
  from: string;
  to: string;
  fill?: number;
  dropped: number;
}

export interface Summary {
  actors: Group[];
  channels: Link[];
  /** The group that sets the pace, unless the run keeps up with ease. */
  bottleneck?: string;
}

export interface Crystal {
  id: number;
  name: string;
  rate: number;
  masked: boolean;
  /** What is wrong with it. */
  trouble?: string;
}

/** Of a queue or a thread. The queues into a merge stay well filled even when it keeps up. */
export const FULL = 0.9;

const sumOf = <Item>(items: Item[], value: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + value(item), 0);

function busiestThread(actors: ActorStatus[]): number {
  const loads = new Map<number, number>();
  for (const { threads, busy } of actors) {
    for (const thread of threads) loads.set(thread, (loads.get(thread) ?? 0) + busy);
  }
  return Math.min(1, Math.max(0, ...loads.values()));
}

export const rateOf = ({ role, rates }: ActorStatus): number => role === "consumer" ? rates.in : rates.out;

/** `splits` are those in front of it. What they reject never reaches it, and would otherwise not show. */
const groupOf = (name: string, members: ActorStatus[], splits: ActorStatus[]): Group => ({
  ...{ name, use: members[0].use, count: members.length, members },
  rate: sumOf(members, rateOf),
  rejected: sumOf([...members, ...splits], ({ account }) => total(account.rejected)),
  rejectedRate: sumOf([...members, ...splits], ({ rates }) => rates.rejected),
  busy: busiestThread(members),
  failed: sumOf(members, ({ failed }) => +failed),
  masked: sumOf(members, ({ masked }) => +masked),
});

function linkOf(from: string, to: string, queues: ChannelStatus[]): Link {
  // The queue into a split is one, and must not be averaged away by the many behind it.
  const hops = [...Map.groupBy(queues, ({ to: receiver }) => receiver.split("/")[0] === to).values()];
  const fills = hops.map((hop) => sumOf(hop, ({ fill }) => fill) / hop.length);
  return {
    from,
    to,
    fill: hops.length > 0 ? Math.max(...fills) : undefined,
    dropped: sumOf(queues, ({ dropped }) => dropped),
  };
}

function bottleneckOf(groups: Group[], links: Link[], isReplaying: boolean): string | undefined {
  const busiestOf = (among: Group[]): string | undefined => among.toSorted((a, b) => b.busy - a.busy)[0]?.name;
  if (busiestThread(groups.flatMap(({ members }) => members)) >= FULL) return busiestOf(groups);
  // Queues fill all the way up from a slow stage. A replay that fills none is as fast as its source.
  const lastFull = links.findLast(({ fill = 0 }) => fill >= FULL);
  if (!lastFull) return busiestOf(groups.filter(({ members: [{ role }] }) => isReplaying && role === "producer"));
  const stage = new Set([lastFull.to]);
  for (const { from, to, fill } of links) if (fill === undefined && stage.has(from)) stage.add(to);
  return busiestOf(groups.filter(({ name }) => stage.has(name)));
}

export function summarise({ actors, channels, live, state }: Status): Summary {
  const named = new Map(actors.map((actor) => [actor.name, actor])), groups: Group[] = [], links: Link[] = [];
  const queuesInto = Map.groupBy(channels, ({ to }) => to);
  const sender = (name: string): string =>
    named.get(name)!.role === "split" ? sender(named.get(name)!.inputs[0]) : named.get(name)!.group;
  for (const [to, members] of Map.groupBy(actors.filter(({ role }) => role !== "split"), ({ group }) => group)) {
    const inputs = [...new Set(members.flatMap(({ inputs }) => inputs))];
    const splits = inputs.map((name) => named.get(name)!).filter(({ role }) => role === "split");
    const queues = Map.groupBy(
      [...members, ...splits].flatMap(({ name }) => queuesInto.get(name) ?? []),
      ({ from }) => sender(from),
    );
    groups.push(groupOf(to, members, splits));
    for (const from of new Set(inputs.map(sender))) links.push(linkOf(from, to, queues.get(from) ?? []));
  }
  return { actors: groups, channels: links, bottleneck: bottleneckOf(groups, links, !live && state === "running") };
}

/** By id. It includes those that have actors but have sent nothing. */
export function crystalsOf({ crystals, actors, alarms }: Status): Crystal[] {
  const chains = Map.groupBy(actors, ({ name }) => name.split("/")[1] ?? "");
  const rates = new Map(crystals.map(({ name, rate }) => [name, rate]));
  return [...new Set([...rates.keys(), ...chains.keys()])].flatMap((name) => {
    const id = crystalId(name), chain = chains.get(name) ?? [], broken = chain.find(({ failed }) => failed);
    const trouble = alarms.find(({ subject }) => subject === name)?.text ?? (broken && `${broken.name} has failed`);
    return id === undefined
      ? []
      : { id, name, rate: rates.get(name) ?? 0, masked: chain.some(({ masked }) => masked), trouble };
  }).sort((a, b) => a.id - b.id);
}

/** The top of a scale on which a usual crystal lies well inside, so that a hot one stands out as much as a cold one. */
export function fullScale(crystals: Crystal[]): number {
  const rates = crystals.map(({ rate }) => rate).sort((a, b) => a - b);
  return Math.max(1, rates.at(-1) ?? 0, 2 * (rates[rates.length >> 1] ?? 0));
}

export const percent = (share: number): string => `${Math.round(100 * share)} %`;
export const timeOfDay = (ms: number): string => new Date(ms).toTimeString().slice(0, 8);

export function hertz(rate: number): string {
  const rounded = Number(rate.toPrecision(3));
  return rounded >= 1e6
    ? `${(rounded / 1e6).toPrecision(3)} MHz`
    : rounded >= 1e3
    ? `${(rounded / 1e3).toPrecision(3)} kHz`
    : `${rate > 0 && rate < 10 ? rate.toFixed(1) : Math.round(rate)} Hz`;
}

/** What follows the state: the run, its age and its step, or else how the last one ended. */
export function runLine({ run, live, seconds, fraction, step = {}, last }: Status): string {
  if (run === undefined) {
    const how = last?.complete ? "complete" : `incomplete: ${last?.failures[0] ?? "it was interrupted"}`;
    return last ? `Run ${last.run} ended ${how}` : "No run";
  }
  const clock = [seconds / 3600, seconds / 60 % 60, seconds % 60].map((part) =>
    String(Math.floor(part)).padStart(2, "0")
  );
  return [
    `${live ? "Run" : "Replay"} ${run}`,
    clock.join(":"),
    ...!live && fraction! >= 0 ? [`${percent(fraction!)} read`] : [],
    ...Object.entries(step).map(([name, value]) => `${name}=${value}`),
  ].join(" · ");
}
