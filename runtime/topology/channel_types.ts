// Works out which frame types each channel can carry, and refuses an actor that would never get what it needs.
import { anyEvent, Catalogue, ccrystal, crystal, hexId, isComposite, psa } from "../adf/mod.ts";
import type { TypeName } from "../sdk/manifest.ts";
import { refuse } from "../sdk/setting.ts";
import { inputNames, type Library, type PlanNode } from "./plan.ts";

interface Carried {
  /** The types known to be there, with the version and the actor that gives it. */
  known: Map<number, TypeName & { giver?: string }>;
  /** Whether a type that is not in `known` may be there all the same. */
  mayHold(id: number): boolean;
}

/** A file holds these throughout or not at all. Others, such as an ancillary's, may be rare. */
const STEADY_IDS = [crystal.id, ccrystal.id, psa.id, anyEvent.id];

const catalogue = new Catalogue();
const holds = ({ known }: Carried, id: number): boolean =>
  id === anyEvent.id ? [...known.keys()].some(isComposite) : known.has(id);

function surveyed(ids: number[] = []): Carried {
  const known = new Map(ids.map((id) => [id, { id, name: catalogue.nameOf(id), version: "" }]));
  const steady = ids.some((id) => STEADY_IDS.includes(id));
  return { known, mayHold: (id) => !steady || !STEADY_IDS.includes(id) };
}

function joined(inputs: Carried[]): Carried {
  if (inputs.length === 1) return inputs[0];
  return {
    known: new Map(inputs.flatMap(({ known }) => [...known])),
    mayHold: (id) => inputs.some((input) => input.mayHold(id)),
  };
}

function checkNeeds(node: PlanNode, inputs: Carried[], sources: string[]): void {
  const all = joined(inputs), what = `${node.name} (${node.use})`;
  // Events come last: a builder is no help where their contents are missing.
  for (const need of node.actor!.manifest.needs.toSorted((a, b) => +(a.id === anyEvent.id) - +(b.id === anyEvent.id))) {
    if (!holds(all, need.id) && !all.mayHold(need.id)) {
      const carried = [...all.known.values()].map(({ name }) => name).join(", ") || "nothing";
      const lack = need.id === anyEvent.id ? "built events; put an event-builder between them" : need.name;
      refuse(node, `${sources.slice(0, 3).join(", ")} gives ${carried}, but ${what} needs ${lack}`);
    }
    for (const given of inputs.map(({ known }) => known.get(need.id))) {
      if (!given?.version || given.version === need.version) continue;
      refuse(
        node,
        `${given.giver} gives ${given.name} version ${given.version}, but ${what} needs version ${need.version}`,
      );
    }
  }
}

function afterActor(node: PlanNode, before: Carried): Carried {
  const { needs, consumes, gives } = node.actor!.manifest;
  const isAmong = (types: TypeName[], id: number): boolean =>
    types.some((type) => type.id === id || (type.id === anyEvent.id && isComposite(id)));
  // With further conditions on the trigger, some frames of a consumed type may be left.
  const survives = (id: number): boolean =>
    !(isAmong(consumes, id) && needs.length === 1) &&
    (node.policy === "copy" || needs.length === 0 || isAmong(needs, id) || holds(before, anyEvent.id) ||
      before.mayHold(anyEvent.id));
  const known = new Map([...before.known].filter(([id]) => survives(id)));
  for (const type of gives) known.set(type.id, { ...type, giver: `${node.name} (${node.use})` });
  return { known, mayHold: (id) => survives(id) && before.mayHold(id) };
}

function refuseClashingIds(nodes: PlanNode[]): void {
  const ids = new Map(catalogue.ids), names = new Map([...ids].map(([name, id]) => [id, name]));
  const layouts = new Map<number, { layout: string; node: PlanNode }>();
  for (const node of nodes) {
    const { needs = [], gives = [] } = node.actor?.manifest ?? {};
    for (const { id, name, record } of [...needs, ...gives]) {
      if ((names.get(id) ?? name) !== name) {
        refuse(node, `${node.name} uses the id ${hexId(id)} for ${name}, but it belongs to ${names.get(id)}`);
      }
      if ((ids.get(name) ?? id) !== id) {
        refuse(node, `${node.name} gives ${name} the id ${hexId(id)}, but it has ${hexId(ids.get(name)!)}`);
      }
      names.set(id, name), ids.set(name, id);
      if (!record) continue;
      // Frames do not carry their version, so one id can have only one layout.
      const layout = JSON.stringify(record), other = layouts.get(id) ?? { layout, node };
      if (other.layout !== layout) refuse(node, `${node.name} and ${other.node.name} give ${name} different fields`);
      layouts.set(id, other);
    }
  }
}

/** Sets each node's `carries`, and returns the names of the types known to be in its output. */
export async function checkChannelTypes(nodes: PlanNode[], survey: Library["survey"]): Promise<string[][]> {
  refuseClashingIds(nodes);
  const carried: Carried[] = [], manifests = new Set(nodes.flatMap(({ actor }) => actor?.manifest ?? []));
  const declared = [...manifests].flatMap(({ needs, gives }) => [...needs, ...gives]);
  const ids = [...new Set([...catalogue.types, ...declared].map(({ id }) => id))];
  for (const node of nodes) {
    const inputs = node.inputs.map((input) => carried[input]);
    if (node.actor) checkNeeds(node, inputs, inputNames(nodes, node));
    const before = node.actor?.manifest.givesAnything ? surveyed(await survey(node)) : joined(inputs);
    const after = node.actor ? afterActor(node, before) : before;
    node.carries = ids.filter((id) => holds(after, id) || after.mayHold(id));
    const possible = new Set(ids.filter(after.mayHold));
    carried.push({ known: after.known, mayHold: (id) => possible.has(id) });
  }
  return carried.map(({ known }) => [...known.values()].map(({ name }) => name));
}
