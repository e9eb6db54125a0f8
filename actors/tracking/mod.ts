import {
  anyEvent,
  choice,
  crystalName,
  defineActor,
  energy,
  findNested,
  flag,
  type Frame,
  FrameError,
  gammas,
  group,
  idAt,
  inputPath,
  integer,
  layout,
  length,
  list,
  nextNested,
  number,
  Option,
  psa,
  text,
  vector,
} from "agaflow";
import { type Gate, isOutside } from "../../kernels/calibration/keywords.ts";
import { checkGate } from "../../kernels/calibration/options.ts";
import { velocityOf, withCrystals } from "../../kernels/common/array_options.ts";
import { A180, parsePositionTable, type Vector } from "../../kernels/geometry/mod.ts";
import * as outcome from "../../kernels/tracking/layout.ts";
import { arrayTable, type OftParameters, Tracker, trackingKernel } from "../../kernels/tracking/mod.ts";
import { parseWeights, shippedWeights } from "../../kernels/tracking/weights.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";

const MIXED_RECOILS = "some events hold a data:recoil frame and others do not, and the latter would get no Doppler " +
  "correction. Set recoil.beta to the speed that holds for them (0 for none), or recoil.required to reject them";

const USUAL_PROBABILITY = 0.3;
const USUAL_DIRECTION: Vector = [0, 0, 1];
const USUAL_OFT: OftParameters = {
  position_error: 8,
  energy_error: 3,
  track_cut: 0.05,
  single_cut: 0.02,
  isolation: 40,
  inner_radius: 235,
};

function faultAt(verdict: number, data: DataView, offset: number): FrameError {
  if (verdict === outcome.IMPOSSIBLE_RECOIL) {
    return new FrameError("a data:recoil frame is not a number, or not slower than light", offset);
  }
  const id = data.getUint16(offset + layout.FRAME_CRYSTAL, true);
  const crystal = id < layout.CRYSTALS ? `crystal ${crystalName(id)} (id ${id})` : `crystal ${id}`;
  if (verdict === outcome.UNKNOWN_CRYSTAL) {
    return new FrameError(`${crystal} is missing from the geometry, or from option crystals`, offset);
  }
  const limits = `${outcome.MAX_HIT_KEV} keV, or lies over ${outcome.MAX_HIT_OFFSET_MM} mm from the crystal`;
  return new FrameError(`a hit in ${crystal} is not a number, has over ${limits}`, offset);
}

const gateOption = (description: string): Option<Gate | undefined> =>
  new Option<Gate>({ kind: "list", item: integer().min(0).spec, length: 2, description }).optional();

function reasonToGate({ data, offset, length }: Frame, foldGate?: Gate, hitGate?: Gate): string | undefined {
  let fold = 0, hits = 0;
  for (let at = offset; at < offset + length; at = nextNested(data, at)) {
    if (idAt(data, at) === psa.id) fold++, hits += data.getUint16(at + layout.PSA_HIT_COUNT, true);
  }
  if (isOutside(fold, foldGate)) return "fold outside the gate";
  if (isOutside(hits, hitGate)) return "number of hits outside the gate";
}

export default defineActor({
  summary: "Groups the hits of each event into gamma rays, and corrects these for the Doppler shift.",
  options: {
    method: choice("The tracking algorithm.", ["likelihood", "oft"]).default("likelihood"),
    min_probability: number(
      "With method likelihood, the least score of a gamma ray that is kept. Raise it for P/T, lower it for efficiency.",
    ).min(0).max(1).default(USUAL_PROBABILITY),
    weights: inputPath("With method likelihood, a file from `deno task train`. Without one, the shipped weights.")
      .optional(),
    geometry: inputPath("A CrystalPositionLookUpTable. Without one, the full array of 180 crystals.").optional(),
    crystals: list("The crystals in use, by name or id: single ones, or ranges such as `0-44` or `00A-14C`.", text())
      .default("0-179"),
    source: vector("Where the gamma rays are emitted, in the geometry's frame.", length().min("-10 m").max("10 m"))
      .default([0, 0, 0]),
    recoil: group("The emitter's motion. A data:recoil frame overrides it for its event.", {
      beta: number("The speed, as a fraction of that of light. Without it, the emitter is at rest.").min(0).max(0.99)
        .optional(),
      direction: vector("The direction, of any length.", number()).default(USUAL_DIRECTION),
      required: flag("Rejects events that hold no data:recoil frame.").default(false),
    }).default({}),
    fold_gate: gateOption("The least and the most crystals in an event that is kept."),
    hit_gate: gateOption("The least and the most hits in an event that is kept."),
    keep_empty: flag("Keeps events with hits in which no gamma ray is found.").default(true),
    oft: group("The parameters of method oft.", {
      position_error: length("The error of each coordinate of a hit: OFT's sigma theta.").above(0).max("1 m")
        .default(`${USUAL_OFT.position_error} mm`),
      energy_error: energy("The error of a hit's energy.").min("1 eV").max("1 MeV")
        .default(`${USUAL_OFT.energy_error} keV`),
      track_cut: number("The least figure of merit of a gamma ray with several hits.").min(0).max(1)
        .default(USUAL_OFT.track_cut),
      single_cut: number("The least figure of merit of a gamma ray with one hit; 1 keeps none.").min(0).max(1)
        .default(USUAL_OFT.single_cut),
      isolation: length("How far a lone hit must be from all others.").min(0).default(`${USUAL_OFT.isolation} mm`),
      inner_radius: length("The inner radius of the germanium shell.").min(0).max("10 m")
        .default(`${USUAL_OFT.inner_radius} mm`),
    }).default({}),
  },
  trigger: { needs: [anyEvent, psa], consumes: [gammas], gives: [gammas] },
  stateless: true,
  primed: true,

  async start({ options, warn }) {
    const { method, source, recoil, oft, weights, fold_gate: foldGate, hit_gate: hitGate } = options;
    checkGate("fold_gate", foldGate);
    checkGate("hit_gate", hitGate);
    // Not refused: a topology may hold both methods' settings, and switch between them with --set.
    const idle = method === "oft"
      ? [weights && "weights", options.min_probability !== USUAL_PROBABILITY && "min_probability"]
      : Object.entries(oft).map(([key, value]) => value !== USUAL_OFT[key as keyof OftParameters] && `oft.${key}`);
    for (const name of idle) if (name) warn(`${name} has no effect with method ${method}`);
    if (recoil.beta === undefined && recoil.direction.some((value, axis) => value !== USUAL_DIRECTION[axis])) {
      warn("recoil.direction has no effect without recoil.beta");
    }

    const path = options.geometry, geometry = path ? parsePositionTable(await Deno.readTextFile(path), path) : A180;
    const tracker = new Tracker((await loadKernel(trackingKernel)).module);
    tracker.setArray(arrayTable(withCrystals(geometry, options.crystals)));
    tracker.setEmitter(source, velocityOf(recoil));
    if (method === "oft") tracker.useOft(oft);
    else {
      const trained = weights ? parseWeights(await Deno.readTextFile(weights), weights) : await shippedWeights();
      tracker.useLikelihood(trained, options.min_probability);
    }
    // Unless the user has said what holds without a data:recoil frame, all events must do as the first one does.
    const mustAgree = recoil.beta === undefined && !recoil.required;
    let usualVerdict = outcome.TRACKED;

    return {
      prime({ batch, matches }) {
        // Ancillary detectors may start first, so that no event among the first frames has hits.
        const starts = matches.length > 0
          ? [matches[0]]
          : Array.from({ length: batch.count }, (_, n) => batch.offset(n));
        const withRecoil = starts.some((start) => findNested(batch.data, start, layout.RECOIL_ID) >= 0);
        usualVerdict = withRecoil ? outcome.TRACKED_WITH_RECOIL : outcome.TRACKED;
      },

      batch(input, out) {
        const outcomes = tracker.track(input.batch.frames, input.matches);
        input.each((event, match) => {
          const verdict = outcomes[outcome.OUTCOME_WORDS * match], offset = outcomes[outcome.OUTCOME_WORDS * match + 1];
          if (verdict === outcome.TOO_MANY_HITS) return out.reject(`over ${outcome.MAX_EVENT_HITS} hits`);
          if (verdict > outcome.TOO_MANY_HITS) throw faultAt(verdict, event.data, offset);
          if (verdict === outcome.TRACKED && recoil.required) return out.reject("no data:recoil frame");
          if (mustAgree && verdict !== usualVerdict) throw new FrameError(MIXED_RECOILS, event.offset);
          const gated = (foldGate || hitGate) && reasonToGate(event, foldGate, hitGate);
          if (gated) return out.reject(gated);
          if (!options.keep_empty && tracker.data.getUint16(offset + layout.GAMMAS_COUNT, true) === 0) {
            return out.reject("no gamma ray");
          }
          out.add(tracker.data, offset);
        });
      },
    };
  },
});
