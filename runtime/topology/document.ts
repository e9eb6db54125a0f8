// A topology file with the command line's settings applied: its actors, still as they were written.
import { dirname, resolve } from "node:path";
import { crystalId, crystalName, InputError } from "../adf/mod.ts";
import { isBlank, listOf, mapOf, refuse, refuseUnknownKeys, type Setting, suggest, textOf } from "../sdk/setting.ts";
import { isFemulTopology } from "./femul/chains.ts";
import { FEMUL_VARS, type Translated, translateFemul } from "./femul/translate.ts";
import type { PluginSources } from "./plan.ts";
import { Variables, withEach } from "./variables.ts";
import { parseSettings } from "./yaml_settings.ts";

const MOST_FILE_BYTES = 4 << 20;
const MOST_EACH = 1000;
const ACTOR_NAME = /^[\p{L}\d_][\p{L}\d_-]*$/u;

export interface Declaration {
  name: string;
  where: string;
  each?: string[];
  /** Its keys with vars filled in, for one value of `each`. */
  keys(each?: string): Map<string, Setting>;
}

export interface TopologyDocument {
  actors: Declaration[];
  /** The folder that the topology wants for its outputs, if any. */
  out?: string;
  /** Whether the keys read so far hold `${run}`. */
  usesRunNumber(): boolean;
  plugins: PluginSources;
  /** For a femul topology. Its outputs go to its own `folder`, unless the user names another. */
  femul?: Pick<Translated, "warnings" | "lack"> & { folder: string };
}

interface Override {
  path: string[];
  setting: Setting;
}

function parseOverride(argument: string, folder: string): Override {
  const where = `--set ${argument}`, split = argument.indexOf("=");
  if (split < 1) refuse({ where }, "write it as NAME=VALUE");
  const text = argument.slice(split + 1);
  // Only lists and maps are YAML, so that a path needs no quotes of its own.
  const setting = /^\[.*\]$|^\{.*\}$/s.test(text)
    ? parseSettings(text, folder, () => where)
    : { value: text, where, folder };
  return { path: argument.slice(0, split).split("."), setting };
}

function withOverride(map: Map<string, Setting>, [key, ...rest]: string[], setting: Setting): Map<string, Setting> {
  if (rest.length === 0) return new Map(map).set(key, setting);
  const inner = map.has(key) ? mapOf({ ...map.get(key)!, where: setting.where }, key) : new Map();
  return new Map(map).set(key, { ...setting, value: withOverride(inner, rest, setting) });
}

/** The values of `each`. `00A..14C` stands for those crystals and all between. */
function eachValues(setting: Setting): string[] {
  const values = listOf(setting).flatMap((item) => {
    const text = textOf(item, "an item of each"),
      [first, last, ...more] = text.split(/\s*(?:\.\.|-)\s*/).map(crystalId);
    if (first === undefined || more.length > 0) return text;
    if (!/\.\.|-/.test(text)) return crystalName(first);
    if (last === undefined || last < first) {
      refuse(item, `"${text}" is not a rising range of crystals, such as 00A..14C`);
    }
    return Array.from({ length: last - first + 1 }, (_, step) => crystalName(first + step));
  });
  if (values.length === 0 || values.includes("")) refuse(setting, "each needs a list of values, none of them blank");
  if (values.length > MOST_EACH) refuse(setting, `each has more than the limit of ${MOST_EACH} values`);
  const repeated = values.find((value, index) => values.indexOf(value) < index);
  return repeated === undefined ? values : refuse(setting, `each lists ${repeated} twice`);
}

function declare(name: string, written: Setting, variables: Variables, overrides: Override[]): Declaration {
  if (!ACTOR_NAME.test(name)) refuse(written, `"${name}" cannot name an actor: use letters, digits, - and _`);
  const own = overrides.filter(({ path }) => path.length > 1 && path[0] === name);
  const writtenEach = mapOf(written, `the actor ${name}`).get("each");
  const each = own.findLast(({ path }) => path[1] === "each")?.setting ??
    (writtenEach && variables.substitute(writtenEach));
  return {
    name,
    where: written.where,
    each: each && eachValues(each),
    keys: (value) =>
      own.reduce(
        (keys, { path, setting }) => withOverride(keys, path.slice(1), value ? withEach(setting, value) : setting),
        mapOf(variables.substitute(written, value), name),
      ),
  };
}

function readText(file: string): string {
  const { size } = Deno.statSync(file);
  if (size > MOST_FILE_BYTES) {
    throw new InputError(`${file} is over the limit of ${MOST_FILE_BYTES} bytes for a topology`);
  }
  return new TextDecoder().decode(Deno.readFileSync(file)).replace(/\r\n?/g, "\n");
}

const isFemulVar = ({ path }: Override): boolean => path.length === 1;

function translate(file: string, text: string, vars: Override[], workingFolder: string): Translated {
  const given = new Map(vars.map(({ path, setting }) => [path.join("."), setting])), crystals = given.get("crystals");
  refuseUnknownKeys(given, FEMUL_VARS, "var");
  return translateFemul({ file, text, workingFolder, given, crystals: crystals && eachValues(crystals) });
}

/** `sets` may give its vars. */
export function readFemul(file: string, sets: string[], workingFolder: string): Translated {
  const vars = sets.map((argument) => parseOverride(argument, workingFolder));
  return translate(file, readText(resolve(workingFolder, file)), vars, workingFolder);
}

/** `sets` are the arguments of --set; their paths start from `workingFolder`. A `draft` stands in for the file's text. */
export function readDocument(
  file: string,
  sets: string[],
  workingFolder: string,
  run: number,
  draft?: string,
): TopologyDocument {
  const path = resolve(workingFolder, file), folder = dirname(path), text = draft ?? readText(path);
  const given = sets.map((argument) => parseOverride(argument, workingFolder));
  const femul = isFemulTopology(text) ? translate(file, text, given.filter(isFemulVar), workingFolder) : undefined;
  const overrides = given.filter((override) => !femul || !isFemulVar(override));
  const root = femul?.topology ?? parseSettings(text, folder, (line) => `${file}:${line}`),
    top = mapOf(root, "a topology");
  refuseUnknownKeys(top, ["vars", "out", "registry", "actors", "$schema"], "key");
  const actors = mapOf(top.get("actors") ?? { ...root, value: "" }, "actors");
  if (actors.size === 0) refuse(root, 'the topology has no "actors"');
  const vars = new Map(top.has("vars") ? mapOf(top.get("vars")!, "vars") : []), literal = new Set<string>();
  if (vars.has("each")) refuse(vars.get("each")!, 'a var cannot be called "each"');
  const runNumber = { ...root, value: String(run).padStart(4, "0") };
  if (!vars.has("run")) vars.set("run", runNumber);

  for (const { path: [name, ...rest], setting } of overrides) {
    const [known, kind] = rest.length > 0 ? [actors, "actor"] : [vars, "var"];
    if (!known.has(name)) {
      const hint = kind === "var" ? ` An actor's option is set as ACTOR.${name}.` : "";
      refuse(setting, `${file} has no ${kind} "${name}". ${suggest(name, known.keys())}${hint}`);
    }
    if (rest.length === 0) vars.set(name, setting), literal.add(name);
  }
  const variables = new Variables(vars, literal), out = top.get("out");
  const registry = top.has("registry") ? variables.substitute(top.get("registry")!) : undefined;
  return {
    plugins: { file: path, registry: isBlank(registry) ? undefined : registry },
    femul: femul && { warnings: femul.warnings, lack: femul.lack, folder },
    actors: [...actors].map(([name, written]) => declare(name, written, variables, overrides)),
    usesRunNumber: () => vars.get("run") === runNumber && variables.used.has("run"),
    out: isBlank(out) ? undefined : textOf(variables.substitute(out!), "out"),
  };
}
