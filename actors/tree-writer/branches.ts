// TreeMaster's branches, as a view of the event table.
import { gammas, layout, psa } from "agaflow";
import type { EventTable, Group, TableColumn, Values, ValueType } from "../../runtime/sdk/table/mod.ts";
import type { Branch, BranchData } from "../../runtime/storage/root/baskets.ts";

/** Today's trees have it in place of the figure of merit of a gamma ray with one interaction. */
const SINGLE_FOM = 1.2;

export interface TreeBranch extends Branch {
  /** Of the events that the table holds now. */
  read(): Pick<BranchData, "values" | "offsets">;
}

const scalar = (name: string, type: ValueType, values: () => Values): TreeBranch => ({
  name,
  type,
  read: () => ({ values: values() }),
});

function countsOf(offsets: Int32Array): Values<"i32"> {
  const counts = new Int32Array(offsets.length - 1);
  for (let row = 0; row < counts.length; row++) counts[row] = offsets[row + 1] - offsets[row];
  return counts;
}

type Source = Pick<TableColumn, "type" | "values">;

/** A counter, and the arrays whose length it gives. */
const arrays = (counter: string, group: Group, sources: Record<string, Source>): TreeBranch[] => [
  scalar(counter, "i32", () => countsOf(group.offsets())),
  ...Object.entries(sources).map(([name, { type, values }]) => ({
    ...{ name, type, counter },
    read: () => ({ values: values(), offsets: group.offsets() }),
  })),
];

/** For each event, the earliest timestamp in the first of these columns that has any, or 0. */
function earliest(...columns: TableColumn<"u64">[]): BigUint64Array<ArrayBuffer> {
  const rows = columns[0].group!.offsets().length - 1, result = new Uint32Array(2 * rows);
  for (const column of columns.toReversed()) {
    // As pairs of words, low then high, which is several times faster than as big integers.
    const offsets = column.group!.offsets(), words = new Uint32Array(column.values().buffer);
    for (let row = 0; row < rows; row++) {
      const start = 2 * offsets[row], end = 2 * offsets[row + 1];
      if (start === end) continue;
      let low = words[start], high = words[start + 1];
      for (let i = start + 2; i < end; i += 2) {
        if (words[i + 1] < high || (words[i + 1] === high && words[i] < low)) low = words[i], high = words[i + 1];
      }
      result[2 * row] = low, result[2 * row + 1] = high;
    }
  }
  return new BigUint64Array(result.buffer);
}

const inTicks = (ns: ArrayLike<number>): Float32Array<ArrayBuffer> => {
  const ticks = new Float32Array(ns.length);
  for (let i = 0; i < ticks.length; i++) ticks[i] = ns[i] / layout.TICK_NS;
  return ticks;
};

/**
 * Analyses compare `TStrack` with an ancillary's timestamp, so it is that of the event's first crystal even where the
 * ancillary came first, and the gamma rays' times are counted from there.
 */
function trackTimes(table: EventTable, origins: BigUint64Array): Float32Array<ArrayBuffer> {
  const time = table.column<"f32">("gamma.time"), stamp = table.column<"u64">("gamma.timestamp");
  const ns = time.values(), times = new Float32Array(ns.length), folds = table.column<"u16">("gamma.fold").values();
  const frames = stamp.group!.offsets(),
    from = new Int32Array(stamp.values().buffer),
    to = new Int32Array(origins.buffer);
  for (let row = 0, frame = 0, gamma = 0; row < origins.length; row++) {
    for (; frame < frames[row + 1]; frame++) {
      // The low words give the difference of timestamps that are under 21 s apart.
      const shift = (from[2 * frame] - to[2 * row]) | 0;
      for (const end = gamma + folds[frame]; gamma < end; gamma++) times[gamma] = ns[gamma] / layout.TICK_NS + shift;
    }
  }
  return times;
}

function figuresOfMerit(table: EventTable): Float32Array<ArrayBuffer> {
  const figures = table.column<"f32">("gamma.score").values().slice(), kinds = table.column("gamma.kind").values();
  for (let i = 0; i < figures.length; i++) if (kinds[i] === layout.KIND_SINGLE) figures[i] = SINGLE_FOM;
  return figures;
}

/** In the order of today's trees, then two that those lack. */
export function agataBranches(table: EventTable): TreeBranch[] {
  const column = (name: string): TableColumn => table.column(name),
    group = (name: string): Group => column(name).group!;
  const int = (name: string): Source => ({ type: "i32", values: column(name).values });
  const float = (values: () => Values<"f32">): Source => ({ type: "f32", values });
  const crystalStamps = table.column<"u64">("crystal.timestamp"), gammaStamps = table.column<"u64">("gamma.timestamp");
  const trackStamps = (): Values<"u64"> => earliest(crystalStamps, gammaStamps);
  return [
    ...arrays("nbHits", group("hit.energy"), {
      hitT: column("hit.time"),
      hitE: column("hit.energy"),
      hitX: column("hit.x"),
      hitY: column("hit.y"),
      hitZ: column("hit.z"),
      hitGX: column("hit.world_x"),
      hitGY: column("hit.world_y"),
      hitGZ: column("hit.world_z"),
      hitId: int("hit.crystal"),
      hitSg: int("hit.segment"),
    }),
    ...arrays("nbCores", group("crystal.id"), {
      nbHitsperCry: int("crystal.hits"),
      coreId: int("crystal.id"),
      coreE0: column("core.energy"),
      coreE1: column("core.low_gain_energy"),
      coreT0: float(() => inTicks(table.column<"f64">("core.time").values())),
      coreTS: crystalStamps,
    }),
    ...arrays("nbAdd", group("addback.energy"), {
      AddId: int("addback.crystal"),
      AddE: column("addback.energy"),
      AddX: column("addback.x"),
      AddY: column("addback.y"),
      AddZ: column("addback.z"),
      AddTS: column("addback.timestamp"),
    }),
    scalar("TSHit", "u64", () => earliest(crystalStamps)),
    ...arrays("nbTrack", group("gamma.energy"), {
      trackE: column("gamma.energy"),
      trackX1: column("gamma.x"),
      trackY1: column("gamma.y"),
      trackZ1: column("gamma.z"),
      trackhitE1: column("gamma.first_energy"),
      trackX2: column("gamma.second_x"),
      trackY2: column("gamma.second_y"),
      trackZ2: column("gamma.second_z"),
      trackhitE2: column("gamma.second_energy"),
      tracknbHits: int("gamma.hits"),
      trackType: int("gamma.kind"),
      trackFOM: float(() => figuresOfMerit(table)),
      trackT: float(() => trackTimes(table, trackStamps())),
      trackCrystalID: int("gamma.crystal"),
      trackEDC: column("gamma.corrected_energy"),
      trackScore: column("gamma.score"),
    }),
    scalar("TStrack", "u64", () => {
      const stamps = trackStamps(), frames = gammaStamps.group!.offsets();
      for (let row = 0; row < stamps.length; row++) if (frames[row] === frames[row + 1]) stamps[row] = 0n;
      return stamps;
    }),
  ];
}

export const AGATA_TYPES = [psa.id, gammas.id];

/** Those of any other type are named after its columns, with `label` in place of the type's own name. */
export function branchesOf(table: EventTable, type: number, label?: string): TreeBranch[] {
  const columns = table.columnsOf(type), stamps = columns[0] as TableColumn<"u64">, own = stamps.group!.name;
  const nameOf = (name: string): string =>
    (label && name.startsWith(own) ? label + name.slice(own.length) : name).replace(/\W/g, "_");
  return [
    ...[...Map.groupBy(columns, ({ group }) => group!)].flatMap(([group, members]) =>
      arrays(
        `nb_${nameOf(group.name)}`,
        group,
        Object.fromEntries(members.map((column) => [nameOf(column.name), column])),
      )
    ),
    scalar(`TS${nameOf(own)}`, "u64", () => earliest(stamps)),
  ];
}
