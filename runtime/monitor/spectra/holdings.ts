// The spectra that one thread holds of one stage, and how they are listed, read and cleared. They are plain data, so
// the main thread can take them over when a run ends.
import { axis, type Place, type Slab } from "../../../kernels/spectra/table.ts";
import { crystalName, layout, TracesView } from "../../adf/mod.ts";
import type { Axis, Spectrum } from "../../sdk/spectrum.ts";
import type { SpectrumInfo, StageSpectra } from "../api.ts";
import { type Elastic, elastic } from "./elastic.ts";
import { type TableName, TABLES } from "./standard.ts";

const TRACES = "traces";

interface Traces {
  timestamp: number;
  /** The channels end to end. */
  samples: Int16Array;
}

export interface Holdings {
  stage: string;
  /** By crystal. A table that is not by crystal has one. */
  slabs: Record<TableName, (Slab | undefined)[]>;
  /** By crystal, a recent frame; one without bytes once it has been cleared. */
  traces: (DataView | undefined)[];
  elastics: Map<string, Elastic>;
  /** Those that actors fill themselves. They are saved with the run, so they are never cleared. */
  own: { name: string; crystal?: number; spectrum: Pick<Spectrum, "x" | "y" | "counts" | "outside"> }[];
}

/** Like the interface's, with the crystal's id. */
export interface Choice {
  stage?: string;
  name?: string;
  crystal?: number;
  segment?: number;
  across?: "crystal" | "segment";
}

/** One thread's share of a spectrum. */
export type Share =
  | { x: Axis; y?: Axis; counts: Float64Array; outside: number }
  | { elastic: Elastic }
  | { traces: Traces };

/** With slabs of its own, so that sending it does not copy all the kernel's memory. */
export function detached(holdings: Holdings): Holdings {
  const slabs = { ...holdings.slabs };
  for (const table of Object.keys(TABLES) as TableName[]) {
    slabs[table] = slabs[table].map((slab) => slab && { ...slab, low: slab.low.slice() });
  }
  return { ...holdings, slabs };
}

/** Where two frame types hold the same quantity, the later in the chain has the name. */
function placesOf({ slabs }: Holdings): Map<string, { place: Place; table: TableName }> {
  const used = (Object.keys(TABLES) as TableName[]).filter((table) => slabs[table].some(Boolean));
  return new Map(used.flatMap((table) => TABLES[table].places.map((place) => [place.name, { place, table }] as const)));
}

export function list(holdings: Holdings): StageSpectra {
  const { stage, slabs, traces, elastics, own } = holdings;
  const info = (name: string, title: string, y: Axis | undefined, byCrystal: boolean): SpectrumInfo => (
    { name, title, kind: y ? "2d" : "1d", byCrystal, bySegment: false }
  );
  const spectra = [
    ...[...placesOf(holdings)].map(([name, { place, table }]) => (
      { ...info(name, place.title, place.y, TABLES[table].byCrystal), bySegment: place.parts > 1 }
    )),
    ...traces.some(Boolean) ? [{ ...info(TRACES, "Latest traces", undefined, true), kind: "trace" as const }] : [],
    ...[...elastics].map(([name, { title, y }]) => info(name, title, y, false)),
    ...own.map(({ name, crystal, spectrum }) => info(name, name, spectrum.y, crystal !== undefined)),
  ];
  const crystals = Array.from({ length: layout.CRYSTALS }, (_, id) => id).filter((id) =>
    slabs.raw[id] || slabs.calibrated[id] || slabs.hits[id] || own.some(({ crystal }) => crystal === id)
  );
  return { name: stage, crystals: crystals.map(crystalName), spectra };
}

function sumSlabs(place: Place, slabs: (Slab | undefined)[], { crystal, segment, across }: Choice): Share {
  const rows = across && (across === "crystal" ? layout.CRYSTALS : place.parts);
  const counts = new Float64Array(place.bins * (rows ?? 1));
  let outside = 0;
  slabs.forEach((slab, id) => {
    if (!slab || id !== (crystal ?? id) || (across === "crystal" && id >= layout.CRYSTALS)) return;
    for (let part = segment ?? 0; part <= (segment ?? place.parts - 1); part++) {
      outside += place.addTo(counts, slab, part, across ? (across === "crystal" ? id : part) : 0, rows ?? 1);
    }
  });
  return { x: place.x, y: rows ? axis(`${across}.id`, "", 0, rows) : place.y, counts, outside };
}

function tracesOf(data: DataView): Traces {
  const frame = new TracesView().moveTo(data, 0), { sampleCount, timestamp } = frame, { CORES, SEGMENTS } = layout;
  const samples = new Int16Array((SEGMENTS + CORES) * sampleCount);
  for (let index = 0, at = 0; index < SEGMENTS + CORES; index++) {
    const channel = frame.channel(index);
    for (let sample = 0; sample < sampleCount; sample++) samples[at++] = channel.sample(sample);
  }
  return { timestamp, samples };
}

/** The main thread refuses a choice that the list does not allow. */
export function read(holdings: Holdings, choice: Choice): Share[] {
  const { name, crystal } = choice, found = placesOf(holdings).get(name!), stretched = holdings.elastics.get(name!);
  if (found && (choice.segment ?? 0) >= found.place.parts) return [];
  if (found) return [sumSlabs(found.place, holdings.slabs[found.table], choice)];
  if (stretched) return [{ elastic: stretched }];
  const isChosen = (id?: number): boolean => crystal === undefined || id === crystal;
  const traces = holdings.traces.flatMap((frame, id) =>
    frame?.byteLength && name === TRACES && isChosen(id) ? { traces: tracesOf(frame) } : []
  );
  const own = holdings.own.filter((each) => each.name === name && isChosen(each.crystal));
  return [...traces, ...own.map(({ spectrum: { x, y, counts, outside } }) => ({ x, y, counts, outside }))];
}

export function clear({ slabs, traces, elastics }: Holdings, { name, crystal }: Choice): void {
  const isChosen = (other: string, id?: number): boolean =>
    other === (name ?? other) && (crystal === undefined || id === crystal);
  for (const [table, { places, byCrystal }] of Object.entries(TABLES)) {
    slabs[table as TableName].forEach((slab, id) => {
      for (const place of places) if (slab && isChosen(place.name, byCrystal ? id : undefined)) place.clear(slab);
    });
  }
  traces.forEach((kept, id) => kept && isChosen(TRACES, id) && (traces[id] = new DataView(new ArrayBuffer())));
  for (const [other, spectrum] of elastics) {
    if (isChosen(other)) Object.assign(spectrum, elastic(spectrum, spectrum.columns, spectrum.leastWidth));
  }
}
