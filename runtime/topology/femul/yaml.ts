// A translated topology as a YAML file that a person can read and change.
import { dirname, isAbsolute, relative, resolve } from "node:path";
import { Document, isMap, type Scalar, visit, type YAMLMap } from "yaml";
import { mapOf, type Setting } from "../../sdk/setting.ts";
import { escaped } from "./directory.ts";
import type { Translated } from "./translate.ts";

const ABOUT_VARS = new Map([
  ["root", "The run's folder, which holds Data."],
  ["conf", "Calibrations, and the settings of preprocessing and PostPSA, are read from here at each run."],
  ["traces", "The data:crystal frames of each crystal, such as Data/${each}/traces_*.adf"],
  ["basis", "A folder of signal bases, or nominal."],
]);
const WIDTH = 120;
/** Top, actors, an actor, its options. */
const DEPTH_OF_OPTIONS = 6;

function plain({ value }: Setting): unknown {
  if (value instanceof Map) return new Map([...value].map(([key, inner]) => [key, plain(inner)]));
  return Array.isArray(value) ? value.map(plain) : value;
}

/** The same place, from the folder of the file that is written. */
function moved(setting: Setting, folder: string): Setting {
  const { value } = setting;
  if (typeof value !== "string" || ["", "nominal"].includes(value) || isAbsolute(value)) return setting;
  return { ...setting, value: relative(escaped(folder), resolve(escaped(setting.folder), value)) || "." };
}

const asComment = (text: string): string =>
  text.replace(new RegExp(`(.{1,${WIDTH - 2}})(?: |\\n|$)`, "g"), " $1\n").trimEnd();

/** `file` is where it will be saved, and `source` the femul topology. */
export function formatTranslation({ topology, warnings }: Translated, file: string, source: string): string {
  const folder = dirname(resolve(file)), top = mapOf(topology, "");
  const vars = new Map([...mapOf(top.get("vars")!, "")].map(([name, setting]) => [name, moved(setting, folder)]));
  const content = plain({ ...topology, value: new Map(top).set("vars", { ...topology, value: vars }) });
  const document = new Document(content, { schema: "failsafe", aliasDuplicateObjects: false });
  const heading = [`Imported from ${relative(folder, resolve(source))}.`, ...warnings.map((text) => `Note: ${text}`)];
  document.commentBefore = asComment(heading.join("\n"));
  visit(document, {
    Seq: (_, node) => void (node.flow = true),
    Map: (_, node, path) => void (node.flow = path.length > DEPTH_OF_OPTIONS),
  });
  for (const { key } of (document.get("vars") as YAMLMap<Scalar<string>>).items) {
    if (ABOUT_VARS.has(key.value)) key.commentBefore = asComment(ABOUT_VARS.get(key.value)!);
  }
  for (const { key, value } of (document.get("actors") as YAMLMap<Scalar>).items) key.spaceBefore = isMap(value);
  (document.get("actors") as YAMLMap<Scalar>).items[0].key.spaceBefore = false;
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
