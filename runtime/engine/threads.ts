// The threads of one run, as the main thread sees them.
import { InputError } from "../adf/mod.ts";
import { Turns } from "../sdk/turns.ts";
import type { PlanNode } from "../topology/plan.ts";
import { permissionsOf } from "./permissions.ts";
import { nodesOn, type Placement } from "./placement.ts";
import type { Asking, Probed, Replies } from "./probe.ts";
import type { Answer, Command, FromWorker, Notice, Setup, SourceCommand, ToWorker } from "./protocol.ts";
import { Sandboxes } from "./sandboxes.ts";

interface Thread {
  /** Resolves when the thread has done it, or has been lost. */
  command(command: Command): Promise<unknown[]>;
  terminate(): void;
}

const QUERY_TIMEOUT_MS = 1000;

/** Undefined if it takes longer. */
export function within<Result>(ms: number, promise: Promise<Result>): Promise<Result | undefined> {
  const { promise: late, resolve } = Promise.withResolvers<undefined>(),
    timer = setTimeout(() => resolve(undefined), ms);
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

type Listen = (notice: Notice) => void;

/** For a debugger: the actors run in the main thread. */
async function mainThread(listen: Listen): Promise<Thread> {
  const { Host } = await import("./host.ts");
  const host = new Host(listen);
  return { command: (command) => host.obey(command), terminate() {} };
}

const portsOf = (
  { ports, sandboxes }: Setup,
): MessagePort[] => [...ports.values(), ...sandboxes.map(({ port }) => port)];

function workerThread(permissions: Deno.PermissionOptions, listen: Listen, onLost: (message: string) => void): Thread {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module", deno: { permissions } });
  const waiting = new Map<number, (answer: unknown[]) => void>();
  let commands = 0, lost = false;
  worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
    if (data.kind === "crash") return onLost(data.message);
    if (data.kind !== "answer") return listen(data);
    waiting.get(data.number)!(data.answer);
    waiting.delete(data.number);
  };
  worker.onerror = (event) => {
    event.preventDefault();
    lost = true;
    onLost(event.message);
    for (const resolve of waiting.values()) resolve([]);
  };
  return {
    command: (command) =>
      new Promise((resolve) => {
        if (lost) return resolve([]);
        const message: ToWorker = { number: commands++, command };
        waiting.set(message.number, resolve);
        worker.postMessage(message, command.kind === "start" ? portsOf(command.setup) : []);
      }),
    terminate: () => worker.terminate(),
  };
}

/** For each thread, a port to every other that it shares a channel with. */
function makePorts({ threads, stages, channels }: Placement): Map<number, MessagePort>[] {
  const ports = Array.from({ length: threads }, () => new Map<number, MessagePort>());
  for (const channel of channels) {
    const from = stages[channel.from].thread, to = stages[channel.to].thread;
    if (from === to || ports[from].has(to)) continue;
    const { port1, port2 } = new MessageChannel();
    ports[from].set(to, port1);
    ports[to].set(from, port2);
  }
  return ports;
}

export interface Listeners {
  hear(thread: number, notice: Notice): void;
  lose(message: string): void;
  /** What a plugin has printed. */
  log(line: string): void;
}

export class Threads implements AsyncDisposable {
  #threads: Thread[] = [];
  #sandboxes: Sandboxes;
  /** The actors of each thread. */
  #nodesOn: number[][];
  /** Those that still owe a reply whose time is up. */
  #behind = new Set<Thread>();

  constructor(
    private readonly nodes: PlanNode[],
    readonly placement: Placement,
    private readonly listeners: Listeners,
  ) {
    this.#sandboxes = new Sandboxes(nodes, listeners.log);
    this.#nodesOn = Array.from({ length: placement.threads }, (_, thread) => nodesOn(placement, thread));
  }

  async start(
    common: Pick<Setup, "number" | "controlled" | "limits" | "probes">,
    inMainThread: boolean,
  ): Promise<Answer<Command & { kind: "start" }>> {
    const { nodes, placement, listeners } = this, ports = makePorts(placement);
    const sandboxes = await Promise.all(ports.map((_, thread) => this.#sandboxes.start(placement, thread)));
    this.#threads = inMainThread
      ? [await mainThread((notice) => listeners.hear(0, notice))]
      : this.#nodesOn.map((own, thread) => {
        const permissions = permissionsOf(own.map((node) => nodes[node]), sandboxes[thread]);
        return workerThread(permissions, (notice) => listeners.hear(thread, notice), listeners.lose);
      });
    const turns = new Map(
      placement.stages.flatMap(({ gathering, head }) =>
        gathering === "share" ? [[head, new Turns().memory] as const] : []
      ),
    );
    const answers = this.#threads.map((own, thread) =>
      own.command({
        kind: "start",
        setup: { ...common, turns, nodes, placement, thread, ports: ports[thread], sandboxes: sandboxes[thread] },
      })
    );
    return (await Promise.all(answers)).flat() as [number, number][];
  }

  /** One promise a thread. */
  tellEach(command: Command): Promise<unknown>[] {
    return this.#threads.map((thread) => thread.command(command));
  }

  /** Asks only the threads that hold such a node, so that a busy one elsewhere delays nothing. */
  async ask<Given extends Command>(command: Given, concerns: (node: number) => boolean): Promise<Answer<Given>> {
    const asked = this.#threads.filter((_, thread) => this.#nodesOn[thread].some(concerns));
    return (await Promise.all(asked.map((thread) => thread.command(command)))).flat() as Answer<Given>;
  }

  /** A thread that has let one query wait too long is not waited for again until it has answered that. */
  async query<Reply>(probe: string, query: unknown, asking: Asking): Promise<Replies<Reply>> {
    const { concerns, changes, timeoutMs = QUERY_TIMEOUT_MS } = asking, behind = this.#behind;
    const asked = this.#threads.filter((_, thread) =>
      !concerns || this.#nodesOn[thread].some((node) => concerns(node))
    );
    const outcomes = await Promise.all(asked.map(async (thread) => {
      if (behind.has(thread) && !changes) return;
      const answer = thread.command({ kind: "query", probe, query }) as Promise<Probed[]>;
      const inTime = behind.has(thread) ? undefined : await within(timeoutMs, answer);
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
    for (const thread of this.#threads.splice(0)) thread.terminate();
    await this.#sandboxes.stop();
  }
}
