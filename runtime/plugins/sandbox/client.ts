// One thread's connection to a sandbox. It ends the process if that falls silent or breaks the protocol.
import * as v from "valibot";
import { type Batch, type BatchPool, InputError } from "../../adf/mod.ts";
import { Fault } from "../../sdk/driver.ts";
import type { TypeName } from "../../sdk/manifest.ts";
import type { PlanNode } from "../../topology/plan.ts";
import { type PluginCode, SOURCE_ROOT, storedPackage } from "../package.ts";
import { printable } from "./printable.ts";
import type { Order, SandboxLink } from "./process.ts";
import { describeIssue, type FaultReport, Reply } from "./reply.ts";
import { type Cargo, type Request, Violation, Wire } from "./wire.ts";

export type Answer = Omit<Reply, "files"> & Cargo;

export interface Terms {
  /** For messages. */
  title: string;
  memoryBytes: number;
  timeoutMs: number;
  /** What the user can do about a timeout. */
  remedy?: string;
}

/** Silence is counted in ticks, so that time in which this thread was busy or suspended is not held against a plugin. */
const TICK_MS = 100;

/** A bug's message gains the place in the plugin's sources. */
export function faultOf({ message, stack, origin, timestamp }: FaultReport): Fault {
  const place = stack?.split(SOURCE_ROOT)[1]?.match(/^[\w@./-]+:\d+/)?.[0];
  const cause = stack
    ? Object.assign(new Error(place ? `${message} (${place})` : message), { stack })
    : new InputError(message);
  return Object.assign(new Fault(cause), { origin, timestamp });
}

export class SandboxClient {
  /** Set once the process is being ended. */
  ended?: Promise<InputError>;
  /** Of the spectra that its actors have handed over. */
  bins = 0;
  /** How many have been started in it. */
  actors = 0;
  #wire: Wire;
  #waiting = new Map<number, PromiseWithResolvers<Answer>>();
  #requests = 0;
  #unfinished = 0;
  #silentTicks = 0;
  #timer = setInterval(() => this.#tick(), TICK_MS);
  #loading?: Promise<unknown>;
  #successor?: Promise<SandboxClient>;

  static async connect(link: SandboxLink, terms: Terms, pool: BatchPool): Promise<SandboxClient> {
    return new SandboxClient(await Deno.connect({ transport: "unix", path: link.socket }), link, terms, pool);
  }

  static forRun(link: SandboxLink, { actor, sandbox }: PlanNode, pool: BatchPool): Promise<SandboxClient> {
    const { name, version } = actor!.plugin!, remedy = "If it needs longer, raise sandbox.timeout";
    const terms = {
      title: `${name}@${version}`,
      memoryBytes: sandbox!.memory,
      timeoutMs: sandbox!.timeout / 1e6,
      remedy,
    };
    return SandboxClient.connect(link, terms, pool);
  }

  private constructor(
    connection: Deno.Conn,
    private readonly link: SandboxLink,
    readonly terms: Terms,
    readonly pool: BatchPool,
  ) {
    this.#wire = new Wire(connection, link.exchange);
    this.#listen();
  }

  /** Runs the plugin's module, and returns the manifest that it claims. */
  async load({ code, kernels }: PluginCode, records: TypeName[] = []): Promise<unknown> {
    const request: Request = { call: "load", kernels: [...kernels.keys()], records, batchBytes: this.pool.batchBytes };
    const { fault, manifest } = await this.ask(request, [], [code, ...kernels.values()]);
    if (fault) throw faultOf(fault).cause;
    return manifest;
  }

  /** Loads the package with this hash, unless that has been done. */
  loadOnce(hash: string, records: TypeName[]): Promise<unknown> {
    return this.#loading ??= storedPackage(hash).then((plugin) => this.load(plugin!, records));
  }

  /** Rejects with an `InputError` if the process has ended, or does before it answers. */
  async ask(request: Request, batches?: Batch[], files?: Uint8Array[]): Promise<Answer> {
    if (this.ended) throw await this.ended;
    const id = this.#requests++, answer = Promise.withResolvers<Answer>();
    this.#waiting.set(id, answer);
    const sent = this.#wire.send({ id, ...request }, batches, files, "actor" in request ? request.actor : undefined)
      .catch(async () => Promise.reject(await this.end()));
    // An answer alone does not show that the batches have been read, and may be reused.
    this.#unfinished++;
    const [result] = await Promise.all([answer.promise, sent]).finally(() => this.#unfinished--);
    this.#silentTicks = 0;
    return result;
  }

  /** Ends the process, and returns the error for all that were using it. Without `offence` it ended by itself. */
  end(offence?: string): Promise<InputError> {
    clearInterval(this.#timer);
    return this.ended ??= this.#order("end").then((verdict) => {
      const error = new InputError(`the plugin ${this.terms.title} ${offence ?? verdict}`);
      for (const { reject } of this.#waiting.values()) reject(error);
      return error;
    });
  }

  /** This client, or if its process has ended, that of a new one. */
  async alive(): Promise<SandboxClient> {
    if (!this.ended) return this;
    this.#successor ??= this.ended.then(() => this.#order("renew"))
      .then(() => SandboxClient.connect(this.link, this.terms, this.pool));
    return await this.#successor;
  }

  #order(order: Order): Promise<unknown> {
    const { port } = this.link;
    return new Promise((resolve) => (port.onmessage = ({ data }) => resolve(data), port.postMessage(order)));
  }

  #tick(): void {
    const { timeoutMs, remedy } = this.terms;
    this.#silentTicks = this.#unfinished > 0 ? this.#silentTicks + 1 : 0;
    if (this.#silentTicks * TICK_MS <= timeoutMs) return;
    this.end(`gave no answer for ${timeoutMs / 1000} s, and was stopped${remedy ? `. ${remedy}` : ""}`);
  }

  async #listen(): Promise<void> {
    try {
      for (;;) await this.#hear();
    } catch (error) {
      const broken = error instanceof Violation || error instanceof SyntaxError;
      this.end(broken ? `was stopped: ${printable(error.message)}` : undefined);
    }
    clearInterval(this.#timer);
    this.#wire.close();
  }

  async #hear(): Promise<void> {
    const { success, output: reply, issues } = v.safeParse(Reply, await this.#wire.readHead(), { abortEarly: true });
    if (!success) throw new Violation(`its answer is malformed: ${describeIssue(issues)}`);
    const waiting = this.#waiting.get(reply.id);
    if (!waiting) throw new Violation("it answered what it was not asked");
    const cargo = await this.#wire.readCargo(reply, this.pool, this.terms.memoryBytes);
    this.#waiting.delete(reply.id);
    waiting.resolve({ ...reply, ...cargo });
  }
}
