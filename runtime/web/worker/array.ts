// Events in the array: their hits, and what both trackers make of them.
import simulator from "../../../actors/simulator/mod.ts";
import tracking from "../../../actors/tracking/mod.ts";
import { A180, toWorld, type Vector } from "../../../kernels/geometry/mod.ts";
import { eventData, type Frame, gammas, InputError, type Interaction, psa, truth } from "../../adf/mod.ts";
import { Spectrum, type SpectrumData } from "../../sdk/spectrum.ts";
import { framesOf, runActor, type TrialResult } from "../../sdk/testing.ts";
import { BUILD } from "../chain.ts";
import { depositsOf, distance, hitsOf, listOf, nearest, type Point } from "./frames.ts";

const METHODS = ["likelihood", "oft"] as const;
export type Method = typeof METHODS[number];

export interface Track {
  keV: number;
  score: number;
  hitCount: number;
  /** Its first hit and any second one: a data:gammas frame holds no more. */
  path: Vector[];
}

/** One that was emitted or, without truth, one that a tracker found. A track goes with the one it starts at. */
export interface Ray extends Record<Method, Track[]> {
  truth?: { keV: number; deposited: number; path: Vector[] };
}

export interface ArrayResult {
  kind: "array";
  /** Positions are in the world. `ray` is an index, known only with truth. */
  hits: (Point & { ray?: number })[];
  rays: Ray[];
}

export interface Source {
  source: string;
  multiplicity: number;
  crystals: string;
}

const EMITTED = 20_000, SPECTRUM_BINS = 600;

const inWorld = <Item extends Point>(point: Item): Item => ({ ...point, at: toWorld(A180[point.crystal], point.at) });
const placeOf = ({ x, y, z }: Interaction): Vector => [x, y, z];

const track = (input: Uint8Array, method: Method, crystals: string): Promise<TrialResult> =>
  runActor(tracking, { options: { method, crystals }, input });

const tracksIn = (stream: Uint8Array): Track[] =>
  framesOf(stream, gammas).flatMap((frame) =>
    listOf(frame.gammaCount, (index) => {
      const { energy, score, hitCount, first, second } = frame.gamma(index);
      return { keV: energy, score, hitCount, path: [first, second].slice(0, hitCount).map(placeOf) };
    })
  );

/** Whether two trackers seem to mean the same gamma ray, though they may order its hits differently. */
const areAlike = (a: Track | undefined, b: Track): boolean =>
  a !== undefined &&
  (Math.abs(a.keV - b.keV) < 0.01 || a.path.some((at) => b.path.some((other) => distance(at, other) < 0.01)));

function emittedIn(event: Uint8Array): Ray[] {
  return framesOf(event, truth).flatMap((decay) =>
    [...Map.groupBy(depositsOf(decay), ({ owner }) => owner)].map(([owner, deposits]) => ({
      truth: {
        keV: decay.emitted(owner).energy,
        deposited: decay.deposited(owner),
        path: deposits.map((deposit) => inWorld(deposit).at),
      },
      likelihood: [],
      oft: [],
    }))
  ).sort((a, b) => b.truth.deposited - a.truth.deposited);
}

export async function trackEvent(event: Uint8Array, crystals = "0-179"): Promise<ArrayResult> {
  const rays = emittedIn(event);
  const deposits = rays.flatMap(({ truth }, ray) => truth!.path.map((at) => ({ at, ray })));
  for (const method of METHODS) {
    const { output, account } = await track(event, method, crystals);
    const [reason] = Object.keys(account.rejected);
    if (reason) throw new InputError(`Tracking rejects this event: ${reason}.`);
    for (const found of tracksIn(output)) {
      const owner = nearest(deposits, found.path[0]);
      const ray = owner
        ? rays[owner.ray]
        : rays.find(({ likelihood }) => method === "oft" && areAlike(likelihood[0], found));
      if (ray) ray[method].push(found);
      else rays.push({ likelihood: [], oft: [], [method]: [found] });
    }
  }
  const hits = framesOf(event, psa).flatMap(hitsOf).map(inWorld)
    .map((hit) => ({ ...hit, ray: nearest(deposits, hit.at)?.ray }));
  return { kind: "array", hits, rays };
}

let simulated: { events: Frame[]; crystals: string };

/** Returns the number of events, and each tracker's spectrum of them all. */
export async function simulateEvents(source: Source): Promise<{ count: number; spectra: SpectrumData[] }> {
  // At this rate no two decays share an event.
  const options = { ...source, emit: "hits", truth: true, rate: "1 Hz" };
  const decays = Math.ceil(EMITTED / source.multiplicity);
  const { output: input } = await runActor(simulator, { options: { ...options, decays } });
  const { output } = await runActor(BUILD.actor, { options: BUILD.options, input });
  const highest = framesOf(input, truth).flatMap((decay) => listOf(decay.emittedCount, (n) => decay.emitted(n).energy))
    .reduce((most, keV) => Math.max(most, keV), 0);
  const axis = { quantity: "gamma.energy", unit: "keV", from: 0, to: 1.15 * highest, bins: SPECTRUM_BINS };
  const spectra = [];
  for (const method of METHODS) {
    const spectrum = new Spectrum(axis);
    for (const { keV } of tracksIn((await track(output, method, source.crystals)).output)) spectrum.fill(keV);
    spectra.push(spectrum.toJSON());
  }
  simulated = { events: framesOf(output, eventData), crystals: source.crystals };
  return { count: simulated.events.length, spectra };
}

export const simulatedEvent = (index: number): Promise<ArrayResult> =>
  trackEvent(simulated.events[index].bytes, simulated.crystals);
