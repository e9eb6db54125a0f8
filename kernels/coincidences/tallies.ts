// Spectra and matrices that a sort fills with weights.
import { fail } from "../../runtime/sdk/errors.ts";
import { type Axis, Spectrum } from "../../runtime/sdk/spectrum.ts";
import { subtractContinuum } from "./continuum.ts";
import type { Tally } from "./sort.ts";

export const KINDS = ["spectrum", "matrix", "times"] as const;
export type Kind = typeof KINDS[number];

const TIME_AXIS: Axis = { quantity: "gamma.time", unit: "ns", from: -2000, to: 2000, bins: 4000 };

export interface SpectrumTally extends Tally {
  /** As it is being filled. Other threads' may be added to it. */
  readonly spectrum: Spectrum;
  /** Call it once, after the last block. */
  finish(): Spectrum;
}

class Singles implements SpectrumTally {
  readonly spectrum: Spectrum;
  #variances: Float64Array;

  constructor(readonly takes: 1 | "times", readonly axis: Axis) {
    this.spectrum = new Spectrum(axis);
    this.#variances = this.spectrum.variances = new Float64Array(axis.bins);
  }

  add(weights: Float64Array, bins: Int32Array, start: number, end: number): void {
    const { counts } = this.spectrum, variances = this.#variances;
    for (let i = start; i < end; i++) {
      const weight = weights[i], bin = bins[i];
      if (bin < 0) this.spectrum.outside += weight;
      else counts[bin] += weight, variances[bin] += weight * weight;
    }
  }

  finish(): Spectrum {
    return this.spectrum;
  }
}

/** Each pair counts both ways round. It is entered one way, and mirrored at the end. */
class Pairs implements SpectrumTally {
  readonly takes = 2;
  readonly spectrum: Spectrum;

  constructor(readonly axis: Axis, private readonly peakWidth?: number) {
    this.spectrum = new Spectrum(axis, axis);
  }

  add(weights: Float64Array, bins: Int32Array, start: number, end: number, first: number): void {
    const { counts } = this.spectrum, row = first * this.axis.bins;
    for (let i = start; i < end; i++) {
      if ((first | bins[i]) < 0) this.spectrum.outside += 2 * weights[i];
      else counts[row + bins[i]] += weights[i];
    }
  }

  finish(): Spectrum {
    const { counts } = this.spectrum, { from, to, bins } = this.axis;
    for (let i = 0; i < bins; i++) {
      for (let j = i; j < bins; j++) counts[i * bins + j] = counts[j * bins + i] += counts[i * bins + j];
    }
    if (this.peakWidth) subtractContinuum(counts, bins, this.peakWidth * bins / (to - from));
    return this.spectrum;
  }
}

/** `continuum` is the width of the widest peak at its foot, in keV. */
export function tallyFor(kind: Kind, energy: Axis, bins?: number, continuum?: number): SpectrumTally {
  const usual = kind === "times" ? TIME_AXIS : energy, axis = { ...usual, bins: bins ?? usual.bins };
  if (kind === "matrix") return new Pairs(axis, continuum);
  if (continuum !== undefined) fail("only a matrix has its continuum taken off; give the gates side bands");
  return new Singles(kind === "times" ? kind : 1, axis);
}
