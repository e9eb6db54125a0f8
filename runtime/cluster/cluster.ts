// The venue of a run on a cluster: it gives each machine its share, and replaces an agent whose work can be done again.
import { InputError } from "../adf/error.ts";
import { type Layout, nodesOn, spreads, threadsOf } from "../engine/placement.ts";
import type { Command } from "../engine/protocol.ts";
import type { Listeners, RunSetup, Spans, Venue } from "../engine/venue.ts";
import { resultWithin } from "../storage/waiting.ts";
import type { PlanNode } from "../topology/plan.ts";
import { assign } from "./assign.ts";
import { Lost } from "./calls.ts";
import { Connection, type NatsSettings } from "./connection.ts";
import { Depot } from "./depot.ts";
import { Member } from "./member.ts";
import { muster, type MusterSettings } from "./muster.ts";
import { Pipe } from "./pipe.ts";
import { HERE, newId, prefixOf, RUN_END } from "./roster.ts";
import { type Assignment, Shares } from "./share.ts";
import type { RunService } from "./visit.ts";

export interface ClusterSettings extends NatsSettings, MusterSettings {
  /** Of this machine. */
  workers: number;
  force?: boolean;
  compress?: boolean;
  say(text: string): void;
}

/** Who does a machine's share. */
interface Post {
  /** Undefined for this process. */
  member?: Member;
  address: string;
  /** Resolves with the one that has taken over, or with nothing if none can. */
  successor?: Promise<Post | undefined>;
}

const FAREWELL_MS = 1000;
const MOST_NAMES_LISTED = 4;

const nameOf = ({ member }: Pick<Post, "member">): string => member?.offer.name ?? HERE;

/** Whether a thread that takes over from another must be told it too. */
const lasts = (command: Command): boolean =>
  command.kind === "query" ? command.changes === true : ["run", "mask", "restart"].includes(command.kind);

export class Cluster implements Venue {
  layout!: Layout;

  /** By machine. */
  #names!: string[];
  #run = newId();
  #depot: Depot;
  #own: Shares;
  /** It leads back to this process. Even work that is redone here goes through the server. */
  #echo?: Pipe;
  /** Those that are not lost. */
  #members: Member[] = [];
  /** By machine, for those that have a share. */
  #posts = new Map<number, Post>();
  #setup!: RunSetup;
  #listeners!: Listeners;
  #machineOf = new Map<number, number>();
  /** By thread. */
  #lasting = new Map<number, Command[]>();
  #phase: "starting" | "running" | "closing" | "over" = "starting";
  /** Agents are replaced one at a time. */
  #turn: Promise<unknown> = Promise.resolve();

  static async open(nodes: PlanNode[], settings: ClusterSettings): Promise<Cluster> {
    const cluster = new Cluster(await Connection.open(settings, "agaflow run", settings.say), settings);
    try {
      await cluster.#gather(nodes);
      return cluster;
    } catch (error) {
      await cluster[Symbol.asyncDispose]();
      throw error;
    }
  }

  private constructor(private readonly connection: Connection, private readonly settings: ClusterSettings) {
    this.#depot = new Depot(connection);
    this.#own = new Shares(connection, { inMainThread: settings.workers === 0 });
  }

  /** Where a node was placed. */
  hostsOf(node: number): string[] {
    return this.layout.machines[node].map((machine) => this.#names[machine]);
  }

  async start(setup: RunSetup, listeners: Listeners): Promise<Spans> {
    this.#setup = setup, this.#listeners = listeners;
    for (const { thread, machine } of setup.placement.stages) {
      this.#machineOf.set(thread, machine);
      this.#posts.set(machine, { member: this.#members[machine - 1], address: String(machine) });
    }
    this.#watchServer();
    for (const member of this.#members) this.#watch(member);
    const spans = await Promise.all(
      [...this.#posts].map(([machine, post]) =>
        this.#startShare(machine, post).catch((error) => (this.#blame(post, error), []))
      ),
    );
    this.#phase = "running";
    return spans.flat();
  }

  async command(thread: number, command: Command): Promise<unknown[]> {
    if (command.kind === "close" && this.#phase === "running") this.#phase = "closing";
    let post = this.#posts.get(this.#machineOf.get(thread)!);
    for (; post; post = await post.successor) {
      try {
        if (post.successor) continue;
        const answer = await this.#serviceOf(post).command(post.address, thread, command);
        if (lasts(command)) this.#lasting.set(thread, [...this.#lasting.get(thread) ?? [], command]);
        return answer;
      } catch (error) {
        this.#blame(post, error);
      }
    }
    return [];
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#phase === "over") return;
    this.#phase = "over";
    this.#echo?.close();
    for (const { line } of this.#members) line.tell.end();
    await this.#own[Symbol.asyncDispose]();
    // An agent that does not hear it finds the run gone.
    await resultWithin(FAREWELL_MS, this.connection.nats.flush().catch(() => {}));
    for (const { line } of this.#members) line.close("the run is over");
    await this.connection[Symbol.asyncDispose]();
  }

  async #gather(nodes: PlanNode[]): Promise<void> {
    const { connection, settings } = this, invitation = { run: this.#run, patienceMs: settings.patienceMs };
    const offers = await muster(connection, settings, nodes.flatMap(({ hosts }) => hosts ?? []));
    this.#members = await Promise.all(offers.map((offer) => Member.invite(connection, offer, invitation, this.#news)));
    const agents = await Promise.all(this.#members.map((member) => member.survey(nodes)));
    const candidates = [{ name: HERE, workers: settings.workers, canRun: (): boolean => true }, ...agents];
    this.layout = assign(nodes, candidates), this.#names = candidates.map(({ name }) => name);
  }

  #news: RunService = {
    hear: (_, thread, notice) => this.#listeners.hear(thread, notice),
    log: (_, line) => this.#listeners.log(line),
    lose: (address, message, subject = "a worker crashed") => {
      const post = [...this.#posts.values()].find((post) => post.address === address);
      this.#listeners.lose(message, `${subject} on ${nameOf(post ?? {})}`);
    },
  };

  #serviceOf({ member }: Post): Shares["service"] | Member["line"]["call"] {
    return member?.line.call ?? this.#own.service;
  }

  #startShare(machine: number, { member, address }: Post): Promise<Spans> {
    const addresses = this.#names.map((_, other) =>
      other === machine ? address : this.#posts.get(other)?.address ?? ""
    );
    const { compress, force = false } = this.settings, route = { prefix: prefixOf(this.#run), machine, addresses };
    const assignment: Assignment = { setup: this.#setup, route, compress };
    return member ? member.start(assignment, this.#depot, force) : this.#own.start(assignment, this.#listeners);
  }

  /** A loss is dealt with when the line tells of it. */
  #blame(post: Post, error: unknown): void {
    if (!(error instanceof Lost)) {
      this.#listeners.lose((error as Error).message, post.member ? `the agent ${nameOf(post)}` : "");
    }
  }

  #watchServer(): void {
    const ends = { prefix: prefixOf(this.#run), here: RUN_END, there: RUN_END };
    const onLost = (reason: string): void => this.#listeners.lose(reason, "the NATS server was lost");
    const watch = { patienceMs: this.settings.patienceMs, onLost };
    this.#echo = new Pipe(this.connection, { ...ends, receive() {}, watch });
  }

  #watch(member: Member): void {
    member.line.lost.then((reason) => this.#lose(member, reason));
  }

  #lose(member: Member, reason: string): void {
    this.#members = this.#members.filter((other) => other !== member);
    for (const [machine, post] of this.#posts) {
      if (post.member !== member || post.successor) continue;
      const replacing = this.#checkReplaceable(machine).then(() => {
        const next = this.#turn.then(() => this.#replace(machine, `the agent ${nameOf(post)} was lost (${reason})`));
        return this.#turn = next.catch(() => {}), next;
      });
      post.successor = replacing.catch((error) => {
        if (this.#phase !== "over") {
          this.#listeners.lose(`${reason}, and ${error.message}`, `the agent ${nameOf(post)} was lost`);
        }
        return undefined;
      });
    }
  }

  #checkReplaceable(machine: number): Promise<void> {
    const { nodes, placement } = this.#setup;
    if (this.#phase === "starting") return Promise.reject(new InputError("the run had not begun"));
    if (placement.stages.every((stage) => stage.machine !== machine || stage.replaceable)) return Promise.resolve();
    const here = nodes.filter(({ actor }, node) => actor && this.layout.machines[node].includes(machine));
    // Otherwise it kept the order of a stateless actor's batches.
    const held = (here.every(spreads) ? here : here.filter((node) => !spreads(node))).map(({ name }) => name);
    const more = held.length > MOST_NAMES_LISTED ? " and more" : "";
    return Promise.reject(
      new InputError(`with it the state of ${held.slice(0, MOST_NAMES_LISTED).join(", ")}${more}`),
    );
  }

  async #replace(machine: number, what: string): Promise<Post | undefined> {
    const { nodes, placement } = this.#setup, threads = threadsOf(placement, machine);
    // Replaceable machines share no channel.
    const fixed = new Set(
      placement.stages.flatMap((stage) => stage.replaceable ? [] : this.#posts.get(stage.machine)!),
    );
    const cuts = await Promise.all([...fixed].map((post) => this.#serviceOf(post).cut(post.address, machine)));
    const checkpoints = new Map(cuts.flat()), accounts = [...checkpoints.values()].map(({ accounts }) => accounts);
    if (accounts.includes(undefined)) throw new InputError("with it the spectra that its actors had filled");
    if (this.#phase !== "running") return undefined;

    const actors = threads.flatMap((thread) => nodesOn(placement, thread)).map((node) => nodes[node]);
    const post = await this.#startSuccessor(machine, actors);
    this.#listeners.replace(threads, accounts.flat() as [], `${what}: its work is being redone on ${nameOf(post)}`);
    this.#posts.set(machine, post);
    if (post.member) this.#watch(post.member);
    for (const thread of threads) {
      for (const command of this.#lasting.get(thread) ?? []) {
        this.#serviceOf(post).command(post.address, thread, command).catch((error) => this.#blame(post, error));
      }
    }
    await Promise.all(
      [...fixed].map((at) => this.#serviceOf(at).resume(at.address, machine, post.address, checkpoints)),
    );
    return post;
  }

  /** The agent with the fewest shares for its workers that can take the work, or else this machine. */
  async #startSuccessor(machine: number, actors: PlanNode[]): Promise<Post> {
    const burden = (member: Member): number =>
      [...this.#posts.values()].filter((post) => post.member === member).length / member.offer.workers;
    for (const member of this.#members.toSorted((a, b) => burden(a) - burden(b))) {
      const post = { member, address: newId() };
      try {
        if (actors.every((await member.survey(actors)).canRun)) return await this.#startShare(machine, post), post;
      } catch { /* It has refused, or is lost too. */ }
    }
    const post = { address: newId() };
    return await this.#startShare(machine, post), post;
  }
}
