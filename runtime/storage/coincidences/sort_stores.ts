// Sorts stored events. For a spectrum, threads take the blocks in turn, and their counts are summed.
import { type Conditions, Sort, type Tally } from "../../../kernels/coincidences/sort.ts";
import { type Kind, tallyFor } from "../../../kernels/coincidences/tallies.ts";
import { InputError } from "../../adf/error.ts";
import type { Axis, Spectrum } from "../../sdk/spectrum.ts";
import { type StoreHead, StoreReader } from "./store.ts";

/** Less than this is sorted before another thread has started. */
const BYTES_A_THREAD = 200e6;
/** Of all the threads' spectra together. */
const MOST_BINS = 2 ** 26;

export interface Sorted {
  events: number;
  eventsUsed: number;
  /** The stores of runs that were cut short. */
  incomplete: string[];
}

export interface Request {
  stores: string[];
  conditions: Conditions;
  kind: Kind;
  axis: Axis;
  bins?: number;
  continuum?: number;
}

export interface Share extends Request {
  turn: number;
  turns: number;
}

export type ShareResult = Sorted & Pick<Spectrum, "counts" | "variances" | "outside"> | { refusal: string };

export function headOf(path: string): StoreHead {
  using store = new StoreReader(path);
  return store.head;
}

/** Refuses conditions that any of the stores cannot serve. */
export function sortFor(stores: string[], conditions: Conditions, tally: Tally): Sort {
  const { quantity } = headOf(stores[0]).energy;
  let sort!: Sort;
  for (const path of stores) {
    const { energy, quantities, window } = headOf(path);
    if (energy.quantity !== quantity) {
      throw new InputError(`${stores[0]} has ${quantity} for its energy, but ${path} has ${energy.quantity}`);
    }
    sort = new Sort({ ...conditions, window: conditions.window ?? window }, quantity, quantities, tally);
  }
  return sort;
}

export function sortStores(stores: string[], sort: Sort, turn = 0, turns = 1): Sorted {
  const incomplete = [];
  let blocks = 0;
  for (const path of stores) {
    using store = new StoreReader(path);
    for (const block of store.blocks(sort.needs, () => blocks++ % turns === turn)) sort.add(block);
    if (!store.complete) incomplete.push(path);
  }
  return { events: sort.events, eventsUsed: sort.eventsUsed, incomplete };
}

function inThread(share: Share): Promise<ShareResult> {
  const worker = new Worker(new URL("./sort_worker.ts", import.meta.url), { type: "module" });
  worker.postMessage(share);
  return new Promise<ShareResult>((resolve) => worker.onmessage = ({ data }) => resolve(data))
    .finally(() => worker.terminate());
}

export async function spectrumOf(
  request: Request,
  workers: number,
  bytesAThread = BYTES_A_THREAD,
): Promise<Sorted & { spectrum: Spectrum }> {
  const { stores, conditions, kind, axis, bins, continuum } = request;
  const tally = tallyFor(kind, axis, bins, continuum), sort = sortFor(stores, conditions, tally);
  const bytes = stores.reduce((sum, path) => sum + Deno.statSync(path).size, 0);
  const turns = Math.max(
    1,
    Math.floor(Math.min(workers, bytes / bytesAThread, MOST_BINS / tally.spectrum.counts.length)),
  );
  const others = Array.from({ length: turns - 1 }, (_, other) => inThread({ ...request, turn: other + 1, turns }));
  const sorted = sortStores(stores, sort, 0, turns);
  for (const share of await Promise.all(others)) {
    if ("refusal" in share) throw new InputError(share.refusal);
    tally.spectrum.add(share);
    sorted.events += share.events, sorted.eventsUsed += share.eventsUsed;
  }
  return { ...sorted, spectrum: tally.finish() };
}
