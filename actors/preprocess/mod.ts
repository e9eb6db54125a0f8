import { ccrystal, crystal, defineActor, duration, energy, FrameError, integer, layout, type ValuesOf } from "agaflow";
import { CHANNEL_TABLE, deadSegmentsOf, isOutside, noCrosstalk } from "../../kernels/calibration/mod.ts";
import {
  calibrationOptions,
  checkGate,
  coreGateOption,
  gateOption,
  skipOption,
} from "../../kernels/calibration/options.ts";
import { checkCalibrations, openCalibrations } from "../../runtime/storage/conditions/calibrations.ts";
import { type CrystalConstants, PILED_UP, preprocessKernel, Preprocessor } from "../../kernels/preprocess/mod.ts";
import { loadKernel } from "../../runtime/storage/kernels.ts";
import { type Calibration, fromFolder, fromSimulation } from "./calibration.ts";

const BASELINE_STEP = 8; // samples
const LEAST_SIGNAL_SAMPLES = 16;

const OPTIONS = {
  ...calibrationOptions,
  skip: skipOption(["gains", "baseline", "decay", "crosstalk", "dead_segment", "alignment", "start_time"]),
  baseline: duration("How much of each trace, in steps of 80 ns, comes before any signal and gives the baseline.")
    .min("80 ns").max("100 us").default("320 ns"),
  threshold: energy("The least net charge of a fired segment. By default, as the calibration says.").min(0).optional(),
  core_gate: coreGateOption,
  fold_gate: gateOption("number of fired segments", integer().min(0).max(layout.SEGMENTS)),
  pile_up: energy("Rejects frames whose core shows a second pulse of more than this. By default, as the folder says.")
    .above(0).optional(),
};

type Settings = ValuesOf<typeof OPTIONS>;

const baselineSamplesOf = ({ baseline }: Settings): number =>
  BASELINE_STEP * Math.floor(baseline / layout.SAMPLE_NS / BASELINE_STEP);

function constantsOf(calibration: Calibration, settings: Settings, warn: (message: string) => void): CrystalConstants {
  const does = (correction: Settings["skip"][number]): boolean => !settings.skip.includes(correction);
  const dead = deadSegmentsOf(calibration.channels);
  if (dead.length > 1 && does("dead_segment")) {
    warn(`${calibration.origin}: segments ${dead.join(", ")} are dead. Only a single one can be recovered.`);
  }
  return {
    channels: calibration.channels.map(({ gain, decayNs, shiftNs, threshold }) => ({
      gain: does("gains") ? gain : Math.sign(gain),
      decayNs: does("decay") ? decayNs : Infinity,
      shiftNs: does("alignment") ? shiftNs : 0,
      threshold: settings.threshold ?? threshold,
    })),
    inverseCrosstalk: does("crosstalk") ? calibration.inverseCrosstalk() : noCrosstalk(),
    recoveredSegment: does("dead_segment") && dead.length === 1 ? dead[0] : undefined,
    baselineSamples: baselineSamplesOf(settings),
    subtractsBaseline: does("baseline"),
    findsStart: does("start_time"),
    pileUpTolerance: settings.pile_up ?? calibration.pileUpTolerance ?? Infinity,
  };
}

function checkGates(settings: Settings): void {
  checkGate("core_gate", settings.core_gate);
  checkGate("fold_gate", settings.fold_gate);
}

let shared: Promise<Preprocessor> | undefined;

export default defineActor({
  summary: "Calibrates raw traces and energies, and finds when each signal starts.",
  options: OPTIONS,
  trigger: { needs: [crystal], consumes: [crystal], gives: [ccrystal] },
  stateless: true,

  check({ options, warn }): void {
    checkGates(options);
    checkCalibrations(options, {
      landmarks: [CHANNEL_TABLE],
      fromFolder: (folder) => constantsOf(fromFolder(folder), options, warn),
      fromSimulation,
    }, warn);
  },

  async start({ options, warn }) {
    checkGates(options);
    const kernel = await (shared ??= loadKernel(preprocessKernel).then(({ module }) => new Preprocessor(module)));
    const prepare = (calibration: Calibration) => ({
      constants: kernel.addCrystal(constantsOf(calibration, options, warn)),
      coreGate: options.core_gate ?? calibration.coreGate,
      foldGate: options.fold_gate ?? calibration.foldGate,
    });
    const crystals = openCalibrations(options, {
      landmarks: [CHANNEL_TABLE],
      fromFolder: (folder) => prepare(fromFolder(folder)),
      fromSimulation: (simulated) => prepare(fromSimulation(simulated)),
    });
    const leastSamples = baselineSamplesOf(options) + LEAST_SIGNAL_SAMPLES, calibrated = new ccrystal.View();

    return {
      frame(raw, out): void {
        if (raw.sampleCount < leastSamples) {
          const problem = `the traces have ${raw.sampleCount} samples, but this baseline needs ${leastSamples}`;
          throw new FrameError(`${problem}: set a shorter baseline`, raw.offset);
        }
        const { constants, coreGate, foldGate } = crystals.of(raw), result = kernel.calibrate(constants, raw);
        const { coreEnergy } = calibrated.moveTo(kernel.data, kernel.offset);
        if (result & PILED_UP) out.reject("pile-up");
        else if (isOutside(coreEnergy, coreGate)) out.reject("core energy outside the gate");
        else if (isOutside(result, foldGate)) out.reject("segment fold outside the gate");
        else out.add(kernel.data, kernel.offset);
      },
    };
  },
});
