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
export function standInsFor(entry: RunEntry, producer: number, inputs: string[]): RecordedNode[] {
  const { number, state, setup, outcome } = entry, { name, live } = setup.nodes[producer];
  // A run that is complete has read its files to the end, even if it was told to stop.
  const stopped = !outcome || outcome.interrupted && (state !== "complete" || inputs.length === 0);
  if (!stopped && !live && inputs.every(isRereadable)) return [];
  const recorders = recordersOf(setup, producer);
  // A missing file or a pipe is told of with the other changes.
  if (recorders.length > 0 || !stopped && !live) return recorders;
  const cause = live ? `${name} was live` : `it was ${outcome ? "stopped" : state} while ${name} was giving frames`;
  throw new InputError(`run ${number} cannot be replayed: ${cause}, and no recorder kept those frames alone`);
}
