// Fits one crystal's neutron damage: for each segment, two mean free paths and the gains of the segment and the core.
// Every event says that the corrected hits add up to the corrected core, and one in a peak says that this is the line.
// Segments are drawn towards the crystal's mean, so that those with few events borrow from the others.
import { SEGMENTS } from "../../runtime/adf/layout.ts";
import type { PsaView } from "../../runtime/adf/mod.ts";
import type { Trapping } from "../calibration/mod.ts";
import { LeastSquares } from "../common/least_squares.ts";
import { median, outlierWeight, robustSigma } from "../common/statistics.ts";
import type { Fit } from "../peaks/fit.ts";
import { type Histogram, histogramOf } from "../peaks/histogram.ts";
import { FWHM_OVER_SIGMA } from "../peaks/model.ts";
import { Sample } from "./sample.ts";
import type { Source } from "./sources.ts";
import { calibrateSpectrum, fitLine } from "./spectrum.ts";

export interface DamageFit {
  segments: Trapping[];
  /** Of the peak whose widths are given. */
  keV: number;
  /** Before and after the correction; undefined where no peak shows. */
  core: (Fit | undefined)[];
  hits: (Fit | undefined)[];
}

/** An event is stored as its core energy and hit count, then each hit's segment, energy and four sensitivities. */
const HEAD = 2, HIT = 6, MOST_NUMBERS = 1 << 19;
/** The unknowns come in blocks of one a segment. The first two are one over the mean free paths. */
const ELECTRONS = 0, HOLES = SEGMENTS, CORE_GAIN = 2 * SEGMENTS, SEGMENT_GAIN = 3 * SEGMENTS, UNKNOWNS = 4 * SEGMENTS;
/** How much segments are expected to differ, as a share of the energy. */
const TRAPPING_SPREAD = 2e-4, CORE_GAIN_SPREAD = 1.5e-4, SEGMENT_GAIN_SPREAD = 3e-3;
/** Each round takes in residuals this many times as wide as they are. */
const LENIENCES = [3, 2, 1.5, 1, 1, 1, 1];
const LEAST_KEV = 200, NEAR_A_LINE = 0.02, LEAST_PEAK_COUNTS = 200, BINS_A_KEV = 4, LEAST_SIGMA_KEV = 0.1;

export class Damage {
  #events = new Sample(MOST_NUMBERS);
  #starts: number[] = [];
  #unknowns = Float64Array.from({ length: UNKNOWNS }, (_, index) => Number(index >= CORE_GAIN));
  /** Of the last `#correct`: the unknowns that the event depends on, and the slopes of both its energies by them. */
  #indices: number[] = [];
  #coreSlopes: number[] = [];
  #hitSlopes: number[] = [];
  #core = 0;
  #hits = 0;

  constructor(readonly source: Source) {}

  add(frame: PsaView): void {
    const events = this.#events, { coreEnergy, hitCount } = frame;
    if (events.isFull || coreEnergy < LEAST_KEV || hitCount === 0) return;
    // The second half of the room is for the events that say most.
    if (
      events.length > MOST_NUMBERS / 2 &&
      !this.source.lines.some(({ keV }) => Math.abs(coreEnergy / keV - 1) < NEAR_A_LINE)
    ) return;
    const start = events.length;
    events.push(coreEnergy), events.push(hitCount);
    for (let index = 0, isSound = true; index < hitCount; index++) {
      const hit = frame.hit(index);
      events.push(hit.segment), events.push(hit.energy);
      for (let term = 0; term < 4; term++) {
        events.push(hit.trapping(term)), isSound &&= Number.isFinite(hit.trapping(term));
      }
      if (!isSound || hit.energy <= 0) return void (events.length = start);
    }
    this.#starts.push(start);
  }

  /** The result is a sentence if there is none to trust. */
  fit(): DamageFit | string {
    const spreads = this.#sensitivitySpreads();
    if (this.#starts.length > 0 && !spreads.some((spread) => spread > 0)) {
      return 'its hits carry no sensitivities: use a basis that has them, as those of "agaflow basis build" do';
    }
    const source = { ...this.source, lines: this.source.lines.filter(({ keV }) => keV > LEAST_KEV) };
    if (source.lines.length === 0) return `the source has no line above ${LEAST_KEV} keV`;
    const before = this.#spectra(), found = calibrateSpectrum(before[0], { source, proportional: true });
    if (typeof found === "string") return `the core's spectrum: ${found}`;
    const counts = found.lines.reduce((total, { fit }) => total + fit.counts, 0);
    if (counts < LEAST_PEAK_COUNTS) {
      return `its peaks have ${Math.round(counts)} counts, of ${LEAST_PEAK_COUNTS} needed`;
    }

    const ratio = median(this.#each(() => this.#core / this.#hits)), lines = found.lines.map(({ keV }) => keV);
    this.#unknowns.fill(found.gain, CORE_GAIN).fill(found.gain * ratio, SEGMENT_GAIN);
    const pinned = new Set<number>();
    for (const lenience of LENIENCES) this.#improve(lines, found.fwhm!, lenience, spreads, pinned);

    const line = source.lines.find(({ keV }) => keV === found.fwhmAt)!,
      after = this.#spectra(),
      values = this.#unknowns;
    const peak = (spectrum: Histogram, gain: number, widening: number): Fit | undefined =>
      fitLine(spectrum, source, line, { gain, offset: 0 }, widening * found.fwhm!);
    // The first gains put the uncorrected peaks in their places, and the second take back the correction's mean shift.
    const first = { segment: found.gain * ratio, core: found.gain };
    const segments = Array.from({ length: SEGMENTS }, (_, segment) => ({
      before: first,
      electronPath: 1 / values[ELECTRONS + segment],
      holePath: 1 / values[HOLES + segment],
      after: {
        segment: values[SEGMENT_GAIN + segment] / first.segment,
        core: values[CORE_GAIN + segment] / first.core,
      },
    }));
    return {
      segments,
      keV: line.keV,
      core: [peak(before[0], found.gain, 1), peak(after[0], 1, 1)],
      hits: [peak(before[1], found.gain * ratio, 2), peak(after[1], 1, 2)],
    };
  }

  /** One step of Gauss and Newton. A path that comes out negative is `pinned` at no trapping from then on. */
  #improve(lines: number[], fwhm: number, lenience: number, spreads: number[], pinned: Set<number>): void {
    const equations = new LeastSquares(UNKNOWNS), values = this.#unknowns;
    const offLine = (): number =>
      lines.reduce((least, keV) => Math.abs(keV - this.#core) < Math.abs(least) ? keV - this.#core : least, Infinity);
    // Each channel adds its noise.
    const noise = (): number => Math.sqrt(1 + this.#indices.length / 4);
    const lineSigma = Math.max(
      LEAST_SIGMA_KEV,
      Math.min(fwhm / FWHM_OVER_SIGMA, robustSigma(this.#each(offLine).filter((keV) => Math.abs(keV) < 2 * fwhm))),
    );
    const sumSigma = Math.max(LEAST_SIGMA_KEV, robustSigma(this.#each(() => (this.#core - this.#hits) / noise())));
    const ask = (slopes: number[], residual: number, sigma: number, lenience: number): void => {
      const weight = outlierWeight(residual / sigma / lenience);
      if (weight > 0) equations.addSparse(this.#indices, slopes, residual, weight / sigma ** 2);
    };
    this.#each(() => {
      ask(this.#coreSlopes, offLine(), lineSigma, Math.sqrt(lenience));
      ask(
        this.#hitSlopes.map((slope, at) => slope - this.#coreSlopes[at]),
        this.#core - this.#hits,
        sumSigma * noise(),
        lenience,
      );
      return 0;
    });
    const widths = [...spreads.map((spread) => TRAPPING_SPREAD / (spread || 1)), CORE_GAIN_SPREAD, SEGMENT_GAIN_SPREAD];
    widths.forEach((width, block) => {
      const indices = Array.from({ length: SEGMENTS }, (_, segment) => SEGMENTS * block + segment);
      const mean = indices.reduce((total, index) => total + values[index], 0) / SEGMENTS;
      for (const index of indices) {
        equations.addSparse(
          indices,
          indices.map((other) => Number(other === index) - 1 / SEGMENTS),
          mean - values[index],
          width ** -2,
        );
        if (pinned.has(index) || spreads[block] === 0) {
          equations.addSparse([index], [1], -values[index], 1e8 / width ** 2);
        }
      }
    });
    const steps = equations.solve(),
      negative = steps.flatMap((step, index) =>
        index < CORE_GAIN && values[index] + step < 0 && !pinned.has(index) ? [index] : []
      );
    if (lenience === 1 && negative.length > 0) {
      for (const index of negative) pinned.add(index);
      return this.#improve(lines, fwhm, lenience, spreads, pinned);
    }
    steps.forEach((step, index) => values[index] = pinned.has(index) ? 0 : values[index] + step);
  }

  /** Corrects each event in turn, and collects what `read` makes of it. */
  #each(read: () => number): Float64Array {
    const events = this.#events.values, results = new Float64Array(this.#starts.length);
    this.#starts.forEach((start, index) => (this.#correct(events, start), results[index] = read()));
    return results;
  }

  #correct(events: Float64Array, start: number): void {
    const values = this.#unknowns, indices = this.#indices, coreSlopes = this.#coreSlopes, hitSlopes = this.#hitSlopes;
    let weights = 0, core = 0, slot = 0;
    this.#hits = 0;
    for (let at = start + HEAD, end = at + HIT * events[start + 1]; at < end; at += HIT, slot += 4) {
      const segment = events[at] | 0, electrons = values[ELECTRONS + segment], holes = values[HOLES + segment];
      const keV = events[at + 1] / (1 + events[at + 4] * electrons + events[at + 5] * holes);
      const corrected = keV * values[SEGMENT_GAIN + segment];
      const share = corrected / (1 + events[at + 2] * electrons + events[at + 3] * holes);
      this.#hits += corrected, weights += corrected, core += share * values[CORE_GAIN + segment];
      for (let block = 0; block < 4; block++) indices[slot + block] = SEGMENTS * block + segment;
      coreSlopes[slot] = -share * events[at + 2], coreSlopes[slot + 1] = -share * events[at + 3];
      coreSlopes[slot + 2] = share, coreSlopes[slot + 3] = 0;
      hitSlopes[slot] = -corrected * events[at + 4], hitSlopes[slot + 1] = -corrected * events[at + 5];
      hitSlopes[slot + 2] = 0, hitSlopes[slot + 3] = keV;
    }
    indices.length = coreSlopes.length = hitSlopes.length = slot;
    for (let at = 0; at < slot; at++) coreSlopes[at] *= events[start] / weights;
    this.#core = core * events[start] / weights;
  }

  /** Of the core and of the hits' sum, as they are corrected now. */
  #spectra(): Histogram[] {
    const end = Math.ceil(1.5 * this.source.lines.at(-1)!.keV);
    return [() => this.#core, () => this.#hits].map((read) => histogramOf(this.#each(read), 0, end, BINS_A_KEV * end));
  }

  /** For electrons and holes: how much the first hits' sensitivities vary. Their unit depends on the PSA. */
  #sensitivitySpreads(): number[] {
    const events = this.#events.values;
    return [0, 1].map((carrier) =>
      Math.max(...[2, 4].map((channel) => {
        const terms = this.#starts.map((start) => events[start + HEAD + channel + carrier]), middle = median(terms);
        return robustSigma(terms.map((term) => term - middle));
      }))
    );
  }
}
