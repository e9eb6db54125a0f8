// UDP where there is no recvmmsg. It is slower, and its buffer cannot be enlarged.
import { createSocket, type RemoteInfo, type Socket } from "node:dgram";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import { Bell } from "../waiting.ts";
import type { Address } from "./address.ts";
import type { Datagram } from "./datagram.ts";
import { MOST_AT_ONCE, type UdpSocket } from "./udp_socket.ts";

const MOST_WAITING = 1000;

export class PortableSocket implements UdpSocket {
  readonly capacity = 16;
  #waiting: [Uint8Array, RemoteInfo][] = [];
  #last: [Uint8Array, RemoteInfo][] = [];
  #arrival = new Bell();

  static async open({ hostname, port }: Address): Promise<PortableSocket> {
    const socket = createSocket(isIPv6(hostname) ? "udp6" : "udp4");
    await once(socket.bind(port, hostname), "listening");
    return new PortableSocket(socket);
  }

  private constructor(private readonly socket: Socket) {
    socket.on("error", () => {}).on("message", (bytes, sender) => {
      if (this.#waiting.length < MOST_WAITING) this.#waiting.push([bytes, sender]);
      this.#arrival.ring();
    });
  }

  receive(into: Datagram[]): number {
    this.#last = this.#waiting.splice(0, Math.min(into.length, MOST_AT_ONCE));
    this.#last.forEach(([bytes], index) => into[index].copy(bytes));
    return this.#last.length;
  }

  senderOf(index: number): Address {
    const [, { address, port }] = this.#last[index];
    return { hostname: address, port };
  }

  send(datagrams: Datagram[], { hostname, port }: Address): void {
    for (const { bytes, length } of datagrams) this.socket.send(bytes.slice(0, length), port, hostname, () => {});
  }

  async readable(ms: number): Promise<void> {
    if (this.#waiting.length === 0) await this.#arrival.wait(ms);
  }

  close(): void {
    this.socket.close();
  }
}
