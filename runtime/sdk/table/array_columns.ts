// Columns that need the places of the crystals: hits in the world's frame, and add-back.
import { crystalName, FrameError, layout } from "../../adf/mod.ts";
import { defineColumn, type Loaded, oncePerLoad, type TableColumn, type ValueType, withRoom } from "./column.ts";
import type { PlacedGroup } from "./frame_columns.ts";

/** By crystal id, as `kernels/geometry` gives it: world = rotation x local + translation. */
export type Placements = readonly ({ rotation: readonly number[][]; translation: readonly number[] } | undefined)[];

type Find = <Type extends ValueType>(name: string) => TableColumn<Type>;

const AXES = ["x", "y", "z"];

/** The front faces of crystals that touch are 60 to 70 mm apart, and those of the next nearest over 100 mm. */
const NEIGHBOUR_MM = 85;

/** The crystal of each data:psa frame, once it is known to have a place. */
function placedCrystals(loaded: Loaded, geometry: Placements, find: Find): () => Uint16Array {
  const column = find<"u16">("crystal.id");
  return oncePerLoad(loaded, () => {
    const ids = column.values();
    for (let i = 0; i < ids.length; i++) {
      if (geometry[ids[i]]) continue;
      const name = ids[i] < layout.CRYSTALS ? `${crystalName(ids[i])} (id ${ids[i]})` : ids[i];
      throw new FrameError(
        `crystal ${name} is missing from the geometry`,
        (column.group as PlacedGroup).places().frames[i],
      );
    }
    return ids;
  });
}

function worldColumns(loaded: Loaded, geometry: Placements, find: Find, check: () => void): TableColumn<"f32">[] {
  const local = AXES.map((axis) => find<"f32">(`hit.${axis}`)), crystal = find<"u16">("hit.crystal");
  return AXES.map((name, axis) => {
    const rows = Float64Array.from(
      Array.from(geometry).flatMap((place) =>
        place ? [...place.rotation[axis], place.translation[axis]] : [0, 0, 0, 0]
      ),
    );
    return defineColumn(
      loaded,
      { name: `hit.world_${name}`, type: "f32", unit: "mm", group: crystal.group },
      (world) => {
        check();
        const [x, y, z] = local.map((column) => column.values()), ids = crystal.values();
        for (let i = 0; i < world.length; i++) {
          const row = 4 * ids[i];
          world[i] = rows[row] * x[i] + rows[row + 1] * y[i] + rows[row + 2] * z[i] + rows[row + 3];
        }
      },
    );
  });
}

function neighbourTable(geometry: Placements): Uint8Array {
  const table = new Uint8Array(geometry.length ** 2);
  geometry.forEach((one, a) =>
    geometry.forEach((other, b) => {
      if (!one || !other || a === b) return;
      const [[ax, ay, az], [bx, by, bz]] = [one.translation, other.translation];
      table[a * geometry.length + b] = +((ax - bx) ** 2 + (ay - by) ** 2 + (az - bz) ** 2 < NEIGHBOUR_MM ** 2);
    })
  );
  return table;
}

/** Crystals that touch, directly or through others that fired, make one cluster, led by the one with most energy. */
class Clusters {
  offsets: Int32Array = new Int32Array(1);
  /** For each cluster, its leader's index among the batch's crystals. */
  leaders: Int32Array = new Int32Array(0);
  sizes: Int32Array = new Int32Array(0);
  energies = new Float32Array(0);
  /** The crystals of an event: first those that are in a cluster, then the rest. */
  #order: Int32Array = new Int32Array(0);
  #neighbours: Uint8Array;
  #width: number;

  constructor(geometry: Placements) {
    this.#neighbours = neighbourTable(geometry), this.#width = geometry.length;
  }

  find(crystalOffsets: Int32Array, ids: Uint16Array, coreEnergies: Float32Array): this {
    const offsets = this.offsets = withRoom(this.offsets, crystalOffsets.length);
    const leaders = this.leaders = withRoom(this.leaders, ids.length);
    const sizes = this.sizes = withRoom(this.sizes, ids.length),
      order = this.#order = withRoom(this.#order, ids.length);
    if (this.energies.length < ids.length) this.energies = new Float32Array(2 * ids.length);
    const neighbours = this.#neighbours, { energies } = this;
    for (let i = 0; i < ids.length; i++) order[i] = i;
    for (let row = 1, clusters = 0, member = 0; row < crystalOffsets.length; row++) {
      for (const end = crystalOffsets[row]; member < end; clusters++) {
        const first = member;
        let leader = order[first], energy = 0;
        for (let joined = first + 1; member < joined; member++) {
          const crystal = order[member], near = ids[crystal] * this.#width;
          energy += coreEnergies[crystal];
          if (coreEnergies[crystal] > coreEnergies[leader]) leader = crystal;
          for (let other = joined; other < end; other++) {
            const candidate = order[other];
            if (neighbours[near + ids[candidate]]) order[other] = order[joined], order[joined++] = candidate;
          }
        }
        leaders[clusters] = leader, sizes[clusters] = member - first, energies[clusters] = energy;
      }
      offsets[row] = clusters;
    }
    return this;
  }
}

function addBackColumns(
  loaded: Loaded,
  geometry: Placements,
  find: Find,
  ids: () => Uint16Array,
  world: TableColumn<"f32">[],
): TableColumn[] {
  const finder = new Clusters(geometry), core = find<"f32">("core.energy");
  const clusters = oncePerLoad(loaded, () => finder.find(core.group!.offsets(), ids(), core.values()));
  const group = { name: "addback", offsets: (): Int32Array => clusters().offsets.subarray(0, loaded.rows + 1) };

  let room: Int32Array = new Int32Array(0);
  /** For each crystal, its hit of most energy, or -1. */
  const largestHits = oncePerLoad(loaded, () => {
    const counts = find<"u16">("crystal.hits").values(), energies = find<"f32">("hit.energy").values();
    const largest = room = withRoom(room, counts.length);
    for (let crystal = 0, hit = 0; crystal < counts.length; crystal++) {
      let best = counts[crystal] > 0 ? hit : -1;
      for (const end = hit + counts[crystal]; hit < end; hit++) if (energies[hit] > energies[best]) best = hit;
      largest[crystal] = best;
    }
    return largest;
  });

  const column = <Type extends ValueType>(
    name: string,
    type: Type,
    unit: string | undefined,
    fill: Parameters<typeof defineColumn<Type>>[2],
  ): TableColumn => defineColumn(loaded, { name: `addback.${name}`, type, unit, group }, fill);
  return [
    column("energy", "f32", "keV", (values) => values.set(clusters().energies.subarray(0, values.length))),
    column("size", "u16", undefined, (values) => values.set(clusters().sizes.subarray(0, values.length))),
    column("crystal", "u16", undefined, (values) => {
      const { leaders } = clusters(), crystals = ids();
      for (let i = 0; i < values.length; i++) values[i] = crystals[leaders[i]];
    }),
    column("timestamp", "u64", "ticks", (values) => {
      const { leaders } = clusters(), timestamps = find<"u64">("crystal.timestamp").values();
      for (let i = 0; i < values.length; i++) values[i] = timestamps[leaders[i]];
    }),
    ...AXES.map((name, axis) =>
      column(name, "f32", "mm", (values) => {
        const { leaders } = clusters(), hits = largestHits(), coordinates = world[axis].values(), crystals = ids();
        for (let i = 0; i < values.length; i++) {
          const hit = hits[leaders[i]];
          values[i] = hit >= 0 ? coordinates[hit] : geometry[crystals[leaders[i]]]!.translation[axis];
        }
      })
    ),
  ];
}

/** `find` gives the columns of data:psa. */
export function arrayColumns(loaded: Loaded, geometry: Placements, find: Find): TableColumn[] {
  const ids = placedCrystals(loaded, geometry, find), world = worldColumns(loaded, geometry, find, ids);
  return [...world, ...addBackColumns(loaded, geometry, find, ids, world)];
}
