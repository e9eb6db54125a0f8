// An actor's declaration in words: for a terminal, the reference and the dashboard's editor.
import type { Manifest } from "../../sdk/manifest.ts";
import type { OptionSpec } from "../../sdk/options.ts";
import type { OptionHelp } from "../../web/dashboard/editing.ts";

function kindOf(spec: OptionSpec): string {
  switch (spec.kind) {
    case "quantity":
      return spec.dimension;
    case "choice":
      return spec.choices.join(" | ");
    case "inputPath":
      return ["path", ...spec.words].join(" | ");
    case "list":
      return `${spec.length ?? "list of"} ${kindOf(spec.item)}`;
    case "table":
    case "byInput":
      return `${kindOf(spec.item)} by ${spec.kind === "table" ? "name" : "input"}`;
    default:
      return spec.kind.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  }
}

export function helpOf(options: Record<string, OptionSpec>): OptionHelp[] {
  return Object.entries(options).map(([name, spec]) => {
    const given = typeof spec.default === "object" ? JSON.stringify(spec.default) : spec.default;
    const need = given === "{}" || spec.optional ? "optional" : given === undefined ? "required" : `default ${given}`;
    const inner = "item" in spec ? spec.item : spec;
    const words = "choices" in inner ? inner.choices : "words" in inner ? inner.words : [];
    return {
      ...{ name, kind: kindOf(spec), need, description: spec.description },
      words: inner.kind === "flag" ? ["true", "false"] : words,
      options: inner.kind === "group" ? helpOf(inner.options) : [],
    };
  });
}

const describeOptions = (help: OptionHelp[], indent = "  "): string[] =>
  help.flatMap(({ name, kind, need, description, options }) => [
    `${indent}${name} (${kind}; ${need})`,
    `${indent}    ${description}`,
    ...describeOptions(options, `${indent}    `),
  ]);

const triggerOf = (manifest: Manifest): [verb: string, types: string[]][] =>
  (["needs", "consumes", "gives"] as const).filter((verb) => manifest[verb].length > 0)
    .map((verb) => [verb, manifest[verb].map(({ name }) => name)]);

const optionRows = (help: OptionHelp[], prefix = ""): string[][] =>
  help.flatMap(({ name, kind, need, description, options }) => [
    [`\`${prefix}${name}\``, kind, need.replace(/^default (.*)/, "`$1`"), description],
    ...optionRows(options, `${prefix}${name}${kind.endsWith(" by name") ? ".NAME" : ""}.`),
  ]);

export function markdownOf(name: string, manifest: Manifest): string {
  const trigger = triggerOf(manifest).map(([verb, names]) => `${verb} \`${names.join("`, `")}\``);
  const rows = optionRows(helpOf(manifest.options)),
    head = [["Option", "Kind", "Default", "Meaning"], Array(4).fill("---")];
  const table = [...head, ...rows].map((row) => `| ${row.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`);
  return [
    `## ${name}`,
    `${manifest.summary} It is a ${[manifest.role, ...trigger].join("; it ")}.`,
    ...rows.length > 0 ? [table.join("\n")] : [],
  ].join("\n\n");
}

export function describe(name: string, manifest: Manifest): string {
  const types = triggerOf(manifest).map(([verb, names]) => `  ${verb} ${names.join(", ")}`);
  const asks = Object.entries(manifest.capabilities).map(([capability, reason]) =>
    `  asks for ${capability}: ${reason}`
  );
  return [
    `${name} (${manifest.role}): ${manifest.summary}`,
    ...types,
    ...asks,
    ...describeOptions(helpOf(manifest.options)),
  ]
    .join("\n");
}
