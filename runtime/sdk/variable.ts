// The names that pyami's entries and filters use: `[ACTOR:][FRAME TYPE:]QUANTITY`, and a few that no frame holds.
import { InputError } from "../adf/mod.ts";
import { type Filter, parseFilter } from "./filter.ts";
import type { TypeName } from "./manifest.ts";
import { suggest } from "./setting.ts";

export interface Variable {
  /** Without an actor or a type before it. */
  name: string;
  /** The ids of the frame types that hold it. None, if it belongs to every event or to none. */
  types: number[];
  /** The actor at whose output it is to be read. */
  actor?: string;
}

export const EVENT_ID = "EventId", EVENT_TIME = "EventTime";
/** Before the name of a scan step's variable, or of a slow update's reading. */
export const STEP = "step.", SLOW = "slow.";

export const isSetByControl = ({ name, types }: Variable): boolean =>
  types.length === 0 && (name.startsWith(STEP) || name.startsWith(SLOW));

/** LCLS's event codes, which its clients add to filters by themselves. No event here has one. */
export const isEventCode = (name: string): boolean => /^DAQ:EVR:Evt\d+$/.test(name);

export const variableNames = (types: TypeName[]): string[] => [
  ...new Set(types.flatMap(({ quantities = {} }) => Object.keys(quantities))),
  EVENT_ID,
  EVENT_TIME,
];

const MOST_NAME_CHARACTERS = 200;

export function readVariable(written: string, types: TypeName[]): Variable {
  if (written.length > MOST_NAME_CHARACTERS) {
    throw new InputError(`a variable's name is over the limit of ${MOST_NAME_CHARACTERS} characters`);
  }
  if (isEventCode(written)) return { name: written, types: [] };
  const colon = written.lastIndexOf(":"),
    name = written.slice(colon + 1),
    before = written.slice(0, Math.max(0, colon));
  const having = types.filter(({ quantities = {} }) => Object.hasOwn(quantities, name));
  const type = having.find((type) => `:${before}`.endsWith(`:${type.name}`));
  const actor = (type ? before.slice(0, -type.name.length - 1) : before) || undefined;
  const variable = { name, types: (type ? [type] : having).map(({ id }) => id), actor };
  if (having.length > 0 || name === EVENT_ID || name === EVENT_TIME || isSetByControl(variable)) return variable;
  throw new InputError(`unknown variable "${written}". ${suggest(name, variableNames(types))}`);
}

/** For an actor that is fed frames of `types` by `inputs`. */
export function readLevel3Filter(text: string, types: TypeName[], inputs: string[]): Filter<Variable> | undefined {
  return parseFilter(text, (written) => {
    const variable = readVariable(written, types), { actor } = variable;
    if (isSetByControl(variable)) throw new InputError(`the level-3 filter reads frames, and none holds ${written}`);
    if (actor === undefined || inputs.every((input) => [input, input.split("/")[0]].includes(actor))) return variable;
    throw new InputError(`the level-3 filter reads the output of ${inputs.slice(0, 3).join(", ")}, not of ${actor}`);
  });
}

/** False if it needs one of LCLS's event codes. */
export function canPass(filter: Filter<Variable>): boolean {
  if (!("parts" in filter)) return !isEventCode(filter.name.name);
  return filter.operator === "&" ? filter.parts.every(canPass) : filter.parts.some(canPass);
}

export const NEVER_PASSES = "no event can pass the filter: it needs an event code of LCLS, and events here have none";
