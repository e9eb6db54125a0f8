// The spectra of the standard frame types. They hold the named quantities, but read them straight from the layouts:
// through views they would cost several times as much.
import { channelStart, layout } from "../../adf/mod.ts";
import { axis, count, type Place, type Slab, Table } from "./table.ts";

const { SAMPLE_NS, SEGMENTS, CHANNELS_START, CHANNEL_ENERGY, CORE_TIME, SEGMENT_SAMPLE_COUNT } = layout;
const { PSA_CORE_ENERGY, PSA_CORE_TIME, PSA_HEAD_BYTES, HIT_BYTES, HIT_POSITION, HIT_SEGMENT } = layout;
const { GAMMAS_COUNT, GAMMAS_HEAD_BYTES, GAMMA_BYTES, GAMMA_ENERGY, GAMMA_CORRECTED_ENERGY } = layout;
const FLOAT_BYTES = 4;

const CORE_ENERGY_AXIS = axis("core.energy", "keV", 0, 8192);
const CORE_TIME_AXIS = axis("core.time", "ns", -200, 1000, 300);

export interface TraceSpectra {
  table: Table;
  core: Place;
  time: Place;
  segments: Place;
}

/** The segments' axes start below zero, to show the noise of those that were not hit. */
function traceSpectra(what: string, core: Place["x"], segments: Place["x"]): TraceSpectra {
  const table = new Table(true);
  return {
    table,
    core: table.add(`Core ${what}`, core),
    time: table.add("Core time", CORE_TIME_AXIS),
    segments: table.add(`Segment ${what}`, segments, undefined, SEGMENTS),
  };
}

export const RAW: TraceSpectra = traceSpectra(
  "amplitude",
  axis("core.amplitude", "ADC", 0, 16_384, 8192),
  axis("segment.amplitude", "ADC", -192, 8000, 2048),
);
export const CALIBRATED: TraceSpectra = traceSpectra(
  "energy",
  CORE_ENERGY_AXIS,
  axis("segment.energy", "keV", -96, 4000, 2048),
);

export const sampleCountAt = (data: DataView, at: number): number =>
  data.getUint32(at + CHANNELS_START + SEGMENT_SAMPLE_COUNT, true);

export function fillTraces({ core, time, segments }: TraceSpectra, slab: Slab, data: DataView, at: number): void {
  const samples = sampleCountAt(data, at), step = channelStart(1, samples) - CHANNELS_START, stride = segments.bins + 1;
  at += CHANNELS_START;
  for (let segment = 0; segment < SEGMENTS; segment++, at += step) {
    count(slab, segments.binOf(data.getFloat32(at + CHANNEL_ENERGY, true)) + segment * stride);
  }
  count(slab, core.binOf(data.getFloat32(at + CHANNEL_ENERGY, true)));
  count(slab, time.binOf(data.getFloat32(at + CORE_TIME, true) * SAMPLE_NS));
}

const hits = new Table(true);
const CORE = hits.add("Core energy", CORE_ENERGY_AXIS);
const TIME = hits.add("Core time", CORE_TIME_AXIS);
const PATTERN = hits.add("Segments hit", axis("hit.segment", "", 0, SEGMENTS));
const FRONT = hits.add("Hits from the front", axis("hit.x", "mm", -42, 42, 42), axis("hit.y", "mm", -42, 42, 42));
const DEPTH = hits.add("Depth of hits", axis("hit.z", "mm", -4, 96, 50));
export const HITS: { table: Table; core: Place } = { table: hits, core: CORE };

export function fillHits(slab: Slab, data: DataView, at: number, end: number): void {
  count(slab, CORE.binOf(data.getFloat32(at + PSA_CORE_ENERGY, true)));
  count(slab, TIME.binOf(data.getFloat32(at + PSA_CORE_TIME, true) * SAMPLE_NS));
  for (let hit = at + PSA_HEAD_BYTES; hit < end; hit += HIT_BYTES) {
    const x = hit + HIT_POSITION, y = x + FLOAT_BYTES, z = y + FLOAT_BYTES;
    count(slab, PATTERN.binOf(data.getInt16(hit + HIT_SEGMENT, true)));
    count(slab, FRONT.binOfPair(data.getFloat32(x, true), data.getFloat32(y, true)));
    count(slab, DEPTH.binOf(data.getFloat32(z, true)));
  }
}

export const EVENTS: Table = new Table(false);
const FOLD = EVENTS.add("Crystals in an event", axis("event.fold", "", 0, 64));

export const fillFold = (slab: Slab, fold: number): void => count(slab, FOLD.binOf(fold));

export const GAMMAS: Table = new Table(false);
const TRACKED = GAMMAS.add("Tracked energy", axis("gamma.energy", "keV", 0, 16_384));
const CORRECTED = GAMMAS.add("Doppler-corrected energy", axis("gamma.corrected_energy", "keV", 0, 16_384));
const GAMMA_FOLD = GAMMAS.add("Gamma rays in an event", axis("gamma.fold", "", 0, 64));

export function fillGammas(slab: Slab, data: DataView, at: number, end: number): void {
  count(slab, GAMMA_FOLD.binOf(data.getUint16(at + GAMMAS_COUNT, true)));
  for (let gamma = at + GAMMAS_HEAD_BYTES; gamma < end; gamma += GAMMA_BYTES) {
    count(slab, TRACKED.binOf(data.getFloat32(gamma + GAMMA_ENERGY, true)));
    count(slab, CORRECTED.binOf(data.getFloat32(gamma + GAMMA_CORRECTED_ENERGY, true)));
  }
}

export const TABLES: Record<"raw" | "calibrated" | "hits" | "events" | "gammas", Table> = {
  raw: RAW.table,
  calibrated: CALIBRATED.table,
  hits,
  events: EVENTS,
  gammas: GAMMAS,
};
export type TableName = keyof typeof TABLES;
