// All that planning knows of an actor. It is plain JSON, so an actor's code need not run to be planned.
import type { FrameType } from "../adf/mod.ts";
import type { Actor, Role } from "./actor.ts";
import { type OptionSpec, specsOf } from "./options.ts";

export type TypeName = Pick<FrameType, "name" | "id" | "version">;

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
}

const named = (types: readonly FrameType[] = []): TypeName[] =>
  types.map(({ name, id, version }) => ({ name, id, version }));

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
  };
}

export const frameTypesOf = ({ trigger = {} }: Actor): FrameType[] =>
  [trigger.needs, trigger.consumes, trigger.gives].flatMap((types) => types ?? []);
