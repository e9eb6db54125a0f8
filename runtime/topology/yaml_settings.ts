// YAML text as settings that remember their lines.
import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument } from "yaml";
import { refuse, type Setting } from "../sdk/setting.ts";

const MOST_VALUES = 200_000;
const MOST_DEPTH = 32;
const NULL_WORDS = ["~", "null", "Null", "NULL"];

const HINTS: [RegExp, string][] = [
  [/\$\{/, "Put a value that holds ${...} in quotes."],
  [/[:,[]\s*[*@]/, "Put a value that starts with * or @ in quotes."],
];

class Converter {
  #values = 0;

  constructor(readonly document: Document, readonly folder: string, readonly place: (offset?: number) => string) {}

  /** `where` is the line of the value's key. */
  convert(node: unknown, where: string, depth = 0): Setting {
    const { folder } = this,
      inner = (child: unknown, at: unknown): Setting =>
        this.convert(child, this.place((at as Node | null)?.range?.[0]), depth + 1);
    if (++this.#values > MOST_VALUES) {
      refuse({ where }, `the topology has more than the limit of ${MOST_VALUES} values`);
    }
    if (depth > MOST_DEPTH) refuse({ where }, `values nest deeper than the limit of ${MOST_DEPTH}`);
    if (isAlias(node)) {
      const target = node.resolve(this.document) ??
        refuse({ where }, `*${node.source} names no anchor. If it is a pattern, put it in quotes.`);
      return this.convert(target, where, depth + 1);
    }
    if (isSeq(node)) return { value: node.items.map((item) => inner(item, item)), where, folder };
    if (isMap(node)) {
      const value = new Map<string, Setting>();
      for (const pair of node.items) {
        const key = inner(pair.key, pair.key), setting = inner(pair.value, pair.key);
        if (typeof key.value !== "string") refuse(key, "a key must be a plain name");
        if (key.value !== "<<") value.set(key.value, setting);
        else if (setting.value instanceof Map) {
          setting.value.forEach((merged, name) => value.has(name) || value.set(name, merged));
        } else refuse(key, "<< takes one map");
      }
      return { value, where, folder };
    }
    const isNull = !isScalar(node) || (node.type === "PLAIN" && NULL_WORDS.includes(String(node.value)));
    return { value: isNull ? "" : String(node.value ?? ""), where, folder };
  }
}

/** `place` names a line of the text for messages. */
export function parseSettings(text: string, folder: string, place: (line: number) => string): Setting {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema: "failsafe", lineCounter, prettyErrors: false });
  const lineOf = (offset = 0): number => lineCounter.linePos(offset).line;
  for (const { pos, message } of document.errors) {
    const line = text.split("\n")[lineOf(pos[0]) - 1] ?? "";
    const hint = HINTS.find(([pattern]) => pattern.test(line))?.[1] ?? "";
    refuse({ where: place(lineOf(pos[0])) }, `not valid YAML: ${message}. ${hint}`.trim());
  }
  return new Converter(document, folder, (offset) => place(lineOf(offset))).convert(document.contents, place(1));
}
