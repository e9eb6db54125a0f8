// Where the cursor is in a topology, and what could be typed there. It goes by indentation, since text that is being
// typed is seldom valid YAML.
import type { Completion } from "@codemirror/autocomplete";
import type { ActorHelp, OptionHelp } from "./editing.ts";

const WIRING = {
  use: "Which actor it is.",
  from: "The actors that feed this one.",
  each: "Makes one actor for each value, which ${each} stands for.",
};

interface Block {
  name: string;
  use?: string;
  start: number;
  end: number;
}

function actorBlocks(text: string): Block[] {
  const section = /^actors:.*\n((?:[ \t#].*\n?|\n)*)/dm.exec(text), indent = /^ +(?=[^\s#])/m.exec(section?.[1] ?? "");
  if (!indent) return [];
  const blocks = section![1].matchAll(new RegExp(`^${indent}([^\\s#:]+):.*(?:\\n(?:${indent} .*| *#.*| *$))*`, "gm"));
  return [...blocks].map(({ 0: body, 1: name, index }) => {
    const start = section!.indices![1]![0] + index, use = /\buse: *["']?([^\s,}"']+)/.exec(body)?.[1];
    return { name, use, start, end: start + body.length };
  });
}

const blockAt = (text: string, at: number): Block | undefined =>
  actorBlocks(text).find(({ start, end }) => start <= at && at <= end);

export const useAt = (text: string, at: number): string | undefined => blockAt(text, at)?.use;

/** The key whose braces, or else whose indented lines, the end of `before` is in. */
function enclosingKey(before: string): string | undefined {
  const inBraces = /([\w-]+): *\[? *\{(?:[^{}]|\{[^{}]*\})*$/.exec(before.slice(before.lastIndexOf("\n") + 1));
  const lines = before.split("\n"), depth = (line: string): number => line.search(/\S|$/);
  return inBraces?.[1] ??
    lines.findLast((line) => line.trim() && depth(line) < depth(lines.at(-1)!))?.trim().replace(/:.*/, "");
}

const keyOf = (label: string, info: string, detail?: string): Completion => ({
  label,
  apply: `${label}: `,
  info,
  detail,
});

/** `at` is where the word begins. */
export function completionsAt(text: string, at: number, actors: ActorHelp[]): Completion[] {
  const block = blockAt(text, at), before = text.slice(block?.start, at);
  if (!block || !before.includes(":") || /(^|\s)#[^\n]*$/.test(before)) return [];
  const own = actors.find(({ use }) => use === block.use)?.options ?? [], parent = enclosingKey(before);
  if (!parent) return [];
  const inner = parent === block.name ? undefined : own.find(({ name }) => name === parent)?.options;
  const options: OptionHelp[] = inner ?? own, key = /([\w-]+): +(?:\[[^\]\n]*)?$/.exec(before)?.[1];
  if (key === "use") return actors.map(({ use, role, summary }) => ({ label: use, detail: role, info: summary }));
  if (key === "from") return actorBlocks(text).flatMap(({ name }) => name === block.name ? [] : { label: name });
  if (key) return options.find(({ name }) => name === key)?.words.map((label) => ({ label })) ?? [];
  if (!/[\n{,] *$/.test(before)) return [];
  return [
    ...options.map(({ name, description, kind, need }) => keyOf(name, description, `${kind}; ${need}`)),
    ...inner ? [] : Object.entries(WIRING).map(([name, description]) => keyOf(name, description)),
  ];
}
