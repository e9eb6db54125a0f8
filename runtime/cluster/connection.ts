// The connection to NATS, with its credentials and TLS. Once made, it is made again for ever.
import {
  type Authenticator,
  connect,
  credsAuthenticator,
  type NatsConnection,
  nkeyAuthenticator,
} from "@nats-io/transport-node";
import { InputError } from "../adf/error.ts";

export interface NatsSettings {
  /** URLs, with commas between them. */
  nats: string;
  /** Files. */
  natsCreds?: string;
  natsNkey?: string;
  natsCa?: string;
  natsCert?: string;
  natsKey?: string;
}

const RECONNECT_MS = 200;
const CONNECT_MS = 5000;
/** By this time, others that lost the server at the same moment are back too. */
const SETTLING_MS = 10_000;

export function parseServers(text: string): { servers: string[]; tls: boolean } {
  const urls = text.split(",").map((given) => {
    const url = URL.parse(given.includes("://") ? given.trim() : `nats://${given.trim()}`);
    // The command line is shown by ps, and kept in the catalogue.
    if (given.includes("@")) {
      throw new InputError("--nats takes no password or token: set NATS_USER and NATS_PASSWORD, or NATS_TOKEN");
    }
    if (url?.hostname && ["nats:", "tls:"].includes(url.protocol)) return url;
    throw new InputError(`"${given}" is not the URL of a NATS server, such as nats://daq:4222 or tls://daq:4222`);
  });
  return { servers: urls.map(({ host }) => host), tls: urls.some(({ protocol }) => protocol === "tls:") };
}

function authenticatorOf({ natsCreds, natsNkey }: NatsSettings): Authenticator | undefined {
  if (natsCreds) return credsAuthenticator(Deno.readFileSync(natsCreds));
  if (natsNkey) return nkeyAuthenticator(new TextEncoder().encode(Deno.readTextFileSync(natsNkey).trim()));
}

export class Connection implements AsyncDisposable {
  #settledAt = 0;

  /** `tell` hears when the server goes and comes. */
  static async open(settings: NatsSettings, name: string, tell: (text: string) => void): Promise<Connection> {
    const { servers, tls } = parseServers(settings.nats);
    const { natsCa: caFile, natsCert: certFile, natsKey: keyFile } = settings;
    const [user, pass, token] = ["USER", "PASSWORD", "TOKEN"].map((name) => Deno.env.get(`NATS_${name}`) || undefined);
    try {
      const nats = await connect({
        ...{ servers, name, user, pass, token, authenticator: authenticatorOf(settings) },
        ...(tls || caFile || certFile) && { tls: { caFile, certFile, keyFile } },
        ...{ timeout: CONNECT_MS, maxReconnectAttempts: -1, reconnectTimeWait: RECONNECT_MS, reconnectJitterTLS: 100 },
      });
      return new Connection(nats, tell);
    } catch (error) {
      throw new InputError(`cannot connect to NATS at ${settings.nats}: ${(error as Error).message}`);
    }
  }

  private constructor(readonly nats: NatsConnection, tell: (text: string) => void) {
    this.#watch(tell);
  }

  /** Whether somebody that the server does not know is gone, and not just slower to come back than we were. */
  get isSettled(): boolean {
    return performance.now() >= this.#settledAt;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.nats.close();
  }

  async #watch(tell: (text: string) => void): Promise<void> {
    for await (const status of this.nats.status()) {
      if (status.type === "disconnect") this.#settledAt = Infinity, tell("The NATS server is gone; waiting for it.");
      if (status.type === "reconnect") {
        this.#settledAt = performance.now() + SETTLING_MS, tell("The NATS server is back.");
      }
      if (status.type === "error") tell(`The NATS server says: ${status.error.message}`);
    }
  }
}
