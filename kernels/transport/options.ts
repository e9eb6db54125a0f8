// The options of every actor that turns deposits into hits.
import { choice, energy, flag, group, integer, length, number, type ValuesOf } from "../../runtime/sdk/options.ts";
import type { DetectorResponse } from "./mod.ts";

const scale = (error: string) =>
  number(`A multiple of the usual ${error}; 0 leaves it exact.`).min(0).max(100).default(1);

const RESPONSE = {
  packing: choice("Which deposits of a crystal merge into one hit: those of a segment, near ones, or none.", [
    "segment",
    "distance",
    "none",
  ]).default("segment"),
  packing_distance: length("With `packing: distance`, deposits nearer than this merge.").min(0).default("5 mm"),
  position_smearing: scale("error on a hit's position"),
  energy_smearing: scale("error on an energy"),
  threshold: energy("Weaker hits are dropped; the core still counts their energy.").min(0).default("5 keV"),
};

export const HIT_OPTIONS = {
  response: group("How deposits become hits, where the output is hits.", RESPONSE).default({}),
  truth: flag("Adds a data:truth frame for every decay, whether the array saw it or not.").default(false),
  seed: integer("Picks the random numbers.").min(0).max(2 ** 32 - 1).default(1),
};

export const responseOf = (written: ValuesOf<typeof RESPONSE>): DetectorResponse => ({
  packing: written.packing,
  packingDistance: written.packing_distance,
  positionSmearing: written.position_smearing,
  energySmearing: written.energy_smearing,
  threshold: written.threshold,
});
