import { InputError } from "../../adf/error.ts";

export interface Address {
  hostname: string;
  port: number;
}

export const LOOPBACK = "127.0.0.1";

/** `HOST:PORT`, `[IPv6]:PORT`, or a port alone for the loopback address. */
export function parseAddress(text: string): Address {
  const [, name, bracketed, port] = /^(?:(?:([^:[\]/\s]*)|\[([\da-f:.]+)\]):)?(\d{1,5})$/i.exec(text) ?? [];
  if (!(Number(port) < 65536)) throw new InputError(`"${text}" is not an address: write HOST:PORT, or a port alone`);
  return { hostname: name || bracketed || LOOPBACK, port: Number(port) };
}

export const formatAddress = ({ hostname, port }: Address): string =>
  hostname.includes(":") ? `[${hostname}]:${port}` : `${hostname}:${port}`;

export const isLoopback = (hostname: string): boolean => /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(hostname);
