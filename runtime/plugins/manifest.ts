// Checks the manifest of a plugin, which planning then relies on as it does on a built-in actor's.
import * as v from "valibot";
import { Catalogue, FIELD_TYPES, hasKnownForm, InputError } from "../adf/mod.ts";
import { CAPABILITIES } from "../sdk/access.ts";
import { type Manifest, named, recordsAmong, type TypeName } from "../sdk/manifest.ts";
import type { OptionSpec, Written } from "../sdk/options.ts";
import { DIMENSIONS } from "../sdk/units.ts";
import { CHANNEL_OPTIONS, WIRING_KEYS } from "../topology/planner.ts";
import { sandboxOptions } from "../topology/sandboxing.ts";
import { describeIssue, Text } from "./sandbox/reply.ts";

const Word = v.pipe(v.string(), v.regex(/^[a-z]\w*$/i, "a name has letters, digits and _ only"));
const Limit = v.optional(v.union([Text, v.number()]));

const Written: v.GenericSchema<Written> = v.lazy(() =>
  v.union([Text, v.number(), v.boolean(), v.array(Written), v.record(Text, Written)])
);

const COMMON = {
  description: Text,
  default: v.optional(Written),
  optional: v.optional(v.boolean()),
  min: Limit,
  max: Limit,
  above: Limit,
};
const PLAIN_KINDS = [
  "number",
  "integer",
  "flag",
  "text",
  "frameType",
  "crystal",
  "outputFile",
  "inputFiles",
  "axis",
] as const;

const Spec: v.GenericSchema<OptionSpec> = v.lazy(() =>
  v.variant("kind", [
    v.object({ ...COMMON, kind: v.picklist(PLAIN_KINDS) }),
    v.object({ ...COMMON, kind: v.literal("quantity"), dimension: v.picklist(DIMENSIONS) }),
    v.object({ ...COMMON, kind: v.literal("inputPath"), words: v.array(Text) }),
    v.object({ ...COMMON, kind: v.literal("choice"), choices: v.array(Text) }),
    v.object({ ...COMMON, kind: v.literal("list"), item: Spec, length: v.optional(v.number()) }),
    v.object({ ...COMMON, kind: v.picklist(["table", "byInput"]), item: Spec }),
    v.object({ ...COMMON, kind: v.literal("group"), options: v.record(Word, Spec) }),
  ])
);

const Fields = v.record(Word, v.object({ type: v.picklist(FIELD_TYPES), unit: v.optional(Text) }));

const Types = v.array(v.object({
  name: v.pipe(v.string(), v.regex(/^[a-z][a-z\d_:-]*$/, "a frame type has a lower-case name such as data:tof")),
  id: v.pipe(v.number(), v.check((id) => id >>> 0 === id && hasKnownForm(id), "an id starts with FA or CA")),
  version: v.pipe(v.string(), v.regex(/^\d+\.\d+$/)),
  record: v.optional(v.object({ fields: Fields, parts: v.optional(Fields) })),
  quantities: v.optional(v.record(Text, Text)),
}));

const Claimed = v.object({
  summary: Text,
  role: v.picklist(["producer", "filter", "builder", "consumer"]),
  options: v.record(Word, Spec),
  ...{ needs: Types, consumes: Types, gives: Types },
  ...{ givesAnything: v.boolean(), stateless: v.boolean(), primed: v.boolean() },
  ...{ unordered: v.boolean(), blocks: v.boolean() },
  live: v.union([v.boolean(), Word]),
  records: v.literal(false, "only a built-in actor can be a recorder"),
  capabilities: v.record(v.picklist(CAPABILITIES), Text),
});

const STANDARD = new Map(named(new Catalogue().types).map((type) => [type.id, type]));

/** Its quantities are those that can be computed without the plugin's code. */
function checkType(type: TypeName): TypeName {
  const { name, id, version, record, quantities = {} } = type;
  if (STANDARD.has(id)) return { name, id, version, quantities: STANDARD.get(id)!.quantities };
  if (record) return named(recordsAmong([type]))[0];
  if (Object.keys(quantities).length === 0) return type;
  throw new InputError(`the quantities of ${name} are code, which cannot run outside the sandbox: use defineRecord`);
}

function membersOf(spec: OptionSpec): OptionSpec[] {
  return "item" in spec ? [spec.item] : spec.kind === "group" ? Object.values(spec.options) : [];
}

const holds = (spec: OptionSpec, ...kinds: string[]): boolean =>
  kinds.includes(spec.kind) || membersOf(spec).some((member) => holds(member, ...kinds));

/** A path in an option is a grant, so it must be the user's choice. An output may default to a plain name. */
function hasHarmlessDefaults(spec: OptionSpec): boolean {
  const given = spec.default;
  if (!membersOf(spec).every(hasHarmlessDefaults)) return false;
  if (given === undefined || !holds(spec, "inputPath", "inputFiles", "outputFile")) return true;
  if (typeof given === "object") return Object.keys(given).length === 0;
  if (spec.kind === "inputPath") return spec.words.includes(String(given));
  return spec.kind === "outputFile" && /^\w[\w.-]*$/.test(String(given));
}

function checkOptions({ options, stateless }: Manifest): void {
  const reserved = [...WIRING_KEYS, ...Object.keys({ ...CHANNEL_OPTIONS, ...sandboxOptions({}) })];
  for (const [name, spec] of Object.entries(options)) {
    if (reserved.includes(name)) throw new InputError(`an option cannot be called "${name}": topologies use that key`);
    if (!hasHarmlessDefaults(spec)) {
      throw new InputError(`the option ${name} has a path as its default, and only a topology can grant a path`);
    }
    if (stateless && holds(spec, "outputFile")) {
      throw new InputError(`it is stateless, so there may be copies of it, and they cannot all write ${name}`);
    }
  }
}

export function checkManifest(claimed: unknown): Manifest {
  const { success, output, issues } = v.safeParse(Claimed, claimed, { abortEarly: true });
  if (!success) throw new InputError(`its declaration is wrong at ${describeIssue(issues)}`);
  if (output.givesAnything && output.role !== "producer") throw new InputError("only a producer can set givesAnything");
  checkOptions(output);
  const [needs, consumes, gives] = [output.needs, output.consumes, output.gives].map((types) => types.map(checkType));
  return { ...output, needs, consumes, gives };
}
