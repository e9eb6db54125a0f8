// Talks to the HTTP interface of a run.
import { InputError } from "../adf/error.ts";
import { type Address, formatAddress, isLoopback, parseAddress } from "../storage/net/address.ts";
import { localListeners } from "./address.ts";

interface Target extends Address {
  token?: string;
}

/** Without an address, the one run that this user has on this machine. */
export function findTarget(written?: string): Target {
  const listeners = localListeners();
  if (written === undefined) {
    if (listeners.length === 1) return listeners[0];
    if (listeners.length === 0) {
      throw new InputError("no run of yours listens on this machine: start one with --listen, or give --connect");
    }
    throw new InputError(
      `several runs are listening: choose with --connect among ${listeners.map(formatAddress).join(", ")}`,
    );
  }
  const address = parseAddress(written),
    isSame = (other: Address): boolean =>
      other.port === address.port &&
      (other.hostname === address.hostname || (address.hostname === "localhost" && isLoopback(other.hostname)));
  return listeners.find(isSame) ?? { ...address, token: Deno.env.get("AGAFLOW_TOKEN") };
}

/** Sends `body` if there is one, else only reads. */
export async function call<Result>(target: Target, path: string, body?: object): Promise<Result> {
  const post = body &&
    { method: "POST", headers: { authorization: `Bearer ${target.token ?? ""}` }, body: JSON.stringify(body) };
  const response = await fetch(`http://${formatAddress(target)}${path}`, { redirect: "error", ...post }).catch(() =>
    undefined
  );
  const result = await response?.json().catch(() => undefined);
  if (!result) throw new InputError(`no run answers at ${formatAddress(target)}`);
  if (!response!.ok) throw new InputError(result.error);
  return result;
}
