// One crystal's event, from its traces to the hits found.
import { simulatedCrystal } from "../../../kernels/digitiser/simulated_crystal.ts";
import type { Vector } from "../../../kernels/geometry/mod.ts";
import { ccrystal, crystal as rawTraces, InputError, psa, type TracesView } from "../../adf/mod.ts";
import { framesOf, runActor } from "../../sdk/testing.ts";
import { ANALYSE, CALIBRATE } from "../chain.ts";
import { Detector, type Placed } from "./detector.ts";
import { fittedTraces, NOMINAL_CRYSTAL, type Traces, tracesOf } from "./fit.ts";
import { distance, type FoundPoint, hitsOf, nearest, type Point, streamOf } from "./frames.ts";

export interface CrystalResult {
  kind: "crystal";
  crystal: number;
  unit: string;
  traces: Traces;
  fit?: Traces;
  /** `error` is the distance from the truth in mm, or NaN. */
  hits: (FoundPoint & { error: number })[];
  truth: Point[];
  /** The hits of the same pulse with other noise. */
  cloud: Vector[];
  /** The mean of their errors. */
  meanError?: number;
  note?: string;
}

export interface Placing {
  crystal: number;
  points: Placed[];
  isNominal: boolean;
  splitHits: boolean;
}

const REPEATS = 100, BASELINE_SAMPLES = 8, MOST_SAMPLES = 2000;

/** A segment's only hit stands for the centre of its energy, and one of a pair for the nearest interaction. */
function errorOf(hit: Point, hits: Point[], truth: Point[]): number {
  const isBeside = ({ segment }: Point): boolean => segment === hit.segment, own = truth.filter(isBeside);
  if (own.length === 0) return NaN;
  if (hits.filter(isBeside).length > 1) return distance(nearest(own, hit.at)!.at, hit.at);
  const total = own.reduce((sum, { keV }) => sum + keV, 0);
  const centre = hit.at.map((_, axis) => own.reduce((sum, { at, keV }) => sum + at[axis] * keV / total, 0));
  return distance(centre as Vector, hit.at);
}

function lessBaseline(trace: number[]): number[] {
  const first = trace.slice(0, BASELINE_SAMPLES),
    baseline = first.reduce((sum, value) => sum + value / first.length, 0);
  return trace.map((value) => value - baseline);
}

/** The first frame is the one shown; the others help to measure the noise. Returns the hits of all, too. */
export async function analyse(
  frames: TracesView[],
  truth: Point[],
  splitHits = false,
): Promise<[CrystalResult, FoundPoint[][]]> {
  const [first] = frames, { crystal } = first, isRaw = first.id === rawTraces.id;
  if (first.sampleCount > MOST_SAMPLES) {
    throw new InputError(`These traces have ${first.sampleCount} samples, and the lab draws up to ${MOST_SAMPLES}.`);
  }
  const result: CrystalResult = { kind: "crystal", crystal, unit: "keV", traces: [], hits: [], truth, cloud: [] };
  if (isRaw && !simulatedCrystal(crystal, first.crystalStatus)) {
    const note = "These raw traces need a calibration. For PSA, open the output of the preprocess actor.";
    return [{ ...result, unit: "ADC", traces: tracesOf(first).map(lessBaseline), note }, []];
  }
  let input = streamOf(frames);
  if (isRaw) input = (await runActor(CALIBRATE.actor, { options: CALIBRATE.options, input })).output;
  const options = { ...ANALYSE.options, split_hits: splitHits };
  const { output, account, warnings } = await runActor(ANALYSE.actor, { options, input });
  const found = framesOf(output, psa), [calibrated] = framesOf(input, ccrystal);
  result.traces = tracesOf(calibrated);
  if (found[0]?.timestamp !== calibrated.timestamp) {
    return [{ ...result, note: `PSA rejects this frame: ${Object.keys(account.rejected).join(", ")}.` }, []];
  }
  const hits = hitsOf(found[0]);
  result.hits = hits.map((hit) => ({ ...hit, error: errorOf(hit, hits, truth) }));
  result.note = hits.length > 0 ? warnings[0] : "No segment has enough energy for a hit.";
  if (hits.length > 0) result.fit = await fittedTraces(hits, calibrated.sampleCount);
  return [result, found.map(hitsOf)];
}

/** Each holds a shape's fields, so only the last is kept. */
let last: { key: string; detector: Detector } | undefined;

export async function place({ crystal, points, isNominal, splitHits }: Placing): Promise<CrystalResult> {
  const key = `${crystal} ${isNominal}`;
  if (last?.key !== key) last = { key, detector: await Detector.make(crystal, isNominal ? NOMINAL_CRYSTAL : {}) };
  const { raw, deposits } = last.detector.pulse(points, REPEATS);
  const [result, repeats] = await analyse(framesOf(raw, rawTraces), deposits, splitHits);
  const errors = repeats.flatMap((hits) => hits.map((hit) => errorOf(hit, hits, deposits))).filter(Number.isFinite);
  const meanError = errors.reduce((sum, error) => sum + error, 0) / errors.length;
  return { ...result, cloud: repeats.flat().map(({ at }) => at), meanError };
}
