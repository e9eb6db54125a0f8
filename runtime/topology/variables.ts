// `$name` stands for a var's whole value, list or not; `${name}` puts its text inside other text; `$$` is a dollar.
import { isBlank, refuse, type Setting, suggest } from "../sdk/setting.ts";

const WHOLE = /^\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})$/;
const INSIDE = /\$(?:\$|([A-Za-z_]\w*)|\{([^}]*)\})/g;
const MOST_TEXT = 1 << 16;
const MOST_VALUES = 1_000_000;

export class Variables {
  /** The vars that have been looked up. */
  readonly used = new Set<string>();
  #resolving: string[] = [];
  #values = 0;

  /** The values of `literal` vars came from the command line, whose shell has had its turn at dollar signs. */
  constructor(private readonly declared: Map<string, Setting>, private readonly literal: Set<string>) {}

  /** `each` is the value of `${each}`, where there is one. */
  substitute(setting: Setting, each?: string): Setting {
    const { value } = setting;
    if (++this.#values > MOST_VALUES) refuse(setting, `vars expand to more than the limit of ${MOST_VALUES} values`);
    if (Array.isArray(value)) return { ...setting, value: value.map((item) => this.substitute(item, each)) };
    if (value instanceof Map) {
      return { ...setting, value: new Map([...value].map(([key, item]) => [key, this.substitute(item, each)])) };
    }
    const whole = WHOLE.exec(value);
    if (!whole) return this.#interpolate(setting, value, each);
    const variable = whole[1] ?? whole[2];
    return { variable, ...this.#lookUp(variable, setting, each) };
  }

  #interpolate(setting: Setting, text: string, each?: string): Setting {
    let { folder } = setting;
    const value = text.replace(INSIDE, (match, bare, braced, position) => {
      if (match === "$$") return "$";
      const name = bare ?? braced, found = this.#lookUp(name, setting, each);
      if (typeof found.value !== "string") {
        refuse(setting, `the var ${name} is not a single value, so it cannot stand inside text`);
      }
      if (isBlank(found)) refuse(setting, `the var ${name} has no value. Give it with --set ${name}=...`);
      // A path is relative to wherever its first part was written.
      if (position === 0) folder = found.folder;
      return found.value;
    });
    if (value.length > MOST_TEXT) refuse(setting, `a value is longer than the limit of ${MOST_TEXT} characters`);
    return { ...setting, value, folder };
  }

  #lookUp(name: string, user: Setting, each?: string): Setting {
    if (name === "each") {
      return each === undefined
        ? refuse(user, '${each} is used by an actor that has no "each"')
        : { ...user, value: each };
    }
    const found = this.declared.get(name) ??
      refuse(user, `unknown var "${name}". ${suggest(name, this.declared.keys())}`);
    this.used.add(name);
    if (this.literal.has(name)) return each === undefined ? found : withEach(found, each);
    if (this.#resolving.includes(name)) {
      refuse(found, `vars refer to each other: ${[...this.#resolving, name].join(" -> ")}`);
    }
    this.#resolving.push(name);
    const resolved = this.substitute(found, each);
    this.#resolving.pop();
    return resolved;
  }
}

/** The one substitution that a value from the command line gets. */
export function withEach(setting: Setting, each: string): Setting {
  const { value } = setting;
  if (Array.isArray(value)) return { ...setting, value: value.map((item) => withEach(item, each)) };
  if (typeof value === "string") return { ...setting, value: value.replaceAll("${each}", () => each) };
  return { ...setting, value: new Map([...value].map(([key, item]) => [key, withEach(item, each)])) };
}
