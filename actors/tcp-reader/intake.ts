// Takes frames from one connection after another.
import { setTimeout as sleep } from "node:timers/promises";
import { hasKnownForm, idAt, layout, lengthAt, MAX_FRAME_BYTES } from "agaflow";
import type { Inbox } from "../../runtime/storage/net/inbox.ts";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";
import { type Endpoint, hangUp } from "../../runtime/storage/net/tcp.ts";
import { isNote, Note, note, NoteView } from "../../runtime/storage/net/tcp_notes.ts";
import { settlesWithin } from "../../runtime/storage/waiting.ts";
import { writeAll } from "../../runtime/storage/write_all.ts";
import { Splitter } from "./splitter.ts";

/** A connection that has been silent this long lets another speak: its sender may be gone without a word. */
const TAKEOVER_MS = 500;
/** At the end of the run, how long to take what is on its way. */
const DRAIN_MS = 200;
const POLL_MS = 2, REDIAL_MS = 100;
const MOST_CONNECTIONS = 16;
const BROKEN = "ends of streams, as the connection broke";

interface Caller {
  connection: Deno.TcpConn;
  splitter: Splitter;
  /** Set while a read is waiting. */
  silentSince?: number;
  /** Whether it has begun as ADF does. */
  proven: boolean;
  /** Whether it has said hello. */
  confirms: boolean;
}

export class Intake {
  #callers = new Map<Caller, Promise<void>>();
  #speaker?: Caller;
  /** Of a writer that wants its frames confirmed. */
  #stream?: { id: number; position: number; ended: boolean };
  #lastHungUpAt = Infinity;
  #phase: "open" | "draining" | "closed" = "open";
  #fault?: unknown;
  #note = new NoteView();

  constructor(
    private readonly endpoint: Endpoint,
    readonly inbox: Inbox,
    private readonly incidents: Incidents,
    private readonly endless: boolean,
  ) {
    this.#answerCalls();
  }

  /** Whether the sender has ended its stream, or has not come back to finish it within `patienceMs`. */
  hasEnded(patienceMs: number): boolean {
    if (this.#fault) throw this.#fault;
    if (this.#speaker) return false;
    return performance.now() - this.#lastHungUpAt >= (this.#stream?.ended === false ? patienceMs : 0);
  }

  async finish(): Promise<void> {
    if (this.#phase !== "open") return;
    this.#phase = "draining";
    this.endpoint.close();
    const hungUp = Promise.all(this.#callers.values());
    if (!this.#speaker) this.#giveUpStream();
    await settlesWithin(DRAIN_MS, hungUp);
    this.#phase = "closed";
    // Closing at once would reset the connection, and the writer might miss the last confirmation.
    if (this.#speaker?.confirms) {
      this.#speaker.connection.closeWrite().catch(() => {});
      await settlesWithin(TAKEOVER_MS, hungUp);
    }
    for (const { connection } of this.#callers.keys()) hangUp(connection);
    await hungUp;
  }

  async #answerCalls(): Promise<void> {
    for (let connection; (connection = await this.endpoint.next());) {
      const caller: Caller = { connection, splitter: new Splitter(), proven: false, confirms: false };
      if (this.#callers.size >= MOST_CONNECTIONS) {
        hangUp(([...this.#callers.keys()].find(({ proven }) => !proven) ?? caller).connection);
      }
      const served = this.#serve(caller).catch((error) => void (this.#fault = error)).finally(() => {
        hangUp(caller.connection), this.#callers.delete(caller);
        if (this.#speaker === caller) this.#speaker = undefined, this.#lastHungUpAt = performance.now();
      });
      this.#callers.set(caller, served);
      if (this.endpoint.listens) continue;
      await served;
      if (!this.endless && this.hasEnded(Infinity)) return;
      await sleep(REDIAL_MS, undefined, { ref: false });
    }
  }

  async #serve(caller: Caller): Promise<void> {
    const { connection, splitter } = caller, { incidents, inbox } = this;
    let fault: string | undefined;
    try {
      for (;;) {
        while (inbox.isFull && this.#phase === "open") await sleep(POLL_MS);
        caller.silentSince = performance.now();
        if (!await splitter.read(connection)) break;
        caller.silentSince = undefined;
        if (!caller.proven && splitter.waiting < layout.KEY_BYTES) continue;
        if (!caller.proven && !this.#prove(caller)) break;
        await this.#takeTurn(caller);
        if (this.#phase === "closed") splitter.start += splitter.waiting;
        else await this.#takeFrames(caller);
      }
      if (splitter.waiting > 0) fault = `it ended ${splitter.waiting} bytes into a frame`;
    } catch (error) {
      // What a socket throws has a code, or is of Deno's own kinds.
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      fault = (error as Error).message;
    }
    if (this.#phase === "closed") return;
    if (!caller.proven) incidents.count("connections that sent no ADF");
    else if (fault && !caller.confirms) incidents.lose(BROKEN, 1, fault);
  }

  #prove(caller: Caller): boolean {
    const { data, start } = caller.splitter, length = lengthAt(data, start);
    caller.proven = hasKnownForm(idAt(data, start)) && length >= layout.KEY_BYTES && length <= MAX_FRAME_BYTES;
    if (caller.proven) this.incidents.count("connections");
    else this.incidents.warn("a connection was dropped, as it did not begin with the key of a little-endian ADF frame");
    return caller.proven;
  }

  /** An earlier connection gives all that it has first, so that a sender's frames stay in order when it reconnects. */
  async #takeTurn(caller: Caller): Promise<void> {
    for (let polls = 0; this.#speaker && this.#speaker !== caller && this.#phase !== "closed"; polls++) {
      // Counting polls keeps a pause of this thread from passing for the speaker's silence.
      const hasWaited = polls > TAKEOVER_MS / POLL_MS / 2;
      if (hasWaited && performance.now() - (this.#speaker.silentSince ?? Infinity) > TAKEOVER_MS) break;
      if (polls === 10 * TAKEOVER_MS) this.incidents.warn("a second sender is waiting for the first to pause");
      await sleep(POLL_MS);
    }
    if (this.#phase !== "closed") this.#speaker = caller;
  }

  async #takeFrames(caller: Caller): Promise<void> {
    const { splitter, connection } = caller, { data } = splitter;
    for (let at; (at = splitter.next()) >= 0;) {
      if (isNote(idAt(data, at))) this.#read(this.#note.moveTo(data, at), caller);
      else {
        if (caller.confirms) this.#stream!.position += lengthAt(data, at);
        this.inbox.add(data, at);
      }
    }
    if (caller.confirms) await writeAll(connection, note(Note.have, this.#stream!.id, this.#stream!.position));
  }

  #read({ id, stream, position }: NoteView, caller: Caller): void {
    if (id === Note.hello) {
      // The writer sends again what they still hold.
      for (const other of this.#callers.keys()) {
        if (other !== caller && other.confirms) {
          other.splitter.start += other.splitter.waiting, hangUp(other.connection);
        }
      }
      caller.confirms = true;
      if (stream === this.#stream?.id && position <= this.#stream.position) return;
      this.#giveUpStream();
      this.#stream = { id: stream, position, ended: false };
    } else if (caller.confirms && !this.#stream!.ended) {
      if (id !== Note.end) this.incidents.lose("ends of streams, as the sender's run was cut short");
      this.#stream!.ended = true, this.#stream!.position++;
    }
  }

  #giveUpStream(): void {
    if (this.#stream?.ended === false) this.incidents.lose(BROKEN, 1, "the writer did not come back");
  }
}
