// Run control: takes a run through its states, and puts each transition at one moment in all the streams.
import { InputError } from "../adf/mod.ts";
import type { Transition, TransitionKind } from "../sdk/transition.ts";
import { findGap, reachOf } from "./gap.ts";
import type { Answer, SourceCommand } from "./protocol.ts";
import { type State, stateAfter, stepsToStarting } from "./states.ts";

export interface ControlSettings {
  /** Sources get leave to go on batch by batch, so that none is far ahead when a chunk is asked for. */
  metered: boolean;
  /** Frames this many ticks apart, or closer, may belong to one event. */
  coincidenceTicks: number;
  /** Whether the run builds events, which a transition could split. */
  builds: boolean;
  /** A request for a chunk waits until this long after the last enable. */
  holdOffMs: number;
  /** What each enable carries. */
  filter(): string | undefined;
}

/** Gives the answers of all sources in one list. */
type Ask = <Given extends SourceCommand>(command: Given) => Promise<Answer<Given>>;

/** Each round looks at about a batch of every source. */
const MOST_ROUNDS = 4;

export class Control {
  state: State = "idle";
  /** How many transitions have been sent. */
  sent = 0;
  /** The scan variables of the open step. */
  step?: Transition["values"];

  #turn: Promise<unknown> = Promise.resolve();
  #flowing = false;
  #closing = false;
  /** In a metered run, how far the sources may go. */
  #limit = -Infinity;
  #lastEnable = { number: 0, at: -Infinity };
  #chunkWanted = false;
  #chunkTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly settings: ControlSettings,
    private readonly ask: Ask,
    private readonly warn: (message: string) => void,
  ) {}

  /**
   * Sends transitions, all at one moment. `choose` is given the state that the run is in by then, and `values` go with
   * a beginStep or slowUpdate. Returns how many transitions an actor has seen once it has had these.
   */
  send(choose: (state: State) => TransitionKind[], values?: Transition["values"]): Promise<number> {
    return this.#inTurn(async () => {
      if (this.#closing) throw new InputError("the run is ending");
      const kinds = choose(this.state);
      stateAfter(this.state, kinds);
      if (kinds.length > 0) await this.#mark(kinds, this.#flowing ? await this.#findBoundary() : -Infinity, values);
      return this.sent;
    });
  }

  /** Ends the run once every source has given its last frame, which was at `latest`. */
  close(latest: number): Promise<number> {
    this.#closing = true;
    clearTimeout(this.#chunkTimer);
    return this.#inTurn(async () => {
      const timestamp = Math.max(0, latest + 1), whole = this.state !== "idle" && this.state !== "configured";
      const transitions: Transition[] = stepsToStarting(this.state).map((kind) => ({ kind, timestamp }));
      transitions.push({ kind: "endRun", timestamp, whole });
      this.state = "idle";
      await this.ask({ kind: "mark", transitions, boundary: Infinity, limit: Infinity });
      return this.sent += transitions.length;
    });
  }

  /** `seen` is how many transitions the asker has had: an enable that is still on its way will serve. */
  requestChunk(seen: number): void {
    if (seen < this.#lastEnable.number || this.#chunkWanted) return;
    this.#chunkWanted = true;
    // Outside Running nothing is sent: the next enable is the opportunity.
    const serve = (): Promise<unknown> =>
      this.send((state) => state === "running" && this.#chunkWanted ? ["disable", "enable"] : []).catch(() => {});
    const waitMs = this.#lastEnable.at + this.settings.holdOffMs - performance.now();
    if (waitMs > 0) this.#chunkTimer = setTimeout(serve, waitMs);
    else serve();
  }

  #inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(job);
    this.#turn = result.catch(() => {});
    return result;
  }

  async #mark(kinds: TransitionKind[], boundary: number, values: Transition["values"]): Promise<void> {
    const timestamp = Math.max(0, boundary), startsFlow = !this.#flowing && kinds.includes("enable");
    const transitions = kinds.map((kind): Transition =>
      values && (kind === "beginStep" || kind === "slowUpdate") ? { kind, timestamp, values } : { kind, timestamp }
    );
    this.state = stateAfter(this.state, kinds);
    this.sent += kinds.length;
    if (kinds.includes("endStep") || kinds.includes("beginStep")) {
      this.step = kinds.includes("beginStep") ? values : undefined;
    }
    if (kinds.includes("enable")) {
      this.#lastEnable = { number: this.sent, at: performance.now() };
      this.#chunkWanted = false;
      const filter = this.settings.filter();
      if (filter !== undefined) transitions[kinds.indexOf("enable")].filter = filter;
      clearTimeout(this.#chunkTimer);
    }
    this.#limit = Math.max(this.#limit, boundary);
    this.#flowing ||= startsFlow;
    await this.ask({ kind: "mark", transitions, boundary, limit: this.settings.metered ? this.#limit : Infinity });
    if (startsFlow && this.settings.metered) this.#meter();
  }

  async #meter(): Promise<void> {
    while (!this.#closing && this.#limit < Infinity) {
      await this.#inTurn(async () => {
        const reach = reachOf(await this.ask({ kind: "scout", limit: this.#limit, wantsTimes: false }));
        // At the sources' end, what they still hold is let go by one more round.
        if (reach === Infinity) await this.ask({ kind: "scout", limit: reach, wantsTimes: false });
        this.#limit = Math.max(this.#limit, reach);
      });
    }
  }

  async #findBoundary(): Promise<number> {
    const { coincidenceTicks, builds } = this.settings;
    let limit = Math.max(...await this.ask({ kind: "hold" }));
    for (let round = 1;; round++) {
      const outlooks = await this.ask({ kind: "scout", limit, wantsTimes: true });
      const boundary = findGap(outlooks, limit, coincidenceTicks);
      if (boundary !== undefined) return boundary;
      if (round === MOST_ROUNDS) break;
      limit = Math.max(limit, reachOf(outlooks));
    }
    if (builds) {
      this.warn(`the frames leave no gap of ${coincidenceTicks} ticks, so a transition may fall inside a coincidence`);
    }
    return limit;
  }
}
