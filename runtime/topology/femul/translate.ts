// A femul topology and its Conf folder, as one of our topologies.
import { existsSync, readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { crystalId, InputError } from "../../adf/mod.ts";
import type { Written } from "../../sdk/options.ts";
import { refuse, type Setting, settingOf, textOf } from "../../sdk/setting.ts";
import { type Chain, parseChains, queuesOf } from "./chains.ts";
import { checkActualClass, classOf, settingsFileOf } from "./classes.ts";
import { escaped, FemulDirectory, isOneOfMany, whereOf } from "./directory.ts";
import { summarised } from "./problems.ts";
import type { Queue, Sourced, Step, Stream } from "./step.ts";

/** What --set may give. They steer the translation, and are vars of its result. */
export const FEMUL_VARS = ["root", "conf", "crystals", "traces", "basis"];

export interface FemulRequest {
  file: string;
  text: string;
  workingFolder: string;
  /** Of `FEMUL_VARS`. */
  given: Map<string, Setting>;
  /** What `crystals` lists. */
  crystals?: string[];
}

export interface Translated {
  topology: Setting;
  warnings: string[];
  /** Why it cannot run yet, though it can be drawn and imported. */
  lack?: string;
}

type PlacedStep = Step & { link: Chain["links"][number] };

/** Chains that differ in nothing but their folder. */
interface Group {
  chain: Chain;
  folders: string[];
  /** The actors' names, and that of the last whose frames go on. */
  steps: Map<string, PlacedStep>;
  outlet: string;
}

class Translator {
  readonly groups = new Map<string | Chain, Group>();
  readonly inputs = new Map<Group, string[]>();
  readonly problems: string[] = [];
  /** The crystals that are left out, by reason. */
  readonly uncalibrated = new Map<string, string[]>();
  #done = new Map<Chain, Queue | undefined>();
  #names = new Set<string>();
  #queues: Map<Chain, Chain[]>;

  constructor(chains: Chain[], readonly directory: FemulDirectory, readonly request: FemulRequest) {
    this.#queues = queuesOf(chains);
    for (const chain of chains) this.#outputOf(chain);
  }

  #outputOf(chain: Chain): Queue {
    if (this.#done.has(chain)) return this.#done.get(chain) ?? chain.row.fail("the chains form a cycle");
    this.#done.set(chain, undefined);
    const { crystals } = this.request;
    const isUnwanted = crystals && crystalId(chain.folder) !== undefined && !crystals.includes(chain.folder);
    const output = isUnwanted ? {} : this.#translate(chain);
    this.#done.set(chain, output);
    return output;
  }

  #translate(chain: Chain): Queue {
    const { directory, problems } = this, queues = this.#queues.get(chain)?.map((input) => this.#outputOf(input)) ?? [];
    const stream: Stream = {
      holdsHits: queues.some(({ holdsHits }) => holdsHits),
      geometry: queues.find(({ geometry }) => geometry)?.geometry,
    };
    const lacksBefore = directory.lacks.length, faults: string[] = [], steps: PlacedStep[] = [];
    const given = new Set(this.request.given.keys());
    for (const link of chain.links.filter(({ role }) => role !== "Dispatcher")) {
      const actorClass = classOf(link);
      const settings = (): [string, string] => {
        const file = directory.required(chain, link, settingsFileOf(actorClass));
        return checkActualClass(actorClass, ...file), file;
      };
      try {
        const step = actorClass.translate({ directory, chain, link, settings, stream, queues, given });
        if (step) steps.push({ ...step, link });
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        faults.push(error.message);
      }
    }
    if (stream.uncalibrated) {
      directory.lacks.length = lacksBefore;
      this.uncalibrated.set(stream.uncalibrated, [...this.uncalibrated.get(stream.uncalibrated) ?? [], chain.folder]);
      return {};
    }
    problems.push(...faults);
    const inputs = queues.flatMap(({ name }) => name ?? []);
    if (problems.length > 0 || queues.length > 0 && inputs.length === 0) return {};
    const group = this.#groupFor(chain, steps);
    this.inputs.set(group, [...new Set(inputs.map((name) => name.split("/")[0]))]);
    return { ...stream, name: isOneOfMany(chain) ? `${group.outlet}/${chain.folder}` : group.outlet };
  }

  #groupFor(chain: Chain, steps: PlacedStep[]): Group {
    const values = steps.map((
      { use, options },
    ) => [use, Object.entries(options).map(([key, given]) => [key, given?.[0]])]);
    const fed = [...this.#queues.values()].findIndex((inputs) => inputs.includes(chain));
    const key = isOneOfMany(chain) ? JSON.stringify([values, fed]) : chain;
    if (!this.groups.has(key)) {
      const named = new Map(steps.map((step) => [this.#nameFor(step, chain), step]));
      const [outlet] = [...named].findLast(([, { link }]) => link.role !== "Consumer")!;
      this.groups.set(key, { chain, folders: [], steps: named, outlet });
    }
    const group = this.groups.get(key)!;
    if (group.folders.includes(chain.folder)) chain.row.fail(`the chain of ${chain.folder} comes twice`);
    group.folders.push(chain.folder);
    return group;
  }

  /** The actors of an ancillary's chain carry its name. */
  #nameFor({ name }: Step, chain: Chain): string {
    const standsAlone = chain.links[0].role === "Producer" && !isOneOfMany(chain);
    const isAncillary = standsAlone && (name === "read" || chain.links.at(-1)!.role === "Dispatcher");
    return freshName(
      isAncillary ? `${name}-${chain.folder.toLowerCase().replace(/\W+/g, "-")}` : name,
      "-",
      this.#names,
    );
  }
}

function freshName(wanted: string, separator: string, taken: Set<string>): string {
  let name = wanted;
  for (let count = 2; taken.has(name); count++) name = `${wanted}${separator}${count}`;
  taken.add(name);
  return name;
}

function topologyOf({ groups, inputs, request: { file, workingFolder, given } }: Translator): Setting {
  const folder = dirname(resolve(workingFolder, file)), top = `${file}:1`;
  const map = (entries: Iterable<[string, Setting]>, where: string): Setting => ({
    value: new Map(entries),
    where,
    folder,
  });
  const path = (name: string, usual: string): Setting => {
    const setting = given.get(name);
    if (!setting) return settingOf(usual, top, folder);
    return { ...setting, value: textOf(setting, name).split("${each}").map(escaped).join("${each}") };
  };
  const vars = new Map([["root", path("root", ".")], ["conf", path("conf", "Conf")]]), lists = new Set<string>();
  const actors: [string, Setting][] = [];
  for (const group of groups.values()) {
    const { chain, folders } = group, list = isOneOfMany(chain) ? freshName("crystals", "_", lists) : undefined;
    if (list) vars.set(list, settingOf(folders, whereOf(chain.row), folder));
    let source: Written[] = inputs.get(group)!;
    for (const [name, { use, options, link: { row, role } }] of group.steps) {
      const wiring = { use, each: list && `$${list}`, from: source.length > 1 ? source : source[0] };
      const keys: [string, Sourced | undefined][] = [
        ...Object.entries(wiring).map((
          [key, value],
        ): [string, Sourced | undefined] => [key, value ? [value, row] : undefined]),
        ...Object.entries(options),
      ];
      const settings = keys.flatMap(([key, given]): [string, Setting][] =>
        given ? [[key, settingOf(given[0], whereOf(given[1]), folder)]] : []
      );
      actors.push([name, map(settings, whereOf(row))]);
      for (const blank of ["traces", "basis"]) {
        if (settings.some(([, { value }]) => value === `$${blank}`)) vars.set(blank, path(blank, ""));
      }
      if (role !== "Consumer") source = [name];
    }
  }
  for (const [name, setting] of given) {
    if (!vars.has(name) && name !== "crystals") refuse(setting, `no actor of ${file} takes ${name}`);
  }
  return map([["vars", map(vars, top)], ["actors", map(actors, top)]], top);
}

/** Directories from macOS may have `builder` in the topology and `Builder` in Conf. */
function matchFolders(chains: Chain[], conf: string, workingFolder: string): void {
  const path = resolve(workingFolder, conf);
  if (!existsSync(path) || !statSync(path).isDirectory()) {
    throw new InputError(`there is no folder ${conf}. Put the topology beside its Conf, or give --set conf=FOLDER`);
  }
  const names = Map.groupBy(readdirSync(path), (name) => name.toLowerCase());
  for (const chain of chains.filter(({ folder }) => crystalId(folder) === undefined)) {
    const alike = names.get(chain.folder.toLowerCase());
    if (alike?.length === 1) chain.folder = alike[0];
  }
}

export function translateFemul(request: FemulRequest): Translated {
  const { file, text, workingFolder, given, crystals = [] } = request, chains = parseChains(text, file);
  const stray = crystals.find((name) => !chains.some(({ folder }) => folder === name));
  if (stray) refuse(given.get("crystals")!, `${file} has no chain for ${stray}`);
  const [root, conf = join(dirname(file), "Conf")] = ["root", "conf"].map((name) =>
    given.has(name) ? textOf(given.get(name)!, name) : undefined
  );
  matchFolders(chains, conf, workingFolder);
  const settingsFiles = chains.flatMap(({ folder, links }) =>
    links.filter(({ role }) => role !== "Dispatcher").map((link) => join(folder, settingsFileOf(classOf(link))))
  );
  const directory = new FemulDirectory({ workingFolder, home: dirname(file), conf, root }, settingsFiles);
  const translator = new Translator(chains, directory, request), { problems, uncalibrated } = translator;
  if (problems.length > 0) throw new InputError(summarised(problems));
  const leftOut = [...uncalibrated].map(([reason, names]) =>
    `left out as not calibrated, for ${reason}: ${names.join(", ")}`
  );
  if (translator.groups.size === 0) throw new InputError(`${file}: no chain remains. All are ${leftOut.join("; ")}`);
  const idle = directory.idle.size > 0
    ? [`keywords without effect here: ${[...directory.idle.values()].join(", ")}`]
    : [];
  return {
    topology: topologyOf(translator),
    warnings: [...leftOut, ...directory.warnings, ...idle],
    lack: directory.lacks.length > 0 ? summarised(directory.lacks) : undefined,
  };
}
