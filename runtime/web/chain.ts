// The steps of the self-test. Deno and the browser both run this file.
import { type Actor, ccrystal, crystal, gammas, isComposite, layout } from "../sdk/mod.ts";
import builder from "../../actors/event-builder/mod.ts";
import preprocess from "../../actors/preprocess/mod.ts";
import psa from "../../actors/psa/mod.ts";
import simulator from "../../actors/simulator/mod.ts";
import tracking from "../../actors/tracking/mod.ts";
import type { Manifest } from "../sdk/manifest.ts";
import type { Written } from "../sdk/options.ts";

export interface Step {
  title: string;
  /** What its speed counts. */
  unit: string;
  // deno-lint-ignore no-explicit-any -- any actor will do
  actor: Actor<any, any>;
  options: Record<string, Written>;
  /** The step whose output in Deno it reads, so that one difference does not lead to others. */
  from?: string;
}

/** One shape needs only one basis. */
const SHAPE_A = Array.from({ length: layout.CRYSTALS / 3 }, (_, cluster) => 3 * cluster);

export const CALIBRATE = { actor: preprocess, options: { calibration: "simulated" } };
export const ANALYSE = { actor: psa, options: { basis: "nominal" } };
export const BUILD = { actor: builder, options: { mandatory: ["data:psa"] } };
const TRACK = { actor: tracking, unit: "events", from: "events" };
const SIMULATE = { actor: simulator, unit: "decays" };

export const STEPS: Record<string, Step> = {
  hits: { ...SIMULATE, title: "Transport", options: { emit: "hits", truth: true, decays: 10_000 } },
  raw: { ...SIMULATE, title: "Transport and digitiser, 60 crystals", options: { crystals: SHAPE_A, decays: 1000 } },
  calibrated: { ...CALIBRATE, title: "Preprocessing", unit: "crystal events", from: "raw" },
  psa: { ...ANALYSE, title: "PSA", unit: "crystal events", from: "calibrated" },
  events: { ...BUILD, title: "Event building", unit: "frames", from: "hits" },
  likelihood: { ...TRACK, title: "Tracking, likelihood", options: { method: "likelihood" } },
  oft: { ...TRACK, title: "Tracking, OFT", options: { method: "oft" } },
};

/** The step whose output has the frames that an actor needs. */
export function stepFor({ needs }: Manifest): string {
  const ids = needs.map(({ id }) => id);
  if (ids.includes(crystal.id)) return "raw";
  if (ids.includes(ccrystal.id)) return "calibrated";
  if (ids.includes(gammas.id)) return "likelihood";
  return ids.some(isComposite) ? "events" : "hits";
}
