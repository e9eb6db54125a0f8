// Puts translated chains together as the settings that a YAML topology would give.
import type { Written } from "../../sdk/options.ts";
import { refuse, type Setting, settingOf, textOf } from "../../sdk/setting.ts";
import type { Chain, Link } from "./chains.ts";
import { escaped, isOneOfMany, whereOf } from "./directory.ts";
import type { Sourced, Step } from "./step.ts";

export type LinkedStep = Step & { link: Link };

/** Chains that differ in nothing but their folder. */
export interface Group {
  chain: Chain;
  folders: string[];
  /** By the actors' names. */
  steps: Map<string, LinkedStep>;
  /** The actors that feed its first, and the last of its own whose frames go on. */
  inputs: string[];
  outlet: string;
}

export function freshName(wanted: string, separator: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}${separator}${count}`;
  taken.add(name);
  return name;
}

function actorOf(
  { use, options, link: { row } }: LinkedStep,
  each: string | undefined,
  inputs: string[],
  folder: string,
): Setting {
  const wiring = (value: Written | undefined): Sourced | undefined => value === undefined ? undefined : [value, row];
  const keys = {
    use: wiring(use),
    each: wiring(each),
    from: wiring(inputs.length > 1 ? inputs : inputs[0]),
    ...options,
  };
  const value = new Map<string, Setting>();
  for (const [key, given] of Object.entries(keys)) {
    if (given) value.set(key, settingOf(given[0], whereOf(given[1]), folder));
  }
  return { value, where: whereOf(row), folder };
}

/** `folder` is that of the femul topology `file`. */
export function assemble(groups: Group[], given: Map<string, Setting>, file: string, folder: string): Setting {
  const where = `${file}:1`,
    vars = new Map<string, Setting>(),
    actors = new Map<string, Setting>(),
    lists = new Set<string>();
  function declarePath(name: string, usual: string): void {
    const setting = given.get(name) ?? settingOf(usual, where, folder);
    vars.set(name, { ...setting, value: textOf(setting, name).split("${each}").map(escaped).join("${each}") });
  }
  declarePath("root", ".");
  declarePath("conf", "Conf");
  for (const { chain, folders, steps, inputs } of groups) {
    const list = isOneOfMany(chain) ? freshName("crystals", "_", lists) : undefined;
    if (list) vars.set(list, settingOf(folders, whereOf(chain.row), folder));
    let sources = inputs;
    for (const [name, step] of steps) {
      actors.set(name, actorOf(step, list && `$${list}`, sources, folder));
      if (step.needs) declarePath(step.needs, "");
      if (step.link.role !== "Consumer") sources = [name];
    }
  }
  for (const [name, setting] of given) {
    if (!vars.has(name) && name !== "crystals") refuse(setting, `no actor of ${file} takes ${name}`);
  }
  const mapOf = (value: Map<string, Setting>): Setting => ({ value, where, folder });
  return mapOf(new Map([["vars", mapOf(vars)], ["actors", mapOf(actors)]]));
}
