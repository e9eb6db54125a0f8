// The HTTP interface of a run. Reading needs nothing; whatever changes state needs the token.
import { createHash, randomBytes, timingSafeEqual } from "node:crypto";
import * as v from "valibot";
import { InputError } from "../adf/error.ts";
import { type Address, formatAddress, isLoopback } from "../storage/net/address.ts";
import { announce } from "./address.ts";

/**
 * By method and path, as in "GET /api/status". The result is sent as JSON, unless it is a `Response`; an `InputError`
 * as status 409.
 */
export type Routes = Record<string, (body: unknown, query: URLSearchParams, request: Request) => unknown>;

const TOKENLESS = new WeakSet<Routes[string]>();

/** For a POST that changes nothing but what its own client has made. */
export const withoutToken = (route: Routes[string]): Routes[string] => (TOKENLESS.add(route), route);

/** A request's body or query, in the form that `schema` gives it. */
export function readRequest<Schema extends v.GenericSchema>(schema: Schema, given: unknown): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(schema, given);
  if (!success) throw new InputError(v.summarize(issues));
  return output;
}

export interface Server extends AsyncDisposable {
  address: Address;
}

const MOST_BODY_BYTES = 64_000;

class Refusal extends Error {
  constructor(readonly status: number, message: string) {
    super(message);
  }
}

const hashOf = (text: string): Uint8Array => createHash("sha256").update(text).digest();

function refuseStrangers(request: Request, loopbackOnly: boolean): void {
  const url = new URL(request.url), origin = request.headers.get("origin");
  if (origin !== null && origin !== url.origin) {
    throw new Refusal(403, "pages from another origin may not use this interface");
  }
  // A page could otherwise make a name of its own point at the loopback address.
  if (loopbackOnly && !isLoopback(url.hostname)) {
    throw new Refusal(403, `this interface does not answer to ${url.hostname}`);
  }
}

function authorise(request: Request, token: string): void {
  if (!timingSafeEqual(hashOf(request.headers.get("authorization") ?? ""), hashOf(`Bearer ${token}`))) {
    throw new Refusal(
      401,
      "the token is missing or wrong; on another machine or account, set AGAFLOW_TOKEN for both sides",
    );
  }
}

async function bodyOf(request: Request): Promise<unknown> {
  if (!(Number(request.headers.get("content-length") ?? NaN) <= MOST_BODY_BYTES)) {
    throw new Refusal(413, `a request must give its length, which is limited to ${MOST_BODY_BYTES} bytes`);
  }
  return await request.json().catch(() => Promise.reject(new Refusal(400, "the request is not JSON")));
}

function listen(address: Address, handler: (request: Request) => Promise<Response>): Deno.HttpServer<Deno.NetAddr> {
  try {
    return Deno.serve({ ...address, onListen() {} }, handler);
  } catch (error) {
    throw new InputError(`cannot listen on ${formatAddress(address)}: ${(error as Error).message}`);
  }
}

const makeToken = (): string => Deno.env.get("AGAFLOW_TOKEN") || randomBytes(24).toString("hex");

function route(wanted: Address, routes: Routes, token: string): Deno.HttpServer<Deno.NetAddr> {
  return listen(wanted, async (request) => {
    try {
      refuseStrangers(request, isLoopback(wanted.hostname));
      const { pathname, searchParams } = new URL(request.url), name = `${request.method} ${pathname}`;
      if (!Object.hasOwn(routes, name)) throw new Refusal(404, `there is only ${Object.keys(routes).join(" and ")}`);
      if (request.method !== "GET" && !TOKENLESS.has(routes[name])) authorise(request, token);
      const body = request.method === "GET" ? undefined : await bodyOf(request);
      const result = await routes[name](body, searchParams, request);
      return result instanceof Response ? result : Response.json(result);
    } catch (error) {
      const status = error instanceof Refusal ? error.status : error instanceof InputError ? 409 : 500;
      return Response.json({ error: (error as Error).message }, { status });
    }
  });
}

/** Serves until the process ends. It is not a run, so `ctl` is not told of it. */
export const serveToBrowsers = (wanted: Address, routes: Routes): Address => ({
  hostname: wanted.hostname,
  port: route(wanted, routes, makeToken()).addr.port,
});

export function serve(wanted: Address, routes: Routes): Server {
  const token = makeToken(), server = route(wanted, routes, token);
  const address = { hostname: wanted.hostname, port: server.addr.port }, note = announce(address, token);
  return {
    address,
    async [Symbol.asyncDispose](): Promise<void> {
      note[Symbol.dispose]();
      await server.shutdown();
    },
  };
}
