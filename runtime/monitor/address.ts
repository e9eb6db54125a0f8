// Where a run listens, and how the same user's clients on the same machine find it and its token.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { cacheFolder } from "../storage/cache.ts";
import { type Address, LOOPBACK } from "../storage/net/address.ts";

export interface Listener extends Address {
  token: string;
  pid: number;
}

const folder = (): string => join(cacheFolder(), "listeners");

/** Leaves a note that only this user can read, until the result is disposed. */
export function announce({ hostname, port }: Address, token: string): Disposable {
  const reachable = ["0.0.0.0", "::", "localhost"].includes(hostname) ? LOOPBACK : hostname;
  const listener: Listener = { hostname: reachable, port, token, pid: Deno.pid };
  const path = join(folder(), `${Deno.hostname()}-${Deno.pid}-${port}`);
  Deno.mkdirSync(folder(), { recursive: true, mode: 0o700 });
  Deno.writeTextFileSync(`${path}.part`, JSON.stringify(listener), { mode: 0o600 });
  Deno.renameSync(`${path}.part`, `${path}.json`);
  return { [Symbol.dispose]: () => Deno.removeSync(`${path}.json`) };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** This user's runs on this machine. A home folder may be shared by many machines. */
export function localListeners(): Listener[] {
  Deno.mkdirSync(folder(), { recursive: true, mode: 0o700 });
  return readdirSync(folder()).filter((name) => name.replace(/-\d+-\d+\.json$/, "") === Deno.hostname())
    .map((name): Listener => JSON.parse(Deno.readTextFileSync(join(folder(), name))))
    .filter(({ pid }) => isAlive(pid));
}
