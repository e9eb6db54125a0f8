import { InputError } from "agaflow";
import type { Incidents } from "../../runtime/storage/net/incidents.ts";
import { type Endpoint, hangUp } from "../../runtime/storage/net/tcp.ts";
import { settlesWithin } from "../../runtime/storage/waiting.ts";

/** A way of sending a stream over connections that may break. */
export interface Link {
  send(frames: Uint8Array): Promise<void>;
  /** Called now and then between batches. */
  tend?(): Promise<void>;
  end(whole: boolean): Promise<void>;
}

/** Makes connections, and gives up when none has worked for too long. */
export class Dialler {
  connection?: Deno.TcpConn;
  gaveUp = false;
  #deadline?: number;

  constructor(private readonly endpoint: Endpoint, private readonly timeoutMs: number, readonly incidents: Incidents) {}

  async dial(): Promise<Deno.TcpConn> {
    const { endpoint, timeoutMs } = this,
      leftMs = (this.#deadline ??= performance.now() + timeoutMs) - performance.now();
    const next = leftMs > 0 ? endpoint.next() : undefined;
    if (next && await settlesWithin(leftMs, next)) this.connection = await next;
    if (this.connection) return this.incidents.count("connections"), this.connection;
    this.gaveUp = true;
    const cause = endpoint.obstacle ? `: ${endpoint.obstacle}` : "";
    throw new InputError(`no reader has taken frames at ${endpoint.name} for ${timeoutMs / 1000} s${cause}`);
  }

  /** The connection has proved its worth. */
  works(): void {
    this.#deadline = this.endpoint.obstacle = undefined;
  }

  drop(connection = this.connection): void {
    hangUp(connection);
    if (connection === this.connection) this.connection = undefined;
  }
}
