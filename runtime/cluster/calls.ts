// Calls from a run to an agent, and what the agent has to tell, through a pipe.
import { InputError } from "../adf/error.ts";
import type { Connection } from "./connection.ts";
import { Pipe, type PipeSettings } from "./pipe.ts";
import { decode, encode } from "./wire.ts";

/** An object of methods as its caller sees it. */
export type Remote<Service> = {
  [Name in keyof Service]: Service[Name] extends (...given: infer Given) => infer Result
    ? (...given: Given) => Promise<Awaited<Result>>
    : never;
};

type Letter =
  /** A call without a number wants no answer. */
  | { method: string; given: unknown[]; number?: number }
  | { method?: undefined; number: number; result?: unknown; error?: string };

/** The other end is gone. */
export class Lost extends InputError {}

/** Each end serves the other. Calls begin in the order in which they were made. */
export class Line<Theirs> {
  /** Resolves with the reason. */
  readonly lost: Promise<string>;
  readonly call: Remote<Theirs> = this.#proxy((method, given) => this.#call(method, given));
  readonly tell: Remote<Theirs> = this.#proxy((method, given) => this.#pipe.send(encode({ method, given })));
  #pipe: Pipe;
  #waiting = new Map<number, PromiseWithResolvers<unknown>>();
  #calls = 0;
  #loss = Promise.withResolvers<string>();
  #reason?: string;

  constructor(
    connection: Connection,
    ends: Pick<PipeSettings, "prefix" | "here" | "there">,
    patienceMs: number,
    private readonly ours: object,
  ) {
    this.lost = this.#loss.promise;
    this.#pipe = new Pipe(connection, {
      ...ends,
      receive: (pieces) => void this.#receive(pieces).catch((error) => this.close(error.message)),
      watch: { patienceMs, onLost: (reason) => this.close(reason) },
    });
  }

  close(reason: string): void {
    this.#pipe.close();
    this.#loss.resolve(this.#reason ??= reason);
    for (const { reject } of this.#waiting.values()) reject(new Lost(reason));
    this.#waiting.clear();
  }

  #proxy(send: (method: string, given: unknown[]) => unknown): Remote<Theirs> {
    return new Proxy({}, { get: (_, method: string) => (...given: unknown[]) => send(method, given) }) as Remote<
      Theirs
    >;
  }

  #call(method: string, given: unknown[]): Promise<unknown> {
    if (this.#reason !== undefined) return Promise.reject(new Lost(this.#reason));
    const number = this.#calls++, answer = Promise.withResolvers();
    this.#pipe.send(encode({ method, given, number }));
    return this.#waiting.set(number, answer), answer.promise;
  }

  async #receive(pieces: Uint8Array[]): Promise<void> {
    const letter = decode<Letter>(pieces).value, { number } = letter;
    if (letter.method === undefined) {
      const { resolve, reject } = this.#waiting.get(number!)!;
      this.#waiting.delete(number!);
      return letter.error === undefined ? resolve(letter.result) : reject(new InputError(letter.error));
    }
    // Only what is served can be called, and nothing that every object inherits.
    const method = new Map(Object.entries(this.ours)).get(letter.method);
    const outcome = await Promise.try(method, ...letter.given)
      .then((result) => ({ result }), (error) => ({ error: String(error?.message ?? error) }));
    if (number !== undefined) this.#pipe.send(encode({ number, ...outcome }));
  }
}
