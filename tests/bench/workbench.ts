// A scratch folder in which benchmarks run the real command, and what they measure of it.
import { join } from "node:path";
import type { RunReport } from "../../runtime/cli/run_report.ts";
import type { Figures } from "../../actors/report/figures.ts";
import { DENO_RUN, MAIN, ROOT } from "../support/programs.ts";

export interface Row {
  figure: string;
  value: number;
  unit: string;
  /** What the project promises, if anything. */
  atLeast?: number;
  atMost?: number;
}

export interface Timing {
  /** From the command's start to its end. */
  seconds: number;
  /** Of all its threads. */
  cpuSeconds: number;
  peakMegabytes: number;
  stdout: string;
}

export type Actors = Record<string, Record<string, unknown>>;

export class Workbench implements Disposable {
  readonly folder: string = Deno.makeTempDirSync({ prefix: "agaflow-bench-" });

  #env: Record<string, string> = {};

  /** From now on, as on a fresh machine. */
  useOwnCache(): void {
    this.#env.AGAFLOW_CACHE = Deno.makeTempDirSync({ dir: this.folder });
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  sizeOf(name: string): number {
    return Deno.statSync(this.path(name)).size;
  }

  writeTopology(name: string, actors: Actors): void {
    Deno.writeTextFileSync(this.path(name), JSON.stringify({ actors }));
  }

  async agaflow(args: string[], onStart?: (child: Deno.ChildProcess) => void): Promise<Timing> {
    const usage = this.path("usage.json"), start = performance.now();
    const child = new Deno.Command(Deno.execPath(), {
      args: [
        ...DENO_RUN,
        "--preload",
        join(ROOT, "tests/bench/save_usage.ts"),
        MAIN,
        ...args,
      ],
      cwd: this.folder,
      env: { ...this.#env, BENCH_USAGE_FILE: usage },
      ...{ stdin: "null", stdout: "piped", stderr: "piped" },
    }).spawn();
    onStart?.(child);
    const { code, stdout, stderr } = await child.output();
    const seconds = (performance.now() - start) / 1000, text = new TextDecoder();
    if (code !== 0) throw new Error(`agaflow ${args.join(" ")} gave status ${code}:\n${text.decode(stderr)}`);
    const { userCPUTime, systemCPUTime, peakKibibytes } = JSON.parse(Deno.readTextFileSync(usage));
    return {
      seconds,
      cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
      peakMegabytes: peakKibibytes * 1024 / 1e6,
      stdout: text.decode(stdout),
    };
  }

  async run(actors: Actors, workers = 1): Promise<Timing & { report: RunReport }> {
    this.writeTopology("bench.json", actors);
    const timing = await this.agaflow(["run", "bench.json", "--workers", String(workers), "--force", "--json"]);
    return { ...timing, report: JSON.parse(timing.stdout) };
  }

  /**
   * Frames a second into (or out of) `actor`, start-up taken off: a long run minus a short one, each the best of three.
   * One worker is charged the greater of wall and CPU time, so that helper threads are not free.
   */
  async rate(actor: string, short: Actors, long: Actors, workers = 1): Promise<number> {
    const results = [];
    for (const actors of [short, long]) {
      let best = Infinity, frames = 0;
      for (let round = 0; round < 3; round++) {
        const { seconds, cpuSeconds, report: { totals: { [actor]: account } } } = await this.run(actors, workers);
        best = Math.min(best, workers === 1 ? Math.max(seconds, cpuSeconds) : seconds);
        frames = account.in || account.out;
      }
      results.push({ best, frames });
    }
    return (results[1].frames - results[0].frames) / (results[1].best - results[0].best);
  }

  /** Writes `copies` of a file end to end. */
  repeat(name: string, copies: number, as: string): void {
    const bytes = Deno.readFileSync(this.path(name));
    for (let copy = 0; copy < copies; copy++) Deno.writeFileSync(this.path(as), bytes, { append: copy > 0 });
    using file = Deno.openSync(this.path(as), { write: true });
    file.syncSync();
  }

  /** Likewise, as many as make at least `bytes`. */
  repeatTo(name: string, bytes: number, as: string): void {
    this.repeat(name, Math.ceil(bytes / this.sizeOf(name)), as);
  }

  /** New names for a file, which make a long input that takes no more of the disk. */
  links(name: string, count: number): string[] {
    const links = Array.from({ length: count }, () => `link-${crypto.randomUUID()}-of-${name}`);
    for (const link of links) Deno.linkSync(this.path(name), this.path(link));
    return links;
  }

  /** The numbers in a page of the report actor. */
  truthIn(page: string): NonNullable<Figures["truth"]> {
    const [, json] = /<script id="figures"[^>]*>(.*?)<\/script>/s.exec(Deno.readTextFileSync(this.path(page)))!;
    return JSON.parse(json).truth;
  }

  [Symbol.dispose](): void {
    Deno.removeSync(this.folder, { recursive: true });
  }
}

export async function bestOfThree(run: () => Promise<Timing>): Promise<Timing> {
  return [await run(), await run(), await run()].reduce((best, next) => next.seconds < best.seconds ? next : best);
}

/** Joins actors in a row; the names are the keys. */
export function chain(actors: Actors): Actors {
  const names = Object.keys(actors);
  return Object.fromEntries(
    names.map((name, index) => [name, index > 0 ? { from: names[index - 1], ...actors[name] } : actors[name]]),
  );
}

export const read = (files: string | string[]): Actors[string] => ({ use: "adf-reader", files });
export const save = (file: string): Actors[string] => ({ use: "adf-writer", file });
