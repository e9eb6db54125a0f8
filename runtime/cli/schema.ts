import type { Command } from "commander";
import { example, printJson } from "./common.ts";

async function schema(): Promise<void> {
  const [{ builtInActors }, { topologySchema }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/schema.ts"),
  ]);
  printJson(topologySchema(await builtInActors().manifests()));
}

export function declare(program: Command): void {
  program.command("schema").description("print the JSON Schema of topology files, for editors")
    .addHelpText("after", example("schema > topology.schema.json"))
    .action(schema);
}
