// Proportional crosstalk: what each segment measures while another alone is hit, as a share of that one's energy.
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import type { TracesView } from "../../runtime/adf/mod.ts";
import type { Crosstalk } from "../calibration/mod.ts";
import { median } from "../common/statistics.ts";
import { LoneSegment } from "./lone_segment.ts";
import { robustSlope, Sample, type Slope } from "./sample.ts";

export interface CrosstalkFit {
  /** xdir */
  matrix: Crosstalk;
  /** By the segment that is hit. One with too few events has no error, and gives each other its typical share. */
  columns: { events: number; error?: number }[];
}

const LEAST_EVENTS = 10, MOST_EVENTS = 500;

export class CrosstalkEvents {
  #lone: LoneSegment;
  /** By the segment that is hit: all segments' energies, event after event. */
  #events = Array.from({ length: SEGMENTS }, () => new Sample(SEGMENTS * MOST_EVENTS));

  constructor(gains: number[]) {
    this.#lone = new LoneSegment(gains);
  }

  add(frame: TracesView): void {
    const hit = this.#lone.find(frame);
    if (hit < 0 || this.#events[hit].isFull) return;
    for (let seen = 0; seen < SEGMENTS; seen++) this.#events[hit].push(this.#lone.energies[seen]);
  }

  /** The result is a sentence if most segments have too few events. */
  fit(): CrosstalkFit | string {
    const segments = [...this.#events.keys()], columns = segments.map((hit) => this.#fitColumn(hit));
    const fitted = segments.filter((hit) => columns[hit]);
    if (fitted.length < SEGMENTS / 2) {
      return `only ${fitted.length} segments have ${LEAST_EVENTS} events of their own: give more data, or check the gains`;
    }
    const typical = (seen: number): number =>
      median(fitted.filter((hit) => hit !== seen).map((hit) => columns[hit]![seen].slope));
    return {
      matrix: Float64Array.from(
        segments.flatMap((hit) =>
          segments.map((seen) => hit === seen ? 1 : columns[hit]?.[seen].slope ?? typical(seen))
        ),
      ),
      columns: columns.map((shares, hit) => ({
        events: this.#events[hit].length / SEGMENTS,
        error: shares && median(shares.map(({ error }) => error)),
      })),
    };
  }

  /** Outliers are left out, since a neighbour may have got a few keV of its own. */
  #fitColumn(hit: number): Slope[] | undefined {
    const { values } = this.#events[hit], events = values.length / SEGMENTS;
    if (events < LEAST_EVENTS) return undefined;
    const energies = this.#events.map((_, seen) =>
      new Float64Array(events).map((_, event) => values[SEGMENTS * event + seen])
    );
    return energies.map((keV) =>
      robustSlope(energies[hit], keV, median(keV.map((seen, event) => seen / energies[hit][event])))
    );
  }
}
