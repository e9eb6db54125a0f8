// The threads of one run, as the main thread sees them.
import { InputError } from "../adf/mod.ts";
import { resultWithin } from "../storage/waiting.ts";
import type { PlanNode } from "../topology/plan.ts";
import { nodesOn, type Placement } from "./placement.ts";
import type { Asking, Probed, Replies } from "./probe.ts";
import type { Answer, Command, SourceCommand } from "./protocol.ts";
import type { Listeners, RunSetup, Spans, Venue } from "./venue.ts";

const QUERY_TIMEOUT_MS = 1000;

export class Threads implements AsyncDisposable {
  /** Those that have been started. */
  #threads: number[] = [];
  /** The actors of each thread. */
  #nodesOn: number[][];
  /** Those that still owe a reply whose time is up. */
  #behind = new Set<number>();

  constructor(
    private readonly nodes: PlanNode[],
    readonly placement: Placement,
    private readonly venue: Venue,
    private readonly listeners: Listeners,
  ) {
    this.#nodesOn = Array.from({ length: placement.threads }, (_, thread) => nodesOn(placement, thread));
  }

  start(common: Omit<RunSetup, "nodes" | "placement">): Promise<Spans> {
    this.#threads = [...this.#nodesOn.keys()];
    return this.venue.start({ ...common, nodes: this.nodes, placement: this.placement }, this.listeners);
  }

  /** One promise a thread. */
  tellEach(command: Command): Promise<unknown>[] {
    return this.#threads.map((thread) => this.venue.command(thread, command));
  }

  /** Asks only the threads that hold such a node, so that a busy one elsewhere delays nothing. */
  async ask<Given extends Command>(command: Given, concerns: (node: number) => boolean): Promise<Answer<Given>> {
    const asked = this.#threads.filter((thread) => this.#nodesOn[thread].some(concerns));
    return (await Promise.all(asked.map((thread) => this.venue.command(thread, command)))).flat() as Answer<Given>;
  }

  /** A thread that has let one query wait too long is not waited for again until it has answered that. */
  async query<Reply>(probe: string, query: unknown, asking: Asking): Promise<Replies<Reply>> {
    const { concerns, changes, timeoutMs = QUERY_TIMEOUT_MS } = asking, behind = this.#behind;
    const asked = this.#threads.filter((thread) => !concerns || this.#nodesOn[thread].some((node) => concerns(node)));
    const outcomes = await Promise.all(asked.map(async (thread) => {
      if (behind.has(thread) && !changes) return;
      const answer = this.venue.command(thread, { kind: "query", probe, query, changes }) as Promise<Probed[]>;
      const inTime = behind.has(thread) ? undefined : await resultWithin(timeoutMs, answer);
      if (inTime) return inTime[0];
      behind.add(thread);
      answer.then(([late]) => (behind.delete(thread), late && "reply" in late && asking.onLate?.(late.reply)));
    }));
    const replies = outcomes.filter((outcome) => outcome !== undefined).map((outcome) => {
      if ("error" in outcome) throw new InputError(outcome.error);
      return outcome.reply as Reply;
    });
    return { replies, partial: replies.length < asked.length };
  }

  askSources = <Given extends SourceCommand>(command: Given): Promise<Answer<Given>> =>
    this.ask(command, (node) => this.nodes[node].inputs.length === 0);

  async [Symbol.asyncDispose](): Promise<void> {
    this.#threads = [];
    await this.venue[Symbol.asyncDispose]();
  }
}
