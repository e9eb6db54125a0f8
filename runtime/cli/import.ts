import type { Command } from "commander";
import { collect, example, print, printJson, warn, writeOut } from "./common.ts";

interface Flags {
  output?: string;
  set?: string[];
  force?: boolean;
  json?: boolean;
}

async function importFemul(file: string, { output, set = [], force, json }: Flags): Promise<void> {
  const [{ readFemul }, { formatTranslation }, { Paths }, { writeOutputFile }, { checkedOutput }] = await Promise.all([
    import("../topology/document.ts"),
    import("../topology/femul/yaml.ts"),
    import("../topology/paths.ts"),
    import("../storage/output_file.ts"),
    import("./outputs.ts"),
  ]);
  const paths = new Paths(Deno.cwd());
  paths.inputPath(file, Deno.cwd());
  const path = checkedOutput(paths, { output, force });
  const translated = readFemul(file, set, Deno.cwd()),
    text = formatTranslation(translated, output ?? "topology.yaml", file);
  const { warnings } = translated, lacks = translated.lack?.split("\n") ?? [];
  if (path) await writeOutputFile(path, text);
  if (json) return printJson({ output, topology: text, warnings, lacks });
  for (const warning of [...warnings, ...lacks]) warn(warning);
  if (output === undefined) writeOut(text);
  else print(`Wrote ${output}${lacks.length > 0 ? ", which cannot run until it has what the warnings ask for" : ""}.`);
}

export function declare(program: Command): void {
  program.command("import").description("turn another program's topology into one of ours")
    .command("femul").description("turn a femul topology and its Conf folder into a YAML topology")
    .argument("<topology>", "a femul topology, such as Topology.conf")
    .option("-o, --output <file>", "the file to write (default: standard output)")
    .option("--set <name=value>", "set root, conf, crystals, traces or basis; may be repeated", collect)
    .option("--force", "replace the file if it exists")
    .option("--json", "print the topology and the warnings as JSON")
    .addHelpText("after", example("import femul run_0267/Topology.conf -o replay.yaml"))
    .action(importFemul);
}
