// A NATS server and agents, on loopback or in network namespaces of their own.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { COMMAND, findProgram } from "./programs.ts";

/** CI skips nothing. */
const mayLack = !Deno.env.get("CI");
export const lacksNats: boolean = mayLack && !findProgram("nats-server");
export const lacksOpenssl: boolean = mayLack && !findProgram("openssl");
export const lacksNamespaces: boolean = lacksNats || (mayLack && !(findProgram("ip") && Deno.uid() === 0));

/** The server and the run are on the first. */
const HOSTS = ["home", "a", "b"];
const addressOf = (host: string): string => `10.77.0.${1 + HOSTS.indexOf(host)}`;

function ip(line: string): void {
  const { success, stderr } = new Deno.Command("ip", { args: line.split(" ") }).outputSync();
  if (!success) throw new Error(`ip ${line}: ${new TextDecoder().decode(stderr)}`);
}

export class Process {
  readonly child: Deno.ChildProcess;
  readonly ended: Promise<{ code: number; stdout: string; stderr: string }>;
  stderr = "";
  running = true;

  constructor([program, ...args]: string[], options: Deno.CommandOptions) {
    const piped = { stdin: "piped", stdout: "piped", stderr: "piped" } as const;
    const child = this.child = new Deno.Command(program, { args, ...piped, ...options }).spawn();
    const stdout = new Response(child.stdout).text();
    this.ended = (async () => {
      for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) this.stderr += text;
      const { code } = await child.status;
      this.running = false;
      if (!child.stdin.locked) await child.stdin.close().catch(() => {});
      return { code, stdout: await stdout, stderr: this.stderr };
    })();
  }

  /** Waits until it has printed that. */
  async says(pattern: RegExp): Promise<RegExpExecArray> {
    for (const deadline = performance.now() + 120_000;; await sleep(10)) {
      const found = pattern.exec(this.stderr);
      if (found) return found;
      if (!this.running || performance.now() > deadline) throw new Error(`It never said ${pattern}:\n${this.stderr}`);
    }
  }

  async kill(signal: Deno.Signal = "SIGKILL"): Promise<number> {
    try {
      this.child.kill(signal);
    } catch { /* It has ended already. */ }
    return (await this.ended).code;
  }
}

export class TestCluster implements AsyncDisposable {
  server!: Process;
  readonly agents: Record<string, Process> = {};
  /** For the processes that are started from now on. */
  env: Record<string, string> = {};
  #processes: Process[] = [];
  #name = `agaflow-${crypto.randomUUID().slice(0, 8)}`;
  #namespaces: string[] = [];
  #port = "-1";

  /** Processes start in `folder`. If `isolated`, each host has a namespace, with a veth pair to a bridge in the first. */
  constructor(private readonly folder: string, private readonly isolated: boolean) {}

  get url(): string {
    return `nats://${this.#address}:${this.#port}`;
  }

  get #address(): string {
    return this.isolated ? addressOf("home") : "127.0.0.1";
  }

  /** A second start takes the port of the first. */
  async startServer(...args: string[]): Promise<void> {
    if (this.isolated && this.#namespaces.length === 0) this.#wire();
    const store = ["-js", "-sd", join(this.folder, "jetstream")];
    this.server = this.spawn("home", ["nats-server", "-a", this.#address, "-p", this.#port, ...store, ...args]);
    [, this.#port] = await this.server.says(/client connections on [\d.]+:(\d+).*Server is ready/s);
  }

  async startAgent(name: string, ...args: string[]): Promise<void> {
    const flags = ["--nats", this.url, "--name", name, "--workers", "1", ...args];
    await (this.agents[name] = this.agaflow(name, "agent", ...flags)).says(/has joined/);
  }

  /** The server, and the agents a and b. */
  async start(...agentArgs: string[]): Promise<void> {
    await this.startServer();
    await Promise.all(HOSTS.slice(1).map((name) => this.startAgent(name, ...agentArgs)));
  }

  run(...args: string[]): Process {
    const { length } = Object.values(this.agents).filter(({ running }) => running);
    return this.agaflow("home", "run", "--nats", this.url, "--agents", String(length), ...args);
  }

  agaflow(host: string, ...args: string[]): Process {
    return this.spawn(host, [Deno.execPath(), ...COMMAND, ...args]);
  }

  spawn(host: string, command: string[]): Process {
    const inside = this.isolated ? ["ip", "netns", "exec", `${this.#name}-${host}`] : [];
    const process = new Process([...inside, ...command], { cwd: this.folder, env: { NO_COLOR: "1", ...this.env } });
    this.#processes.push(process);
    return process;
  }

  /** Off the bridge, a host's packets vanish, and no error tells it so. */
  setLink(host: string, up: boolean): void {
    ip(`-n ${this.#name}-home link set dev to-${host} ${up ? "master bridge0" : "nomaster"}`);
  }

  /** What a host has sent and received. */
  bytesOver(host: string): number {
    const args = ["-n", `${this.#name}-${host}`, "-json", "-stats", "link", "show", "dev", "eth0"];
    const [{ stats64 }] = JSON.parse(new TextDecoder().decode(new Deno.Command("ip", { args }).outputSync().stdout));
    return stats64.rx.bytes + stats64.tx.bytes;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#processes.map((process) => process.kill()));
    for (const namespace of this.#namespaces.splice(0)) ip(`netns delete ${namespace}`);
  }

  #wire(): void {
    const home = `${this.#name}-home`;
    for (const host of HOSTS) {
      const namespace = `${this.#name}-${host}`, device = namespace === home ? "bridge0" : "eth0";
      ip(`netns add ${namespace}`);
      this.#namespaces.push(namespace);
      // A bridge would take a port's address, and change it when that port leaves.
      if (namespace === home) ip(`-n ${home} link add name bridge0 address 02:00:00:00:00:01 type bridge`);
      else {
        ip(`-n ${home} link add name to-${host} type veth peer name eth0 netns ${namespace}`);
        ip(`-n ${home} link set dev to-${host} master bridge0 up`);
      }
      ip(`-n ${namespace} address add ${addressOf(host)}/24 dev ${device}`);
      for (const name of [device, "lo"]) ip(`-n ${namespace} link set dev ${name} up`);
    }
  }
}
