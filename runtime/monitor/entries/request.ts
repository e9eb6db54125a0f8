// Checks what a client asks for against a topology.
import * as v from "valibot";
import { crystalName, InputError } from "../../adf/mod.ts";
import { parseFilter, termsOf } from "../../sdk/filter.ts";
import { isSetByControl, readVariable, type Variable } from "../../sdk/variable.ts";
import type { EntrySpec } from "./accumulator.ts";
import { readDetector, sizeOf } from "./detectors.ts";
import type { Need, Stream, Streams } from "./streams.ts";

const MOST_HISTOGRAM_BINS = 100_000;
const MOST_SCAN_BINS = 10_000;
/** A bin of a scan takes about as much memory as this many of a histogram. */
const SCAN_BIN_SIZE = 16;

export function check<Schema extends v.GenericSchema>(schema: Schema, body: unknown): v.InferOutput<Schema> {
  const { success, output, issues } = v.safeParse(schema, body, { abortEarly: true });
  if (success) return output;
  throw new InputError(`${issues[0].path?.at(-1)?.key ?? "the request"}: ${issues[0].message}`);
}

const integer = (least: number, most: number): v.GenericSchema<number> => {
  const rule = `it must be a whole number from ${least} to ${most}`;
  return v.pipe(v.number(rule), v.integer(rule), v.minValue(least, rule), v.maxValue(most, rule));
};
const natural = integer(0, 2 ** 31 - 1), filter = v.optional(v.string(), ""), name = v.string();

const Entry = v.variant("type", [
  v.object({ type: v.literal("Scalar"), name, filter }),
  v.object({
    ...{ type: v.literal("TH1F"), name, filter },
    ...{ nbins: integer(1, MOST_HISTOGRAM_BINS), xlo: v.number(), xhi: v.number() },
  }),
  v.object({ type: v.literal("Scan"), name, filter, xname: name, nbins: integer(1, MOST_SCAN_BINS) }),
  v.object({ type: v.literal("detector"), filter, det_id: natural, channel: natural, events: natural }),
]);
export type EntryRequest = v.InferOutput<typeof Entry>;

export const ListRequest = v.object({ entries: v.pipe(v.array(Entry), v.nonEmpty("a list needs at least one")) });

/** A list of entries in one topology. */
export interface Binding {
  specs: EntrySpec[];
  stream: Stream;
  /** All that the entries and their filters read. */
  needs: Need[];
}

function specOf(request: EntryRequest, resolve: (name: string) => Variable): EntrySpec {
  const filter = parseFilter(request.filter, resolve);
  if (request.type === "detector") return { ...readDetector(request.det_id, request.channel, request.events), filter };
  const y = resolve(request.name);
  if (request.type === "Scalar") return { type: "Scalar", y, filter };
  if (request.type === "Scan") return { type: "Scan", y, x: resolve(request.xname), bins: request.nbins, filter };
  const { nbins: bins, xlo: low, xhi: high } = request;
  if (low < high && Number.isFinite((high - low) * bins)) return { type: "TH1F", y, bins, low, high, filter };
  throw new InputError(`a histogram cannot go from ${low} to ${high}`);
}

export function bind(requests: EntryRequest[], streams: Streams): Binding {
  const variables: Variable[] = [];
  const resolve = (name: string): Variable => variables[variables.push(readVariable(name, streams.types)) - 1];
  const specs = requests.map((request, index) => {
    try {
      return specOf(request, resolve);
    } catch (error) {
      const isOneOfMany = error instanceof InputError && requests.length > 1;
      throw isOneOfMany ? new InputError(`the entry at index ${index}: ${error.message}`) : error;
    }
  });
  const [actor, another] = new Set(variables.flatMap(({ actor }) => actor ?? []));
  if (another) {
    throw new InputError(
      `an entry, its filter and the others of its list read the same events, so not both ${actor} and ${another}`,
    );
  }
  const detectors = specs.filter((spec) => "frames" in spec);
  const all = [...variables, ...detectors.map(({ type, frames }) => ({ name: `the ${type}`, types: [frames] }))];
  const needs = [...new Map(all.map(({ name, types }) => [`${name} ${types}`, { name, types }])).values()];
  const stream = streams.choose(needs, actor), control = needs.find(isSetByControl);
  if (control && streams.nodes[stream.nodes[0]].inputs.length === 0) {
    throw new InputError(
      `${stream.name} gives its frames before they are put in steps, so they have no ${control.name}`,
    );
  }
  const crystals = detectors.length > 0 ? streams.crystalsOf(stream) : [];
  const stranger = detectors.find(({ crystal }) => crystals.length > 0 && !crystals.includes(crystal));
  if (stranger) throw new InputError(`${stream.name} has no crystal ${crystalName(stranger.crystal)}: see discovery()`);
  return { specs, stream, needs };
}

/** What a list costs. The sums over all lists are limited. */
export interface Load {
  entries: number;
  "filter terms": number;
  bins: number;
}

export function loadOf({ specs, stream }: Binding): Load {
  const sum = (measure: (spec: EntrySpec) => number): number => specs.reduce((sum, spec) => sum + measure(spec), 0);
  return {
    entries: specs.length,
    "filter terms": sum(({ filter }) => filter ? termsOf(filter).length : 0),
    bins: sum((spec) => {
      if (spec.type === "Scan") return SCAN_BIN_SIZE * spec.bins * stream.nodes.length;
      return spec.type === "Scalar" ? 1 : spec.type === "TH1F" ? spec.bins : sizeOf(spec);
    }),
  };
}
