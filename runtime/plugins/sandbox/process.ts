// A sandbox's process, as the main thread sees it.
import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { type Access, joinAccess } from "../../sdk/access.ts";
import { InputError } from "../../adf/error.ts";
import { confinement, sandboxProgram } from "./program.ts";
import { printable } from "./printable.ts";
import { socketIn, verdictIn } from "./warden.ts";

/** How a thread reaches a sandbox. Any message on the port ends the process, and is answered with why it ended. */
export interface SandboxLink {
  socket: string;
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

export class SandboxProcess {
  readonly link: SandboxLink;
  #port: MessagePort;
  #output: Promise<unknown>;
  #stopped?: Promise<string>;

  /** Resolves when it is listening. It has run none of a plugin's code by then. */
  static async start(access: Access, memoryBytes: number, log: (line: string) => void): Promise<SandboxProcess> {
    const folder = await Deno.realPath(await Deno.makeTempDir({ prefix: "agaflow-" }));
    const own = { read: [folder], write: [folder], net: [`unix:${socketIn(folder)}`] };
    const { flags, env } = await confinement(joinAccess([access, own]), folder);
    const v8 = `--v8-flags=--no-liftoff,--max-old-space-size=${Math.ceil(memoryBytes / 1e6) + HEAP_MARGIN_MB}`;
    const child = new Deno.Command(Deno.execPath(), {
      args: [
        "run",
        "--quiet",
        "--unstable-worker-options",
        ...flags,
        v8,
        await sandboxProgram(),
        folder,
        String(memoryBytes),
      ],
      // In a session of its own it has no terminal, and Ctrl-C leaves it to finish its frames.
      ...{ cwd: folder, clearEnv: true, env: { ...env, NO_COLOR: "1" }, detached: true },
      ...{ stdin: "piped", stdout: "piped", stderr: "piped" },
    }).spawn();
    const reader = child.stdout.getReader(), { done } = await reader.read();
    reader.releaseLock();
    const process = new SandboxProcess(child, folder, new Log(log));
    if (done) throw new InputError(`a plugin's sandbox did not start: it ${await process.stop()}`);
    return process;
  }

  private constructor(private readonly child: Deno.ChildProcess, private readonly folder: string, log: Log) {
    const { port1, port2 } = new MessageChannel();
    this.link = { socket: socketIn(folder), port: port2 };
    this.#port = port1;
    port1.onmessage = async () => port1.postMessage(await this.#end());
    this.#output = Promise.all([log.drain(child.stdout), log.drain(child.stderr)]);
  }

  /** Returns how it ended, as words to follow its name. */
  async stop(): Promise<string> {
    const verdict = await this.#end();
    this.#port.close();
    return verdict;
  }

  #end(): Promise<string> {
    return this.#stopped ??= this.#kill();
  }

  async #kill(): Promise<string> {
    const { child, folder } = this;
    try {
      child.kill("SIGKILL");
    } catch {
      // It has ended already.
    }
    const { signal, code } = await child.status;
    await Promise.race([this.#output, delay(LAST_OUTPUT_MS)]);
    const verdict = existsSync(verdictIn(folder)) ? printable(await Deno.readTextFile(verdictIn(folder))) : undefined;
    await Deno.remove(folder, { recursive: true }).catch(() => {});
    await child.stdin.close().catch(() => {});
    return verdict ?? (signal === "SIGKILL" ? "quit, or was killed" : `crashed with ${signal ?? `status ${code}`}`);
  }
}
