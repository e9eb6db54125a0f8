// A value that the user wrote, with the place where they wrote it.
import { closest, distance } from "fastest-levenshtein";
import { InputError } from "../adf/error.ts";
import type { Written } from "./options.ts";

export interface Setting {
  /** Scalars stay text until an option says what they are, so that `007` and `no` mean what they say. */
  value: string | Setting[] | Map<string, Setting>;
  /** "file:line", or the command-line argument. */
  where: string;
  /** The folder that a relative path starts from. */
  folder: string;
  /** The var that it came from, if it is nothing but that var. */
  variable?: string;
}

export function settingOf(written: Written, where: string, folder: string): Setting {
  const wrap = (inner: Written): Setting => settingOf(inner, where, folder);
  if (typeof written !== "object") return { value: String(written), where, folder };
  if (Array.isArray(written)) return { value: written.map(wrap), where, folder };
  return { value: new Map(Object.entries(written).map(([key, inner]) => [key, wrap(inner)])), where, folder };
}

export function refuse({ where }: Pick<Setting, "where">, message: string): never {
  throw new InputError(`${where}: ${message}`);
}

export const isBlank = (setting: Setting | undefined): boolean => setting === undefined || setting.value === "";

export function textOf(setting: Setting, what: string): string {
  return typeof setting.value === "string" ? setting.value : refuse(setting, `${what} takes a single value`);
}

export function mapOf(setting: Setting, what: string): Map<string, Setting> {
  if (isBlank(setting)) return new Map();
  return setting.value instanceof Map
    ? setting.value
    : refuse(setting, `${what} takes names with values, as in "name: value"`);
}

export function listOf(setting: Setting): Setting[] {
  return Array.isArray(setting.value) ? setting.value : isBlank(setting) ? [] : [setting];
}

const MOST_NAMES_LISTED = 16;

/** The end of a message about an unknown name: the nearest valid one, and all of them if it is not near. */
export function suggest(name: string, names: Iterable<string>): string {
  const known = [...names];
  if (known.length === 0) return "There are none.";
  const nearest = known.find((other) => other.toLowerCase() === name.toLowerCase()) ?? closest(name, known);
  const near = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 3);
  const all = near || known.length > MOST_NAMES_LISTED ? "" : ` Known: ${known.join(", ")}.`;
  return `Did you mean "${nearest}"?${all}`;
}

export function refuseUnknownKeys(map: Map<string, Setting>, known: string[], what: string): void {
  for (const [key, setting] of map) {
    if (!known.includes(key)) refuse(setting, `unknown ${what} "${key}". ${suggest(key, known)}`);
  }
}
