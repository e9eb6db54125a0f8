// A plugin for the lab. On this side it runs as in any topology: in the sandbox, granted nothing.
import { join, resolve } from "node:path";
import { InputError } from "../../adf/error.ts";
import { Run } from "../../engine/run.ts";
import { storedPackage } from "../../plugins/package.ts";
import { resolvePlugin } from "../../plugins/resolve.ts";
import { type Setting, settingOf } from "../../sdk/setting.ts";
import { makePlan } from "../../topology/planner.ts";
import type { LabPlugin, PluginAbout } from "../../web/site.ts";
import { builtInActors } from "../built_ins.ts";

export interface PluginFlags {
  registry?: string;
  set?: string[];
}

async function inScratchFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await Deno.makeTempDir({ prefix: "agaflow-lab-" });
  return await work(folder).finally(() => Deno.remove(folder, { recursive: true }));
}

async function run(
  { manifest, options }: PluginAbout,
  archive: Uint8Array,
  input: Uint8Array,
  folder: string,
): Promise<Uint8Array> {
  const actors = {
    read: { use: "adf-reader", files: "in.adf" },
    plugin: { ...options, use: "./plugin.tgz", from: "read" },
    ...manifest.role !== "consumer" && { save: { use: "adf-writer", from: "plugin", file: "out.adf" } },
  };
  await Deno.writeTextFile(join(folder, "lab.yaml"), JSON.stringify({ actors }));
  await Deno.writeFile(join(folder, "plugin.tgz"), archive);
  await Deno.writeFile(join(folder, "in.adf"), input);
  const plan = await makePlan({ file: "lab.yaml", workingFolder: folder }, builtInActors());
  const { complete, failures } = await new Run(plan, { workers: 0 }).execute();
  if (!complete) throw new InputError(failures[0]?.text ?? "the plugin's run is not complete");
  return actors.save ? await Deno.readFile(join(folder, "out.adf")) : new Uint8Array();
}

/** Only the plugin's own options pass: a topology's keys, such as a grant, do not. */
function readSets(sets: string[], known: string[]): Record<string, string> {
  return Object.fromEntries(sets.map((set) => {
    const [, name, value] = /^([^=]*)=(.*)$/s.exec(set) ?? [];
    if (known.includes(name)) return [name, value];
    throw new InputError(`--set ${set}: write option=value. The plugin's options: ${known.join(", ") || "none"}`);
  }));
}

export async function loadPlugin(use: string, { registry, set = [] }: PluginFlags): Promise<LabPlugin> {
  const given = (text: string): Setting => settingOf(text, "--plugin", Deno.cwd());
  const { plugin, manifest } = await inScratchFolder((folder) =>
    resolvePlugin(given(registry ? use : resolve(use)), {
      file: join(folder, "lab.yaml"),
      registry: registry ? given(registry) : undefined,
    })
  );
  if (manifest.role === "producer") {
    throw new InputError(`${plugin!.name} is a producer, and the lab runs only plugins that take frames`);
  }
  const about = { ...plugin!, manifest, options: readSets(set, Object.keys(manifest.options)) };
  const { code, kernels, archive } = (await storedPackage(about.hash))!;
  return { about, code, kernels, runInSandbox: (input) => inScratchFolder((at) => run(about, archive, input, at)) };
}
