// Fills the entries in one thread of a run. A batch is taken whole, so the entries of a list see the same events.
import type { Batch } from "../../adf/mod.ts";
import type { Probe, ProbeContext, Tap } from "../../engine/probe.ts";
import { Columns } from "../../sdk/columns.ts";
import type { Transition } from "../../sdk/transition.ts";
import type { EntrySpec } from "./accumulator.ts";
import { CensusTaker } from "./census.ts";
import { ControlValues } from "./control_values.ts";
import { Tally } from "./tally.ts";

export type Query =
  /** Starts a list, or starts it afresh. */
  | { kind: "open"; id: string; specs: EntrySpec[]; nodes: number[] }
  | { kind: "read" | "free"; id: string }
  | { kind: "beginCensus"; nodes: number[] }
  | { kind: "census" };

class EntryProbe implements Probe<Query> {
  #columns: Columns;
  #tallies = new Map<string, Tally>();
  /** For each of this thread's nodes, by the lists' ids. */
  #readers = new Map<number, Map<string, Tally>>();
  #controlValues = new Map<number, ControlValues>();
  #censuses = new Map<number, CensusTaker>();

  constructor({ catalogue }: ProbeContext) {
    this.#columns = new Columns(catalogue);
  }

  tap(node: number): Tap {
    const readers = new Map<string, Tally>();
    this.#readers.set(node, readers), this.#controlValues.set(node, new ControlValues());
    return (batch) => {
      this.#censuses.get(node)?.see(batch);
      if (readers.size > 0) this.#fill(node, batch, readers);
    };
  }

  pass(node: number, transition: Transition): void {
    this.#controlValues.get(node)!.pass(transition);
  }

  answer(query: Query): unknown {
    switch (query.kind) {
      case "open": {
        const tally = new Tally(query.specs);
        this.#tallies.set(query.id, tally);
        return query.nodes.forEach((node) => this.#readers.get(node)?.set(query.id, tally));
      }
      case "read":
        return this.#tallies.get(query.id)?.state();
      case "free":
        this.#tallies.delete(query.id);
        return this.#readers.forEach((readers) => readers.delete(query.id));
      case "beginCensus":
        return query.nodes.forEach((node) => this.#censuses.set(node, new CensusTaker()));
      case "census":
        return [...this.#censuses].map(([node, { census }]) => [node, census]);
    }
  }

  #fill(node: number, batch: Batch, readers: Map<string, Tally>): void {
    const columns = this.#columns, control = this.#controlValues.get(node)!;
    columns.load(batch, control.at);
    const present = [...columns.typesPresent(), ...control.names];
    for (const tally of readers.values()) {
      try {
        tally.fill(columns, node, present);
      } catch (error) {
        tally.fault ??= `a batch could not be read (${(error as Error).message})`;
      }
    }
  }
}

export default (context: ProbeContext): Probe<Query> => new EntryProbe(context);
