// The JSON Schema of topology files, for editors. It is made from the actors' declarations.
import { type Manifest, vocabularyOf } from "../sdk/manifest.ts";
import { axisSpecs } from "../sdk/read_options.ts";
import type { OptionSpec } from "../sdk/options.ts";
import { NUMBER_PATTERN, unitsOf } from "../sdk/units.ts";
import { allOptionsOf } from "./planner.ts";
import { PLUGIN_MARK } from "./wiring.ts";

type Schema = Record<string, unknown>;

/** Any value may be a var, or be left blank for --set. */
const DEFERRED: Schema[] = [{ type: "string", pattern: "\\$" }, { type: "null" }];
const SCALAR: Schema = { type: ["string", "number"] };
const PLUGIN: Schema = { type: "string", pattern: PLUGIN_MARK.source };
const oneOrMany = (item: Schema): Schema[] => [item, { type: "array", items: item }];

function forms(spec: OptionSpec): Schema[] {
  switch (spec.kind) {
    case "quantity":
      return [{ type: "string", pattern: `^${NUMBER_PATTERN}\\s*(${unitsOf(spec.dimension).join("|")})$` }, {
        const: 0,
      }];
    case "number":
    case "integer":
      return [{ type: spec.kind, minimum: spec.min, maximum: spec.max, exclusiveMinimum: spec.above }];
    case "flag":
      return [{ type: "boolean" }];
    case "choice":
      return [{
        enum: spec.choices.map((choice) => Number.isFinite(Number(choice)) ? [choice, Number(choice)] : choice).flat(),
      }];
    case "list": {
      const items = valueSchema(spec.item);
      return spec.length ? [{ type: "array", items, minItems: spec.length, maxItems: spec.length }] : oneOrMany(items);
    }
    case "table":
    case "byInput":
      return [{ type: "object", additionalProperties: valueSchema(spec.item) }];
    case "group":
      return [objectSchema(spec.options)];
    case "axis": {
      // The unit of the limits depends on the quantity.
      const { from, to, ...rest } = axisSpecs([...vocabularyOf([]).quantityUnits.keys()]);
      const specs = { ...rest, from: { ...from, kind: "text" }, to: { ...to, kind: "text" } } as const;
      // The first form lets an editor offer the built-in quantities; the second takes a plugin's.
      return [objectSchema(specs), objectSchema({ ...specs, quantity: { kind: "text", description: "" } })];
    }
    case "inputFiles":
      return oneOrMany(SCALAR);
    default:
      return [SCALAR];
  }
}

const valueSchema = (spec: OptionSpec): Schema => ({
  description: spec.description || undefined,
  default: spec.default,
  anyOf: [...forms(spec), ...DEFERRED],
});

function objectSchema(specs: Record<string, OptionSpec>, more: Schema = {}): Schema {
  const properties = Object.fromEntries(Object.entries(specs).map(([name, spec]) => [name, valueSchema(spec)]));
  return { type: "object", properties: { ...more, ...properties }, additionalProperties: false };
}

function actorSchema(name: string, manifest: Manifest): Schema {
  const { summary, role } = manifest, options = allOptionsOf(manifest);
  const use = { const: name, description: summary };
  const each = { description: "Makes one actor for each value, which ${each} stands for.", anyOf: oneOrMany(SCALAR) };
  const from = { description: "The actors that feed this one.", anyOf: oneOrMany(SCALAR) };
  return {
    if: { properties: { use: { const: name } } },
    then: role === "producer"
      ? objectSchema(options, { use, each })
      : { ...objectSchema(options, { use, each, from }), required: ["from"] },
  };
}

export function topologySchema(manifests: Map<string, Manifest>): Schema {
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "agaflow topology",
    type: "object",
    required: ["actors"],
    additionalProperties: false,
    properties: {
      $schema: { type: "string" },
      vars: {
        type: ["object", "null"],
        description: "Values that $name and ${name} stand for, and that --set replaces.",
      },
      out: {
        type: "string",
        description: "The folder for outputs when --out is not given. It is numbered if it exists.",
      },
      registry: {
        type: ["string", "null"],
        description: "Where plugins come from: the URL of an npm registry, or a folder.",
      },
      actors: {
        type: "object",
        additionalProperties: {
          type: "object",
          required: ["use"],
          properties: { use: { anyOf: [{ enum: [...manifests.keys()] }, PLUGIN, ...DEFERRED] } },
          allOf: [...manifests].map(([name, manifest]) => actorSchema(name, manifest)),
        },
      },
    },
  };
}
