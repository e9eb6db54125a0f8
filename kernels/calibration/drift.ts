// TimeEvoCC.conf: the core's gain in each interval of time.
import { FrameError, InputError, type PsaView } from "../../runtime/adf/mod.ts";
import { rowsOf } from "../common/text_table.ts";

/** In ticks, both ends included. The gain is 0 where none was fitted. */
export interface DriftInterval {
  first: number;
  last: number;
  gain: number;
}

export const formatDrift = (intervals: DriftInterval[]): string =>
  "# first timestamp, last timestamp, core gain (0 where the fit failed)\n" +
  intervals.map(({ first, last, gain }) => `${first} ${last} ${gain.toFixed(7)}\n`).join("");

function parseIntervals(text: string, path: string): DriftInterval[] {
  let before = -1;
  return rowsOf(text, path).map((row) => {
    row.expect(3, "first timestamp, last timestamp, gain");
    const first = row.integer(0, "the first timestamp", 0, Number.MAX_SAFE_INTEGER);
    const last = row.integer(1, "the last timestamp", first, Number.MAX_SAFE_INTEGER), gain = row.number(2, "the gain");
    if (first <= before) row.fail("the intervals must be in order of time");
    if (gain < 0) row.fail(`the gain is ${gain}, but cannot be negative`);
    return before = first, { first, last, gain };
  });
}

export class DriftTable {
  #fitted: DriftInterval[];
  /** The file may leave out the part of an interval at either end of its run. */
  #from: number;
  #until: number;

  constructor(text: string, readonly path: string) {
    const intervals = parseIntervals(text, path), [start] = intervals, end = intervals.at(-1)!;
    this.#fitted = intervals.filter(({ gain }) => gain > 0);
    if (this.#fitted.length === 0) throw new InputError(`${path} has no interval with a gain`);
    this.#from = 2 * start.first - start.last, this.#until = 2 * end.last - end.first;
  }

  /** Where there is no fit, that of the nearest interval that has one. */
  gainAt({ timestamp, offset }: Pick<PsaView, "timestamp" | "offset">): number {
    if (timestamp < this.#from || timestamp > this.#until) {
      throw new FrameError(
        `${this.path} has no gain for timestamp ${timestamp}, so it is another run's. ` +
          'Calibrate the drift of this run, or set "skip: drift".',
        offset,
      );
    }
    const fitted = this.#fitted;
    let low = 0;
    for (let high = fitted.length; high - low > 1;) {
      const middle = (low + high) >> 1;
      if (fitted[middle].first <= timestamp) low = middle;
      else high = middle;
    }
    const isNextNearer = low + 1 < fitted.length && fitted[low + 1].first - timestamp < timestamp - fitted[low].last;
    return fitted[low + +isNextNearer].gain;
  }
}
