// From declarations to nodes: one for each value of `each`, joined as `from` says, in an order without cycles.
import { crystalId } from "../adf/mod.ts";
import { isBlank, listOf, refuse, type Setting, suggest, textOf } from "../sdk/setting.ts";
import type { Declaration, TopologyDocument } from "./document.ts";
import { type ActorEntry, consumersOf, type Library, type PlanNode, type PluginSources } from "./plan.ts";

const MOST_NODES = 10_000;

interface Group {
  declaration: Declaration;
  /** Node indices by value of `each`; the key is undefined if it has none. */
  members: Map<string | undefined, number>;
}

export interface Wiring {
  nodes: PlanNode[];
  /** What the topology says of each node that is an actor. */
  keys: Map<PlanNode, Map<string, Setting>>;
}

/** The name of a built-in actor has none of these. */
export const PLUGIN_MARK = /[.\/@]/;

const sourcesOf = (keys: Map<string, Setting>): Setting[] => keys.has("from") ? listOf(keys.get("from")!) : [];

/** The planner fills in the rest from the node's keys. */
function newNode(named: Pick<PlanNode, "name" | "group" | "use" | "where" | "actor">, inputs: number[] = []): PlanNode {
  return { ...named, options: {}, inputs, policy: "copy", lossy: false, optional: false };
}

class Wirer implements Wiring {
  nodes: PlanNode[] = [];
  keys = new Map<PlanNode, Map<string, Setting>>();
  #groups = new Map<string, Group>();
  #splits = new Map<string, number>();
  #declarations: Map<string, Declaration>;
  #plugins = new Map<string, ActorEntry>();

  constructor(declarations: Declaration[], readonly library: Library, readonly pluginSources: PluginSources) {
    this.#declarations = new Map(declarations.map((declaration) => [declaration.name, declaration]));
  }

  /** `path` is the actors that are waiting for this one. */
  async add(declaration: Declaration, path: string[] = []): Promise<Group> {
    const { name, where } = declaration;
    if (this.#groups.has(name)) return this.#groups.get(name)!;
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name].reverse();
      refuse(declaration, `the actors form a cycle: ${cycle.join(" -> ")}`);
    }
    const group: Group = { declaration, members: new Map() };
    for (const each of declaration.each ?? [undefined]) {
      const keys = declaration.keys(each), [use, actor] = await this.#actorOf(declaration, keys);
      const node = newNode({ name: each === undefined ? name : `${name}/${each}`, group: name, use, where, actor });
      for (const source of sourcesOf(keys)) await this.#connect(node, declaration, each, source, [...path, name]);
      if (this.nodes.length === MOST_NODES) {
        refuse(declaration, `the topology has more than the limit of ${MOST_NODES} actors`);
      }
      group.members.set(each, this.nodes.push(node) - 1);
      this.keys.set(node, keys);
    }
    this.#groups.set(name, group);
    return group;
  }

  async #actorOf(declaration: Declaration, keys: Map<string, Setting>): Promise<[string, ActorEntry]> {
    const setting = keys.get("use"), { names } = this.library;
    if (isBlank(setting)) refuse(declaration, `${declaration.name} needs "use", with one of ${names.join(", ")}`);
    const use = textOf(setting!, "use");
    if (PLUGIN_MARK.test(use)) return [use, await this.#plugin(setting!)];
    if (!names.includes(use)) refuse(setting!, `unknown actor "${use}". ${suggest(use, names)}`);
    return [use, await this.library.entry(use)];
  }

  async #plugin(use: Setting): Promise<ActorEntry> {
    const key = `${use.folder} ${use.value}`;
    if (!this.#plugins.has(key)) this.#plugins.set(key, await this.library.plugin(use, this.pluginSources));
    return this.#plugins.get(key)!;
  }

  async #connect(
    node: PlanNode,
    own: Declaration,
    each: string | undefined,
    source: Setting,
    path: string[],
  ): Promise<void> {
    const text = textOf(source, "from"), [name, picked] = text.split(/\/(.*)/s);
    const declaration = this.#declarations.get(name) ??
      refuse(
        source,
        `${own.name} takes from "${name}", but no actor has that name. ${suggest(name, this.#declarations.keys())}`,
      );
    const { members } = await this.add(declaration, path);
    const wanted = picked ?? (declaration.each ? each : undefined);
    if (wanted !== undefined && !members.has(wanted)) {
      refuse(source, `${node.name} takes from ${name}/${wanted}, but the "each" of ${name} has no ${wanted}`);
    }
    let inputs = wanted === undefined ? [...members.values()] : [members.get(wanted)!];
    if (own.each && !declaration.each) inputs = [this.#share(inputs[0], node, own, each!)];
    for (const input of inputs) {
      if (node.inputs.includes(input)) refuse(source, `${node.name} takes from ${text} twice`);
      node.inputs.push(input);
    }
  }

  /** One actor feeds all of an `each`. Crystals get their own frames; other values get them all. */
  #share(input: number, node: PlanNode, own: Declaration, each: string): number {
    const source = this.nodes[input].name, values = own.each!;
    if (!values.every((value) => crystalId(value) !== undefined)) {
      const doubtful = values.find((value) => /^\d+[A-Za-z]?$/.test(value) && crystalId(value) === undefined);
      if (doubtful === undefined) return input;
      refuse(
        own,
        `"${doubtful}" in the each of ${own.name} is not a crystal's name, so it is unclear which frames of ${source} ` +
          "it should get. Crystals are named 00A to 59C; values that do not start with a digit get every frame.",
      );
    }
    node.crystal = crystalId(each);
    const name = `${source}>${own.name}`;
    if (!this.#splits.has(name)) {
      const split = newNode({ name, group: name, use: "split", where: own.where }, [input]);
      this.#splits.set(name, this.nodes.push(split) - 1);
    }
    return this.#splits.get(name)!;
  }
}

export async function wire({ actors, plugins }: TopologyDocument, library: Library): Promise<Wiring> {
  const wirer = new Wirer(actors, library, plugins);
  for (const declaration of actors) await wirer.add(declaration);
  return wirer;
}

/** Refuses an actor that the run needs whole and that an optional one feeds. A split is as optional as its input. */
export function checkOptional(nodes: PlanNode[]): void {
  for (const node of nodes) {
    const source = node.inputs.map((input) => nodes[input]).find(({ optional }) => optional);
    if (!source || node.optional) continue;
    if (!node.actor) node.optional = true;
    else refuse(node, `${node.name} takes from ${source.name}, which is optional, so it must be optional too`);
  }
}

/** Refuses an actor that lacks an input or output that its role needs, or has one that it cannot use. */
export function checkRoles(nodes: PlanNode[]): void {
  const consumers = consumersOf(nodes), roleOf = (node: PlanNode): string | undefined => node.actor?.manifest.role;
  for (const node of nodes) {
    const role = roleOf(node), what = `${node.name} (${node.use})`;
    if (role === "producer" && node.inputs.length > 0) refuse(node, `${what} is a producer, so it takes no "from"`);
    if (role !== "producer" && node.inputs.length === 0) {
      refuse(node, `${what} needs "from", with the actor that feeds it`);
    }
    const consumer = node.inputs.map((input) => nodes[input]).find((input) => roleOf(input) === "consumer");
    if (consumer) {
      refuse(node, `${what} takes from ${consumer.name} (${consumer.use}), which is a consumer and gives no frames`);
    }
  }
  const deadEnd = nodes.find((node, index) => roleOf(node) !== "consumer" && consumers[index].length === 0);
  if (deadEnd) {
    refuse(
      deadEnd,
      `nothing takes the frames of ${deadEnd.name}, so they would be lost. Add a consumer such as adf-writer.`,
    );
  }
}
