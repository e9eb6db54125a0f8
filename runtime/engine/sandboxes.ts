// The processes of a run's plugins. All of an `each` that were placed on one thread share one.
import type { SandboxLink, SandboxProcess } from "../plugins/sandbox/process.ts";
import { joinAccess } from "../sdk/access.ts";
import type { PlanNode } from "../topology/plan.ts";
import { accessOf } from "../topology/sandboxing.ts";
import { nodesOn, type Placement } from "./placement.ts";

export interface SandboxedNodes extends SandboxLink {
  nodes: number[];
}

export class Sandboxes {
  #processes: SandboxProcess[] = [];

  constructor(private readonly nodes: PlanNode[], private readonly log: (line: string) => void) {}

  /** The main thread starts them, so that no worker needs the right to run programs. */
  async start(placement: Placement, thread: number): Promise<SandboxedNodes[]> {
    const plugins = nodesOn(placement, thread).filter((node) => this.nodes[node].actor!.plugin), started = [];
    const keyOf = ({ group, actor }: PlanNode): string => `${group} ${actor!.plugin!.hash}`;
    for (const nodes of Map.groupBy(plugins, (node) => keyOf(this.nodes[node])).values()) {
      const { SandboxProcess } = await import("../plugins/sandbox/process.ts"),
        { group, sandbox } = this.nodes[nodes[0]];
      const access = joinAccess(nodes.map((node) => accessOf(this.nodes[node])));
      const process = await SandboxProcess.start(access, sandbox!.memory, (line) => this.log(`${group}: ${line}`));
      this.#processes.push(process);
      started.push({ ...process.link, nodes });
    }
    return started;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#processes.map((process) => process.stop()));
  }
}
