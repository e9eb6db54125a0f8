import { choice, defineActor, flag, integer, layout, length, psa, type PsaView } from "agaflow";
import { isOutside } from "../../kernels/calibration/mod.ts";
import { calibrationOptions, checkGate, coreGateOption, skipOption } from "../../kernels/calibration/options.ts";
import { type Calibration, fromFolder, fromSimulation, LANDMARKS } from "../../kernels/calibration/post_psa.ts";
import {
  checkFit,
  checkSegments,
  correctTrapping,
  doubtAbout,
  withoutLambdas,
} from "../../kernels/calibration/trapping.ts";
import { openCalibrations } from "../../runtime/storage/conditions/calibrations.ts";
import { forceToCore, recalibrateCore, recalibrateSegments, renumber, shiftTimes, smear } from "./corrections.ts";

const GRID_CELL_MM = 2;

export default defineActor({
  summary: "Corrects the energies and times of hits: neutron damage, recalibration, time shifts.",
  options: {
    ...calibrationOptions,
    skip: skipOption(["trapping", "recalibration", "time_shift"]),
    unfit_trapping: choice(
      "What to do with trapping lambdas that do not fit the hits: end the run, or go without them and say so.",
      ["refuse", "skip"],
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

  start({ options, warn }) {
    checkGate("core_gate", options.core_gate);
    const { skip } = options, shiftsTimes = !skip.includes("time_shift");
    const wanted = { trapping: !skip.includes("trapping"), recalibration: !skip.includes("recalibration") };
    const unchecked = (calibration: Calibration) => ({ ...calibration, fits: false });
    const crystals = openCalibrations(options, {
      landmarks: LANDMARKS,
      fromFolder: (folder) => unchecked(fromFolder(folder, wanted)),
      fromSimulation: (simulated) => unchecked(fromSimulation(simulated, wanted)),
    });
    /** By crystal. They are kept, since a calibration that takes over later in the run must fit them too. */
    let firstFrames = new Map<number, PsaView[]>();

    const lenient = options.unfit_trapping === "skip";

    function fitted(trapping: NonNullable<Calibration["trapping"]>, frame: PsaView): Calibration["trapping"] {
      const own = firstFrames.get(frame.crystal);
      if (!lenient) return checkFit(own ?? [], trapping, frame), trapping;
      const doubt = doubtAbout(own ?? [...firstFrames.values()].flat(), trapping);
      if (doubt) warn(doubt);
      return doubt ? withoutLambdas(trapping) : trapping;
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
