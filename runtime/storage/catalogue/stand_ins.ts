// Producers that cannot run again, and the recorded streams that stand in for them in a replay.
import { existsSync } from "node:fs";
import { InputError } from "../../adf/error.ts";
import type { RecordedNode, RunEntry } from "./entry.ts";

const RECORDER = "recorder";

/** A split, which is no actor, deals a producer's frames by crystal to an `each`. */
function recordersOf({ nodes, versions }: RunEntry["setup"], producer: number): RecordedNode[] {
  const isOwn = (node: number): boolean =>
    node === producer || !versions[nodes[node].use] && nodes[node].inputs.every(isOwn);
  const all = nodes.filter(({ use, inputs, lossy }) => use === RECORDER && !lossy && inputs.every(isOwn));
  // Several of an `each` hold a stream between them only if it was split; otherwise each has all of it.
  const whole = all.find(({ inputs }) => inputs.includes(producer));
  return whole ? [whole] : all.filter(({ group }) => group === all[0].group);
}

const isRereadable = (path: string): boolean => {
  const file = existsSync(path) ? Deno.statSync(path) : undefined;
  return file !== undefined && (file.isFile || file.isDirectory);
};

/**
 * The recorders that between them got all of a producer's frames and nothing else; none if the producer can simply run
 * again. `inputs` are its data files, where they are now.
 */
export function standInsFor({ number, state, setup }: RunEntry, producer: number, inputs: string[]): RecordedNode[] {
  const { name, live } = setup.nodes[producer], stopped = state === "interrupted" || state === "killed";
  if (!stopped && (inputs.length > 0 ? inputs.every(isRereadable) : !live)) return [];
  const recorders = recordersOf(setup, producer);
  // A missing file or a pipe is told of with the other changes.
  if (recorders.length > 0 || !stopped && inputs.length > 0) return recorders;
  const cause = stopped ? `it was ${state} while ${name} was giving frames` : `${name} was live`;
  throw new InputError(`run ${number} cannot be replayed: ${cause}, and no recorder kept those frames alone`);
}
