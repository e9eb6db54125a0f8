import { type Command, Option } from "commander";
import { example, print, printJson, requestOf, type TopologyFlags, withTopology } from "./common.ts";

async function graph(topology: string, flags: TopologyFlags & { format: string }): Promise<void> {
  const [{ builtInActors }, { outline }, { drawingOf, toDot, toMermaid }] = await Promise.all([
    import("./built_ins.ts"),
    import("../topology/planner.ts"),
    import("../topology/drawing.ts"),
  ]);
  const { nodes, types } = await outline(await requestOf(topology, flags), builtInActors());
  const drawing = drawingOf(nodes, types);
  if (flags.json) printJson(drawing);
  else print(flags.format === "dot" ? toDot(drawing) : toMermaid(drawing));
}

export function declare(program: Command): void {
  withTopology(program.command("graph").description("draw a topology as Mermaid or DOT text"))
    .addOption(
      new Option("--format <name>", "the language of the drawing").choices(["mermaid", "dot"]).default("mermaid"),
    )
    .option("--json", "print the actors and channels as JSON")
    .addHelpText("after", example("graph replay --format dot | dot -Tsvg > replay.svg"))
    .action(graph);
}
