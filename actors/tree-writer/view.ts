// The branches of a tree, which grow in number as frames of further types are met.
import { type Batch, Catalogue, InputError, isAncillary, suggest } from "agaflow";
import type { Geometry } from "../../kernels/geometry/mod.ts";
import { EventTable } from "../../runtime/sdk/table/mod.ts";
import { checkGeometry } from "../../runtime/sdk/table/geometry_check.ts";
import type { BranchData } from "../../runtime/storage/root/baskets.ts";
import { AGATA_TYPES, agataBranches, branchesOf, type TreeBranch } from "./branches.ts";

export interface Naming {
  ancillaries: Record<string, number>;
  rename: Record<string, string>;
}

export function checkName(option: string, name: string): void {
  if (/^[a-z_]\w{0,99}$/i.test(name)) return;
  throw new InputError(
    `${option}: "${name}" cannot be a name in ROOT: use up to 100 letters, digits and _, and no digit first`,
  );
}

export class TreeView {
  table!: EventTable;
  branches: TreeBranch[] = [];
  #pluginTypes: number[];
  #geometryAgrees = false;
  #labels = new Map<number, string>();

  constructor(readonly catalogue: Catalogue, readonly geometry: Geometry, readonly naming: Naming) {
    for (const [label, id] of Object.entries(naming.ancillaries)) {
      checkName("ancillaries", label);
      const type = catalogue.nameOf(id), other = this.#labels.get(id);
      if (!isAncillary(id)) {
        throw new InputError(`ancillaries: ${type} is not an ancillary's frame, such as data:ranc0`);
      }
      if (other) throw new InputError(`ancillaries: ${other} and ${label} are both ${type}`);
      this.#labels.set(id, label);
    }
    // A run's plugins are known from its start, so every file has their branches.
    const standard = new Catalogue().types.map(({ id }) => id);
    this.#pluginTypes = catalogue.types.filter(({ id, record }) => record && !standard.includes(id)).map(({ id }) =>
      id
    );
    this.#show([...AGATA_TYPES, ...this.#labels.keys(), ...this.#pluginTypes], true);
  }

  nameOf(type: number): string {
    return this.#labels.get(type) ?? this.catalogue.nameOf(type);
  }

  /** Of the frames of a type among the events that were read last. */
  timestampsOf(type: number): BigUint64Array {
    return this.table.columnsOf(type)[0].values() as BigUint64Array;
  }

  /** A frame that a plugin makes of a payload has that payload's timestamp. */
  isDecoded(type: number): boolean {
    const payloads = new Set(this.timestampsOf(type));
    return this.#pluginTypes.some((id) => this.timestampsOf(id).some((timestamp) => payloads.has(timestamp)));
  }

  /** `added` has the types that these events are the first to hold. */
  read(events: Batch): { data: BranchData[]; added: number[] } {
    this.table.load(events);
    const added = [...this.table.unlisted];
    if (added.length > 0) this.#show([...this.table.types, ...added]), this.table.load(events);
    this.#geometryAgrees ||= checkGeometry(this.table);
    return { data: this.branches.map(({ read, ...branch }) => ({ ...branch, ...read() })), added };
  }

  #show(types: number[], first = false): void {
    const table = this.table = new EventTable(this.catalogue, { types, geometry: this.geometry });
    const others = table.types.filter((id) => !AGATA_TYPES.includes(id));
    const branches = [...agataBranches(table), ...others.flatMap((id) => branchesOf(table, id, this.#labels.get(id)))];
    const names = branches.map(({ name }) => name), renamed = new Map(Object.entries(this.naming.rename));
    for (const [from, to] of first ? renamed : []) {
      if (!names.includes(from)) throw new InputError(`rename: there is no branch "${from}". ${suggest(from, names)}`);
      checkName("rename", to);
    }
    const nameOf = (name: string): string => renamed.get(name) ?? name;
    const twice = names.map(nameOf).find((name, index, all) => all.indexOf(name) !== index);
    if (twice) throw new InputError(`two branches would be named ${twice}`);
    this.branches = branches.map((branch) => ({
      ...branch,
      name: nameOf(branch.name),
      counter: branch.counter && nameOf(branch.counter),
    }));
  }
}
