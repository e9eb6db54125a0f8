// A crystal's constants for the corrections after PSA, from its folder or from the simulator.
import { layout } from "../../runtime/adf/mod.ts";
import type { Row } from "../common/text_table.ts";
import type { SimulatedCrystal } from "../digitiser/simulated_crystal.ts";
import { DriftTable } from "./drift.ts";
import type { Folder } from "./folder.ts";
import { type Gate, parseKeywords, POST_PSA_KEYWORDS, readGate, readRecalibrationKeyword } from "./keywords.ts";
import { POST_PSA_SETTINGS, USUAL_RECALIBRATION, USUAL_TRAPPING } from "./names.ts";
import { parseRecalibration, parseTrapping, type Recalibration, type Trapping } from "./tables.ts";

export const LANDMARKS = [POST_PSA_SETTINGS, USUAL_TRAPPING, USUAL_RECALIBRATION];

export interface Calibration {
  /** By segment. `file` is absent for the simulator's, which is known to fit. `namedAt` is a line of the settings. */
  trapping?: { segments: Trapping[]; file?: string; namedAt?: string };
  segmentRecalibration?: Recalibration[];
  coreRecalibration?: Recalibration;
  drift?: DriftTable;
  timeShiftNs: number;
  forcesToCore: boolean;
  smearsGridPoints: boolean;
  coreGate?: Gate;
  newCrystal?: number;
}

/** Files that these corrections need are not read otherwise, so a crystal with a bad one can do without it. */
export interface Wanted {
  trapping: boolean;
  recalibration: boolean;
  drift?: boolean;
}

const UNCHANGED: Recalibration = { offset: 0, gain: 1 };
const bySegment = <Value>(value: (segment: number) => Value): Value[] =>
  Array.from({ length: layout.SEGMENTS }, (_, segment) => value(segment));

function readRecalibration(row: Row | undefined): Recalibration {
  if (!row) return UNCHANGED;
  const { offset, gain } = readRecalibrationKeyword(row);
  if (gain > 0) return { offset, gain };
  return row.fail(
    `the gain is ${gain}, so this crystal is not calibrated. Leave the crystal out, or set "skip: recalibration".`,
  );
}

/** A segment's own recalibration, and then the one for all. */
function combined(own: Recalibration | undefined, all: Recalibration): Recalibration {
  const { offset, gain } = own?.gain ? own : UNCHANGED;
  return { offset: all.offset + all.gain * offset, gain: all.gain * gain };
}

export function fromFolder(folder: Folder, wanted: Wanted): Calibration {
  const settings = folder.optional(POST_PSA_SETTINGS, (text, path) => parseKeywords(text, path, POST_PSA_KEYWORDS));
  // The settings name the files in use. Without settings, those with the usual names are.
  const read = <Content>(row: Row | undefined, usual: string, parse: (text: string, path: string) => Content) =>
    settings ? row && folder.required(row.fields[1], parse) : folder.optional(usual, parse);
  const calibration: Calibration = {
    timeShiftNs: settings?.TimeShiftCC?.number(1, "the shift") ?? 0,
    forcesToCore: settings?.ForceSegmentsToCore !== undefined,
    smearsGridPoints: Boolean(settings?.SmearPos?.number(1, "the smearing")),
    coreGate: readGate(settings?.CoreEnergyGate),
    newCrystal: settings?.NewCrystalID?.integer(1, "the crystal", 0, layout.CRYSTALS - 1),
  };
  if (wanted.trapping) {
    const parse = (text: string, file: string): Calibration["trapping"] => ({
      segments: parseTrapping(text, file),
      file,
      namedAt: settings?.TrappingFile && `${settings.TrappingFile.path}:${settings.TrappingFile.line}`,
    });
    calibration.trapping = read(settings?.TrappingFile, USUAL_TRAPPING, parse);
  }
  if (wanted.recalibration) {
    calibration.coreRecalibration = readRecalibration(settings?.RecalCC);
    const own = read(settings?.RecalEnergy2, USUAL_RECALIBRATION, parseRecalibration);
    const all = readRecalibration(settings?.RecalSG);
    calibration.segmentRecalibration = bySegment((segment) => combined(own?.[segment], all));
  }
  if (wanted.drift && settings?.TimeEvoCC) {
    calibration.drift = folder.required(settings.TimeEvoCC.fields[1], (text, path) => new DriftTable(text, path));
  }
  return calibration;
}

export function fromSimulation(crystal: SimulatedCrystal, wanted: Wanted): Calibration {
  const { electronPathMm: electronPath, holePathMm: holePath } = crystal, unity = { segment: 1, core: 1 };
  const segments = bySegment(() => ({ before: unity, electronPath, holePath, after: unity }));
  return {
    trapping: wanted.trapping && holePath < Infinity ? { segments } : undefined,
    timeShiftNs: -crystal.clockOffsetNs,
    forcesToCore: true,
    smearsGridPoints: false,
  };
}
