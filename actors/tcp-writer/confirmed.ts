// Keeps frames until a tcp-reader has confirmed them, and after a break goes on from where that has got to.
import { setTimeout as sleep } from "node:timers/promises";
import { viewOf } from "agaflow";
import { Note, note, NOTE_BYTES, NoteView } from "../../runtime/storage/net/tcp_notes.ts";
import { Bell } from "../../runtime/storage/waiting.ts";
import { writeAll } from "../../runtime/storage/write_all.ts";
import type { Dialler, Link } from "./dialler.ts";

const MOST_UNCONFIRMED_BYTES = 32e6;
/** A reader that has not answered hello by then is taken for a stranger. */
const GREETING_MS = 3000, REDIAL_MS = 100;

interface Piece {
  bytes: Uint8Array;
  /** Positions in the stream. */
  start: number;
  end: number;
}

export class ConfirmedLink implements Link {
  #stream = crypto.getRandomValues(new Uint32Array(1))[0];
  #pieces: Piece[] = [];
  #spare: ArrayBufferLike[] = [];
  #length = 0;
  #written = 0;
  #confirmed = 0;
  #greeted = false;
  #news = new Bell();

  constructor(private readonly dialler: Dialler) {}

  send(frames: Uint8Array): Promise<void> {
    const spare = this.#spare.pop(), fits = spare && spare.byteLength >= frames.length;
    const bytes = fits ? new Uint8Array(spare, 0, frames.length) : new Uint8Array(frames.length);
    bytes.set(frames);
    this.#pieces.push({ bytes, start: this.#length, end: this.#length += bytes.length });
    return this.#flush(MOST_UNCONFIRMED_BYTES);
  }

  async tend(): Promise<void> {
    if (!this.dialler.connection) await this.#flush(Infinity);
  }

  end(whole: boolean): Promise<void> {
    const bytes = note(whole ? Note.end : Note.cut, this.#stream, this.#length);
    this.#pieces.push({ bytes, start: this.#length, end: ++this.#length });
    return this.#flush(0);
  }

  /** Returns when all is written, and no more than `slack` bytes of it are unconfirmed. */
  async #flush(slack: number): Promise<void> {
    const { dialler } = this, pieces = this.#pieces;
    while (this.#confirmed < this.#length) {
      while (pieces[0].end <= this.#confirmed) this.#spare.push(pieces.shift()!.bytes.buffer);
      const { connection } = dialler, piece = pieces.find(({ end }) => end > this.#written);
      if (!connection) await this.#connect();
      else if (piece) {
        const rest = piece.bytes.subarray(this.#written - piece.start);
        this.#written = piece.end;
        await writeAll(connection, rest).catch(() => dialler.drop(connection));
      } else if (this.#length - this.#confirmed > slack) await this.#news.wait(GREETING_MS);
      else return;
    }
  }

  async #connect(): Promise<void> {
    const { dialler } = this, connection = await dialler.dial();
    this.#greeted = false;
    await writeAll(connection, note(Note.hello, this.#stream, this.#confirmed)).catch(() => {});
    this.#listen(connection).catch(() => {}).finally(() => (dialler.drop(connection), this.#news.ring()));
    for (const deadline = performance.now() + GREETING_MS; dialler.connection && performance.now() < deadline;) {
      if (this.#greeted) return dialler.works(), void (this.#written = this.#confirmed);
      await this.#news.wait(REDIAL_MS);
    }
    dialler.drop(connection);
    await sleep(REDIAL_MS);
  }

  async #listen(connection: Deno.TcpConn): Promise<void> {
    const bytes = new Uint8Array(256 * NOTE_BYTES), reply = new NoteView(), data = viewOf(bytes);
    for (let filled = 0, count; (count = await connection.read(bytes.subarray(filled))) !== null;) {
      let at = 0;
      for (filled += count; at + NOTE_BYTES <= filled; at += NOTE_BYTES) {
        const { id, stream, position } = reply.moveTo(data, at);
        if (id !== Note.have || stream !== this.#stream || position < this.#confirmed || position > this.#written) {
          return;
        }
        this.#confirmed = position, this.#greeted = true;
      }
      bytes.copyWithin(0, at, filled), filled -= at;
      this.#news.ring();
    }
  }
}
