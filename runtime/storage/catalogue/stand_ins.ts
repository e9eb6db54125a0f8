// Producers that cannot run again, and the recorded streams that stand in for them in a replay.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../adf/error.ts";
import { runName, streamLabel } from "../run/names.ts";
import type { RecordedNode, RunEntry } from "./entry.ts";

const RECORDER = "recorder";

export interface StandIn {
  /** The run's folder, where it was written. */
  folder: string;
  /** The names of the recorders that got all of the producer's frames and nothing else. */
  streams: string[];
}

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

/** `inputs` are the data files of the producer, where they are now. Undefined if it can simply run again. */
export function standInFor(entry: RunEntry, producer: number, inputs: string[]): StandIn | undefined {
  const { number, state, setup, files } = entry, { name, live } = setup.nodes[producer];
  const stopped = state === "interrupted" || state === "killed";
  if (!stopped && (inputs.length > 0 ? inputs.every(isRereadable) : !live)) return undefined;

  const streams = recordersOf(setup, producer).map(({ name }) => name);
  if (streams.length > 0) {
    const ending = streamLabel("", streams[0]);
    const label = files.find(({ role, path }) => role === "stream" && path.endsWith(ending))?.path;
    return { folder: label?.slice(0, -ending.length) ?? join(entry.out, runName(number)), streams };
  }
  // A missing file or a pipe is told of with the other changes.
  if (!stopped && inputs.length > 0) return undefined;
  const cause = stopped ? `it was ${state} while ${name} was giving frames` : `${name} was live`;
  throw new InputError(`run ${number} cannot be replayed: ${cause}, and no recorder kept those frames alone`);
}
