import type { Command } from "commander";
import { sum } from "../../kernels/common/statistics.ts";
import { InputError } from "../adf/error.ts";
import type { Access } from "../sdk/access.ts";
import { formatCount } from "../sdk/format.ts";
import type { Plan, PluginIdentity } from "../topology/plan.ts";
import type { TrustedActors } from "./built_ins.ts";
import { example, formatTable, print, printJson, requestOf, type TopologyFlags, warn, withRunFlags } from "./common.ts";

const THREAD_BYTES = 30e6;

/** The most that a run may hold, in bytes by use. */
async function estimateMemory(
  { nodes }: Plan,
  actors: TrustedActors,
  workers: number,
): Promise<Record<string, number>> {
  const { bufferCount, DEFAULT_LIMITS, place } = await import("../engine/placement.ts");
  const placement = place(nodes, workers, DEFAULT_LIMITS.capacity), counted = new Set<string>();
  const memory: Record<string, number> = {
    threads: (placement.threads + 1) * THREAD_BYTES,
    batches: bufferCount(placement, DEFAULT_LIMITS.capacity) * placement.batchBytes,
  };
  for (const { thread, steps } of placement.stages) {
    for (const { use, group, options, sandbox } of steps.flatMap((step) => step === "primer" ? [] : nodes[step])) {
      const held = sandbox ? { [group]: sandbox.memory } : await (await actors.actor(use)).memory?.(options);
      for (const [name, bytes] of Object.entries(held ?? {})) {
        if (!counted.has(`${thread} ${name}`)) memory[group] = (memory[group] ?? 0) + bytes;
        counted.add(`${thread} ${name}`);
      }
    }
  }
  return memory;
}

type PluginUse = PluginIdentity & { actor: string; access: Access };

async function pluginsOf({ nodes }: Plan): Promise<PluginUse[]> {
  const [{ joinAccess }, { accessOf }] = await Promise.all([
    import("../sdk/access.ts"),
    import("../topology/sandboxing.ts"),
  ]);
  const groups = Map.groupBy(nodes.filter(({ sandbox }) => sandbox), ({ group, use }) => `${group} ${use}`);
  return [...groups.values()].map((members) => (
    { actor: members[0].group, ...members[0].actor!.plugin!, access: joinAccess(members.map(accessOf)) }
  ));
}

function describePlugin({ actor, name, version, access }: PluginUse): string {
  const lines = Object.entries(access).flatMap(([capability, targets]) =>
    targets.map((target) => `\n  ${capability} ${target}`)
  );
  return `${actor} is the plugin ${name}@${version}. It may touch${
    lines.length > 0 ? `:${lines.join("")}` : " nothing but its frames."
  }`;
}

/** Throws for the first fault that an actor finds, and returns the actors' warnings. */
async function checkActors({ nodes }: Plan): Promise<string[]> {
  const [{ DEFAULT_LIMITS, place }, { Starter }] = await Promise.all([
    import("../engine/placement.ts"),
    import("../engine/starter.ts"),
  ]);
  const warnings = new Set<string>(), placement = place(nodes, 0, DEFAULT_LIMITS.capacity);
  const starter = await Starter.load(
    { nodes, placement, sandboxes: [], run: { number: 1, live: false, actors: [] } },
    (notice) => {
      if (notice.kind === "warning") warnings.add(`${nodes[notice.node].group}: ${notice.message}`);
    },
  );
  for (const [node, { name }] of nodes.entries()) {
    await starter.check(node).catch((error) => {
      throw error instanceof InputError ? new InputError(`${name}: ${error.message}`) : error;
    });
  }
  return [...warnings];
}

async function validate(topology: string, flags: TopologyFlags): Promise<void> {
  const [{ builtInActors }, { makePlan }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/planner.ts"),
  ]);
  const actors = builtInActors(), plan = await makePlan(await requestOf(topology, flags), actors);
  const memory = await estimateMemory(plan, actors, flags.workers),
    count = plan.nodes.filter(({ actor }) => actor).length;
  const memoryBytes = sum(Object.values(memory)), plugins = await pluginsOf(plan);
  const { outputs } = plan, warnings = [...plan.warnings ?? [], ...await checkActors(plan)];
  if (flags.json) return printJson({ valid: true, actors: count, outputs, memoryBytes, memory, plugins, warnings });
  for (const text of warnings) warn(text);
  // A plugin's figure is the limit of its sandboxes, which is far above what most take.
  const isLimit = (use: string): boolean => plugins.some(({ actor }) => actor === use), uses = Object.entries(memory);
  const needed = formatCount(sum(uses.map(([use, bytes]) => isLimit(use) ? 0 : bytes)) / 1e6);
  const beside = plugins.length > 0 ? ", and what its plugins take" : "";
  print(`${topology} is valid: ${count} actors. With --workers ${flags.workers} it needs about ${needed} MB${beside}:`);
  print(formatTable(uses.map(([use, bytes]) => [`  ${use}`, bytes / 1e6, isLimit(use) ? "MB at most" : "MB"])));
  for (const plugin of plugins) print(describePlugin(plugin));
}

export function declare(program: Command): void {
  withRunFlags(program.command("validate").description("check a topology and estimate its memory, without running it"))
    .option("--json", "print JSON")
    .addHelpText("after", example("validate my-topology.yaml --set data=/data/run_0042"))
    .action(validate);
}
