// A sandbox's process, as the main thread sees it.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { type Access, joinAccess } from "../../sdk/access.ts";
import { InputError } from "../../adf/error.ts";
import { confinement, makeScratch, sandboxProgram, scratchParent } from "./program.ts";
import { printable } from "./printable.ts";
import { exchangeIn, socketIn, verdictIn } from "./warden.ts";

/** "end" is answered with how the process ended. After that, "renew" starts another, and is answered when it has. */
export type Order = "end" | "renew";

/** How a thread reaches a sandbox. The port takes orders. */
export interface SandboxLink {
  socket: string;
  exchange: string;
  port: MessagePort;
}

const LINES_AT_ONCE = 100;
const LINES_A_SECOND = 1;
/** Programs that a plugin has started may hold its output open. */
const LAST_OUTPUT_MS = 200;
/** V8's own limit ends a process with a stack dump, so it lies above the warden's. */
const HEAP_MARGIN_MB = 512;

/** Passes on what a plugin prints, up to a budget of lines that refills slowly. */
class Log {
  #budget = LINES_AT_ONCE;
  #refilled = performance.now();
  #warned = false;

  constructor(private readonly show: (line: string) => void) {}

  async drain(stream: ReadableStream<Uint8Array>): Promise<void> {
    for await (const chunk of stream) {
      const now = performance.now();
      this.#budget = Math.min(LINES_AT_ONCE, this.#budget + LINES_A_SECOND * (now - this.#refilled) / 1000);
      this.#refilled = now;
      if (this.#budget >= 1 || !this.#warned) new TextDecoder().decode(chunk).split("\n").forEach(this.#offer);
    }
  }

  #offer = (line: string): void => {
    if (line === "") return;
    if (this.#budget >= 1) return this.#budget--, this.show(printable(line));
    if (!this.#warned) this.show(`it prints too much; from here on only ${LINES_A_SECOND} line a second is shown`);
    this.#warned = true;
  };
}

interface Running {
  child: Deno.ChildProcess;
  output: Promise<unknown>;
  verdict?: Promise<string>;
}

export class SandboxProcess {
  readonly link: SandboxLink;
  #port: MessagePort;
  #running!: Running;
  #turn: Promise<unknown> = Promise.resolve();

  /** Resolves when it is listening. It has run none of a plugin's code by then. */
  static async start(access: Access, memoryBytes: number, log: (line: string) => void): Promise<SandboxProcess> {
    const above = access.write?.find((path) => `${scratchParent()}/`.startsWith(join(path, "/")));
    if (above) {
      throw new InputError(`a plugin cannot be granted ${above} to write to: sandboxes keep their settings there`);
    }
    const folder = await makeScratch();
    const own = { read: [folder], write: [folder], net: [`unix:${socketIn(folder)}`] };
    const { flags, env } = await confinement(joinAccess([access, own]), folder);
    const v8 = `--v8-flags=--no-liftoff,--max-old-space-size=${Math.ceil(memoryBytes / 1e6) + HEAP_MARGIN_MB}`;
    const command = new Deno.Command(Deno.execPath(), {
      args: ["run", "--unstable-worker-options", ...flags, v8, await sandboxProgram(), folder, String(memoryBytes)],
      // In a session of its own it has no terminal, and Ctrl-C leaves it to finish its frames.
      ...{ cwd: folder, clearEnv: true, env: { ...env, NO_COLOR: "1" }, detached: true },
      ...{ stdin: "piped", stdout: "piped", stderr: "piped" },
    });
    const process = new SandboxProcess(command, folder, new Log(log));
    if (await process.#spawn()) return process;
    throw new InputError(`a plugin's sandbox did not start: it ${await process.stop()}`);
  }

  private constructor(
    private readonly command: Deno.Command,
    private readonly folder: string,
    private readonly log: Log,
  ) {
    const { port1, port2 } = new MessageChannel();
    this.link = { socket: socketIn(folder), exchange: exchangeIn(folder), port: port2 };
    this.#port = port1;
    port1.onmessage = ({ data }: MessageEvent<Order>) => {
      this.#turn = this.#turn.then(async () =>
        port1.postMessage(await (data === "end" ? this.#end() : this.#spawn().catch(() => false)))
      );
    };
  }

  /** Ends it for good. Returns how it ended, as words to follow its name. */
  async stop(): Promise<string> {
    this.#port.onmessage = null;
    await this.#turn;
    const verdict = await this.#end();
    this.#port.close();
    rmSync(this.folder, { recursive: true, force: true });
    return verdict;
  }

  /** Returns whether it is listening. */
  async #spawn(): Promise<boolean> {
    for (const path of [socketIn, verdictIn]) rmSync(path(this.folder), { force: true });
    Deno.writeTextFileSync(exchangeIn(this.folder), "");
    const child = this.command.spawn(), reader = child.stdout.getReader(), { done } = await reader.read();
    reader.releaseLock();
    this.#running = { child, output: Promise.all([this.log.drain(child.stdout), this.log.drain(child.stderr)]) };
    return !done;
  }

  #end(): Promise<string> {
    return this.#running.verdict ??= this.#kill(this.#running);
  }

  async #kill({ child, output }: Running): Promise<string> {
    try {
      child.kill("SIGKILL");
    } catch {
      // It has ended already.
    }
    const { signal, code } = await child.status, verdict = verdictIn(this.folder);
    await Promise.race([output, delay(LAST_OUTPUT_MS)]);
    await child.stdin.close().catch(() => {});
    if (existsSync(verdict)) return printable(await Deno.readTextFile(verdict));
    return signal === "SIGKILL" ? "quit, or was killed" : `crashed with ${signal ?? `status ${code}`}`;
  }
}
