// A UDP socket that moves many datagrams a call.
import { lookup } from "node:dns/promises";
import { InputError } from "../../adf/error.ts";
import { type Address, formatAddress } from "./address.ts";
import type { Datagram } from "./datagram.ts";

export interface UdpSocket {
  /** About how many full datagrams can wait for `receive`. */
  readonly capacity: number;
  /** Fills the first of `into` with what has come, without waiting, and returns how many. At most `MOST_AT_ONCE`. */
  receive(into: Datagram[]): number;
  /** Who sent one of the datagrams of the last `receive`. */
  senderOf(index: number): Address;
  /** One that cannot be sent is lost, like any other. `to` is numeric. */
  send(datagrams: Datagram[], to: Address): void;
  /** Resolves after `ms`, or sooner if there is something to receive. */
  readable(ms: number): Promise<unknown>;
  /** No `readable` may be under way. */
  close(): void;
}

export const MOST_AT_ONCE = 32;

export const UDP_CAPABILITIES = { net: "Its socket.", ffi: "recvmmsg and sendmmsg, from the C library." };

export async function numeric({ hostname, port }: Address): Promise<Address> {
  const found = await lookup(hostname).catch(() => Promise.reject(new InputError(`no host is called ${hostname}`)));
  return { hostname: found.address, port };
}

export async function openUdp(address: Address): Promise<UdpSocket> {
  const local = await numeric(address);
  try {
    if (Deno.build.os === "linux") return new (await import("./udp_linux.ts")).LinuxSocket(local);
    return await (await import("./udp_portable.ts")).PortableSocket.open(local);
  } catch (error) {
    throw new InputError(`cannot listen on UDP ${formatAddress(address)}: ${(error as Error).message}`);
  }
}
