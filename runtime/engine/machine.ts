// Starts the threads and sandboxes that were placed on this machine.
import { Turns } from "../sdk/turns.ts";
import { ELSEWHERE } from "./channel.ts";
import { permissionsOf } from "./permissions.ts";
import { nodesOn, type Placement, threadsOf } from "./placement.ts";
import type { Command, FromWorker, Notice, Setup, ToWorker } from "./protocol.ts";
import { Sandboxes } from "./sandboxes.ts";
import type { Listeners, RunSetup, Spans } from "./venue.ts";

interface Thread {
  command(command: Command): Promise<unknown[]>;
  terminate(): void;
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

export interface MachineSettings {
  /** Its number in the placement. */
  machine: number;
  inMainThread?: boolean;
  /** Gives a thread the port for all its channels to and from other machines. */
  portToElsewhere?(thread: number): MessagePort;
  /** Whether a worker may be let at a file that its actors' options lead to. */
  permits?(path: string, use: "read" | "write"): boolean;
}

/** For each thread of the machine, a port to every other that it shares a channel with. */
function makePorts(placement: Placement, { machine, portToElsewhere }: MachineSettings): Map<number, Setup["ports"]> {
  const { stages, channels } = placement;
  const ports = new Map(threadsOf(placement, machine).map((thread) => [thread, new Map<number, MessagePort>()]));
  for (const channel of channels) {
    const from = stages[channel.from].thread, to = stages[channel.to].thread;
    const own = [from, to].filter((thread) => ports.has(thread));
    if (own.length === 1 && !ports.get(own[0])!.has(ELSEWHERE)) {
      ports.get(own[0])!.set(ELSEWHERE, portToElsewhere!(own[0]));
    }
    if (own.length < 2 || from === to || ports.get(from)!.has(to)) continue;
    const { port1, port2 } = new MessageChannel();
    ports.get(from)!.set(to, port1);
    ports.get(to)!.set(from, port2);
  }
  return ports;
}

export class Machine implements AsyncDisposable {
  #threads = new Map<number, Thread>();
  #sandboxes?: Sandboxes;

  constructor(private readonly settings: MachineSettings) {}

  async start(setup: RunSetup, listeners: Pick<Listeners, "hear" | "lose" | "log">): Promise<Spans> {
    const { nodes, placement } = setup, { inMainThread, permits } = this.settings;
    const ports = makePorts(placement, this.settings), own = [...ports.keys()];
    const all = this.#sandboxes = new Sandboxes(nodes, listeners.log);
    const sandboxes = await Promise.all(own.map((thread) => all.start(placement, thread)));
    for (const [index, thread] of own.entries()) {
      const listen: Listen = (notice) => listeners.hear(thread, notice);
      const actors = nodesOn(placement, thread).map((node) => nodes[node]);
      this.#threads.set(
        thread,
        inMainThread
          ? await mainThread(listen)
          : workerThread(permissionsOf(actors, sandboxes[index], permits), listen, listeners.lose),
      );
    }
    const turns = new Map(
      placement.stages.flatMap(({ gathering, head }) =>
        gathering === "share" ? [[head, new Turns().memory] as const] : []
      ),
    );
    const answers = own.map((thread, index) =>
      this.command(thread, {
        kind: "start",
        setup: { ...setup, turns, thread, ports: ports.get(thread)!, sandboxes: sandboxes[index] },
      })
    );
    return (await Promise.all(answers)).flat() as Spans;
  }

  /** Resolves when the thread has done it, or has been lost. */
  command(thread: number, command: Command): Promise<unknown[]> {
    return this.#threads.get(thread)?.command(command) ?? Promise.resolve([]);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const thread of this.#threads.values()) thread.terminate();
    this.#threads.clear();
    await this.#sandboxes?.stop();
  }
}
