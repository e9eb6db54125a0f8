// UDP through the C library of 64-bit Linux. Deno's own sockets take a call a datagram, and cannot enlarge their buffer.
import { isIPv6 } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { viewOf } from "../../adf/mod.ts";
import type { Address } from "./address.ts";
import { type Datagram, MOST_DATAGRAM_BYTES } from "./datagram.ts";
import { Incoming, NAME_BYTES, Outgoing, SOL_UDP, UDP_GRO } from "./linux_messages.ts";
import { MOST_AT_ONCE, type UdpSocket } from "./udp_socket.ts";

const SYMBOLS = {
  socket: { parameters: ["i32", "i32", "i32"], result: "i32" },
  bind: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  close: { parameters: ["i32"], result: "i32" },
  setsockopt: { parameters: ["i32", "i32", "i32", "buffer", "u32"], result: "i32" },
  getsockopt: { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" },
  recvmmsg: { parameters: ["i32", "buffer", "u32", "i32", "pointer"], result: "i32" },
  sendmmsg: { parameters: ["i32", "buffer", "u32", "i32"], result: "i32" },
  poll: { parameters: ["buffer", "u64", "i32"], result: "i32", nonblocking: true },
  inet_pton: { parameters: ["i32", "buffer", "buffer"], result: "i32" },
  inet_ntop: { parameters: ["i32", "buffer", "buffer", "u32"], result: "pointer" },
  __errno_location: { parameters: [], result: "pointer" },
  strerror: { parameters: ["i32"], result: "pointer" },
} as const;

const AF_INET = 2, AF_INET6 = 10, SOCK_DGRAM = 2, SOCK_CLOEXEC = 0x80000;
const SOL_SOCKET = 1, SO_SNDBUF = 7, SO_RCVBUF = 8, MSG_DONTWAIT = 0x40, POLLIN = 1;
// struct sockaddr_in and sockaddr_in6
const PORT = 2, HOST_4 = 4, HOST_6 = 8, HOST_TEXT_BYTES = 46;

/** The kernel grants no more than net.core.rmem_max, and charges a jumbo datagram about twice its size. */
const WANTED_BUFFER_BYTES = 64 << 20, CHARGED_BYTES = 2 * MOST_DATAGRAM_BYTES;

/** Each poll takes a thread, so where many sockets share this one, timers are cheaper. */
const MOST_POLLED = 4;
let openSockets = 0;

export class LinuxSocket implements UdpSocket {
  readonly capacity: number;
  #library = Deno.dlopen("libc.so.6", SYMBOLS);
  #c = this.#library.symbols;
  #family: number;
  #descriptor: number;
  #incoming = new Incoming();
  #outgoing = new Outgoing();
  /** For each datagram of the last `receive`, its message. */
  #sources: number[] = [];
  /** struct pollfd */
  #watched: Int32Array<ArrayBuffer>;
  #addressee?: Address;

  constructor(local: Address) {
    const c = this.#c, errno = new Deno.UnsafePointerView(c.__errno_location()!);
    openSockets++;
    this.#family = isIPv6(local.hostname) ? AF_INET6 : AF_INET;
    const name = this.#nameOf(local), size = Int32Array.of(WANTED_BUFFER_BYTES);
    this.#descriptor = c.socket(this.#family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (this.#descriptor < 0 || c.bind(this.#descriptor, name, NAME_BYTES) < 0) {
      const cause = Deno.UnsafePointerView.getCString(c.strerror(errno.getInt32())!);
      this.close();
      throw new Error(cause);
    }
    for (const option of [SO_SNDBUF, SO_RCVBUF]) c.setsockopt(this.#descriptor, SOL_SOCKET, option, size, 4);
    c.setsockopt(this.#descriptor, SOL_UDP, UDP_GRO, Int32Array.of(1), 4);
    c.getsockopt(this.#descriptor, SOL_SOCKET, SO_RCVBUF, size, Uint32Array.of(4));
    this.#watched = Int32Array.of(this.#descriptor, POLLIN);
    this.capacity = Math.floor(size[0] / CHARGED_BYTES);
  }

  receive(into: Datagram[]): number {
    const incoming = this.#incoming, room = Math.min(into.length, MOST_AT_ONCE);
    let count = 0;
    if (incoming.isEmpty) incoming.refill(this.#receiveMessages);
    for (; count < room && !incoming.isEmpty; count++) {
      incoming.take(into[count]), this.#sources[count] = incoming.source;
    }
    return count;
  }

  #receiveMessages = (): number =>
    this.#c.recvmmsg(this.#descriptor, this.#incoming.bytes, MOST_AT_ONCE, MSG_DONTWAIT, null);

  senderOf(index: number): Address {
    const name = this.#incoming.names.subarray(this.#sources[index] * NAME_BYTES),
      text = new Uint8Array(HOST_TEXT_BYTES);
    this.#c.inet_ntop(this.#family, this.#hostIn(name), text, text.length);
    return {
      hostname: new TextDecoder().decode(text.subarray(0, text.indexOf(0))),
      port: viewOf(name).getUint16(PORT),
    };
  }

  send(datagrams: Datagram[], to: Address): void {
    const messages = this.#outgoing;
    if (to !== this.#addressee) messages.names.set(this.#nameOf(this.#addressee = to));
    for (let next = 0; next < datagrams.length;) {
      const count = messages.arrange(datagrams, next),
        sent = this.#c.sendmmsg(this.#descriptor, messages.bytes, count, 0);
      for (let index = 0; index < sent; index++) next += messages.datagramsIn(index);
      if (sent > 0) continue;
      if (messages.datagramsIn(0) > 1) messages.joins = false;
      else next++;
    }
  }

  readable(ms: number): Promise<unknown> {
    if (!this.#incoming.isEmpty) return Promise.resolve();
    return openSockets > MOST_POLLED ? sleep(ms) : this.#c.poll(this.#watched, 1n, ms);
  }

  close(): void {
    openSockets--;
    this.#c.close(this.#descriptor);
    this.#library.close();
  }

  #hostIn(name: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
    return name.subarray(this.#family === AF_INET ? HOST_4 : HOST_6);
  }

  #nameOf({ hostname, port }: Address): Uint8Array<ArrayBuffer> {
    const name = new Uint8Array(new ArrayBuffer(NAME_BYTES)), data = viewOf(name);
    data.setUint16(0, this.#family, true), data.setUint16(PORT, port);
    this.#c.inet_pton(this.#family, new TextEncoder().encode(`${hostname}\0`), this.#hostIn(name));
    return name;
  }
}
