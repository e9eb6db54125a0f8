// Chooses the one place in a topology at which a list of entries reads its events.
import { Catalogue, crystalId, InputError, l3t } from "../../adf/mod.ts";
import { named, type TypeName } from "../../sdk/manifest.ts";
import { suggest } from "../../sdk/setting.ts";
import type { PlanNode } from "../../topology/plan.ts";

/** The output of an actor, or of all of an `each` if no frame is in two of theirs. */
export interface Stream {
  name: string;
  nodes: number[];
}

/** What an entry reads, and the frame types of which one must be there for it. */
export interface Need {
  name: string;
  types: number[];
}

export const isLevel3 = ({ actor }: PlanNode): boolean =>
  actor?.manifest.gives.some(({ id }) => id === l3t.id) ?? false;

/** For each node, the producers and the crystals of splits or the shards that its frames come from. */
function originsOf(nodes: PlanNode[]): Set<string>[] {
  const origins: Set<string>[] = [];
  nodes.forEach(({ inputs, crystal, shard }, node) => {
    const inherited = inputs.flatMap((input) =>
      nodes[input].actor ? [...origins[input]] : `${input}/${crystal ?? shard}`
    );
    origins.push(new Set(inputs.length === 0 ? [`${node}`] : inherited));
  });
  return origins;
}

/** A plugin's code does not run here, so its types can be read only if they are tables. */
function readableTypes(nodes: PlanNode[]): TypeName[] {
  const declared = [...new Set(nodes.flatMap(({ actor }) => actor ?? []))].flatMap(({ plugin, manifest }) =>
    [...manifest.needs, ...manifest.gives].filter(({ record }) => record || !plugin)
  );
  return [...new Map([...declared, ...named(new Catalogue().types)].map((type) => [type.id, type])).values()];
}

const MOST_LISTED = 4;
const namesOf = (streams: Stream[]): string =>
  streams.slice(0, MOST_LISTED).map(({ name }) => name).join(", ") + (streams.length > MOST_LISTED ? ", ..." : "");

export class Streams {
  /** Those that some actor may give. */
  readonly types: TypeName[];
  #all: Stream[];
  #byName: Map<string, Stream>;

  constructor(readonly nodes: PlanNode[]) {
    const carried = new Set(nodes.flatMap(({ carries = [] }) => carries)), origins = originsOf(nodes);
    this.types = readableTypes(nodes).filter(({ id }) => carried.has(id));
    const givers = [...nodes.keys()].filter((node) => (nodes[node].actor?.manifest.role ?? "consumer") !== "consumer");
    const alone = (node: number): Stream => ({ name: nodes[node].name, nodes: [node] });
    this.#all = [...Map.groupBy(givers, (node) => nodes[node].group)].flatMap(([name, members]) => {
      const all = members.flatMap((node) => [...origins[node]]);
      return new Set(all).size === all.length ? { name, nodes: members } : members.map(alone);
    });
    this.#byName = new Map([...givers.map(alone), ...this.#all].map((stream) => [stream.name, stream]));
  }

  /** Without `actor`, there must be one last actor that gives all that is needed. */
  choose(needs: Need[], actor?: string): Stream {
    if (actor !== undefined) return this.#named(actor, needs);
    const found = this.last(needs);
    if (found.length === 1) return found[0];
    const names = [...new Set(needs.map(({ name }) => name))];
    if (found.length > 1) {
      throw new InputError(
        `several actors give ${names.join(" with ")}: write ACTOR:NAME with one of ${namesOf(found)}`,
      );
    }
    const places = new Set(needs.map((need) => `${need.name} comes from ${namesOf(this.last([need])) || "no actor"}`));
    throw new InputError(
      `an entry, its filter and the others of its list read the same events, but no actor gives all that they need: ${
        [...places].join("; ")
      }`,
    );
  }

  /** The level-3 filter is meant for what is kept, so events are read ahead of it unless only later ones will do. */
  last(needs: Need[]): Stream[] {
    const { nodes } = this, wanted = new Set(needs.flatMap(({ types }) => types)), filtered: boolean[] = [];
    for (const node of nodes) filtered.push(isLevel3(node) || node.inputs.some((input) => filtered[input]));
    const madeLater = nodes.some(({ actor }, node) =>
      filtered[node] && actor?.manifest.gives.some(({ id }) => wanted.has(id))
    );
    const able = this.#all.filter((stream) => !this.#lackOf(stream, needs));
    const unfiltered = able.filter((stream) => !stream.nodes.some((node) => filtered[node]));
    const candidates = madeLater || unfiltered.length === 0 ? able : unfiltered;
    const ancestors = candidates.map((stream) => this.#ancestorsOf(stream));
    return candidates.filter((stream) => !ancestors.some((before) => stream.nodes.every((node) => before.has(node))));
  }

  /** Those that an `each` names, in the stream or before it; else anywhere. */
  crystalsOf(stream: Stream): number[] {
    const among = (
      nodes: Iterable<number>,
    ): number[] => [
      ...new Set([...nodes].flatMap((node) => crystalId(this.nodes[node].name.split("/")[1] ?? "") ?? [])),
    ];
    const own = among([...stream.nodes, ...this.#ancestorsOf(stream)]);
    return own.length > 0 ? own : among(this.nodes.keys());
  }

  #named(actor: string, needs: Need[]): Stream {
    const stream = this.#byName.get(actor), members = this.#all.filter(({ name }) => name.startsWith(`${actor}/`));
    if (!stream && members.length > 0) {
      throw new InputError(`all of ${actor} get the same events: name one of ${namesOf(members)}`);
    }
    if (!stream) {
      throw new InputError(`no actor called "${actor}" gives frames. ${suggest(actor, this.#byName.keys())}`);
    }
    const lack = this.#lackOf(stream, needs);
    if (lack) throw new InputError(`${actor} does not give ${lack.name}; it comes from ${namesOf(this.last([lack]))}`);
    return stream;
  }

  #lackOf(stream: Stream, needs: Need[]): Need | undefined {
    const carried = new Set(stream.nodes.flatMap((node) => this.nodes[node].carries ?? []));
    return needs.find(({ types }) => types.length > 0 && !types.some((id) => carried.has(id)));
  }

  #ancestorsOf(stream: Stream): Set<number> {
    const found = new Set(stream.nodes.flatMap((node) => this.nodes[node].inputs));
    for (const node of found) for (const input of this.nodes[node].inputs) found.add(input);
    return found;
  }
}
