// The traces that a nominal crystal would give for the hits found. The PSA kernel works on a few components of them.
import { TRIGGER_SAMPLE } from "../../../kernels/digitiser/layout.ts";
import { shapeOf, SHAPES, SLICE_ENDS, SLICES, type Vector } from "../../../kernels/geometry/mod.ts";
import { ccrystal, layout, type TracesView } from "../../adf/mod.ts";
import { framesOf, runActor } from "../../sdk/testing.ts";
import { CALIBRATE } from "../chain.ts";
import { onceEach } from "../download.ts";
import { Detector } from "./detector.ts";
import { type FoundPoint, listOf } from "./frames.ts";

/** The segments, then the core. */
export type Traces = number[][];

export const NOMINAL_CRYSTAL = { electronics: "ideal", spread: 0 };

/** Samples are whole keV, so a large pulse is scaled down. */
const MODEL_KEV = 8000;
/** Shares of the way to the middle of the segment. */
const NUDGES = [0, 0.02, 0.05, 0.1, 0.2, 0.4, 1];
const MIDDLE_RADIUS_MM = 24, HALF_SLICE_MM = 4;

const noiseless = onceEach((shape) => Detector.make(Number(shape), { ...NOMINAL_CRYSTAL, noise: 0, jitter: 0 }));

export const tracesOf = (frame: TracesView): Traces =>
  listOf(layout.SEGMENTS + 1, (index) => {
    const channel = frame.channel(index);
    return listOf(frame.sampleCount, (sample) => channel.sample(sample));
  });

function middleOf({ crystal, segment }: FoundPoint): Vector {
  const sector = Math.floor(segment / SLICES), { sectorEdges } = shapeOf(crystal);
  const [x, y] = [0, 1].map((axis) => sectorEdges[sector][axis] + sectorEdges.at(sector - 1)![axis]);
  const scale = MIDDLE_RADIUS_MM / Math.hypot(x, y);
  return [scale * x, scale * y, [0, ...SLICE_ENDS][segment % SLICES] + HALF_SLICE_MM];
}

/** A hit found just across its segment's border would put its charge in the neighbour, so it is moved back in. */
async function signalOf(hit: FoundPoint): Promise<Traces> {
  const detector = await noiseless(String(hit.crystal % SHAPES.length)), middle = middleOf(hit);
  let input;
  for (const nudge of NUDGES) {
    const at = hit.at.map((mm, axis) => mm + nudge * (middle[axis] - mm)) as Vector;
    const { raw, deposits } = detector.pulse([{ at, keV: MODEL_KEV }]);
    input = raw;
    if (deposits[0].segment === hit.segment) break;
  }
  const { output } = await runActor(CALIBRATE.actor, { options: CALIBRATE.options, input });
  return tracesOf(framesOf(output, ccrystal)[0]);
}

function interpolate(trace: number[], time: number): number {
  const inside = Math.max(0, Math.min(time, trace.length - 1)), early = Math.floor(inside);
  return trace[early] + (inside - early) * (trace[Math.ceil(inside)] - trace[early]);
}

export async function fittedTraces(hits: FoundPoint[], samples: number): Promise<Traces> {
  const signals = await Promise.all(hits.map(signalOf));
  return listOf(layout.SEGMENTS + 1, (channel) =>
    listOf(samples, (sample) =>
      hits.reduce((sum, { keV, time }, hit) => {
        return sum + keV / MODEL_KEV * interpolate(signals[hit][channel], sample - time + TRIGGER_SAMPLE);
      }, 0)));
}
