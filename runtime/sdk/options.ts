// An actor declares its options once. Validation, the reference and the editor's schema all read the declaration.
import type { Axis } from "./spectrum.ts";
import type { Dimension } from "./units.ts";

/** A value as it is written in a topology. */
export type Written = string | number | boolean | Written[] | { [key: string]: Written };

export type OptionKind =
  | { kind: "quantity"; dimension: Dimension }
  | { kind: "number" | "integer" | "flag" | "text" | "frameType" | "crystal" | "outputFile" | "inputFiles" }
  | { kind: "axis" | "outputFolder" }
  | { kind: "inputPath"; words: string[] }
  | { kind: "choice"; choices: string[] }
  | { kind: "list"; item: OptionSpec; length?: number }
  | { kind: "table" | "byInput"; item: OptionSpec }
  | { kind: "group"; options: Record<string, OptionSpec> };

/** Plain JSON, so that a manifest can hold it. */
export type OptionSpec = OptionKind & {
  description: string;
  default?: Written;
  optional?: boolean;
  /** A built-in actor's `outputFile` that goes on in numbered files. */
  series?: boolean;
  inherited?: boolean;
  min?: string | number;
  max?: string | number;
  above?: string | number;
};

/** An option whose value reaches the actor as a `Value`. It is required unless it is optional or has a default. */
export class Option<Value> {
  declare readonly value: Value;
  constructor(readonly spec: OptionSpec) {}

  default(written: Written): Option<Value> {
    return new Option({ ...this.spec, default: written });
  }
  optional(): Option<Value | undefined> {
    return new Option({ ...this.spec, optional: true });
  }
  /** For built-in actors: optional, and if not given, as in the nearest built-in actor upstream that was given it. */
  inherited(): Option<Value | undefined> {
    return new Option({ ...this.spec, optional: true, inherited: true });
  }
  /** Limits are written like values: `.min("1 keV")`. */
  min(limit: string | number): Option<Value> {
    return new Option({ ...this.spec, min: limit });
  }
  max(limit: string | number): Option<Value> {
    return new Option({ ...this.spec, max: limit });
  }
  above(limit: string | number): Option<Value> {
    return new Option({ ...this.spec, above: limit });
  }
}

export type Options = Record<string, Option<unknown>>;
export type ValuesOf<Declared extends Options> = { [Name in keyof Declared]: Declared[Name]["value"] };

export const specsOf = (options: Options): Record<string, OptionSpec> =>
  Object.fromEntries(Object.entries(options).map(([name, { spec }]) => [name, spec]));

type Declare<Value> = (description?: string) => Option<Value>;
const declare = <Value>(kind: OptionKind): Declare<Value> => (description = "") => new Option({ ...kind, description });
const quantity = (dimension: Dimension): Declare<number> => declare({ kind: "quantity", dimension });

/** In keV. */
export const energy: Declare<number> = quantity("energy");
/** In mm. */
export const length: Declare<number> = quantity("length");
/** In ns. */
export const duration: Declare<number> = quantity("duration");
/** In Hz. */
export const rate: Declare<number> = quantity("rate");
/** In bytes. */
export const size: Declare<number> = quantity("size");
/** In volts. */
export const voltage: Declare<number> = quantity("voltage");
/** In radians. */
export const angle: Declare<number> = quantity("angle");

export const number: Declare<number> = declare({ kind: "number" });
export const integer: Declare<number> = declare({ kind: "integer" });
export const flag: Declare<boolean> = declare({ kind: "flag" });
export const text: Declare<string> = declare({ kind: "text" });
/** A name such as `data:psa`, or eight hexadecimal digits; the actor gets the id. */
export const frameType: Declare<number> = declare({ kind: "frameType" });
/** A name such as `00A`, or an id; the actor gets the id. */
export const crystalOption: Declare<number> = declare({ kind: "crystal" });
/** The actor gets a full path, which no other output has and which is free unless the run is forced. */
export const outputFile: Declare<string> = declare({ kind: "outputFile" });
/** A folder that actors may share, and that need not exist. The actor gets its full path, and must overwrite nothing. */
export const outputFolder: Declare<string> = declare({ kind: "outputFolder" });
/** A path, a pattern with `*`, or a list of these; the actor gets full paths, in natural order. */
export const inputFiles: Declare<string[]> = declare({ kind: "inputFiles" });

/** `{ quantity: gamma.energy, from: 0, to: 2 MeV, bins: 4000 }`, with limits in units that suit the quantity. */
export const axis: Declare<Axis> = declare({ kind: "axis" });

/** A file or folder that exists; the actor gets its full path. Any of `words` may stand in its place, unchanged. */
export const inputPath = (description = "", words: string[] = []): Option<string> =>
  new Option({ kind: "inputPath", words, description });

export const choice = <const Choice extends string>(description: string, choices: readonly Choice[]): Option<Choice> =>
  new Option({ kind: "choice", choices: [...choices], description });

/** A single value counts as a list of one. */
export const list = <Item>(description: string, item: Option<Item>): Option<Item[]> =>
  new Option({ kind: "list", item: item.spec, description });

export const vector = (description: string, item: Option<number>): Option<[number, number, number]> =>
  new Option({ kind: "list", item: item.spec, length: 3, description });

/** A map whose keys the user chooses. */
export const table = <Item>(description: string, item: Option<Item>): Option<Record<string, Item>> =>
  new Option({ kind: "table", item: item.spec, description });

/** A map from the names of the actor's inputs. The actor gets a value or undefined for each of `context.inputs`. */
export const byInput = <Item>(description: string, item: Option<Item>): Option<(Item | undefined)[]> =>
  new Option({ kind: "byInput", item: item.spec, description, default: {} });

/** Options that belong together. Give it `.default({})` if all its members have defaults. */
export const group = <Declared extends Options>(description: string, options: Declared): Option<ValuesOf<Declared>> =>
  new Option({ kind: "group", options: specsOf(options), description });
