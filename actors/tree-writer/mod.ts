import {
  type Batch,
  choice,
  defineActor,
  FrameError,
  frameType,
  InputError,
  inputPath,
  list,
  size,
  table,
  text,
} from "agaflow";
import { A180, parsePositionTable } from "../../kernels/geometry/mod.ts";
import { outputSeries } from "../../runtime/storage/output_series.ts";
import { COMPRESSIONS } from "../../runtime/storage/root/compression.ts";
import { readTextIfPresent } from "../../runtime/storage/text_file.ts";
import { Cluster } from "./cluster.ts";
import { TreeFiles } from "./files.ts";
import { Notices } from "./notices.ts";
import { checkName, TreeView } from "./view.ts";

/** Of frames. Every column is read from them in a pass of its own, so they should stay in the processor's cache. */
const CLUSTER_BYTES = 4 << 20;
/** Files are split between clusters, so even a small file must hold several. */
const LEAST_CLUSTERS = 8;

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
      "A CrystalPositionLookUpTable. Without one, tracking's, or else the full array of 180 crystals.",
    )
      .inherited(),
    require: list("Writes only the events that hold frames of all these types.", frameType()).default([]),
    exclude: list("Writes only the events that hold no frame of these types.", frameType()).default([]),
    ancillaries: table("Names for the branches of ancillary payloads, such as { PRISMA: data:ranc0 }.", frameType())
      .default({}),
    rename: table("Other names for branches, such as { spectrometer_mass: Mass }.", text()).default({}),
  },
  memory: ({ file }) => ({ [file]: 8 * CLUSTER_BYTES }),

  check: "start",
  start({ options, catalogue, warn }) {
    checkName("tree", options.tree);
    const path = options.geometry, geometry = path ? parsePositionTable(readTextIfPresent(path)!, path) : A180;
    const view = new TreeView(catalogue, geometry, options);
    const cluster = new Cluster(
      Math.min(CLUSTER_BYTES, Math.floor(options.max_size / LEAST_CLUSTERS)),
      catalogue,
      options,
    );
    const notices = new Notices(view, warn);
    let files: TreeFiles | undefined;

    async function write(events: Batch): Promise<void> {
      if (events.count === 0) return;
      const { data, added } = view.read(events);
      await files!.write(events.count, data);
      notices.afterCluster(events, files!.number, added);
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
        if (files && complete) notices.atEnd();
        await files?.close(complete);
      },
    };
  },
});
