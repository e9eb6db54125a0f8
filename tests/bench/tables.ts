// Tables and agaflow.read, each from the command's start to its end, beside a file copy and pyarrow.
import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { ROOT } from "../support/programs.ts";
import { trackCascades } from "./coincidences.ts";
import { bestOfThree, chain, type Row, save, Workbench } from "./workbench.ts";

const INPUT_BYTES = 500e6;

function secondsOf(bench: Workbench, program: string, args: string[]): { seconds: number; printed: number } {
  const PATH = dirname(Deno.execPath()) + delimiter + Deno.env.get("PATH"), start = performance.now();
  const env = { ...Deno.env.toObject(), PATH, PYTHONPATH: join(ROOT, "python/src") };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd: bench.folder, env });
  if (status !== 0) throw new Error(`${program} failed: ${stderr}`);
  return { seconds: (performance.now() - start) / 1000, printed: Number(String(stdout)) };
}

/** Of the statement alone, without Python's start and `before`. */
const pythonSeconds = (bench: Workbench, before: string, statement: string): number =>
  secondsOf(bench, "python3", [
    "-c",
    `import time; ${before}\nstart = time.time()\n${statement}\nprint(time.time() - start)`,
  ]).printed;

async function* measure(bench: Workbench, sample: string, kind: string): AsyncGenerator<Row> {
  bench.repeat(sample, Math.round(INPUT_BYTES / bench.sizeOf(sample)), "in.adf");
  const megabytes = bench.sizeOf("in.adf") / 1e6;
  const row = (figure: string, seconds: number): Row => ({
    figure: `${kind}: ${figure}`,
    value: megabytes / seconds,
    unit: "MB/s",
  });
  yield row("dd with fsync", secondsOf(bench, "dd", ["if=in.adf", "of=copy", "bs=1M", "conv=fsync"]).seconds);
  for (const ending of ["arrow", "parquet", "h5", "jsonl"]) {
    const run =
      () => (rmSync(bench.path(`t.${ending}`), { force: true }),
        bench.agaflow(["adf", "cat", "in.adf", "-o", `t.${ending}`]));
    const { seconds, peakMegabytes } = await (ending === "jsonl" ? run() : bestOfThree(run));
    yield row(`ADF to .${ending}`, seconds);
    yield { figure: `${kind}: its peak memory`, value: peakMegabytes, unit: "MB" };
    yield {
      figure: `${kind}: its size against ADF's`,
      value: bench.sizeOf(`t.${ending}`) / 1e6 / megabytes,
      unit: "x",
    };
  }
  const loaded = "import pyarrow.ipc, pyarrow.parquet as pq; table = pyarrow.ipc.open_file('t.arrow').read_all()";
  yield row(
    "pyarrow, the same table from memory to Parquet with zstd",
    pythonSeconds(bench, loaded, "pq.write_table(table, 'peer.parquet', compression='zstd')"),
  );
  yield row(
    "agaflow.read, every column",
    pythonSeconds(bench, "import agaflow", "for batch in agaflow.read('in.adf'): dict(batch)"),
  );
  yield row(
    "pyarrow, reading its Parquet file",
    pythonSeconds(
      bench,
      "import pyarrow.parquet as pq",
      "for batch in pq.ParquetFile('peer.parquet').iter_batches(8000): pass",
    ),
  );
}

export async function* eventTables(): AsyncGenerator<Row> {
  using bench = new Workbench();
  await trackCascades(bench, [350, 800, 1173, 1332], 50_000);
  yield* measure(bench, "tracked.adf", "tracked events");
}

export async function* traceTables(): AsyncGenerator<Row> {
  using bench = new Workbench();
  await bench.run(chain({ array: { use: "simulator", crystals: "0-44", decays: 8000 }, save: save("traces.adf") }));
  yield* measure(bench, "traces.adf", "traces");
}
