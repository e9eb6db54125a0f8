// Turns what the user wrote into the values that an actor declared.
import { crystalId } from "../adf/crystal_event.ts";
import { InputError } from "../adf/error.ts";
import { CRYSTALS } from "../adf/layout.ts";
import { fail } from "./errors.ts";
import type { Vocabulary } from "./manifest.ts";
import type { Axis } from "./spectrum.ts";
import type { OptionSpec } from "./options.ts";
import {
  isBlank,
  listOf,
  mapOf,
  refuse,
  refuseUnknownKeys,
  type Setting,
  settingOf,
  suggest,
  textOf,
} from "./setting.ts";
import { dimensionOf, parseQuantity, splitNumber } from "./units.ts";

/** What reading an option may need to know. The path functions throw an `InputError` that gives the cause. */
export interface Surroundings extends Vocabulary {
  /** The actor's inputs, as `actor` or `actor/each`. */
  inputs: string[];
  inputPath(path: string, folder: string): string;
  inputFiles(pattern: string, folder: string): string[];
  outputFile(path: string, series?: boolean): string;
  outputFolder(path: string): string;
}

function readNumber(spec: OptionSpec, text: string): number {
  if (spec.kind === "quantity") return parseQuantity(text, spec.dimension);
  const [value, rest] = splitNumber(text) ?? [NaN, "?"];
  if (rest !== "") fail(`"${text}" is not a plain number`);
  return spec.kind === "integer" && !Number.isSafeInteger(value) ? fail(`${text} is not a whole number`) : value;
}

function readLimitedNumber(spec: OptionSpec, text: string): number {
  const value = readNumber(spec, text), limit = (written: string | number): number => readNumber(spec, String(written));
  if (spec.min !== undefined && value < limit(spec.min)) fail(`${text} is below the least value, ${spec.min}`);
  if (spec.above !== undefined && value <= limit(spec.above)) fail(`${text} is not above ${spec.above}`);
  if (spec.max !== undefined && value > limit(spec.max)) fail(`${text} is above the greatest value, ${spec.max}`);
  return value;
}

export function readFrameId(text: string, ids: ReadonlyMap<string, number>): number {
  if (/^(0x)?[0-9a-f]{8}$/i.test(text)) return parseInt(text, 16);
  return ids.get(text.toLowerCase()) ?? fail(`unknown frame type "${text}". ${suggest(text, ids.keys())}`);
}

export function readCrystal(text: string): number {
  const id = /^\d+$/.test(text) ? Number(text) : crystalId(text) ?? CRYSTALS;
  return id < CRYSTALS ? id : fail(`"${text}" is not a crystal: give a name from 00A to 59C, or an id from 0 to 179`);
}

const FLAGS = new Map([["true", true], ["yes", true], ["on", true], ["false", false], ["no", false], ["off", false]]);

function readScalar(spec: OptionSpec, text: string, folder: string, around: Surroundings): unknown {
  switch (spec.kind) {
    case "quantity":
    case "number":
    case "integer":
      return readLimitedNumber(spec, text);
    case "flag":
      return FLAGS.get(text.toLowerCase()) ?? fail(`"${text}" is neither true nor false`);
    case "choice":
      return spec.choices.find((choice) => choice.toLowerCase() === text.toLowerCase()) ??
        fail(`unknown choice "${text}". ${suggest(text, spec.choices)}`);
    case "frameType":
      return readFrameId(text, around.frameIds);
    case "crystal":
      return readCrystal(text);
    case "inputPath":
      return spec.words.includes(text) ? text : around.inputPath(text, folder);
    case "inputFiles":
      return around.inputFiles(text, folder);
    case "outputFile":
    case "outputFolder":
      return around[spec.kind](text, spec.series);
    default:
      return text;
  }
}

function readLeaf(spec: OptionSpec, setting: Setting, name: string, around: Surroundings): unknown {
  const text = textOf(setting, name);
  try {
    return readScalar(spec, text, setting.folder, around);
  } catch (error) {
    if (error instanceof InputError) refuse(setting, `${name}: ${error.message}`);
    throw error;
  }
}

function readByInput(item: OptionSpec, setting: Setting, name: string, around: Surroundings): unknown[] {
  const given = mapOf(setting, name), actorOf = (input: string): string => input.split("/")[0];
  refuseUnknownKeys(given, [...new Set([...around.inputs.map(actorOf), ...around.inputs])], `input in ${name}`);
  return around.inputs.map((input) => {
    const value = given.get(input) ?? given.get(actorOf(input));
    return value && readValue(item, value, `${name}.${input}`, around);
  });
}

/** The members of an `axis` option, for a quantity in this unit. */
export function axisSpecs(quantities: string[], unit?: string): Record<string, OptionSpec> {
  const dimension = dimensionOf(unit),
    limit = dimension ? { kind: "quantity", dimension } as const : { kind: "number" } as const;
  return {
    quantity: { kind: "choice", choices: quantities, description: "What is counted." },
    from: { ...limit, description: "The lower edge of the first bin.", default: 0 },
    to: { ...limit, description: "The upper edge of the last bin." },
    bins: {
      kind: "integer",
      description: "How many bins; by default one for each keV, mm, ns or 1.",
      min: 1,
      optional: true,
    },
  };
}

function readAxis(setting: Setting, name: string, around: Surroundings): Axis {
  const units = around.quantityUnits, quantities = [...units.keys()], given = mapOf(setting, name).get("quantity");
  const unit = given &&
    units.get(readLeaf(axisSpecs(quantities).quantity, given, `${name}.quantity`, around) as string);
  const axis = readOptions(axisSpecs(quantities, unit), setting, name, around) as unknown as Axis;
  if (axis.to <= axis.from) refuse(setting, `${name}: "to" must be above "from"`);
  return { ...axis, unit: unit!, bins: axis.bins ?? Math.ceil(axis.to - axis.from) };
}

function readValue(spec: OptionSpec, setting: Setting, name: string, around: Surroundings): unknown {
  switch (spec.kind) {
    case "group":
      return readOptions(spec.options, setting, name, around);
    case "axis":
      return readAxis(setting, name, around);
    case "byInput":
      return readByInput(spec.item, setting, name, around);
    case "table":
      return Object.fromEntries(
        [...mapOf(setting, name)].map(([key, item]) => [key, readValue(spec.item, item, `${name}.${key}`, around)]),
      );
    case "list": {
      const items = listOf(setting);
      if (spec.length && items.length !== spec.length) refuse(setting, `${name} takes a list of ${spec.length} values`);
      return items.map((item) => readValue(spec.item, item, name, around));
    }
    case "inputFiles": {
      const files = new Set(listOf(setting).flatMap((item) => readLeaf(spec, item, name, around)));
      return files.size > 0 ? [...files] : refuse(setting, `${name} names no file`);
    }
    default:
      return readLeaf(spec, setting, name, around);
  }
}

/** Reads the options of the actor or group `owner`. A blank value counts as not given. */
export function readOptions(
  specs: Record<string, OptionSpec>,
  setting: Setting,
  owner: string,
  around: Surroundings,
): Record<string, unknown> {
  const given = mapOf(setting, owner);
  refuseUnknownKeys(given, Object.keys(specs), `option of ${owner}`);
  return Object.fromEntries(
    Object.entries(specs).map(([key, spec]) => {
      const name = `${owner}.${key}`, value = given.get(key);
      if (!isBlank(value)) return [key, readValue(spec, value!, name, around)];
      if (spec.default !== undefined) {
        return [key, readValue(spec, settingOf(spec.default, setting.where, setting.folder), name, around)];
      }
      if (spec.optional) return [key, undefined];
      const remedy = `Give it there, or with --set ${value?.variable ?? name}=...`;
      return refuse(value ?? setting, `${name} has no value. ${spec.description} ${remedy}`);
    }),
  );
}

/** Restores options that have been through JSON, which turns each undefined in a list into null. */
export function withoutNulls<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutNulls) as Value;
  if (typeof value !== "object" || value === null) return (value ?? undefined) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withoutNulls(inner)])) as Value;
}
