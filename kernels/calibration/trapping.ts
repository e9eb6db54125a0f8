// Neutron damage: measured / true energy = 1 + electron term / electron path + hole term / hole path.
import { crystalName, FrameError, type Hit, layout, type PsaView } from "../../runtime/adf/mod.ts";
import { median } from "../common/statistics.ts";
import type { Calibration } from "./post_psa.ts";
import type { Trapping } from "./tables.ts";

type Damage = NonNullable<Calibration["trapping"]>;

/** Where each channel's electron term is among a hit's four; its hole term follows. */
const CORE = 0, SEGMENT = 2;

const GREATEST_TYPICAL_CORRECTION = 0.02;
/** For crystals that the first frames do not show well enough. */
const GREATEST_CORRECTION = 0.1;
/** Of the correction and the second gain together, which should leave the peaks where they were. */
const GREATEST_NET_SHIFT = 0.005;
const HITS_FOR_A_MEDIAN = 10;

const isDamaged = ({ electronPath, holePath }: Trapping): boolean => electronPath < Infinity || holePath < Infinity;
const isSensitive = (hit: Hit): boolean => [0, 1, 2, 3].some((term) => hit.trapping(term) !== 0);

/** The second gain takes back the correction's mean shift, so it goes with the lambdas. The first holds without them. */
const uncorrected = (trapping: Trapping): Trapping =>
  isDamaged(trapping)
    ? { ...trapping, electronPath: Infinity, holePath: Infinity, after: { segment: 1, core: 1 } }
    : trapping;

export const withoutLambdas = ({ segments, file }: Damage): Damage => ({ segments: segments.map(uncorrected), file });

const lossOf = (hit: Hit, channel: number, { electronPath, holePath }: Trapping): number =>
  -hit.trapping(channel) / electronPath - hit.trapping(channel + 1) / holePath;

const greaterLossOf = (hit: Hit, trapping: Trapping): number =>
  Math.max(Math.abs(lossOf(hit, CORE, trapping)), Math.abs(lossOf(hit, SEGMENT, trapping)));

const misfit = (file: string, which: string, loss: number, frame: PsaView): FrameError =>
  new FrameError(
    `${file} does not fit these hits: ${which} correction would be ${(100 * loss).toFixed(1)} %. ` +
      "Its lambdas hold only for the PSA that they were fitted with. " +
      'Recalibrate the trapping on these hits, or set "skip: trapping".',
    frame.offset,
  );

export function checkSegments(frame: PsaView): void {
  for (let index = 0, count = frame.hitCount; index < count; index++) {
    const { segment } = frame.hit(index);
    if (segment < 0 || segment >= layout.SEGMENTS) {
      throw new FrameError(`hit ${index} lies in segment ${segment}, but segments run from 0 to 35`, frame.offset);
    }
  }
}

/** The core is corrected by the mean of its hits' factors, weighted by their energies. */
export function correctTrapping(frame: PsaView, { segments, file }: Damage, lenient: boolean): void {
  let weights = 0, weightedFactors = 0;
  for (let index = 0, count = frame.hitCount; index < count; index++) {
    const hit = frame.hit(index);
    let trapping = segments[hit.segment];
    if (lenient && isDamaged(trapping) && !(greaterLossOf(hit, trapping) <= GREATEST_CORRECTION)) {
      trapping = uncorrected(trapping);
    }
    const { before, after } = trapping;
    const coreLoss = lossOf(hit, CORE, trapping), segmentLoss = lossOf(hit, SEGMENT, trapping);
    const loss = Math.max(Math.abs(coreLoss), Math.abs(segmentLoss));
    if (Number.isNaN(loss)) throw new FrameError(`hit ${index} has a sensitivity that is not a number`, frame.offset);
    if (file && loss > GREATEST_CORRECTION) throw misfit(file, "one", loss, frame);
    // A gain of 0 marks a channel that was not fitted, such as a dead segment.
    hit.energy *= before.segment * after.segment / (1 - segmentLoss) || 1;
    const weight = Math.abs(hit.energy);
    weights += weight;
    weightedFactors += weight * (before.core * after.core / (1 - coreLoss) || 1);
  }
  if (weights === 0) return;
  frame.coreEnergy *= weightedFactors / weights;
  frame.lowGainCoreEnergy *= weightedFactors / weights;
}

/** Throws unless the coefficients fit these frames, which are all of one crystal. The error names `blamed`. */
export function checkFit(frames: PsaView[], { segments, file }: Damage, blamed: PsaView): void {
  const losses: number[] = [];
  let sensitive = false;
  for (const frame of frames) {
    for (let index = 0; index < frame.hitCount; index++) {
      const hit = frame.hit(index), trapping = segments[hit.segment];
      if (!trapping || !isDamaged(trapping)) continue;
      losses.push(greaterLossOf(hit, trapping));
      sensitive ||= isSensitive(hit);
    }
  }
  if (losses.length > 0 && !sensitive) {
    throw new FrameError(
      `crystal ${crystalName(blamed.crystal)} has a trapping correction, but its hits carry no sensitivities. ` +
        'Use a basis that has them, as those of "agaflow basis build" do, or set "skip: trapping".',
      blamed.offset,
    );
  }
  const typical = median(losses);
  if (file && losses.length >= HITS_FOR_A_MEDIAN && typical > GREATEST_TYPICAL_CORRECTION) {
    throw misfit(file, "the typical", typical, blamed);
  }
}

export interface Doubt {
  reason: string;
  /** No lambda would change such hits, so nothing is lost by going without. */
  isInsensitive: boolean;
}

/**
 * Why the lambdas cannot be used on hits like these, if so. Every hit is tried in every damaged segment, so that a
 * crystal with few frames to show gets a verdict too.
 */
export function doubtAbout(frames: PsaView[], { segments, file }: Damage): Doubt | undefined {
  const damaged = segments.filter(isDamaged), losses: number[] = [], shifts: number[] = [];
  let sensitive = false;
  if (!file || damaged.length === 0) return undefined;
  for (const frame of frames) {
    for (let index = 0; index < frame.hitCount; index++) {
      const hit = frame.hit(index);
      sensitive ||= isSensitive(hit);
      for (const trapping of damaged) {
        const loss = lossOf(hit, SEGMENT, trapping), gain = trapping.after.segment;
        losses.push(loss);
        if (gain !== 0 && gain !== 1) shifts.push(gain / (1 - loss) - 1);
      }
    }
  }
  // This holds for a whole array at once, and warnings with one text are shown once.
  if (!sensitive) return { reason: "the first hits carry no trapping sensitivities", isInsensitive: true };
  const typical = median(losses), isPlausible = typical >= 0 && typical <= GREATEST_TYPICAL_CORRECTION;
  const shift = isPlausible && shifts.length > 0 ? median(shifts) : 0;
  if (isPlausible && Math.abs(shift) <= GREATEST_NET_SHIFT) return undefined;
  const percent = (100 * (isPlausible ? shift : typical)).toFixed(1);
  return {
    reason: `the lambdas of ${file} fit another PSA's hits, and would move these by ${percent} %`,
    isInsensitive: false,
  };
}

export const uncorrectedFor = ({ reason }: Doubt): string => `neutron damage is not corrected where ${reason}`;
