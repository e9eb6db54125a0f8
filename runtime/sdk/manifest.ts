// All that planning knows of an actor. It is plain JSON, so an actor's code need not run to be planned.
import { Catalogue, defineRecord, type FrameType } from "../adf/mod.ts";
import type { Actor, Role } from "./actor.ts";
import { type OptionSpec, specsOf } from "./options.ts";

export interface TypeName extends Pick<FrameType, "name" | "id" | "version" | "record"> {
  /** The unit of each quantity; empty if it has none. */
  quantities?: Record<string, string>;
}

export interface Vocabulary {
  frameIds: ReadonlyMap<string, number>;
  quantityUnits: ReadonlyMap<string, string>;
}

export interface Manifest {
  summary: string;
  role: Role;
  options: Record<string, OptionSpec>;
  needs: TypeName[];
  consumes: TypeName[];
  gives: TypeName[];
  givesAnything: boolean;
  stateless: boolean;
  primed: boolean;
  unordered: boolean;
  blocks: boolean;
  live: boolean | string;
  records: boolean;
  capabilities: NonNullable<Actor["capabilities"]>;
}

export const named = (types: readonly FrameType[] = []): TypeName[] =>
  types.map(({ name, id, version, record, quantities }) => ({
    ...{ name, id, version, record },
    quantities: Object.fromEntries(Object.entries(quantities).map(([quantity, { unit = "" }]) => [quantity, unit])),
  }));

/** The names that options may use: of the standard frame types and their quantities, and of these actors' own. */
export function vocabularyOf(manifests: Manifest[]): Vocabulary {
  const standard = new Catalogue();
  const types = [...named(standard.types), ...manifests.flatMap(({ needs, gives }) => [...needs, ...gives])];
  return {
    frameIds: new Map([...standard.ids, ...types.map(({ name, id }) => [name, id] as const)]),
    quantityUnits: new Map(types.flatMap(({ quantities = {} }) => Object.entries(quantities))),
  };
}

export function manifestOf(actor: Actor): Manifest {
  return {
    summary: actor.summary,
    role: actor.role ?? "filter",
    options: specsOf(actor.options ?? {}),
    needs: named(actor.trigger?.needs),
    consumes: named(actor.trigger?.consumes),
    gives: named(actor.trigger?.gives),
    givesAnything: actor.givesAnything ?? false,
    stateless: actor.stateless ?? false,
    primed: actor.primed ?? false,
    unordered: actor.unordered ?? false,
    blocks: actor.blocks ?? false,
    live: actor.live ?? false,
    records: actor.records ?? false,
    capabilities: actor.capabilities ?? {},
  };
}

/** The frame types among these that a table describes, rebuilt from it. */
export const recordsAmong = (types: TypeName[]): FrameType[] =>
  types.flatMap(({ name, id, version, record }) => record ? defineRecord({ name, id, version, ...record }) : []);

export const frameTypesOf = ({ trigger = {} }: Actor): FrameType[] =>
  [trigger.needs, trigger.consumes, trigger.gives].flatMap((types) => types ?? []);
