// A topology as Mermaid or DOT text. All of an `each` make one box, so that 180 crystals stay readable.
import type { PlanNode } from "./plan.ts";

export interface Drawing {
  actors: { name: string; use: string; count: number }[];
  channels: { from: string; to: string; types: string[] }[];
}

/** `types` are the frame types known to leave each node. */
export function drawingOf(nodes: PlanNode[], types: string[][]): Drawing {
  const groups = Map.groupBy(nodes.filter(({ actor }) => actor), ({ group }) => group);
  const pastSplit = (input: number): number => nodes[input].actor ? input : nodes[input].inputs[0];
  const channels = new Map<string, Drawing["channels"][number]>();
  for (const [to, members] of groups) {
    for (const input of members.flatMap(({ inputs }) => inputs.map(pastSplit))) {
      const from = nodes[input].group;
      channels.set(`${from} ${to}`, { from, to, types: types[input] });
    }
  }
  return {
    actors: [...groups].map(([name, members]) => ({ name, use: members[0].use, count: members.length })),
    channels: [...channels.values()],
  };
}

const caption = ({ use, count }: Drawing["actors"][number]): string => count > 1 ? `${use} × ${count}` : use;

export function toMermaid({ actors, channels }: Drawing): string {
  // Numbered ids, since Mermaid keeps words such as "end" and "graph" for itself.
  const id = (name: string): string => `n${actors.findIndex((actor) => actor.name === name)}`;
  const escape = (text: string): string => text.replace(/["#<>&]/g, (character) => `#${character.charCodeAt(0)};`);
  return [
    "flowchart LR",
    ...actors.map((actor) => `  ${id(actor.name)}["${escape(actor.name)}<br>${escape(caption(actor))}"]`),
    ...channels.map(({ from, to, types }) =>
      `  ${id(from)} -->${types.length > 0 ? `|"${types.map(escape).join("<br>")}"|` : ""} ${id(to)}`
    ),
  ].join("\n");
}

export function toDot({ actors, channels }: Drawing): string {
  const quote = (...lines: string[]): string => JSON.stringify(lines.join("\n"));
  return [
    "digraph topology {",
    "  rankdir=LR;",
    "  node [shape=box];",
    ...actors.map((actor) => `  ${quote(actor.name)} [label=${quote(actor.name, caption(actor))}];`),
    ...channels.map(({ from, to, types }) => `  ${quote(from)} -> ${quote(to)} [label=${quote(...types)}];`),
    "}",
  ].join("\n");
}
