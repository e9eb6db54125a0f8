import type { Command } from "commander";
import { InputError } from "../adf/error.ts";
import { describe, markdownOf } from "./actors/help.ts";
import { example, formatTable, print, printJson } from "./common.ts";
import { checkedPackage } from "./plugin.ts";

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
