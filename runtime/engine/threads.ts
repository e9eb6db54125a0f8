// The threads of one run, as the main thread sees them.
import type { Placement } from "./placement.ts";
import type { Command, Notice, Setup } from "./protocol.ts";

export interface Thread {
  /** Resolves when the thread has done it, or has been lost. */
  command(command: Command): Promise<void>;
  terminate(): void;
}

type Listen = (notice: Notice) => void;

const portsOf = (
  { ports, sandboxes }: Setup,
): MessagePort[] => [...ports.values(), ...sandboxes.map(({ port }) => port)];

/** For a debugger: the actors run in the main thread. */
export async function mainThread(listen: Listen): Promise<Thread> {
  const { Host } = await import("./host.ts");
  const host = new Host(listen);
  return { command: (command) => host.obey(command), terminate() {} };
}

export function workerThread(
  permissions: Deno.PermissionOptions,
  listen: Listen,
  onLost: (message: string) => void,
): Thread {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module", deno: { permissions } });
  const lost = Promise.withResolvers<void>(), waiting = new Map<Command["kind"], () => void>();
  worker.onmessage = ({ data }: MessageEvent<Notice>) =>
    data.kind === "done" ? waiting.get(data.command)!() : listen(data);
  worker.onerror = (event) => {
    event.preventDefault();
    onLost(event.message);
    lost.resolve();
  };
  return {
    command(command): Promise<void> {
      const done = new Promise<void>((resolve) => waiting.set(command.kind, resolve));
      worker.postMessage(command, command.kind === "start" ? portsOf(command.setup) : []);
      return Promise.race([done, lost.promise]);
    },
    terminate: () => worker.terminate(),
  };
}

/** For each thread, a port to every other that it shares a channel with. */
export function makePorts({ threads, stages, channels }: Placement): Map<number, MessagePort>[] {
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
