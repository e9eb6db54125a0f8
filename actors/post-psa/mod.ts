import { choice, defineActor, flag, FrameError, integer, layout, length, psa, type PsaView } from "agaflow";
import { isOutside, type Loader } from "../../kernels/calibration/mod.ts";
import { calibrationOptions, checkGate, coreGateOption, skipOption } from "../../kernels/calibration/options.ts";
import { type Calibration, fromFolder, fromSimulation, LANDMARKS } from "../../kernels/calibration/post_psa.ts";
import {
  checkFit,
  checkSegments,
  correctTrapping,
  doubtAbout,
  uncorrectedFor,
  withoutLambdas,
} from "../../kernels/calibration/trapping.ts";
import { checkCalibrations, openCalibrations } from "../../runtime/storage/conditions/calibrations.ts";
import { forceToCore, recalibrateCore, recalibrateSegments, renumber, shiftTimes, smear } from "./corrections.ts";

const GRID_CELL_MM = 2;
/** A crystal with fewer among the first is judged by those of all. */
const FRAMES_FOR_A_VERDICT = 10;

function loaderOf(skip: string[]): Loader<Calibration & { fits: boolean }> {
  const wanted = {
    trapping: !skip.includes("trapping"),
    recalibration: !skip.includes("recalibration"),
    drift: !skip.includes("drift"),
  };
  return {
    landmarks: LANDMARKS,
    fromFolder: (folder) => ({ ...fromFolder(folder, wanted), fits: false }),
    fromSimulation: (simulated) => ({ ...fromSimulation(simulated, wanted), fits: false }),
  };
}

export default defineActor({
  summary: "Corrects the energies and times of hits: neutron damage, recalibration, time shifts.",
  options: {
    ...calibrationOptions,
    skip: skipOption(["trapping", "recalibration", "drift", "time_shift"]),
    unfit_trapping: choice(
      "If trapping lambdas do not fit the hits: end the run, or go without them and say so; always, or only where the " +
        "hits carry no sensitivities.",
      ["refuse", "skip", "skip_insensitive"],
    ).default("refuse"),
    force_to_core: flag(
      "Scales a crystal's hits so that they add up to its core. By default, as the folder says; yes for `simulated`.",
    ).optional(),
    smear: length(
      "Moves each hit at random within a cube of this side. By default 2 mm, for hits on a grid if the folder says so.",
    ).min(0).max("20 mm").optional(),
    core_gate: coreGateOption,
    seed: integer("Picks the random numbers of the smearing.").min(0).max(2 ** 32 - 1).default(1),
  },
  trigger: { needs: [psa], gives: [psa] },
  stateless: true,
  primed: true,

  check({ options, warn }): void {
    checkGate("core_gate", options.core_gate);
    checkCalibrations(options, loaderOf(options.skip), warn);
  },

  start({ name, options, warn }) {
    checkGate("core_gate", options.core_gate);
    const { skip } = options, shiftsTimes = !skip.includes("time_shift");
    const crystals = openCalibrations(options, loaderOf(skip));
    /** By crystal. They are kept, since a calibration that takes over later in the run must fit them too. */
    let firstFrames = new Map<number, PsaView[]>();

    const lenient = options.unfit_trapping !== "refuse";

    function fitted(trapping: NonNullable<Calibration["trapping"]>, frame: PsaView): Calibration["trapping"] {
      const own = firstFrames.get(frame.crystal);
      if (!lenient) return checkFit(own ?? [], trapping, frame), trapping;
      const isShown = own !== undefined && own.length >= FRAMES_FOR_A_VERDICT;
      const doubt = doubtAbout(isShown ? own : [...firstFrames.values()].flat(), trapping);
      if (!doubt) return trapping;
      if (!doubt.isInsensitive && options.unfit_trapping !== "skip") {
        throw new FrameError(
          `${trapping.namedAt ? `${trapping.namedAt}: TrappingFile cannot be honoured: ` : ""}${doubt.reason}. ` +
            `Fit new ones with "agaflow calibrate trapping", or go without: --set ${
              name.split("/")[0]
            }.unfit_trapping=skip`,
          frame.offset,
        );
      }
      warn(uncorrectedFor(doubt));
      return withoutLambdas(trapping);
    }

    return {
      prime({ batch, matches }): void {
        const data = new DataView(batch.frames.slice().buffer);
        const frames = Array.from(matches, (offset) => new psa.View().moveTo(data, offset));
        firstFrames = Map.groupBy(frames, ({ crystal }) => crystal);
      },

      frame(frame, out): void {
        const calibration = crystals.of(frame), { coreRecalibration, segmentRecalibration } = calibration;
        if (calibration.trapping && !calibration.fits) {
          calibration.trapping = fitted(calibration.trapping, frame);
          calibration.fits = true;
        }
        checkSegments(frame);
        if (calibration.trapping) correctTrapping(frame, calibration.trapping, lenient);
        if (coreRecalibration) recalibrateCore(frame, coreRecalibration);
        if (calibration.drift) frame.coreEnergy *= calibration.drift.gainAt(frame);
        if (segmentRecalibration) recalibrateSegments(frame, segmentRecalibration);
        if (isOutside(frame.coreEnergy, options.core_gate ?? calibration.coreGate)) {
          return out.reject("core energy outside the gate");
        }
        if (options.force_to_core ?? calibration.forcesToCore) forceToCore(frame);
        if (shiftsTimes) shiftTimes(frame, calibration.timeShiftNs);
        const onGrid = calibration.smearsGridPoints && frame.psaStatus !== layout.PSA_STATUS_RATED;
        const cellMm = options.smear ?? (onGrid ? GRID_CELL_MM : 0);
        if (cellMm > 0) smear(frame, cellMm, options.seed);
        if (calibration.newCrystal !== undefined) renumber(frame, calibration.newCrystal);
      },
    };
  },
});
