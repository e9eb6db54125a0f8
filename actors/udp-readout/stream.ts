// One stream of a board, from the first datagram that is heard to its end: what to ask for, and what is lost.
import { type Address, formatAddress } from "../../runtime/storage/net/address.ts";
import { Datagram, Kind, MOST_REQUESTS } from "../../runtime/storage/net/datagram.ts";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";
import type { UdpSocket } from "../../runtime/storage/net/udp_socket.ts";
import { Window } from "./window.ts";

const ACKNOWLEDGE_MS = 2;
/** Nothing answers a farewell, so it is sent several times. */
const FAREWELLS = 3;

export interface Surroundings {
  socket: UdpSocket;
  incidents: Incidents;
  /** In datagrams. */
  span: number;
  patienceMs: number;
  /** Whether another stream may follow the first, and a silent board is waited for. */
  endless: boolean;
  /** Is given each datagram of data, in order, and keeps it. */
  deliver(datagram: Datagram): void;
}

export class Stream {
  /** `over` at its end, `broken` if it fell silent before that, `left` when the run has ended first. */
  state: "open" | "over" | "broken" | "left" = "open";
  heardAt: number;

  #window: Window;
  #reply = new Datagram();
  /** Frames that have been delivered or lost, and frames known to have been sent. */
  #settled: number;
  #sent: number;
  #endIsKnown = false;
  #leaving: "no" | "at the next news" | "when all has come" = "no";
  /** The last time that nothing was held up, or that something missing came. */
  #repairedAt: number;
  #warned = false;
  #unanswered = false;
  /** What the board was last told. */
  #limit = 0;
  #answeredAt = -Infinity;

  /** It is followed from the datagram and frame in `start`. */
  constructor(
    readonly id: number,
    private readonly board: Address,
    start: { sequence: number; frame: number },
    now: number,
    private readonly around: Surroundings,
  ) {
    this.heardAt = this.#repairedAt = now;
    this.#settled = this.#sent = start.frame;
    this.#window = new Window(start.sequence, around.span);
  }

  /** Delivers what is in order, up to `most` datagrams, and returns whether it has stopped for that reason. */
  deliver(most: number): boolean {
    for (let left = most; left > 0; left--) {
      const datagram = this.#window.take();
      if (!datagram) return false;
      this.#settle(datagram.frame);
      this.#settled += datagram.count;
      this.around.deliver(datagram);
    }
    return true;
  }

  /** Returns whether it has kept the datagram. */
  hear(datagram: Datagram, now: number): boolean {
    const window = this.#window, { kind, sequence, oldest } = datagram, isNews = sequence >= window.known;
    this.heardAt = now, this.#unanswered = true;
    if (!window.isStuck) this.#repairedAt = now;
    if (isNews && this.#leaving === "when all has come") return window.giveUp(Math.min(oldest, window.known)), false;
    if (isNews) {
      window.known = sequence, this.#sent = datagram.frame + datagram.count;
      this.#endIsKnown ||= kind === Kind.end;
      if (this.#leaving !== "no") this.#leaving = "when all has come";
    }
    window.giveUp(oldest);
    if (kind !== Kind.data) return false;
    const fate = window.add(datagram);
    if (fate === "duplicate") this.around.incidents.count("duplicate datagrams");
    if (fate === "kept" && !isNews) this.#repairedAt = now, this.around.incidents.count("datagrams put back in order");
    return fate === "kept";
  }

  /** Asks for what is missing, and ends the stream when it is time. */
  tend(now: number): void {
    const window = this.#window, { patienceMs, incidents, endless } = this.around;
    if (!window.isStuck) this.#repairedAt = now;
    else if (now - this.#repairedAt > patienceMs) this.#giveUp();
    if (window.isEmpty) {
      this.#settle(this.#sent);
      if (this.#endIsKnown) return this.#close("over");
      if (this.#leaving === "when all has come") return this.#close("left");
    }
    if (now - this.heardAt > patienceMs) {
      if (this.#leaving === "at the next news" || !endless) return this.breakOff();
      if (!this.#warned) this.#warned = true, incidents.warn(`the board at ${formatAddress(this.board)} fell silent`);
    }
    this.#request(now);
  }

  /** The run is ending. Only the board's next word shows that nothing it has sent so far has gone unnoticed. */
  leave(): void {
    this.#leaving = "at the next news";
  }

  /** The board has gone. */
  breakOff(): void {
    this.#giveUp();
    this.#settle(this.#sent);
    if (this.#endIsKnown) return this.#close("over");
    this.around.incidents.lose("ends of streams, as the board fell silent or restarted");
    this.state = "broken";
  }

  sayFarewell(): void {
    const farewell = this.#reply.seal({ kind: Kind.farewell, stream: this.id, sequence: this.#window.next });
    this.around.socket.send(Array(FAREWELLS).fill(farewell), this.board);
  }

  #request(now: number): void {
    const window = this.#window, { socket, incidents, span } = this.around;
    // What is on its way, new or asked for, must fit the socket, so that nothing overflows while this thread is busy.
    const quarter = Math.ceil(socket.capacity / 4), wanted = window.due(now, Math.min(MOST_REQUESTS, quarter));
    const limit = Math.min(window.known + 3 * quarter, window.next + span);
    const owesAnswer = this.#unanswered && now - this.#answeredAt >= ACKNOWLEDGE_MS;
    if (wanted.length === 0 && !owesAnswer && limit - this.#limit < Math.min(quarter, span / 4)) return;
    this.#answeredAt = now, this.#unanswered = false, this.#limit = limit;
    incidents.count("requests for a datagram", wanted.length);
    socket.send([this.#reply.sealRequest(this.id, window.next, limit, wanted)], this.board);
  }

  #giveUp(): void {
    this.#window.giveUp(this.#window.known);
    this.deliver(Infinity);
  }

  #close(state: "over" | "left"): void {
    this.state = state;
    this.sayFarewell();
  }

  /** Frames before this number that have not been delivered never will be. */
  #settle(frame: number): void {
    if (frame <= this.#settled) return;
    this.around.incidents.lose("frames that the board did not send again", frame - this.#settled);
    this.#settled = frame;
  }
}
