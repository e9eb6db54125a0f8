// What is different when a run is bound to the clock.
import { InputError } from "../adf/mod.ts";
import { suggest } from "../sdk/setting.ts";
import { isLive, type PlanNode } from "../topology/plan.ts";

/**
 * For each node, whether a failure leaves the run going. In a live run that is so for all but the actors that keep the
 * data: the recorders, or if there are none, the consumers.
 */
export function isolatingNodes(nodes: PlanNode[]): boolean[] {
  const live = nodes.some(isLive), hasRecorder = nodes.some(({ actor }) => actor?.manifest.records);
  const keepsData = ({ actor, optional }: PlanNode): boolean =>
    !optional && (hasRecorder ? actor?.manifest.records === true : actor?.manifest.role === "consumer");
  return nodes.map((node) => live && !keepsData(node));
}

/** The nodes that `name` stands for: one actor, all of an `each`, or all that a crystal has. */
export function nodesNamed(nodes: PlanNode[], name: string): number[] {
  const matches = (node: PlanNode): boolean =>
    node.name === name || node.group === name || node.name.toUpperCase().endsWith(`/${name.toUpperCase()}`);
  const found = nodes.flatMap((node, index) => node.actor && matches(node) ? index : []);
  if (found.length > 0) return found;
  throw new InputError(
    `no actor or crystal is called "${name}". ${suggest(name, nodes.flatMap((node) => node.actor ? node.name : []))}`,
  );
}

const TIME_OUT_MS = 1000;

/** Follows the live sources' time, to tell a silent one how late it is at least. */
export class LiveClock {
  #previous = new Map<number, number>();
  #history: { at: number; ticks: number }[] = [];

  /** Given sources' latest timestamps, returns where most of those that are talking were a time-out ago. */
  floor(latest: [node: number, ticks: number][]): number | undefined {
    const talking = latest.filter(([node, ticks]) => ticks > (this.#previous.get(node) ?? -Infinity)).map(([, ticks]) =>
      ticks
    );
    this.#previous = new Map(latest);
    const now = performance.now(), history = this.#history;
    // The median, so that one wild clock does not make all the others late.
    if (talking.length > 0) history.push({ at: now, ticks: talking.sort((a, b) => a - b)[(talking.length - 1) >> 1] });
    const due = history.findLastIndex(({ at }) => now - at >= TIME_OUT_MS);
    return history.splice(0, due + 1).at(-1)?.ticks;
  }
}
