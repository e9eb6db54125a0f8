// A femul topology and its Conf folder, as one of our topologies.
import { readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { crystalId, InputError } from "../../adf/mod.ts";
import { refuse, type Setting, textOf } from "../../sdk/setting.ts";
import { isFolder } from "../../storage/folders.ts";
import { assemble, freshName, type Group, type LinkedStep } from "./assemble.ts";
import { type Chain, parseChains, queuesOf } from "./chains.ts";
import { checkActualClass, classOf, settingsFileOf } from "./classes.ts";
import { FemulDirectory, isOneOfMany, whereOf } from "./directory.ts";
import { summarised } from "./problems.ts";
import type { Queue, Step, Stream } from "./step.ts";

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

class Translator {
  readonly groups = new Map<string | Chain, Group>();
  readonly problems: string[] = [];
  /** The crystals that are left out, by reason. */
  #uncalibrated = new Map<string, string[]>();
  #done = new Map<Chain, Queue | undefined>();
  #names = new Set<string>();
  #queues: Map<Chain, Chain[]>;

  constructor(chains: Chain[], readonly directory: FemulDirectory, readonly request: FemulRequest) {
    this.#queues = queuesOf(chains);
    for (const chain of chains) this.#outputOf(chain);
  }

  get leftOut(): string[] {
    return [...this.#uncalibrated].map(([reason, names]) =>
      `left out as not calibrated, for ${reason}: ${names.join(", ")}`
    );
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
    const lacksBefore = directory.lacks.length, faults: string[] = [], steps: LinkedStep[] = [];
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
      this.#uncalibrated.getOrInsert(stream.uncalibrated, []).push(chain.folder);
      return {};
    }
    problems.push(...faults);
    const inputs = queues.flatMap(({ name }) => name ?? []);
    if (problems.length === 0 && queues.length > 0 && inputs.length === 0) {
      problems.push(`${whereOf(chain.row)}: all the chains that feed it are left out`, ...this.leftOut);
    }
    if (problems.length > 0) return {};
    const group = this.#groupFor(chain, steps, [...new Set(inputs.map((name) => name.split("/")[0]))]);
    return { ...stream, name: isOneOfMany(chain) ? `${group.outlet}/${chain.folder}` : group.outlet };
  }

  #groupFor(chain: Chain, steps: LinkedStep[], inputs: string[]): Group {
    const values = steps.map(({ use, options }) => [use, ...Object.values(options).map((given) => given?.[0])]);
    const fed = [...this.#queues.values()].findIndex((queues) => queues.includes(chain));
    const key = isOneOfMany(chain) ? JSON.stringify([values, fed]) : chain;
    if (!this.groups.has(key)) {
      const named = new Map(steps.map((step) => [this.#nameFor(step, chain), step]));
      const [outlet] = [...named].findLast(([, { link }]) => link.role !== "Consumer")!;
      this.groups.set(key, { chain, folders: [], steps: named, inputs, outlet });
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

/** Directories from macOS may have `builder` in the topology and `Builder` in Conf. */
function matchFolders(chains: Chain[], conf: string, workingFolder: string): void {
  const path = resolve(workingFolder, conf);
  if (!isFolder(path)) {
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
  const translator = new Translator(chains, directory, request), { problems, leftOut } = translator;
  if (problems.length > 0) throw new InputError(summarised(problems));
  if (translator.groups.size === 0) throw new InputError(`${file}: no chain remains. All are ${leftOut.join("; ")}`);
  const idle = directory.idle.size > 0
    ? [`keywords without effect here: ${[...directory.idle.values()].join(", ")}`]
    : [];
  return {
    topology: assemble([...translator.groups.values()], given, file, dirname(resolve(workingFolder, file))),
    warnings: [...leftOut, ...directory.warnings, ...idle],
    lack: directory.lacks.length > 0 ? summarised(directory.lacks) : undefined,
  };
}
