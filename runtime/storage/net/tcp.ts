// One end of a TCP link, which either side may open, and open again.
import { InputError } from "../../adf/error.ts";
import { text, type ValuesOf } from "../../sdk/options.ts";
import { Bell } from "../waiting.ts";
import { type Address, formatAddress, parseAddress } from "./address.ts";

const RETRY_MS = 100;

export const TCP_CAPABILITIES = { net: "Its connection." };

export const ENDPOINT = {
  listen: text("Where to wait for the other side: HOST:PORT, or a port alone for the loopback address.").optional(),
  connect: text("In place of `listen`: where the other side waits.").optional(),
};

export function addressOf({ listen, connect }: ValuesOf<typeof ENDPOINT>): Address {
  if ((listen === undefined) === (connect === undefined)) throw new InputError("give either listen or connect");
  return parseAddress(listen ?? connect!);
}

export function hangUp(connection?: Deno.TcpConn): void {
  try {
    connection?.close();
  } catch (error) {
    if (!(error instanceof Deno.errors.BadResource)) throw error;
  }
}

export class Endpoint {
  readonly name: string;
  /** Why the last attempt to connect failed. */
  obstacle?: string;
  #address: Address;
  #listener?: Deno.TcpListener;
  #closed = false;
  #closing = new Bell();

  constructor(options: ValuesOf<typeof ENDPOINT>) {
    this.#address = addressOf(options), this.name = formatAddress(this.#address);
    try {
      if (options.listen !== undefined) this.#listener = Deno.listen(this.#address);
    } catch (error) {
      throw new InputError(`cannot listen on TCP ${this.name}: ${(error as Error).message}`);
    }
  }

  get listens(): boolean {
    return this.#listener !== undefined;
  }

  /** The next connection, however long it takes; undefined once this is closed. */
  async next(): Promise<Deno.TcpConn | undefined> {
    for (; !this.#closed; this.#closed || await this.#closing.wait(RETRY_MS)) {
      let connection: Deno.TcpConn | undefined;
      try {
        connection = await (this.#listener?.accept() ?? Deno.connect(this.#address));
        // A call to a local port that nobody listens on can be given that very port, and reach itself.
        if (!this.#closed && formatAddress(connection.localAddr) !== formatAddress(connection.remoteAddr)) {
          connection.setNoDelay(true), connection.setKeepAlive(true);
          return connection;
        }
      } catch (error) {
        this.obstacle = (error as Error).message;
      }
      hangUp(connection);
    }
  }

  close(): void {
    if (!this.#closed) this.#listener?.close();
    this.#closed = true;
    this.#closing.ring();
  }
}
