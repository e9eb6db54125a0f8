// ROOT trees: events a second beside uproot's writer, the memory that a long run takes, and a file of over 4 GB.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { Batch, Catalogue } from "agaflow";
import { TreeView } from "../../actors/tree-writer/view.ts";
import { A180 } from "../../kernels/geometry/mod.ts";
import { makeBaskets } from "../../runtime/storage/root/baskets.ts";
import type { Compression } from "../../runtime/storage/root/compression.ts";
import { TreeFile } from "../../runtime/storage/root/tree.ts";
import { ROOT } from "../support/programs.ts";
import { type Actors, chain, read, type Row, save, Workbench } from "./workbench.ts";

const LEAST_RATE = 200_000;

function python(bench: Workbench, ...args: string[]): number {
  const { status, stdout, stderr } = spawnSync("python3", [join(ROOT, "tests/bench/root_uproot.py"), ...args], {
    cwd: bench.folder,
  });
  if (status !== 0) throw new Error(`uproot failed: ${stderr}`);
  return Number(stdout);
}

const toTree = (file: string, copies: number, options = {}): Actors =>
  chain({
    read: read(Array.from({ length: copies }, (_, copy) => `${file}${copy}.adf`)),
    tree: { use: "tree-writer", ...options },
  });

/** Makes `copies` names for one file of tracked events, and returns the number in it. */
async function simulate(
  bench: Workbench,
  file: string,
  multiplicity: number,
  decays: number,
  copies: number,
): Promise<number> {
  const { report } = await bench.run(chain({
    source: { use: "simulator", emit: "hits", multiplicity, decays },
    build: { use: "event-builder", window: "100 ns" },
    track: { use: "tracking", method: "oft" },
    save: save(`${file}0.adf`),
  }));
  for (let copy = 1; copy < copies; copy++) Deno.linkSync(bench.path(`${file}0.adf`), bench.path(`${file}${copy}.adf`));
  return report.totals.save.in;
}

/** Events a second at the job that uproot is given: from arrays in memory to a file, with no wait for the disk. */
async function fromArrays(bench: Workbench, compression: Compression): Promise<number> {
  const events = new Batch(Deno.readFileSync(bench.path("low0.adf")).buffer), clusters = 20, rates = [];
  while (events.length < 4e6) events.commit(0, 0);
  const { data } = new TreeView(new Catalogue(), A180, { ancillaries: {}, rename: {} }).read(events);
  for (let round = 0; round < 3; round++) {
    const file = new TreeFile(bench.path(`arrays${round}.root`), "TreeMaster", compression), start = performance.now();
    for (let cluster = 0; cluster < clusters; cluster++) {
      file.addCluster(events.count, makeBaskets(file.name, events.count, data, compression));
    }
    rates.push(1000 * clusters * events.count / (performance.now() - start));
    await file.close(true);
  }
  return Math.max(...rates);
}

export async function* trees(): AsyncGenerator<Row> {
  using bench = new Workbench();
  await simulate(bench, "low", 1, 200_000, 6), await simulate(bench, "high", 15, 5000, 11);
  for (const compression of ["zstd", "zlib"] as const) {
    const figure = `tree of 60Co with ${compression}`, unit = "events/s";
    const value = await bench.rate(
      "tree",
      toTree("low", 1, { compression }),
      toTree("low", compression === "zstd" ? 6 : 2, { compression }),
    );
    yield {
      figure: `${figure}, from an ADF file`,
      value,
      unit,
      atLeast: compression === "zstd" ? LEAST_RATE : undefined,
    };
    yield { figure: `${figure}, from arrays in memory`, value: await fromArrays(bench, compression), unit };
    await bench.run(toTree("low", 1, { compression }));
    yield { figure: `${figure}, by uproot from arrays in memory`, value: python(bench, "rewrite", compression), unit };
    yield {
      figure: `${figure}, size against the ADF file`,
      value: bench.sizeOf("Tree_0000.root") / bench.sizeOf("low0.adf"),
      unit: "x",
    };
  }
  yield {
    figure: "tree of 30 gamma rays a decay",
    value: await bench.rate("tree", toTree("high", 1), toTree("high", 11)),
    unit: "events/s",
  };
}

export async function* largeTree(): AsyncGenerator<Row> {
  using bench = new Workbench();
  const copies = 60, events = copies * await simulate(bench, "low", 1, 200_000, copies);
  const { peakMegabytes } = await bench.run(toTree("low", copies, { compression: "none", max_size: "10 GB" }));
  yield {
    figure: "one uncompressed file",
    value: bench.sizeOf("Tree_0000.root") / 1e9,
    unit: "GB",
    atLeast: 4.3,
  };
  yield { figure: "peak memory", value: peakMegabytes, unit: "MB", atMost: 500 };
  const wrong = python(bench, "compare", String(events), String(copies));
  yield {
    figure: "branches whose last events uproot finds unlike their first copy",
    value: wrong,
    unit: "branches",
    atMost: 0,
  };
}
