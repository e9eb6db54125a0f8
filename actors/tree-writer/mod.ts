import {
  type Batch,
  choice,
  defineActor,
  findNested,
  FrameError,
  frameType,
  InputError,
  inputPath,
  isAncillary,
  list,
  MESSAGE_IDS,
  size,
  table,
  text,
} from "agaflow";
import { A180, parsePositionTable } from "../../kernels/geometry/mod.ts";
import { outputSeries } from "../../runtime/storage/output_series.ts";
import { COMPRESSIONS } from "../../runtime/storage/root/compression.ts";
import { Cluster } from "./cluster.ts";
import { TreeFiles } from "./files.ts";
import { checkName, TreeView } from "./view.ts";

/** Of frames. Every column is read from them in a pass of its own, so they should stay in the processor's cache. */
const CLUSTER_BYTES = 4 << 20;
/** Files are split between clusters, so even a small file must hold several. */
const LEAST_CLUSTERS = 8;
const THEIR_TRACKED = MESSAGE_IDS.get("data:tracked")!;

export default defineActor({
  summary: "Writes events to ROOT files, as the TreeMaster tree that AGATA's analyses read.",
  role: "consumer",
  blocks: true,
  options: {
    file: outputSeries("The first file. Tree_0000.root goes on in Tree_0001.root, and run.root in run.0001.root.")
      .default("Tree_0000.root"),
    tree: text("The tree's name.").default("TreeMaster"),
    max_size: size("No file is larger.").min("1 MB").default("2 GB"),
    compression: choice("ROOT reads zstd from version 6.20 on, and zlib in any.", COMPRESSIONS).default("zstd"),
    geometry: inputPath(
      "The CrystalPositionLookUpTable that tracking has. Without one, the full array of 180 crystals.",
    ).optional(),
    require: list("Writes only the events that hold frames of all these types.", frameType()).default([]),
    exclude: list("Writes only the events that hold no frame of these types.", frameType()).default([]),
    ancillaries: table("Names for the branches of ancillary payloads, such as { PRISMA: data:ranc0 }.", frameType())
      .default({}),
    rename: table("Other names for branches, such as { spectrometer_mass: Mass }.", text()).default({}),
  },
  memory: ({ file }) => ({ [file]: 8 * CLUSTER_BYTES }),

  async start({ options, catalogue, warn }) {
    checkName("tree", options.tree);
    const path = options.geometry, geometry = path ? parsePositionTable(await Deno.readTextFile(path), path) : A180;
    const view = new TreeView(catalogue, geometry, options);
    const cluster = new Cluster(
      Math.min(CLUSTER_BYTES, Math.floor(options.max_size / LEAST_CLUSTERS)),
      catalogue,
      options,
    );
    const kept = new Set<number>();
    let files: TreeFiles | undefined, entries = 0;

    function tellOfPayloads(): void {
      for (const id of view.table.types) {
        if (!isAncillary(id) || kept.has(id) || view.timestampsOf(id).length === 0) continue;
        kept.add(id);
        if (view.isDecoded(id)) continue;
        warn(
          `the payloads of ${
            view.labelOf(id) ?? catalogue.nameOf(id)
          } are kept as bytes. A detector's own reconstruction, ` +
            "such as PRISMA's or VAMOS's, is not part of agaflow; a plugin can add it (see docs/root.md)",
        );
      }
    }

    async function write(events: Batch): Promise<void> {
      if (events.count === 0) return;
      const { data, added } = view.read(events);
      const untracked = entries === 0 && view.table.column("gamma.fold").values().length === 0;
      if (untracked && findNested(events.data, 0, THEIR_TRACKED) >= 0) {
        warn("the layout of data:tracked is not public, so the track branches are empty: put a tracking actor first");
      }
      tellOfPayloads();
      await files!.write(events.count, data);
      for (const id of files!.number > 0 ? added : []) {
        const hint = isAncillary(id) ? ": name it in ancillaries" : "";
        warn(
          `the first ${catalogue.nameOf(id)} frame came in file ${
            files!.number
          }, and earlier files lack its branches${hint}`,
        );
      }
      entries += events.count;
    }

    async function writeCluster(): Promise<void> {
      const { events } = cluster;
      try {
        await write(events);
      } catch (error) {
        if (!(error instanceof FrameError)) throw error;
        // The batch that brought the frame is gone, so its place in a file is not known.
        const bad = events.frameAt(error.offset),
          message = `the event at timestamp ${events.timestamp(bad)}: ${error.message}`;
        events.truncate(bad);
        await write(events);
        throw new InputError(message);
      } finally {
        cluster.clear();
      }
    }

    return {
      beginRun: () => void (files = new TreeFiles(options, view.branches)),
      async batch({ batch }) {
        for (let next = 0; (next = cluster.take(batch, next)) < batch.count;) await writeCluster();
      },
      endRun: writeCluster,
      async close({ complete }) {
        if (files && complete && entries === 0) warn("the tree has no entries");
        await files?.close(complete);
      },
    };
  },
});
