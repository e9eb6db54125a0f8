// One more thread for a sort of stored events.
import { tallyFor } from "../../../kernels/coincidences/tallies.ts";
import { InputError } from "../../adf/error.ts";
import { type Share, type ShareResult, sortFor, sortStores } from "./sort_stores.ts";

const thread = self as unknown as Worker;

thread.onmessage = ({ data: { stores, conditions, kind, axis, bins, turn, turns } }: MessageEvent<Share>): void => {
  try {
    const tally = tallyFor(kind, axis, bins),
      sorted = sortStores(stores, sortFor(stores, conditions, tally), turn, turns);
    const { counts, variances, outside } = tally.spectrum;
    thread.postMessage({ ...sorted, counts, variances, outside } satisfies ShareResult, [counts.buffer as ArrayBuffer]);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    thread.postMessage({ refusal: error.message } satisfies ShareResult);
  }
};
