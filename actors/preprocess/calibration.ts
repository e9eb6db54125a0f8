// A crystal's constants for preprocessing, from its folder or from the simulator.
import { InputError, layout } from "agaflow";
import {
  CHANNEL_TABLE,
  type Crosstalk,
  deadSegmentsOf,
  type Folder,
  type Gate,
  invertCrosstalk,
  noCrosstalk,
  parseChannelTable,
  parseCrosstalk,
  parseKeywords,
  PREPROCESSING_KEYWORDS,
  PREPROCESSING_SETTINGS,
  readGate,
  SIMULATED,
  USUAL_INVERSE_CROSSTALK,
} from "../../kernels/calibration/mod.ts";
import type { SimulatedCrystal } from "../../kernels/digitiser/simulated_crystal.ts";
import type { CrystalConstants } from "../../kernels/preprocess/mod.ts";

const { SEGMENTS } = layout;

const SIMULATED_THRESHOLD_KEV = 10;
const USUAL_PILE_UP_TOLERANCE_KEV = 20;

export interface Calibration {
  /** Names it in messages. */
  origin: string;
  channels: CrystalConstants["channels"];
  /** Called only if the correction is wanted, so that a crystal with a bad file can do without it. */
  inverseCrosstalk(): Crosstalk;
  coreGate?: Gate;
  foldGate?: Gate;
  pileUpTolerance?: number;
}

function readCrosstalk(folder: Folder, name: string, channels: Calibration["channels"]): Crosstalk {
  const dead = deadSegmentsOf(channels);
  try {
    return folder.required(name, (text, path) => parseCrosstalk(text, path, dead));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new InputError(`${error.message}. Calibrate it, or go without by "skip: crosstalk".`);
  }
}

export function fromFolder(folder: Folder): Calibration {
  const { channels } = folder.required(CHANNEL_TABLE, parseChannelTable);
  const settings = folder.optional(
    PREPROCESSING_SETTINGS,
    (text, path) => parseKeywords(text, path, PREPROCESSING_KEYWORDS),
  );
  const { XtalkFile, DeadSegment, SegmentEnergyThreshold, CoreEnergyGate, SegmentFoldGate, PileUpCheck } = settings ??
    {};
  if (DeadSegment) {
    channels[DeadSegment.integer(1, "the segment", 0, SEGMENTS - 1)].gain = 0;
    if (DeadSegment.number(3, "the core factor") !== 0) {
      DeadSegment.fail("a core factor other than 0, for a segment that loses charge, is not supported");
    }
  }
  const leastThreshold = SegmentEnergyThreshold?.number(1, "the threshold") ?? 0;
  const crosstalkFile = settings ? XtalkFile?.fields[1] : USUAL_INVERSE_CROSSTALK;
  const checksPileUp = PileUpCheck && (PileUpCheck.number(1, "the slope") || PileUpCheck.number(2, "the delta"));
  return {
    origin: folder.path,
    channels: channels.map((channel) => ({ ...channel, threshold: Math.max(channel.threshold, leastThreshold) })),
    inverseCrosstalk: () => crosstalkFile ? readCrosstalk(folder, crosstalkFile, channels) : noCrosstalk(),
    coreGate: readGate(CoreEnergyGate),
    foldGate: readGate(SegmentFoldGate),
    pileUpTolerance: checksPileUp ? USUAL_PILE_UP_TOLERANCE_KEV : undefined,
  };
}

export const fromSimulation = ({ channels, crosstalk, deadSegment }: SimulatedCrystal): Calibration => ({
  origin: SIMULATED,
  channels: channels.map(({ gain, decayNs, delayNs }, channel) => ({
    gain: channel === deadSegment ? 0 : gain,
    decayNs,
    shiftNs: -delayNs,
    threshold: SIMULATED_THRESHOLD_KEV,
  })),
  inverseCrosstalk: () => invertCrosstalk(crosstalk, SIMULATED),
});
