import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { type Command, Option } from "commander";
import { InputError } from "../adf/error.ts";
import type { PluginPackage } from "../plugins/package.ts";
import type { Language } from "../plugins/scaffold.ts";
import { concerning } from "../sdk/errors.ts";
import type { Manifest } from "../sdk/manifest.ts";
import { example, EXIT, print, printJson, requestOf, type TopologyFlags, withTopology } from "./common.ts";

const forPlugin = <Result>(path: string, work: (path: string) => Promise<Result>): Promise<Result> =>
  concerning(`the plugin ${path}`, () => work(resolve(path)));

async function build(folder: string): Promise<void> {
  await forPlugin(folder, (await import("../plugins/scaffold.ts")).prepare);
}

async function create(folder: string, { name, kernel }: { name?: string; kernel?: Language }): Promise<void> {
  (await import("../plugins/scaffold.ts")).createPlugin(resolve(folder), name, kernel);
  print(`Made ${folder}. The actor is in mod.ts.`);
  await build(folder).catch((error) => {
    throw error instanceof InputError
      ? new InputError(`${error.message}. Then run agaflow plugin build ${folder}`)
      : error;
  });
  print(`Try it:\n  agaflow plugin test ${folder}\n  agaflow run ${join(folder, "topology.yaml")}`);
}

async function test(folder: string): Promise<void> {
  const passed = await forPlugin(folder, (await import("../plugins/run_tests.ts")).runTests);
  Deno.exitCode = passed ? EXIT.complete : EXIT.incomplete;
}

export async function checkedPackage(path: string): Promise<PluginPackage & { manifest: Manifest }> {
  const [{ packageAt }, { checkManifest }] = await Promise.all([
    import("../plugins/resolve.ts"),
    import("../plugins/manifest.ts"),
  ]);
  return await forPlugin(path, async (full) => {
    const plugin = await packageAt(full);
    return { ...plugin, manifest: checkManifest(plugin.manifest) };
  });
}

async function pack(folder: string, flags: { out: string; force?: boolean; json?: boolean }): Promise<void> {
  const { writeOutputFile } = await import("../storage/output_file.ts");
  const { name, version, hash, archive } = await checkedPackage(folder);
  const file = join(flags.out, `${name.replace("@", "").replace("/", "-")}-${version}.tgz`);
  if (existsSync(file) && !flags.force) throw new InputError(`${file} exists. Replace it with --force.`);
  await writeOutputFile(file, archive);
  if (flags.json) printJson({ name, version, hash, file });
  else print(`Wrote ${file}\n${hash}`);
}

async function publish(path: string, flags: { registry: string; json?: boolean }): Promise<void> {
  const { openRegistry, publish } = await import("../plugins/registry.ts");
  const registry = openRegistry(flags.registry, Deno.cwd()), plugin = await checkedPackage(path);
  const { name, version, hash } = plugin;
  await publish(plugin, registry);
  if (flags.json) printJson({ name, version, hash, registry: registry.place });
  else print(`Published ${name}@${version} to ${registry.place}\n${hash}`);
}

async function update(topology: string, flags: TopologyFlags): Promise<void> {
  const [{ builtInActors }, { outline }, { resolvePlugin }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/planner.ts"),
    import("../plugins/resolve.ts"),
  ]);
  const library = builtInActors();
  library.plugin = (use, sources) => resolvePlugin(use, sources, true);
  const { nodes } = await outline(await requestOf(topology, flags), library);
  const lines = new Set(nodes.flatMap(({ use, actor }) => actor?.plugin ? `${use} is ${actor.plugin.version}` : []));
  print(lines.size > 0 ? [...lines].join("\n") : `${topology} uses no plugins.`);
}

export function declare(program: Command): void {
  const plugin = program.command("plugin").description("write, test and publish actors of your own");
  const command = (name: string, description: string, ...examples: string[]): Command =>
    plugin.command(name).description(description).addHelpText("after", example(...examples));
  const FOLDER = ["[folder]", "the plugin's folder", "."] as const;

  command("new", "make a working plugin to start from", "plugin new core-gate --name @lab/core-gate")
    .argument("<folder>", "a new or empty folder")
    .option("--name <name>", "the package's name (default: the folder's)")
    .addOption(new Option("--kernel <language>", "add a SIMD kernel").choices(["assemblyscript", "rust"]))
    .action(create);
  command(
    "build",
    "give editors the SDK's types, and build Rust kernels, which runs cargo outside the sandbox",
    "plugin build core-gate",
  )
    .argument(...FOLDER).action(build);
  command("test", "run a plugin's *_test.ts files, in the sandbox", "plugin test core-gate")
    .argument(...FOLDER).action(test);
  command("pack", "make a plugin's npm package", "plugin pack core-gate --out packages")
    .argument(...FOLDER)
    .option("--out <folder>", "where the .tgz goes", ".")
    .option("--force", "replace it if it exists")
    .option("--json", "print JSON")
    .action(pack);
  command("publish", "send a plugin to a registry", "plugin publish core-gate --registry /data/plugins")
    .argument("[plugin]", "the plugin's folder, or its .tgz", ".")
    .requiredOption("--registry <place>", "the URL of an npm registry, or a folder")
    .option("--json", "print JSON")
    .action(publish);
  withTopology(
    command("update", "pin a topology's plugins to the newest versions that it allows", "plugin update replay.yaml"),
  )
    .action(update);
}
