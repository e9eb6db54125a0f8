import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import type { Manifest } from "../sdk/manifest.ts";
import type { OptionSpec } from "../sdk/options.ts";
import type { OptionHelp } from "../web/dashboard/editing.ts";
import { example, formatTable, print, printJson } from "./common.ts";
import { checkedPackage } from "./plugin.ts";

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

function markdownOf(name: string, manifest: Manifest): string {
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

function describe(name: string, manifest: Manifest): string {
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

async function actors(names: string[], { json, markdown }: { json?: boolean; markdown?: boolean }): Promise<void> {
  const [{ builtInActors }, { suggest }] = await Promise.all([import("./built_ins.ts"), import("../sdk/setting.ts")]);
  const all = await builtInActors().manifests();
  for (const path of names.filter((name) => /[./]/.test(name))) all.set(path, (await checkedPackage(path)).manifest);
  const unknown = names.find((name) => !all.has(name));
  if (unknown) throw new InputError(`unknown actor "${unknown}". ${suggest(unknown, all.keys())}`);
  const chosen = [...all].filter(([name]) => names.length === 0 || names.includes(name));
  if (json) return printJson(chosen.map(([name, manifest]) => ({ name, ...manifest })));
  if (markdown) return print(chosen.map(([name, manifest]) => markdownOf(name, manifest)).join("\n\n"));
  if (names.length > 0) return print(chosen.map(([name, manifest]) => describe(name, manifest)).join("\n\n"));
  print(
    formatTable(
      chosen.flatMap((
        [name, { role, summary, options }],
      ) => [[name, role, summary], ["", "", `Options: ${Object.keys(options).join(", ")}`]]),
    ),
  );
}

export function declare(program: Command): void {
  program.command("actors").description("list the actors, or explain the options of some")
    .argument("[name...]", "actors to explain; for a plugin, its folder or its .tgz")
    .option("--json", "print their manifests")
    .option("--markdown", "print their options as Markdown tables")
    .addHelpText("after", example("actors psa event-builder", "actors ./core-gate"))
    .action(actors);
}
