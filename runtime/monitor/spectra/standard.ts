// The spectra of the standard frame types. The kernel reads their quantities straight from the layouts, and knows the
// spectra of each table by their order.
import { axis, type Place, Table } from "../../../kernels/spectra/table.ts";
import { layout } from "../../adf/mod.ts";

const { SEGMENTS } = layout;

const CORE_ENERGY_AXIS = axis("core.energy", "keV", 0, 8192);
const CORE_TIME_AXIS = axis("core.time", "ns", -200, 1000, 300);

/** Its core's spectrum is watched for drift. */
export interface CrystalSpectra {
  table: Table;
  core: Place;
}

/** The segments' axes start below zero, to show the noise of those that were not hit. */
function traceSpectra(what: string, coreAxis: Place["x"], segments: Place["x"]): CrystalSpectra {
  const table = new Table(true), core = table.add(`Core ${what}`, coreAxis);
  table.add("Core time", CORE_TIME_AXIS);
  table.add(`Segment ${what}`, segments, undefined, SEGMENTS);
  return { table, core };
}

export const RAW: CrystalSpectra = traceSpectra(
  "amplitude",
  axis("core.amplitude", "ADC", 0, 16_384, 8192),
  axis("segment.amplitude", "ADC", -192, 8000, 2048),
);
export const CALIBRATED: CrystalSpectra = traceSpectra(
  "energy",
  CORE_ENERGY_AXIS,
  axis("segment.energy", "keV", -96, 4000, 2048),
);

const hits = new Table(true);
const CORE = hits.add("Core energy", CORE_ENERGY_AXIS);
hits.add("Core time", CORE_TIME_AXIS);
hits.add("Segments hit", axis("hit.segment", "", 0, SEGMENTS));
hits.add("Hits from the front", axis("hit.x", "mm", -42, 42, 42), axis("hit.y", "mm", -42, 42, 42));
hits.add("Depth of hits", axis("hit.z", "mm", -4, 96, 50));
export const HITS: CrystalSpectra = { table: hits, core: CORE };

export const EVENTS: Table = new Table(false);
EVENTS.add("Crystals in an event", axis("event.fold", "", 0, 64));

export const GAMMAS: Table = new Table(false);
GAMMAS.add("Tracked energy", axis("gamma.energy", "keV", 0, 16_384));
GAMMAS.add("Doppler-corrected energy", axis("gamma.corrected_energy", "keV", 0, 16_384));
GAMMAS.add("Gamma rays in an event", axis("gamma.fold", "", 0, 64));

export const TABLES: Record<"raw" | "calibrated" | "hits" | "events" | "gammas", Table> = {
  raw: RAW.table,
  calibrated: CALIBRATED.table,
  hits,
  events: EVENTS,
  gammas: GAMMAS,
};
export type TableName = keyof typeof TABLES;
