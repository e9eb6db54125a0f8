// What has gone wrong in a run, what that means for each actor's output, and how to say it.
import type { Account } from "../adf/mod.ts";
import type { PlanNode } from "../topology/plan.ts";
import type { Failure } from "./protocol.ts";

export class Failures {
  /** Nodes that have failed without ending the run, and all that they feed. */
  readonly lost = new Set<number>();
  /** Whether one has ended the run. */
  fatal = false;
  #failures: Failure[] = [];
  #sources = new Map<number, { path: string; unit: string }>();

  constructor(
    private readonly nodes: PlanNode[],
    private readonly isolating: boolean[],
    private readonly warn: (text: string) => void,
  ) {}

  /** An optional actor's failure does not count. */
  get any(): boolean {
    return this.#failures.length > 0;
  }

  nameSource(source: number, path: string, unit: string): void {
    this.#sources.set(source, { path, unit });
  }

  /** Before the run has `begun`, there is no beam to protect. */
  add(failure: Failure, begun: boolean): void {
    const { node } = failure, { nodes, lost } = this, optional = node !== undefined && nodes[node].optional;
    if (!optional) this.#failures.push(failure);
    if (node === undefined || !(optional || (begun && this.isolating[node]))) return void (this.fatal = true);
    if (!optional) this.warn(`${this.#describe(failure)} (it is isolated, and the run goes on)`);
    // One process may take a whole `each` with it, and one warning is enough.
    else if (![...lost].some((other) => nodes[other].group === nodes[node].group)) {
      this.warn(`${this.#describe(failure)} (it is optional, so the run goes on)`);
    }
    this.#lose(node);
  }

  /** What an actor has lost does not end the run, but leaves all that it feeds incomplete. */
  addLosses(accounts: Account[]): void {
    accounts.forEach(({ lost = {} }, node) => {
      for (const [what, count] of Object.entries(lost)) {
        const failure = { node, message: `lost ${count}: ${what}`, progress: Infinity };
        if (!this.nodes[node].optional) this.#failures.push(failure);
        this.#lose(node);
      }
    });
  }

  /** The earliest in the data comes first. */
  describeAll(): { text: string; stack?: string }[] {
    const time = ({ timestamp, progress }: Failure): number => timestamp ?? progress;
    const position = ({ origin }: Failure): number => origin?.position ?? 0;
    return this.#failures
      .toSorted((a, b) => time(a) - time(b) || (a.node ?? 0) - (b.node ?? 0) || position(a) - position(b))
      .map((failure) => ({ text: this.#describe(failure), stack: failure.stack }));
  }

  #lose(node: number): void {
    const { nodes, lost } = this;
    lost.add(node);
    nodes.forEach(({ inputs }, later) => inputs.some((input) => lost.has(input)) && lost.add(later));
  }

  #describe({ node, subject = "a worker crashed", origin, timestamp, message }: Failure): string {
    const file = origin && this.#sources.get(origin.source);
    const place = [
      file?.path,
      file && `${file.unit} ${origin.position}`,
      timestamp !== undefined && `timestamp ${timestamp}`,
    ];
    const actor = node === undefined ? subject : this.nodes[node].name;
    return [actor, place.filter(Boolean).join(", "), message].filter(Boolean).join(": ");
  }
}
