// One machine's share of a run: its threads, and the relay that joins them to the others.
import { dirname } from "node:path";
import type { TraceCodec } from "../../kernels/compression/mod.ts";
import type { Command } from "../engine/protocol.ts";
import { Machine, type MachineSettings } from "../engine/machine.ts";
import { threadsOf } from "../engine/placement.ts";
import type { Listeners, RunSetup, Spans } from "../engine/venue.ts";
import { traceCodec } from "../storage/compression.ts";
import { resultWithin } from "../storage/waiting.ts";
import type { Connection } from "./connection.ts";
import type { Checkpoint } from "./redo.ts";
import { Relay, type Route } from "./relay.ts";

export interface Assignment {
  setup: RunSetup;
  route: Route;
  compress?: boolean;
}

/** What a share tells the run. */
export type News = Pick<Listeners, "hear" | "lose" | "log">;

/** The same on the run's own machine as on an agent. */
export interface ShareService {
  command(address: string, thread: number, command: Command): Promise<unknown[]>;
  cut(address: string, machine: number): [number, Checkpoint][];
  resume(address: string, machine: number, successor: string, checkpoints: Map<number, Checkpoint>): void;
}

const CLOSING_MS = 30_000;

class Share {
  readonly machine: Machine;
  readonly relay: Relay;
  /** Threads that may have files open. */
  readonly open = new Set<number>();

  constructor(
    connection: Connection,
    assignment: Assignment,
    news: News,
    settings: Pick<MachineSettings, "inMainThread" | "permits">,
    readonly outputs: string[],
    codec?: TraceCodec,
  ) {
    const { setup: { placement }, route } = assignment;
    this.relay = new Relay(connection, placement, route, (error) => news.lose((error as Error).message, "NATS"), codec);
    const portToElsewhere = (thread: number): MessagePort => this.relay.portFor(thread);
    this.machine = new Machine({ ...settings, machine: route.machine, portToElsewhere });
    for (const thread of threadsOf(placement, route.machine)) this.open.add(thread);
  }

  /** If the run has not closed the files, they are incomplete. */
  async end(): Promise<void> {
    const close: Command = { kind: "close", outcome: { complete: false, accounts: {} }, lost: new Set() };
    await resultWithin(CLOSING_MS, Promise.all([...this.open].map((thread) => this.machine.command(thread, close))));
    this.relay.close();
    await this.machine[Symbol.asyncDispose]();
  }
}

/** Those of one run in this process. It has more than one when it has taken over from a lost agent. */
export class Shares implements AsyncDisposable {
  #shares = new Map<string, Share>();
  #starts: Promise<unknown>[] = [];
  #ending?: Promise<unknown>;

  constructor(
    private readonly connection: Connection,
    private readonly settings: Pick<MachineSettings, "inMainThread" | "permits">,
  ) {}

  /** The folders of `outputs` are made when it is told to run. */
  async start(assignment: Assignment, news: News, outputs: string[] = []): Promise<Spans> {
    const codec = assignment.compress ? await traceCodec() : undefined;
    if (this.#ending) return [];
    const { setup, route: { addresses, machine } } = assignment;
    const share = new Share(this.connection, assignment, news, this.settings, outputs, codec);
    this.#shares.set(addresses[machine], share);
    const started = share.machine.start(setup, news);
    this.#starts.push(started);
    return await started;
  }

  readonly service: ShareService = {
    command: (address, thread, command) => {
      const share = this.#shares.get(address);
      if (!share) return Promise.resolve([]);
      const { machine, open, outputs } = share;
      // It would bring a plan that has not been checked.
      if (command.kind === "start") throw new TypeError("a thread starts only once");
      if (command.kind === "close") open.delete(thread);
      if (command.kind === "run") {
        outputs.splice(0).forEach((path) => Deno.mkdirSync(dirname(path), { recursive: true }));
      }
      return machine.command(thread, command);
    },
    cut: (address, machine) => this.#shares.get(address)!.relay.cut(machine),
    resume: (address, ...rest) => this.#shares.get(address)!.relay.resume(...rest),
  };

  async [Symbol.asyncDispose](): Promise<void> {
    await (this.#ending ??= Promise.allSettled(this.#starts)
      .then(() => Promise.all([...this.#shares.values()].map((share) => share.end()))));
  }
}
