// A host's part in a cluster: it answers roll calls, and serves each run that invites it.
import type { Msg } from "@nats-io/transport-node";
import { InputError } from "../adf/error.ts";
import type { Bounds } from "./bounds.ts";
import { Line } from "./calls.ts";
import type { Connection } from "./connection.ts";
import {
  AGENT_NAME,
  callRoll,
  HERE,
  Invitation,
  invitationsOf,
  newId,
  type Offer,
  parseNote,
  prefixOf,
  ROLL_CALL,
  RUN_END,
} from "./roster.ts";
import { type RunService, Visit } from "./visit.ts";

export class Agent implements AsyncDisposable {
  /** By the run's id. */
  #runs = new Map<string, { line: Line<RunService>; ended: Promise<unknown> }>();
  #leaving = false;

  static async join(
    connection: Connection,
    self: Omit<Offer, "id">,
    bounds: Bounds,
    say: (text: string) => void,
  ): Promise<Agent> {
    const { name } = self;
    if (!AGENT_NAME.test(name) || name === HERE) {
      throw new InputError(
        `an agent cannot be called "${name}": use letters, digits, dots, - and _, and not "${HERE}"`,
      );
    }
    if ((await callRoll(connection)).some((other) => other.name === name)) {
      throw new InputError(`an agent called ${name} has joined already. Give this one another --name.`);
    }
    const agent = new Agent(connection, { ...self, id: newId() }, bounds, say);
    await connection.nats.flush();
    return agent;
  }

  private constructor(
    private readonly connection: Connection,
    private readonly offer: Offer,
    private readonly bounds: Bounds,
    private readonly say: (text: string) => void,
  ) {
    this.#answer(ROLL_CALL, () => {});
    this.#answer(invitationsOf(offer.id), (message) => this.#serve(parseNote(Invitation, message.string())));
  }

  /** Leaves its runs, which take that as they would its death, and closes their files. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#leaving = true;
    await Promise.all([...this.#runs.values()].map(({ line, ended }) => (line.close("the agent is stopping"), ended)));
  }

  #answer(subject: string, act: (message: Msg) => void): void {
    this.connection.nats.subscribe(subject, {
      callback: (error, message) => {
        try {
          if (error) throw error;
          if (!this.#leaving) act(message), message.respond(JSON.stringify(this.offer));
        } catch (error) {
          this.say(`warning: ${(error as Error).message}`);
        }
      },
    });
  }

  #serve({ run, patienceMs }: { run: string; patienceMs: number }): void {
    if (this.#runs.has(run)) return;
    const visit = new Visit(this.connection, this.bounds);
    const ends = { prefix: prefixOf(run), here: this.offer.id, there: RUN_END };
    const service = visit.service(() => line.tell, () => line.close("it is over"));
    const line: Line<RunService> = new Line(this.connection, ends, patienceMs, service);
    const ended = line.lost.then(async (reason) => {
      await visit[Symbol.asyncDispose]();
      this.#runs.delete(run);
      this.say(`Left run ${run}: ${reason}.`);
    });
    this.#runs.set(run, { line, ended });
    this.say(`Joined run ${run}.`);
  }
}
