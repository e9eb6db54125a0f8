// How late each segment's trace is. At every moment the segments' signals add up to the core's, whatever their shapes.
// A delay d of a step of height E takes d x E off the area under that sum, and a transient's delay takes nothing off.
import { SAMPLE_NS, SEGMENTS } from "../../runtime/adf/layout.ts";
import type { Segment, TracesView } from "../../runtime/adf/mod.ts";
import { median, sum } from "../common/statistics.ts";
import { SECTORS, SLICES } from "../geometry/dimensions.ts";
import { LoneSegment } from "./lone_segment.ts";
import { Pairs, robustSlope } from "./sample.ts";

export interface SegmentDelay {
  ns: number;
  error: number;
  /** What each event alone gives, in ns. */
  events: Float64Array;
}

const MOST_EVENTS = 2000, LEAST_EVENTS = 10;
/** In samples, around the core's half height. The baseline is taken before that. */
const BEFORE = 26, AFTER = 30, LEAST_BASELINE = 8;

function sumOf(channel: Segment, from: number, to: number): number {
  let total = 0;
  for (let sample = from; sample < to; sample++) total += channel.sample(sample);
  return total;
}

export class SegmentTimes {
  #lone: LoneSegment;
  /** By segment: its energy, and the area that the sum lacks, in keV x ns. */
  #lacking = Array.from({ length: SEGMENTS }, () => new Pairs(MOST_EVENTS));
  #areas = new Float64Array(SEGMENTS + 1);
  /** [36 x hit + seen]: the sums of the transients' areas, in keV x ns. */
  #transients = new Float64Array(SEGMENTS ** 2);

  constructor(gains: number[]) {
    this.#lone = new LoneSegment(gains);
  }

  add(frame: TracesView): void {
    const hit = this.#lone.find(frame), { energies, dead } = this.#lone, areas = this.#areas;
    if (hit < 0 || dead.includes(hit) || this.#lacking[hit].x.isFull || !this.#measureAreas(frame)) return;
    // Crosstalk and trapping change a channel's height, with the mean shape of the hit segment and the core.
    const shape = (areas[hit] + areas[SEGMENTS]) / (energies[hit] + energies[SEGMENTS]);
    let lacking = areas[SEGMENTS] - shape * energies[SEGMENTS];
    for (let seen = 0; seen < SEGMENTS; seen++) {
      const area = areas[seen] - shape * energies[seen];
      lacking -= area, this.#transients[SEGMENTS * hit + seen] += area;
    }
    this.#lacking[hit].add(energies[hit], lacking);
  }

  /** By segment; a sentence where there is no result. */
  fit(): (SegmentDelay | string)[] {
    const { dead } = this.#lone;
    return this.#lacking.map(({ x: { values: keV }, y: { values: areas } }, hit) => {
      if (dead.includes(hit)) return "it is dead";
      if (keV.length < LEAST_EVENTS) {
        return `only ${keV.length} events have their whole charge in it, and a whole pulse in the trace`;
      }
      const unseen = sum(dead.map((segment) => this.#transientLike(hit, segment)));
      const events = areas.map((area, index) => area / keV[index]),
        { slope, error } = robustSlope(keV, areas, median(events));
      return { ns: slope - unseen, error, events: events.map((ns) => ns - unseen) };
    });
  }

  /** The area for each keV that a dead segment's transient would have, going by the other sectors. */
  #transientLike(hit: number, dead: number): number {
    const areas = [];
    for (let turn = SLICES; turn < SECTORS * SLICES; turn += SLICES) {
      const otherHit = (hit + turn) % SEGMENTS, keV = sum(this.#lacking[otherHit].x.values);
      if (keV > 0) areas.push(this.#transients[SEGMENTS * otherHit + (dead + turn) % SEGMENTS] / keV);
    }
    return median(areas) || 0;
  }

  /** False if the trace does not hold the whole pulse. */
  #measureAreas(frame: TracesView): boolean {
    const { gains, energies } = this.#lone, samples = frame.sampleCount, core = frame.core(0);
    if (samples < LEAST_BASELINE + BEFORE + AFTER) return false;
    const halfHeight = sumOf(core, 0, LEAST_BASELINE) / LEAST_BASELINE + energies[SEGMENTS] / gains[SEGMENTS] / 2;
    let middle = 0;
    while (middle < samples && core.sample(middle) < halfHeight) middle++;
    const first = middle - BEFORE, end = middle + AFTER;
    if (first < LEAST_BASELINE || end > samples) return false;
    for (let index = 0; index <= SEGMENTS; index++) {
      const channel = index < SEGMENTS ? frame.segment(index) : core, baseline = sumOf(channel, 0, first) / first;
      this.#areas[index] = SAMPLE_NS * gains[index] * (sumOf(channel, first, end) - (end - first) * baseline);
    }
    return true;
  }
}
