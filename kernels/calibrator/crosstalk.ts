// Proportional crosstalk: what each segment measures while another alone is hit, as a share of that one's energy.
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import type { TracesView } from "../../runtime/adf/mod.ts";
import type { Crosstalk } from "../calibration/mod.ts";
import { median } from "../common/statistics.ts";
import { LoneSegment } from "./lone_segment.ts";

export interface CrosstalkFit {
  /** xdir */
  matrix: Crosstalk;
  /** By the segment that is hit. Where it has too few events, each segment is given its typical share. */
  columns: { events: number; isFitted: boolean; error: number }[];
}

const LEAST_EVENTS = 10;

export class CrosstalkSums {
  #lone: LoneSegment;
  /** [36 x hit + seen]: the sums of hit x seen, and of seen^2. */
  #products = new Float64Array(SEGMENTS ** 2);
  #squares = new Float64Array(SEGMENTS ** 2);
  #events = new Float64Array(SEGMENTS);

  constructor(gains: number[]) {
    this.#lone = new LoneSegment(gains);
  }

  add(frame: TracesView): void {
    const hit = this.#lone.find(frame), { energies } = this.#lone;
    if (hit < 0) return;
    this.#events[hit]++;
    for (let seen = 0; seen < SEGMENTS; seen++) {
      this.#products[SEGMENTS * hit + seen] += energies[hit] * energies[seen];
      this.#squares[SEGMENTS * hit + seen] += energies[seen] ** 2;
    }
  }

  /** The result is a sentence if most segments have too few events. */
  fit(): CrosstalkFit | string {
    const segments = [...this.#events.keys()], fitted = segments.filter((hit) => this.#events[hit] >= LEAST_EVENTS);
    if (fitted.length < SEGMENTS / 2) {
      return `only ${fitted.length} segments have ${LEAST_EVENTS} events of their own: give more data, or check the gains`;
    }
    const weightOf = (hit: number): number => this.#products[(SEGMENTS + 1) * hit];
    const share = (hit: number, seen: number): number => this.#products[SEGMENTS * hit + seen] / weightOf(hit);
    const typical = (seen: number): number =>
      median(fitted.filter((hit) => hit !== seen).map((hit) => share(hit, seen)));
    const errorOf = (hit: number, seen: number): number => {
      const scatter = this.#squares[SEGMENTS * hit + seen] / weightOf(hit) - share(hit, seen) ** 2;
      return Math.sqrt(Math.max(0, scatter) / (this.#events[hit] - 1));
    };
    return {
      matrix: Float64Array.from(
        segments.flatMap((hit) =>
          segments.map((seen) => hit === seen ? 1 : fitted.includes(hit) ? share(hit, seen) : typical(seen))
        ),
      ),
      columns: segments.map((hit) => ({
        events: this.#events[hit],
        isFitted: fitted.includes(hit),
        error: median(segments.map((seen) => errorOf(hit, seen))),
      })),
    };
  }
}
